"""Tags training sentences as if they were unseen: each fold by a tagger that learnt from the other folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arcsweep.family import Training
from arcsweep.lexicon import NO_LEXICON, Lexicon
from arcsweep.nn.portions import epoch_share
from arcsweep.tagger import Tagger
from arcsweep.treebank import Ints, Treebank, concatenate
from arcsweep.vectors import Vectors

MOST_FOLDS = 10


@dataclass(frozen=True)
class JackknifeFold:
    """The sentences that one tagger does not learn from.

    By default a fold is an unbroken stretch of the gold sentences, and of each shard of model-labelled ones. So a
    document's own words are unseen, as they are in new text.
    """

    number: int  # Which fold this is, from 0.
    count: int  # The number of folds.
    gold_folds: Ints | None = None  # (sentences,): each gold sentence's fold, if those are given in place of stretches.

    def held_out(self, bank: Treebank) -> NDArray[np.int64]:
        """Return the indices of the fold's own sentences."""
        if self.gold_folds is not None:
            return np.flatnonzero(self.gold_folds == self.number)
        return np.array_split(np.arange(len(bank)), self.count)[self.number]

    def rest(self, bank: Treebank) -> Treebank:
        """Return the sentences outside the fold. A lone sentence is never held out.

        They have no lemmas or features, because a fold's tagger is used only for its tags.
        """
        bank = bank.without_morphology()
        if len(bank) <= 1:
            return bank
        return bank.select(np.setdiff1d(np.arange(len(bank)), self.held_out(bank)))

    def rest_of_training(self, training: Training) -> Training:
        """Return what this fold's tagger learns from: all the training data but the fold."""
        stretch = JackknifeFold(self.number, self.count)  # The given folds are only for the gold sentences.
        return replace(
            training,
            bank=self.rest(training.bank),
            labelled=_ShardsWithoutFold(training.labelled, stretch),
            labelled_words=training.labelled_words * (self.count - 1) // self.count,
        )


@dataclass(frozen=True)
class _ShardsWithoutFold(Sequence[Treebank]):
    """Shards of model-labelled trees, from each of which a fold is left out as it is read."""

    shards: Sequence[Treebank]
    fold: JackknifeFold

    def __len__(self) -> int:
        return len(self.shards)

    def __getitem__(self, number: Any) -> Any:
        return self.fold.rest(self.shards[number])


def folds_of(gold: Treebank, labelled_words: int, gold_folds: Ints | None = None) -> list[JackknifeFold]:
    """Divide the training data into folds.

    Args:
        gold: The gold sentences.
        labelled_words: The number of model-labelled words. A long text needs fewer folds, since a tagger of most of it
            is as good as one of all.
        gold_folds: (sentences,). Each gold sentence's fold, from 0. Cross-validation gives its own folds here, because
            it scores a parser on these tags.
    """
    if gold_folds is not None:
        count = int(gold_folds.max()) + 1
    elif labelled_words:
        count = max(round(MOST_FOLDS * epoch_share(len(gold.heads), labelled_words)), 2)
    else:
        count = min(MOST_FOLDS, len(gold))
    return [JackknifeFold(number, count, gold_folds) for number in range(count)]


def jackknifed(
    bank: Treebank,
    taggers: Sequence[Tagger],
    vectors: Vectors,
    gold_folds: Ints | None = None,
    lexicon: Lexicon = NO_LEXICON,
) -> Treebank:
    """Return the same sentences, in the same order, each tagged by the tagger that did not learn from it.

    Args:
        bank: The gold sentences, or one shard of the model-labelled ones.
        taggers: The tagger of each fold, in order.
        vectors: The pretrained vectors that they were trained with.
        gold_folds: (sentences,). What `folds_of` was given, if these are the gold sentences.
        lexicon: The analyses that some words must have.
    """
    folds = [JackknifeFold(number, len(taggers), gold_folds).held_out(bank) for number in range(len(taggers))]
    parts = [
        tagger.tag(bank.select(sentences), vectors, lexicon)
        for tagger, sentences in zip(taggers, folds, strict=True)
        if len(sentences)
    ]
    tagged = concatenate(parts)
    if gold_folds is None:  # Stretches are already in order.
        return tagged
    return tagged.select(np.argsort(np.concatenate(folds)))
