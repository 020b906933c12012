"""Prepares what trials and models share: for each portion its tagged sentences and its tagger, and the tokeniser."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray

from arcsweep.conllu import Sentence
from arcsweep.corpora.parquet import read_parquet, write_parquet
from arcsweep.files import digest, replacing
from arcsweep.tagger import Tagger, fold_count
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.training import fit_tokeniser
from arcsweep.treebank import Treebank, concatenate
from arcsweep.vectors import Vectors
from platform.home import CACHE_FORMAT, Home
from platform.sweep.plan import Plan
from platform.sweep.progress import Progress
from trainables.job import Portion, TrialData


@dataclass(frozen=True)
class Prepared:
    tokeniser: Tokeniser
    tagger: Tagger
    data: TrialData


@ray.remote
def _tagging(bank: Treebank, vectors: Vectors, seed: int, config: TaggerConfig, fold: int | None) -> Any:
    """The tagger, or one fold of the training data tagged by the others."""
    from arcsweep.tagger.training import fit_tagger, tag_fold  # The driver needs no torch.

    return fit_tagger(bank, vectors, seed, config) if fold is None else tag_fold(bank, vectors, fold, seed, config)


def _tokeniser(home: Home, sentences: list[Sentence]) -> Tokeniser:
    """It learns from the spacing and the range lines, which the hash of the trees leaves out."""
    path = home.cache / "tokenisers" / f"{digest(CACHE_FORMAT, list(map(str, sentences)))}.safetensors"
    if not path.exists():
        fit_tokeniser(sentences).save(path)
    return Tokeniser.load(path)


def prepare(home: Home, plan: Plan, progress: Progress) -> dict[Portion, Prepared]:
    """On a learning curve the tagger has only the parser's sentences. Elsewhere it has them all."""
    inputs, request = plan.inputs, plan.request
    tokeniser = ThreadPoolExecutor(1).submit(_tokeniser, home, inputs.corpus.train)
    forms = [form for bank in (inputs.train, *inputs.dev.values()) for form in bank.forms.values]
    tables = {name: table.restricted([*forms, *plan.spaces.stand_ins]) for name, table in inputs.tables.items()}
    sources = {portion: portion if request.sizes else Portion(vectors=portion.vectors) for portion in plan.portions}
    folders = _tag(home, plan, list(dict.fromkeys(sources.values())), tables, progress)
    prepared = {}
    for portion, source in sources.items():
        tagger, vectors = Tagger.load(folders[source] / "tagger.safetensors"), tables[portion.vectors]
        dev = {name: bank if request.gold_tags else tagger.tag(bank, vectors) for name, bank in inputs.dev.items()}
        data = TrialData(read_parquet(folders[source] / "train.parquet"), dev, inputs.dev, vectors)
        if portion != source:
            data = replace(data, train=data.train.select(inputs.sentences(portion, request.seed)))
        prepared[portion] = Prepared(tokeniser.result(), tagger, data)
    return prepared


def _tag(
    home: Home, plan: Plan, portions: list[Portion], tables: dict[str, Vectors], progress: Progress
) -> dict[Portion, Path]:
    """Each portion's folder in the cache, with its tagger and its jackknifed tags.

    With gold tags there is no jackknife, and the tagger serves only the saved models.
    """
    inputs, config, seed, gold = plan.inputs, plan.spaces.tagger, plan.request.seed, plan.request.gold_tags
    shared = {name: ray.put(table) for name, table in tables.items()}
    folders, tasks = {}, {}
    for portion in portions:
        bank = inputs.train.select(inputs.sentences(portion, seed))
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
