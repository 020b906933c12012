"""How a model passes over model-labelled trees, however many there are, with one portion in memory at a time."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, count, islice, repeat
from typing import TypeVar

import numpy as np

from arcsweep.family import PORTION_WORDS, Training
from arcsweep.treebank import Treebank

Prepared = TypeVar("Prepared")


def epoch_share(gold_words: int, labelled_words: int) -> float:
    """Return the share of all the trees that one epoch covers.

    It is 1 for up to one portion of model-labelled words. Beyond that, a fit's cost grows with their square root.
    """
    return min(math.sqrt((gold_words + PORTION_WORDS) / (gold_words + labelled_words)), 1.0)


def endless_portions(training: Training, prepare: Callable[[Treebank], Prepared], start: int = 0) -> Iterator[Prepared]:
    """Return the portions of pass after pass over the trees, without end. Each pass is shuffled by its own seed.

    Args:
        training: The gold and the model-labelled trees, and the seed.
        prepare: What turns a portion into the model's input. If there is only one portion, it is called only once.
        start: How many portions to skip, so that a resumed fit goes on where it stopped.
    """
    if training.portion_count == 1:
        return repeat(prepare(training.sample()))
    first_pass, skipped = divmod(start, training.portion_count)
    passes = (training.portions(np.random.default_rng([training.seed, number, 1])) for number in count(first_pass))
    portions = islice(chain.from_iterable(passes), skipped, None)
    return map(prepare, portions)
