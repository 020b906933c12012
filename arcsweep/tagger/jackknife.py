"""Tags training sentences as if they were unseen: each fold by a tagger that learnt from the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arcsweep.family import Training
from arcsweep.schedule import effort
from arcsweep.tagger import MOST_FOLDS, Tagger, fold_count
from arcsweep.treebank import Treebank, concatenate, starts_of
from arcsweep.vectors import Vectors


@dataclass(frozen=True)
class Fold:
    """A stretch of the gold sentences and of each shard. So a document's own words are unseen, as in new text.

    In a treebank that has its `passages`, a stretch ends where the nearest passage does.
    """

    number: int
    count: int

    def of(self, bank: Treebank) -> Treebank:
        return bank.select(self._sentences(bank))

    def rest(self, bank: Treebank) -> Treebank:
        """A lone sentence is never held out. A fold's tagger is only for tags, so it learns no morphology."""
        bank = bank.without_morphology()
        return bank.select(np.setdiff1d(np.arange(len(bank)), self._sentences(bank))) if len(bank) > 1 else bank

    def held_out_of(self, training: Training) -> Training:
        """What this fold's tagger learns from."""
        words = training.labelled_words * (self.count - 1) // self.count
        labelled = _Rests(training.labelled, self)
        return replace(training, bank=self.rest(training.bank), labelled=labelled, labelled_words=words)

    def _sentences(self, bank: Treebank) -> NDArray[np.int64]:
        stretches = np.array_split(np.arange(len(bank)), self.count)
        if bank.passages is None:
            return stretches[self.number]
        cuts = starts_of([len(stretch) for stretch in stretches])[self.number : self.number + 2]
        boundaries = np.flatnonzero(np.diff(bank.passages, prepend=-1, append=-1))
        start, end = (boundaries[np.abs(boundaries - cut).argmin()] for cut in cuts)
        return np.arange(start, end)


@dataclass(frozen=True)
class _Rests(Sequence[Treebank]):
    shards: Sequence[Treebank]
    fold: Fold

    def __len__(self) -> int:
        return len(self.shards)

    def __getitem__(self, number: Any) -> Any:
        return self.fold.rest(self.shards[number])


def folds_of(gold: Treebank, labelled_words: int) -> list[Fold]:
    """A long text needs fewer, since a tagger of most of it is as good as one of all."""
    count = max(round(MOST_FOLDS * effort(len(gold.heads), labelled_words)), 2) if labelled_words else fold_count(gold)
    return [Fold(number, count) for number in range(count)]


def jackknifed(bank: Treebank, taggers: Sequence[Tagger], vectors: Vectors) -> Treebank:
    """`taggers` are those of the folds, in order."""
    parts = [Fold(number, len(taggers)).of(bank) for number in range(len(taggers))]
    return concatenate([tagger.tag(part, vectors) for tagger, part in zip(taggers, parts, strict=True) if len(part)])
