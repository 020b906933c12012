"""Prepares what trials and models share: for each portion its tagged sentences and its tagger, and the tokeniser."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray

from arcsweep.corpora.parquet import read_parquet, write_parquet
from arcsweep.files import digest, replacing
from arcsweep.tagger import Tagger, fold_count
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import Treebank, concatenate
from arcsweep.vectors import Vectors
from platform.home import CACHE_FORMAT, Home
from platform.sweep.inputs import Inputs
from platform.sweep.plan import Plan
from platform.sweep.progress import Progress
from trainables.job import Portion, TrialData


@dataclass(frozen=True)
class Prepared:
    tokeniser: Tokeniser
    tagger: Tagger | None
    data: TrialData


@ray.remote
def _tagging(bank: Treebank, vectors: Vectors, seed: int, config: TaggerConfig, fold: int | None) -> Any:
    """The tagger, or one fold of the training data tagged by the others."""
    from arcsweep.tagger.training import fit_tagger, tag_fold  # The driver needs no torch.

    return fit_tagger(bank, vectors, seed, config) if fold is None else tag_fold(bank, vectors, fold, seed, config)


def prepare(home: Home, plan: Plan, progress: Progress, taught: Treebank | None = None) -> dict[Portion, Prepared]:
    """On a learning curve the tagger has only the parser's sentences. Elsewhere it has them all, and any `taught`."""
    inputs, request, added = plan.inputs, plan.request, [taught] if taught else []
    tokeniser = ThreadPoolExecutor(1).submit(home.tokeniser, inputs.corpus.train)
    forms = [form for bank in (inputs.train, *added, *inputs.dev.values()) for form in bank.forms.values]
    tables = {name: table.restricted([*forms, *plan.spaces.stand_ins]) for name, table in inputs.tables.items()}
    sources = {
        portion: portion if request.sizes else portion.model_copy(update={"sentences": None})
        for portion in plan.portions
        if not portion.encoder
    }
    banks = {
        source: concatenate([inputs.train.select(inputs.sentences(source, request.seed)), *added])
        for source in dict.fromkeys(sources.values())
    }
    folders = _tag(home, plan, banks, tables, progress)
    prepared = {
        portion: Prepared(tokeniser.result(), None, _for_encoder(inputs, portion.encoder))
        for portion in plan.portions
        if portion.encoder
    }
    for portion, source in sources.items():
        tagger, vectors = Tagger.load(folders[source] / "tagger.safetensors"), tables[portion.vectors]
        dev, seconds = (inputs.dev, 0.0) if request.gold_tags else _tag_dev(tagger, inputs.dev, vectors)
        data = TrialData(read_parquet(folders[source] / "train.parquet"), dev, inputs.dev, vectors, {}, seconds)
        if portion != source:
            data = replace(data, train=data.train.select(inputs.sentences(portion, request.seed)))
        prepared[portion] = Prepared(tokeniser.result(), tagger, data)
    return prepared


def _for_encoder(inputs: Inputs, encoder: str) -> TrialData:
    dev = {name: bank.words_alone() for name, bank in inputs.dev.items()}
    return TrialData(inputs.train, dev, inputs.dev, Vectors.none(), inputs.encoder(encoder).files)


def _tag_dev(tagger: Tagger, dev: dict[str, Treebank], vectors: Vectors) -> tuple[dict[str, Treebank], float]:
    """Also the seconds that it took, which count towards each parser's speed."""
    tagger.tag(Treebank.of_words([["first"]]), vectors)  # The first use loads and compiles.
    started, tagged = time.thread_time(), {name: tagger.tag(bank, vectors) for name, bank in dev.items()}
    return tagged, time.thread_time() - started


def _tag(
    home: Home, plan: Plan, banks: dict[Portion, Treebank], tables: dict[str, Vectors], progress: Progress
) -> dict[Portion, Path]:
    """Each portion's folder in the cache, with its tagger and its jackknifed tags.

    With gold tags there is no jackknife, and the tagger serves only the saved models.
    """
    inputs, config, seed, gold = plan.inputs, plan.spaces.tagger, plan.request.seed, plan.request.gold_tags
    shared = {name: ray.put(table) for name, table in tables.items()}
    folders, tasks = {}, {}
    for portion, bank in banks.items():
        name = digest(CACHE_FORMAT, bank.digest(), inputs.tables[portion.vectors].digest, dict(config), seed, gold)
        folders[portion] = folder = home.cache / "prepared" / name
        if not folder.exists():
            folds, stored = [] if gold else range(fold_count(bank)), ray.put(bank)
            tasks[portion] = (
                bank,
                [_tagging.remote(stored, shared[portion.vectors], seed, config, fold) for fold in (None, *folds)],
            )
    progress.expect("tagger", sum(len(parts) * plan.share(portion) for portion, (_, parts) in tasks.items()))
    for portion, (bank, parts) in tasks.items():
        results = []
        for part in parts:
            results.append(ray.get(part))
            progress.advance("tagger", plan.share(portion))
        with replacing(folders[portion], shared=True) as partial:
            results[0].save(partial / "tagger.safetensors")
            write_parquet(concatenate(results[1:] or [bank]), partial / "train.parquet")
    return folders
