"""Turns a request into a plan, reading and checking all input before anything starts."""

import logging
import time
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from arcsweep.conllu import to_treebank
from arcsweep.corpora import Corpus, check_name
from arcsweep.corpora.custom import read_files
from arcsweep.corpora.downloads import Store, Unreachable
from arcsweep.corpora.published import GLOVE_LICENCE
from arcsweep.errors import InputError, unknown_name
from arcsweep.files import digest
from arcsweep.mapper.config import THRESHOLDS
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from platform.cluster import local_cores
from platform.home import Home, read_corpus
from platform.sweep.journal import Journal
from platform.sweep.settings import Request, Settings
from search_spaces.presets import Preset, Spaces
from search_spaces.space import MAX_GRID

LOW_COVERAGE = 0.6
MOST_GROWTH = 16  # A growing preset's trials are multiplied by half the cores, up to this.
# The options that a resumed sweep may be given anew.
CHANGEABLE = ("trials", "time_budget", "no_test", "address", "tracking_uri", "data")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    corpus: Corpus
    vectors: Vectors

    @cached_property
    def train(self) -> Treebank:
        return to_treebank(self.corpus.train)

    @cached_property
    def dev(self) -> dict[str, Treebank]:
        return {name: to_treebank(sentences) for name, sentences in self.corpus.dev.items()}

    def hashes(self) -> dict[str, str]:
        dev = digest({name: bank.digest() for name, bank in self.dev.items()})
        return {"train": self.train.digest(), "dev": dev, "vectors": self.vectors.digest}

    def has_pairs(self, thresholds: str) -> bool:
        """Whether a mapper would have any word to learn from."""
        counts = Counter(map(self.vectors.key, self.train.forms.tolist()))
        return any(
            count >= THRESHOLDS[thresholds].training and key in self.vectors.index for key, count in counts.items()
        )


@dataclass(frozen=True)
class Plan:
    settings: Settings
    inputs: Inputs

    @cached_property
    def spaces(self) -> Spaces:
        return Spaces.check(self.settings.sections, "the search space")

    @cached_property
    def mapped_thresholds(self) -> list[str]:
        """The settings of the thresholds that mappers are fitted at."""
        wanted = self.spaces.thresholds if self.settings.request.task != "parser" else []
        return [name for name in wanted if self.inputs.has_pairs(name)]

    @property
    def parser_thresholds(self) -> list[int]:
        return list(dict.fromkeys(THRESHOLDS[name].parser for name in self.spaces.thresholds))

    def counts(self) -> dict[str, int]:
        """How many configurations each stage tries, if one parser is the best on every domain."""
        trials, mapped = self.settings.trials, len(self.mapped_thresholds)
        parsers = trials["parser"] * len(self.parser_thresholds)
        return {"parser": parsers, "mapper": trials["mapper"] * mapped, "baseline": len(self.spaces.baselines) * mapped}


def new_plan(home: Home, request: Request, cores: int | None = None, may_download: bool = True) -> Plan:
    preset = Preset.named(request.preset)
    search = request.search or preset.search
    sections = preset.sections(search, request.space)
    spaces = Spaces.check(sections, request.space or f"the preset {request.preset}")
    cores = cores or local_cores()
    if search == "grid":
        trials = {"parser": spaces.parser.grid_size(), "mapper": spaces.mapper.grid_size()}
    else:
        growth = min(max(cores // 2, 1), MOST_GROWTH) if preset.grows else 1
        trials = {stage: count * growth for stage, count in preset.trials.items()}
    trials["parser"] = 1 if request.task == "mapper" else min(trials["parser"], request.trials or MAX_GRID)
    if request.name and Journal(home.sweep(request.name)).settings:
        raise InputError(f"a sweep named {request.name} exists. Continue it with --resume, or pick another --name.")

    store = home.store(request.data, may_download)
    try:
        inputs = _read(home, store, request)
    except Unreachable as error:
        if request.corpus or request.train or request.data or not may_download:
            raise
        log.warning("%s Running on the synthetic corpus `sample` instead.", error)
        request = request.model_copy(update={"corpus": "sample", "vectors": None})
        inputs = _read(home, store, request)
    name = request.name or _fresh_name(home, inputs.corpus.name)
    settings = Settings(
        request=request,
        name=name,
        search=search,
        sections=sections,
        trials=trials,
        batch=max(cores, 4),
        data=inputs.hashes(),
    )
    return _checked(Plan(settings, inputs))


def resumed_plan(home: Home, name: str, typed: dict[str, Any]) -> Plan:
    """The plan in a sweep's journal, with the options in `typed` that may change."""
    recorded = Journal(home.sweep(check_name("sweep", name))).settings
    if recorded is None:
        raise unknown_name("sweep", name, sorted(path.name for path in home.sweep("").glob("*")))
    request = Request.check(recorded.request.model_dump() | typed, "sweep")
    for key in typed:
        if key not in CHANGEABLE and getattr(request, key) != getattr(recorded.request, key):
            raise InputError(
                f"--{key.replace('_', '-')} cannot change when a sweep is resumed. Start a new sweep for that."
            )
    inputs = _read(home, home.store(request.data), request)
    if changed := [part for part, found in inputs.hashes().items() if recorded.data[part] != found]:
        raise InputError(f"the {' and '.join(changed)} data of sweep {name} changed since it began. Start a new sweep.")
    return _checked(Plan(recorded.model_copy(update={"request": request}), inputs))


def _read(home: Home, store: Store, request: Request) -> Inputs:
    if request.train:
        corpus = read_files(request.train, request.dev, request.test, request.encoding)
    else:
        corpus = read_corpus(request.corpus or "gum-ewt", store, request.encoding)
    corpus = replace(corpus.narrowed(request.domain), name=request.corpus_name or corpus.name)
    corpus.check()
    name = request.vectors or corpus.vectors or "none"
    vectors = home.vectors(name, store, request.encoding)
    terms = GLOVE_LICENCE if name == "glove" else {}
    return Inputs(replace(corpus, licences=corpus.licences | terms, vectors=name), vectors)


def _checked(plan: Plan) -> Plan:
    """Apply --trials, and say what the user may not expect."""
    request, inputs, trials = plan.settings.request, plan.inputs, dict(plan.settings.trials)
    if request.trials:
        stage, space = ("parser", plan.spaces.parser) if request.task == "parser" else ("mapper", plan.spaces.mapper)
        trials[stage] = min(request.trials, space.grid_size()) if plan.settings.search == "grid" else request.trials
        plan = replace(plan, settings=plan.settings.model_copy(update={"trials": trials}))
    if inputs.vectors.keys and (coverage := inputs.vectors.coverage(inputs.train.forms)) < LOW_COVERAGE:
        log.warning(
            "Only %.0f%% of the training words have a vector. Are the vectors for this language?", 100 * coverage
        )
    if request.task != "parser" and not plan.mapped_thresholds:
        cause = "no frequent training word has a vector" if inputs.vectors.keys else "there are no vectors"
        if request.task == "mapper":
            raise InputError(f"no mapper can be fitted: {cause}. Name some with --vectors.")
        log.info("No mappers will be fitted: %s. Name some with --vectors.", cause)
    return plan


def _fresh_name(home: Home, corpus: str) -> str:
    while home.sweep(name := f"{corpus[:48]}-{time.strftime('%Y%m%d-%H%M%S')}").exists():
        time.sleep(0.2)
    return name
