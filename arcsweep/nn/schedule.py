"""How the transition parser and its tagger pass over model-labelled trees, however many there are."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, count, islice, repeat
from typing import TypeVar

import numpy as np

from arcsweep.family import PORTION_WORDS, Training
from arcsweep.treebank import Treebank

T = TypeVar("T")


def effort(gold_words: int, labelled_words: int) -> float:
    """The share of the trees that an epoch covers. Beyond one portion, a fit's cost grows with their square root."""
    return min(math.sqrt((gold_words + PORTION_WORDS) / (gold_words + labelled_words)), 1.0)


def endless(training: Training, prepare: Callable[[Treebank], T], start: int = 0) -> Iterator[T]:
    """The prepared portions of pass after pass, from the one with this number. A lone portion is prepared once."""
    if training.portion_count == 1:
        return repeat(prepare(training.sample()))
    first, skipped = divmod(start, training.portion_count)
    passes = (training.portions(np.random.default_rng([training.seed, number, 1])) for number in count(first))
    return map(prepare, islice(chain.from_iterable(passes), skipped, None))
