"""Trains taggers and the tokeniser, and tags sentences for parsers to learn from and be scored on."""

import time
from dataclasses import dataclass
from typing import Any

from arcsweep.conllu import Sentence
from arcsweep.tagger import Tagger
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from trainables.job import Shared, TaskJob


@dataclass(frozen=True)
class FitTagger(TaskJob[Any]):
    """Returns a tagger or, for a `fold` of the jackknife, that fold as tagged by a tagger of the other folds."""

    bank: Shared[Treebank]
    vectors: Shared[Vectors]
    seed: int
    config: TaggerConfig
    fold: int | None

    def run(self, device: str) -> Any:
        from arcsweep.tagger.training import fit_tagger, tag_fold  # The driver needs no torch.

        if self.fold is None:
            return fit_tagger(self.bank.get(), self.vectors.get(), self.seed, self.config)
        return tag_fold(self.bank.get(), self.vectors.get(), self.fold, self.seed, self.config)


@dataclass(frozen=True)
class Tag(TaskJob[tuple[dict[str, Treebank], float]]):
    """Also returns the seconds that it took, which count towards each parser's speed."""

    tagger: Tagger
    vectors: Shared[Vectors]
    banks: dict[str, Treebank]

    def run(self, device: str) -> tuple[dict[str, Treebank], float]:
        self.tagger.tag(Treebank.of_words([["first"]]), vectors := self.vectors.get())  # This loads and compiles.
        started = time.thread_time()
        return {name: self.tagger.tag(bank, vectors) for name, bank in self.banks.items()}, time.thread_time() - started


@dataclass(frozen=True)
class FitTokeniser(TaskJob[Tokeniser]):
    sentences: list[Sentence]

    def run(self, device: str) -> Tokeniser:
        from arcsweep.tokeniser.training import fit_tokeniser  # It imports scikit-learn, which loads slowly.

        return fit_tokeniser(self.sentences)
