"""How often training saw each of many things, which are known by their hashes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from arcsweep.compiled import in_place
from arcsweep.tokeniser.sequences import Array, bit_lengths

LOW_BITS = 16  # Keys that differ only in so many low bits share a bucket.


@dataclass(frozen=True)
class HashCounts:
    """A counter that looks up whole arrays of hashes at once.

    Attributes:
        keys: (n_keys,) distinct hashes of 32 bits, in ascending order.
        times: (n_keys,) how often each was seen.
    """

    keys: Array
    times: Array

    @classmethod
    def of(cls, folds: Sequence[Array]) -> Self:
        """Count the hashes in some flat arrays, one for each fold of the training data."""
        keys, times = np.unique(np.concatenate(folds), return_counts=True)
        return cls(keys, times.astype(np.int32))

    def without_each(self, folds: Sequence[Array]) -> Iterator["HashCounts"]:
        """Yield, for each of the folds that were counted, the counts of the others."""
        for fold in folds:
            own = HashCounts.of([fold])
            times = self.times.copy()
            times[self.keys.searchsorted(own.keys)] -= own.times
            yield HashCounts(self.keys, times)

    def __call__(self, keys: Array) -> Array:
        """Return how often each of these hashes was seen, in an array of their shape."""
        found = np.zeros(keys.size, np.int64)
        _find(self.keys, self.times, self._bucket_starts, keys.ravel(), found)
        return found.reshape(keys.shape)

    @cached_property
    def _bucket_starts(self) -> Array:
        """Where the keys with each value of the high bits start. A binary search would be several times slower."""
        bucket_sizes = np.bincount(self.keys >> LOW_BITS, minlength=2 ** (32 - LOW_BITS))
        return np.append(0, bucket_sizes.cumsum())


@in_place
def _find(keys: Array, times: Array, bucket_starts: Array, sought: Array, found: Array) -> None:
    """Add to the (n_sought,) zeros of `found` the count of each key in `sought`."""
    for index, key in enumerate(sought):
        bucket = key >> LOW_BITS
        for row in range(bucket_starts[bucket], bucket_starts[bucket + 1]):
            found[index] += times[row] * (keys[row] == key)  # A product needs no branch.


def grade_count(times: Array) -> Array:
    """Grade counts of any shape: 0 for never, 1 for once, 2 for two or three times, 3 for up to seven, 4 for more."""
    grades: Array = np.minimum(bit_lengths(times), 4)
    return grades


def grade_share(times: Array, total: Array) -> Array:
    """Grade counts as shares of totals of the same shape: 0 for none, 1 to 4 for the quarters, and 5 for all."""
    grades: Array = (times > 0) + 4 * times // np.maximum(total, 1)
    return grades
