"""Tags training sentences as if they were unseen: each fold by a tagger that learnt from the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arcsweep.family import Training
from arcsweep.nn.schedule import effort
from arcsweep.tagger import MOST_FOLDS, Tagger, fold_count
from arcsweep.treebank import Ints, Treebank, concatenate
from arcsweep.vectors import Vectors


@dataclass(frozen=True)
class Fold:
    """A stretch of the gold sentences and of each shard. So a document's own words are unseen, as in new text."""

    number: int
    count: int
    gold_folds: Ints | None = None  # Each gold sentence's fold from 0, where those are given in place of stretches.

    def sentences(self, bank: Treebank, gold_folds: Ints | None = None) -> NDArray[np.int64]:
        """The indices of those that it holds out, by each sentence's fold if `gold_folds` has those."""
        if gold_folds is not None:
            return np.flatnonzero(gold_folds == self.number)
        return np.array_split(np.arange(len(bank)), self.count)[self.number]

    def of(self, bank: Treebank) -> Treebank:
        return bank.select(self.sentences(bank))

    def rest(self, bank: Treebank, gold_folds: Ints | None = None) -> Treebank:
        """A lone sentence is never held out. A fold's tagger is only for tags, so it learns no morphology."""
        bank = bank.without_morphology()
        if len(bank) <= 1:
            return bank
        held_out = self.sentences(bank, gold_folds)
        return bank.select(np.setdiff1d(np.arange(len(bank)), held_out))

    def held_out_of(self, training: Training) -> Training:
        """What this fold's tagger learns from."""
        words = training.labelled_words * (self.count - 1) // self.count
        bank = self.rest(training.bank, self.gold_folds)
        return replace(training, bank=bank, labelled=_Rests(training.labelled, self), labelled_words=words)


@dataclass(frozen=True)
class _Rests(Sequence[Treebank]):
    shards: Sequence[Treebank]
    fold: Fold

    def __len__(self) -> int:
        return len(self.shards)

    def __getitem__(self, number: Any) -> Any:
        return self.fold.rest(self.shards[number])


def folds_of(gold: Treebank, labelled_words: int, gold_folds: Ints | None = None) -> list[Fold]:
    """Cross-validation scores a parser on these tags, so it gives its own `gold_folds`, as `Fold` holds them.

    Otherwise a long text needs fewer folds, since a tagger of most of it is as good as one of all.
    """
    if gold_folds is not None:
        count = int(gold_folds.max()) + 1
    elif labelled_words:
        count = max(round(MOST_FOLDS * effort(len(gold.heads), labelled_words)), 2)
    else:
        count = fold_count(gold)
    return [Fold(number, count, gold_folds) for number in range(count)]


def jackknifed(bank: Treebank, taggers: Sequence[Tagger], vectors: Vectors, gold_folds: Ints | None = None) -> Treebank:
    """`taggers` are those of the folds, in order. `gold_folds` is as for `folds_of`."""
    parts = [Fold(number, len(taggers)).sentences(bank, gold_folds) for number in range(len(taggers))]
    pairs = zip(taggers, parts, strict=True)
    tagged = concatenate([tagger.tag(bank.select(part), vectors) for tagger, part in pairs if len(part)])
    return tagged if gold_folds is None else tagged.select(np.argsort(np.concatenate(parts)))
