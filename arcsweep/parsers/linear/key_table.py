"""A table that numbers feature keys."""

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import compiled
from arcsweep.treebank import Ints

Keys = NDArray[np.int64]  # Hashes, whose bits above the lowest eight are as good as random.


class KeyTable:
    """Gives keys the rows 1, 2, … in order of arrival. Row 0 stands for every key that it lacks."""

    def __init__(self, keys: Keys | None = None) -> None:
        self.size = 1
        self._slots = np.zeros((1024, 2), np.int64)  # A key and its row, by open addressing.
        if keys is not None:
            self.add(keys)

    @property
    def keys(self) -> Keys:
        """The keys of rows 1 and up, from which the same table can be made."""
        keys = np.zeros(self.size, np.int64)
        keys[self._slots[:, 1]] = self._slots[:, 0]
        return keys[1:]

    def find(self, keys: Keys) -> Ints:
        """Each key's row, in the shape of `keys`."""
        return _rows(self._slots, keys.ravel(), 0).reshape(keys.shape)

    def add(self, keys: Keys) -> Ints:
        """Like `find`, but new keys get rows."""
        if 2 * (self.size + keys.size) > len(self._slots):
            held, self._slots = self.keys, np.zeros((2 << (self.size + keys.size).bit_length(), 2), np.int64)
            _rows(self._slots, held, 1)
        rows = _rows(self._slots, keys.ravel(), self.size)
        self.size = max(self.size, int(rows.max(initial=0)) + 1)
        return rows.reshape(keys.shape)


@compiled
def _rows(slots: Keys, keys: Keys, free_row: int) -> Ints:
    """Look keys up, and insert the missing ones from `free_row` on, unless that is 0."""
    rows, mask = np.empty(len(keys), np.int32), len(slots) - 1
    for place, key in enumerate(keys):  # No branch waits for memory here, so many reads are under way at once.
        slot = (key >> 8) & mask
        rows[place] = slots[slot, 1] * (2 * (slots[slot, 0] == key) - 1)
    for place, key in enumerate(keys):
        if rows[place] > 0 or not (rows[place] or free_row):
            continue
        slot = (key >> 8) & mask
        while slots[slot, 0] != key and slots[slot, 1]:
            slot = (slot + 1) & mask
        if free_row and not slots[slot, 1]:
            slots[slot, 0], slots[slot, 1] = key, free_row
            free_row += 1
        rows[place] = slots[slot, 1]
    return rows
