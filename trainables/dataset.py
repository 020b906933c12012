"""What a parser learns from: the recipe for a dataset, and the arrays that it is prepared into."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from arcsweep.config import Config
from arcsweep.corpora.folds import WHOLE, folds_in
from arcsweep.evaluation.scoring import all_scores, tally
from arcsweep.evaluation.speed import seconds_a_word, timing_sample
from arcsweep.family import Parser, Training
from arcsweep.files import Arrays
from arcsweep.model import parse_tagged
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from trainables.shards import NO_SHARDS, Shards
from trainables.shared import Shared


class Gold(Config):
    """All the annotated training trees."""

    def select(self, count: int, seed: int) -> NDArray[np.int64]:
        """Which of the corpus's `count` training sentences are used, in the file's order."""
        return np.arange(count)


class Subset(Gold):
    """A random sample of the trees. The samples of one `subset` number are nested: a larger one holds the smaller."""

    sentences: int
    subset: int = 0

    def select(self, count: int, seed: int) -> NDArray[np.int64]:
        return np.sort(np.random.default_rng([seed, self.subset]).permutation(count)[: self.sentences])


class Taught(Gold):
    """All the trees, and those that another parser, named by its job's key or its files' hash, gave to a text."""

    teacher: str


GOLD = Gold()
PARENT = "parent"  # The name of the vectors of the model that is fine-tuned.
SPEED = "words_per_second"  # The name of the metric.
TIMING_SHARE = 0.05  # Of the time that a trial took to train, which it may spend on repeats beyond the least.


class Dataset(Config):
    trees: Gold | Subset | Taught = GOLD
    vectors: str = "none"  # A name or a path.
    encoder: str | None = None
    tagger: int | None = None  # Its place among the search space's taggers, for a parser that needs tags.
    parent: Literal["tuned", "untouched"] | None = None  # What becomes of the model of --from.
    also: float | None = None  # The words of related treebanks that are added for each gold word.
    fold: int | None = None  # The one that is held out.

    @property
    def is_borrowing(self) -> bool:
        """Whether its models owe anything to another model's weights, or to another treebank."""
        return bool(self.parent or self.also)


@dataclass(frozen=True)
class TrialData:
    """A prepared dataset, which trials share through Ray's object store. It holds no test data."""

    train: Treebank
    dev: dict[str, Treebank]  # With the tags that parsers get.
    gold: dict[str, Treebank]
    table: Shared[Vectors]  # Of these words only, unless there are model-labelled ones.
    labelled: Shards = NO_SHARDS
    encoder: Shared[Arrays] | None = None  # Its files,
    parent: Shared[Arrays] | None = None  # and those of the parser to start from.
    tagging_seconds: float = 0  # For one word.
    is_fold: bool = False  # Whether its dev sentences are one fold of several.

    @property
    def vectors(self) -> Vectors:
        return self.table.get()

    @cached_property
    def seen(self) -> Treebank:
        """The trees from which a parser lists its words."""
        return Training(self.train, Vectors.none(), labelled=self.labelled, labelled_words=self.labelled.words).sample()

    @cached_property
    def _timed(self) -> Treebank:
        return timing_sample(self.dev.values())

    def holding_out(self, fold: int, fold_of: Mapping[str, int]) -> "TrialData":
        """Only that fold is scored. A fit on every sentence has nothing to be scored on."""
        if fold == WHOLE:
            return replace(self, gold={})
        dev, gold = (
            {name: bank.select(np.flatnonzero(folds_in(bank, fold_of) == fold)) for name, bank in banks.items()}
            for banks in (self.dev, self.gold)
        )
        train = self.train.select(np.flatnonzero(folds_in(self.train, fold_of) != fold))
        return replace(self, train=train, dev=dev, gold=gold, is_fold=True)

    def judge(self, parser: Parser) -> dict[str, Any]:
        """The `scores` and `margins` of an outcome, and for a fold its `counts`."""
        pairs = {name: (gold, parse_tagged(parser, self.dev[name])[0]) for name, gold in self.gold.items()}
        tallies = {name: tally(*pair) for name, pair in pairs.items()}
        judged: dict[str, Any] = {
            "scores": {name: all_scores(*pair) for name, pair in pairs.items()},
            "margins": {name: counts.margins() for name, counts in tallies.items()},
        }
        if self.is_fold:
            (summed,) = (counts.by_passage() for counts in tallies.values())
            judged["counts"] = np.stack([summed.words, summed.attached, summed.labelled], axis=1).tolist()
        return judged

    def speed(self, parser: Parser, trained_seconds: float) -> dict[str, float]:
        """The words a second that a parser, which must be on the CPU, tags and parses."""
        seconds = seconds_a_word(partial(parse_tagged, parser), self._timed, TIMING_SHARE * trained_seconds)
        return {SPEED: 1 / (seconds + self.tagging_seconds)}
