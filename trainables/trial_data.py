"""The sentences and tables that a trial is given, and how it scores and times a parser on them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from arcsweep.corpora.folds import WHOLE, folds_in
from arcsweep.evaluation.scoring import all_scores, tally
from arcsweep.evaluation.speed import seconds_a_word, timing_sample
from arcsweep.family import Parser, Training
from arcsweep.files.arrays import Arrays
from arcsweep.model.arcs import parse_tagged
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from trainables.shards import NO_SHARDS, Shards
from trainables.shared import Shared

SPEED = "words_per_second"  # The name of the metric.
TIMING_SHARE = 0.05  # The share of its training time that a trial may spend on extra repeats of its timing.


@dataclass(frozen=True)
class TrialData:
    """A prepared dataset, which trials share through Ray's object store. It holds no test data.

    Attributes:
        train: The annotated training sentences.
        dev: Each dev set as the parser gets it, with predicted tags if it needs tags.
        gold: Each dev set with its gold annotation.
        table: The vectors. They are cut down to these sentences' words, unless a parser may learn other words too.
        labelled: The model-labelled training trees.
        encoder: The files of the pretrained encoder.
        parent: The files of the parser that training starts from.
        tagging_seconds: The time that the tagger takes for one word.
        is_fold: Whether the dev sentences are one fold of several.
    """

    train: Treebank
    dev: dict[str, Treebank]
    gold: dict[str, Treebank]
    table: Shared[Vectors]
    labelled: Shards = NO_SHARDS
    encoder: Shared[Arrays] | None = None
    parent: Shared[Arrays] | None = None
    tagging_seconds: float = 0
    is_fold: bool = False

    @property
    def vectors(self) -> Vectors:
        return self.table.get()

    @cached_property
    def seen(self) -> Treebank:
        """The trees from which a parser lists its words."""
        training = Training(self.train, Vectors.none(), labelled=self.labelled, labelled_words=self.labelled.words)
        return training.sample()

    def holding_out(self, fold: int, fold_of: Mapping[str, int]) -> Self:
        """Return the data that trains on the other folds, and is scored on this one.

        Args:
            fold: The fold to hold out. With `WHOLE`, a fit learns from every sentence and is scored on nothing.
            fold_of: The corpus's record of which fold each sentence is in.
        """
        if fold == WHOLE:
            return replace(self, gold={})

        def held_out(bank: Treebank) -> Treebank:
            return bank.select(np.flatnonzero(folds_in(bank, fold_of) == fold))

        return replace(
            self,
            train=self.train.select(np.flatnonzero(folds_in(self.train, fold_of) != fold)),
            dev={name: held_out(bank) for name, bank in self.dev.items()},
            gold={name: held_out(bank) for name, bank in self.gold.items()},
            is_fold=True,
        )

    def evaluate(self, parser: Parser) -> dict[str, Any]:
        """Parse every dev set. Return the `scores` and `margins` of an `Outcome`, and for a fold its `counts`."""
        fields: dict[str, Any] = {"scores": {}, "margins": {}}
        for name, gold in self.gold.items():
            parsed, _ = parse_tagged(parser, self.dev[name])
            counts = tally(gold, parsed)
            fields["scores"][name] = all_scores(gold, parsed)
            fields["margins"][name] = counts.margins()
            if self.is_fold:  # A cross-validated corpus has only one dev set.
                passages = counts.by_passage()
                fields["counts"] = np.stack([passages.words, passages.attached, passages.labelled], axis=1).tolist()
        return fields

    def speed(self, parser: Parser, trained_seconds: float) -> dict[str, float]:
        """Measure how many words a second a parser tags and parses, and return that as a metric.

        Args:
            parser: A parser on the CPU.
            trained_seconds: How long it took to train, which limits how long it is timed for.
        """
        seconds = seconds_a_word(partial(parse_tagged, parser), self._timing_sample, TIMING_SHARE * trained_seconds)
        return {SPEED: 1 / (seconds + self.tagging_seconds)}

    @cached_property
    def _timing_sample(self) -> Treebank:
        return timing_sample(self.dev.values())
