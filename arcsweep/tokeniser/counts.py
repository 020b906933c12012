"""How often training saw each of many things, which are known by their hashes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from arcsweep.tokeniser.characters import Array


@dataclass(frozen=True)
class Counts:
    keys: Array  # In order.
    times: Array

    @classmethod
    def of(cls, folds: Sequence[Array]) -> Self:
        keys, times = np.unique(np.concatenate(folds), return_counts=True)
        return cls(keys, times.astype(np.int32))

    def without_each(self, folds: Sequence[Array]) -> Iterator["Counts"]:
        """For each of the folds that were counted, the counts of the others."""
        for fold in folds:
            yield Counts(self.keys, self.times - np.bincount(self.keys.searchsorted(fold), minlength=len(self.keys)))

    def __call__(self, keys: Array) -> Array:
        rows = self.keys.searchsorted(keys) % len(self.keys)
        return np.where(self.keys[rows] == keys, self.times[rows], 0)


def magnitude(times: Array) -> Array:
    """0 for never, 1 for once, 2 for two or three times, 3 for up to seven, and 4 for more."""
    found: Array = np.minimum(np.frexp(times)[1], 4)
    return found


def share(times: Array, total: Array) -> Array:
    """0 for none of the total, 1 to 4 for the quarters, and 5 for all of it."""
    found: Array = (times > 0) + 4 * times // np.maximum(total, 1)
    return found
