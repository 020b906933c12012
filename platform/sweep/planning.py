"""Turns a request into a plan, reading and checking all input before anything starts."""

import logging
import secrets
import time
from dataclasses import replace
from typing import Any

from arcsweep.corpora import check_name
from arcsweep.corpora.downloads import Unreachable
from arcsweep.encoders import check_encoder
from arcsweep.errors import InputError, unknown_name
from platform.cluster import local_cores
from platform.home import Home
from platform.sweep.inputs import Inputs
from platform.sweep.journal import Journal, open_journal
from platform.sweep.plan import Plan
from platform.sweep.requested import sections_of, with_corpus_text
from platform.sweep.settings import Request, Settings
from search_spaces.presets import Preset, Search
from search_spaces.sections import BIAFFINE, TRANSITION, VARIANTS, Spaces
from search_spaces.space import MAX_GRID
from trainables.job import Job

MOST_GROWTH = 16  # A growing preset's trials are multiplied by half the cores, up to this.
TINY = 2_000  # The most sentences that first-order parsers train on, unless --sizes says otherwise,
BESIDE_LARGE = 500  # and how many the low-rank parser gets when other parsers have more than that.
# The options that a resumed sweep may be given anew.
CHANGEABLE = {"trials", "repeats", "time_budget", "no_test"}
CHANGEABLE |= {"address", "tracking_uri", "data", "parallel", "gpus_per_trial"}

log = logging.getLogger(__name__)


def new_plan(home: Home, request: Request, cores: int | None = None, may_download: bool = True) -> Plan:
    preset = Preset.named(request.preset)
    search = request.search or preset.search
    request = with_corpus_text(request, preset)
    sections = sections_of(request, preset, search, may_launch=may_download)
    spaces = Spaces.check(sections, request.space or f"the preset {request.preset}")
    store = home.store(request.data, may_download)
    try:
        inputs = Inputs.read(home, store, request, sections.get("vectors", []))
    except Unreachable as error:
        if request.corpus or request.train or request.data or request.vectors or request.texts or not may_download:
            raise
        log.warning("%s Running on the synthetic corpus `sample` instead.", error)
        request = request.model_copy(update={"corpus": "sample"})
        inputs = Inputs.read(home, store, request, sections.get("vectors", []))
    cores = request.parallel or cores or local_cores()
    trials, sentences = _budgets(request, preset, search, spaces, inputs, cores)
    settings = Settings(
        request=request,
        name=_free_name(home, request, inputs.corpus.name),
        search=search,
        sections=sections,
        trials=trials,
        sentences=sentences,
        batch=max(cores, 4),
        data=inputs.hashes(),
    )
    return _checked(Plan(settings, inputs))


def resumed_plan(home: Home, name: str, now: Request, typed: dict[str, Any]) -> Plan:
    """The plan in a sweep's journal, with the options in `typed` that may change.

    What the sweep took from its environment, and its head's address, it takes from the present one if that has it.
    """
    known = Journal(home.sweep(check_name("sweep", name))).settings
    journal = open_journal(home, (known.request if known else now).storage, name)
    if (recorded := journal.settings) is None:
        missing = unknown_name("sweep", name, sorted(path.name for path in home.sweep("").glob("*")))
        raise InputError(f"{missing} If its home is lost, give its --storage.")
    movable = [*recorded.request.inherited, *["address"] * bool(recorded.request.address)]
    renewed = {key: getattr(now, key) for key in CHANGEABLE.intersection(now.inherited, movable)}
    plan = _checked(_repeated(home, recorded, renewed | typed))
    _check_encoders(plan, [result.job for result in journal.latest.values()])
    return plan


def refit_plan(home: Home, recorded: Settings, typed: dict[str, Any]) -> Plan:
    """A new sweep that runs only `recorded.refit`, on the data of the sweep that it comes from."""
    fresh = {"trials": None, "repeats": 0, "time_budget": None, "name": typed.get("name")}
    recorded = recorded.model_copy(update={"request": recorded.request.model_copy(update=fresh)})
    plan = _repeated(home, recorded, typed)
    _check_encoders(plan, plan.refit)
    name = _free_name(home, plan.request, plan.inputs.corpus.name)
    return replace(plan, settings=plan.settings.model_copy(update={"name": name, "started": time.time(), "trials": {}}))


def _check_encoders(plan: Plan, earlier: list[Job]) -> None:
    for job in earlier:
        if job.portion.encoder and job.data != plan.data_hash(job.portion):
            raise InputError(f"the encoder {job.portion.encoder} changed since that sweep began. Start a new sweep.")


def _repeated(home: Home, recorded: Settings, typed: dict[str, Any]) -> Plan:
    request = Request.check(recorded.request.model_dump() | typed, "sweep")
    for key in typed:
        if key not in CHANGEABLE and getattr(request, key) != getattr(recorded.request, key):
            raise InputError(
                f"--{key.replace('_', '-')} must stay as it was in sweep {recorded.name}. Or start a new sweep."
            )
    inputs = Inputs.read(home, home.store(request.data), request, recorded.sections.get("vectors", []))
    if changed := [part for part, found in inputs.hashes().items() if recorded.data[part] != found]:
        raise InputError(
            f"the {' and '.join(changed)} data of sweep {recorded.name} changed since it began. Start a new sweep."
        )
    return Plan(recorded.model_copy(update={"request": request}), inputs)


def _systems(request: Request, spaces: Spaces, inputs: Inputs) -> list[str]:
    """The slowest comes first, so that the others fill the cores beside it."""
    has_vectors = any(table.keys for table in inputs.tables.values())
    if request.task == "lowrank":
        without_vectors = [name for name in VARIANTS if name != "lowrank-vectors"]
        return [*[TRANSITION] * bool(request.sizes), *VARIANTS] if has_vectors else without_vectors
    if request.task == "all":
        others = [name for name in spaces.systems if name not in (TRANSITION, *VARIANTS)]
        return sorted([TRANSITION, "lowrank", *others], key=BIAFFINE.__ne__)
    if inputs.unlabelled:
        return [BIAFFINE, TRANSITION]
    return [BIAFFINE if request.task == "biaffine" else TRANSITION]


def _budgets(
    request: Request, preset: Preset, search: Search, spaces: Spaces, inputs: Inputs, cores: int
) -> tuple[dict[str, int], dict[str, int]]:
    """How many trials each search gets, and how many sentences the systems get that do not get them all."""
    growth = min(max(cores // 2, 1), MOST_GROWTH) if preset.grows else 1
    trials, sentences = {}, {}
    systems = _systems(request, spaces, inputs)
    if TRANSITION in systems and not inputs.has_trees():
        cause = "the transition parser needs a training sentence of two or more words that all have heads"
        if systems == [TRANSITION] or inputs.unlabelled:
            raise InputError(f"{cause}. Complete some, or use --task lowrank.")
        log.info("Only the other parsers will be trained: %s.", cause)
        systems.remove(TRANSITION)
    for name in systems:
        count = preset.trials.lowrank if name in VARIANTS or request.sizes else preset.trials.parser
        count = preset.trials.biaffine if spaces.systems[name].encoders else count
        count = spaces.systems[name].space.grid_size() if search == "grid" else count * growth
        if name in VARIANTS and len(inputs.train) > TINY and not request.sizes:
            sentences[name] = BESIDE_LARGE if request.task == "all" else TINY
            count = min(count, preset.trials.lowrank_beside_large) if request.task == "all" else count
        trials[name] = 1 if request.task == "mapper" else min(count, request.trials or MAX_GRID)
    if TRANSITION in systems and request.task not in ("parser", "lowrank"):
        trials["mapper"] = spaces.mapper.grid_size() if search == "grid" else preset.trials.mapper * growth
    return trials, sentences


def _checked(plan: Plan) -> Plan:
    """Apply --trials to the last stage, and say what the user may not expect."""
    request, inputs, trials = plan.request, plan.inputs, dict(plan.settings.trials)
    if request.trials:
        spaces = {name: plan.spaces.systems[name].space for name in plan.systems}
        for name, space in ({"mapper": plan.spaces.mapper} if plan.mappings else spaces).items():
            trials[name] = min(request.trials, space.grid_size()) if plan.settings.search == "grid" else request.trials
        plan = replace(plan, settings=plan.settings.model_copy(update={"trials": trials}))
    inputs.warn()
    for name in plan.encoders:
        check_encoder(name)
    if "mapper" in trials and not plan.mappings:
        some = any(table.keys for table in inputs.tables.values())
        cause = "no frequent training word has a vector" if some else "there are no vectors"
        if request.task not in ("all", "biaffine"):
            raise InputError(f"no mapper can be fitted: {cause}. Name some with --vectors.")
        log.info("No mappers will be fitted: %s. Name some with --vectors.", cause)
    for word in plan.spaces.stand_ins:
        if lacking := [name for name, table in inputs.tables.items() if table.key(word) not in table.index]:
            log.warning("The mapper's `numbers: %s` will do nothing: it has no vector in %s.", word, lacking[0])
    if beyond := [str(size) for size in request.sizes if size > len(inputs.train)]:
        cause = f"--sizes {','.join(beyond)}: there are only {len(inputs.train):,} training sentences."
        if len(beyond) == len(request.sizes):
            raise InputError(f"{cause} Give smaller sizes.")
        log.warning("%s The curves end before that.", cause)
    return plan


def _free_name(home: Home, request: Request, corpus: str) -> str:
    name = request.name or f"{corpus[:44]}-{time.strftime('%Y%m%d-%H%M')}-{secrets.token_hex(2)}"
    if open_journal(home, request.storage, name).settings:
        raise InputError(f"a sweep named {name} exists. Continue it with --resume, or pick another --name.")
    return name
