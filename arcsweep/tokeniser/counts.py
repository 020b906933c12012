"""How often training saw each of many things, which are known by their hashes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from arcsweep.compiled import in_place
from arcsweep.tokeniser.characters import Array

LOW_BITS = 16


@dataclass(frozen=True)
class Counts:
    keys: Array  # Of 32 bits, in order.
    times: Array

    @classmethod
    def of(cls, folds: Sequence[Array]) -> Self:
        keys, times = np.unique(np.concatenate(folds), return_counts=True)
        return cls(keys, times.astype(np.int32))

    def without_each(self, folds: Sequence[Array]) -> Iterator["Counts"]:
        """For each of the folds that were counted, the counts of the others."""
        for fold in folds:
            own, times = Counts.of([fold]), self.times.copy()
            times[self.keys.searchsorted(own.keys)] -= own.times
            yield Counts(self.keys, times)

    def __call__(self, keys: Array) -> Array:
        _find(self.keys, self.times, self._buckets, keys.ravel(), found := np.zeros(keys.size, np.int64))
        return found.reshape(keys.shape)

    @cached_property
    def _buckets(self) -> Array:
        """Where the keys with each value of the high bits start. A search by halves would be several times slower."""
        return np.append(0, np.bincount(self.keys >> LOW_BITS, minlength=2 ** (32 - LOW_BITS)).cumsum())


@in_place
def _find(keys: Array, times: Array, buckets: Array, sought: Array, found: Array) -> None:
    for index, key in enumerate(sought):
        for row in range(buckets[key >> LOW_BITS], buckets[(key >> LOW_BITS) + 1]):
            found[index] += times[row] * (keys[row] == key)


def magnitude(times: Array) -> Array:
    """0 for never, 1 for once, 2 for two or three times, 3 for up to seven, and 4 for more."""
    found: Array = np.minimum(np.frexp(times)[1], 4)
    return found


def share(times: Array, total: Array) -> Array:
    """0 for none of the total, 1 to 4 for the quarters, and 5 for all of it."""
    found: Array = (times > 0) + 4 * times // np.maximum(total, 1)
    return found
