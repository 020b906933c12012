"""What a parser learns from: the recipe for a dataset, and the arrays that it is prepared into."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arcsweep.config import Config
from arcsweep.family import Parser
from arcsweep.files import Arrays
from arcsweep.model import parse_tagged
from arcsweep.scoring import tally
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors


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
    """All the trees, and those that another parser, named by its job's key, gave to the unlabelled text."""

    teacher: str


GOLD = Gold()


class Dataset(Config):
    trees: Gold | Subset | Taught = GOLD
    vectors: str = "none"  # A name or a path.
    encoder: str | None = None
    tagger: int | None = None  # Its place among the search space's taggers, for a parser that needs tags.


@dataclass(frozen=True)
class TrialData:
    """A prepared dataset, which trials share through Ray's object store. It holds no test data."""

    train: Treebank
    dev: dict[str, Treebank]  # With the tags that parsers get.
    gold: dict[str, Treebank]
    vectors: Vectors  # Of these words only.
    encoder: Arrays = field(default_factory=dict)  # Its files.
    tagging_seconds: float = 0  # For all of `dev`.

    def measure(self, parser: Parser, metrics: dict[str, float]) -> dict[str, Any]:
        """A parser's dev `scores`, and `metrics` with the words a second that it tags and parses."""
        parse_tagged(parser, next(iter(self.dev.values())).select(np.array([0])))  # The first use loads and compiles.
        started = time.thread_time()
        scores = {name: tally(self.gold[name], parse_tagged(parser, dev)[0]).scores() for name, dev in self.dev.items()}
        seconds = time.thread_time() - started + self.tagging_seconds
        words = sum(len(bank.heads) for bank in self.dev.values())
        return {"scores": scores, "metrics": metrics | {"words_per_second": words / seconds}}
