"""Prepares what all trials and models share: the tagged corpus, the tagger and the tokeniser."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import ray

from arcsweep.conllu import Sentence
from arcsweep.corpora.parquet import read_parquet, write_parquet
from arcsweep.files import digest, replacing
from arcsweep.tagger import Tagger, fold_count
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.training import fit_tokeniser
from arcsweep.treebank import Treebank, concatenate
from arcsweep.vectors import Vectors
from platform.home import CACHE_FORMAT, Home
from platform.sweep.plan import Plan
from platform.sweep.progress import Progress
from trainables.job import TrialData


@dataclass(frozen=True)
class Prepared:
    tokeniser: Tokeniser
    tagger: Tagger
    data: TrialData


@ray.remote
def _tagging(bank: Treebank, vectors: Vectors, seed: int, fold: int | None) -> Any:
    """The tagger, or one fold of the training data tagged by the others."""
    from arcsweep.tagger.training import fit_tagger, tag_fold  # The driver needs no torch.

    return fit_tagger(bank, vectors, seed) if fold is None else tag_fold(bank, vectors, fold, seed)


def _tokeniser(home: Home, sentences: list[Sentence]) -> Tokeniser:
    """It learns from the spacing and the range lines, which the hash of the trees leaves out."""
    path = home.cache / "tokenisers" / f"{digest(CACHE_FORMAT, list(map(str, sentences)))}.safetensors"
    if not path.exists():
        fit_tokeniser(sentences).save(path)
    return Tokeniser.load(path)


def prepare(home: Home, plan: Plan, progress: Progress) -> Prepared:
    """Train the tagger, and jackknife the training tags. With gold tags the tagger serves only the saved models."""
    inputs, request, hashes = plan.inputs, plan.settings.request, plan.settings.data
    vectors = inputs.vectors.restricted(
        form for bank in (inputs.train, *inputs.dev.values()) for form in bank.forms.values
    )
    folder = (
        home.cache
        / "prepared"
        / digest(CACHE_FORMAT, hashes["train"], hashes["vectors"], request.seed, request.gold_tags)
    )
    tokeniser = ThreadPoolExecutor(1).submit(_tokeniser, home, inputs.corpus.train)
    if not folder.exists():
        shared = ray.put(inputs.train), ray.put(vectors)
        folds = [] if request.gold_tags else range(fold_count(inputs.train))
        tasks = waiting = [_tagging.remote(*shared, request.seed, fold) for fold in (None, *folds)]
        progress.expect("tagger", len(tasks))
        while waiting:
            _, waiting = ray.wait(waiting)
            progress.advance("tagger")
        tagger, *tagged = ray.get(tasks)
        with replacing(folder, shared=True) as partial:
            tagger.save(partial / "tagger.safetensors")
            write_parquet(concatenate(tagged or [inputs.train]), partial / "train.parquet")
    tagger = Tagger.load(folder / "tagger.safetensors")
    dev = {name: bank if request.gold_tags else tagger.tag(bank, vectors) for name, bank in inputs.dev.items()}
    return Prepared(
        tokeniser.result(), tagger, TrialData(read_parquet(folder / "train.parquet"), dev, inputs.dev, vectors)
    )
