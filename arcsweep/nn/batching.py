"""Batches sentences of similar length, so that little of a padded batch is wasted. This module imports no torch.

`batches_by_length` sorts the sentences, and a rule cuts the sorted run into batches. The two rules are `cut_by_words`
and `cut_batches`.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Lengths = NDArray[np.integer[Any]]
SentenceIndices = NDArray[np.intp]
CuttingRule = Callable[[Lengths], Iterable[slice]]


def batches_by_length(
    lengths: Lengths, cut: CuttingRule, sort_keys: NDArray[Any] | None = None
) -> list[SentenceIndices]:
    """Group sentences into batches of similar length.

    Args:
        lengths: (sentences,). The length of each sentence.
        cut: A function from the lengths, once they are sorted, to the slice of each batch.
        sort_keys: (sentences,). What to sort by, lowest first. By default it is the lengths. Negate it to start with
            the longest sentence, and add noise to it to get other batches in each epoch.

    Returns:
        The indices of each batch's sentences. Every sentence is in exactly one batch.
    """
    order = np.argsort(lengths if sort_keys is None else sort_keys, kind="stable")
    return [order[batch] for batch in cut(lengths[order])]


def cut_by_words(sorted_lengths: Lengths, words: int) -> Iterator[slice]:
    """Yield the slices of batches that hold `words` words on average, not counting any padding.

    Args:
        sorted_lengths: (sentences,). The length of each sentence, in the order of the batches.
        words: A batch ends wherever the running total of words passes a multiple of this.
    """
    batch_numbers = np.cumsum(sorted_lengths) // words
    starts = np.flatnonzero(np.diff(batch_numbers, prepend=-1)).tolist()
    for start, end in pairwise([*starts, len(sorted_lengths)]):
        yield slice(start, end)


def cut_batches(sorted_lengths: Lengths, count_for: Callable[[int], int]) -> Iterator[slice]:
    """Yield the slices of batches whose number of sentences depends on their longest one.

    Args:
        sorted_lengths: (sentences,). The length of each sentence, longest first.
        count_for: A function from the length of a batch's first sentence to its number of sentences, at least 1. The
            last batch may have fewer.
    """
    start = 0
    while start < len(sorted_lengths):
        end = min(start + count_for(int(sorted_lengths[start])), len(sorted_lengths))
        yield slice(start, end)
        start = end
