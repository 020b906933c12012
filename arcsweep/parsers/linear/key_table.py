"""A hash table that numbers the keys of features."""

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import compiled
from arcsweep.treebank import Ints

# Hashes of features. Their bits above the lowest eight are as good as random.
Keys = NDArray[np.int64]

_KEY, _ROW = 0, 1  # The columns of a slot. An empty slot has the row 0.
_NO_INSERTING = 0


class KeyTable:
    """Gives keys the rows 1, 2, … in order of arrival. Row 0 stands for every key that the table lacks.

    Attributes:
        size: The number of rows, with row 0.
    """

    def __init__(self, keys: Keys | None = None) -> None:
        self.size = 1
        self._slots = np.zeros((1024, 2), np.int64)
        if keys is not None:
            self.add(keys)

    @property
    def keys(self) -> Keys:
        """(size - 1,). The keys of rows 1 and up, from which the same table can be made."""
        keys = np.zeros(self.size, np.int64)
        keys[self._slots[:, _ROW]] = self._slots[:, _KEY]
        return keys[1:]

    def find(self, keys: Keys) -> Ints:
        """Return each key's row, in the shape of `keys`."""
        return _look_up(self._slots, keys.ravel(), _NO_INSERTING).reshape(keys.shape)

    def add(self, keys: Keys) -> Ints:
        """Give rows to the keys that have none, and return each key's row, in the shape of `keys`."""
        self._make_room(self.size + keys.size)
        rows = _look_up(self._slots, keys.ravel(), self.size)
        self.size = max(self.size, int(rows.max(initial=0)) + 1)
        return rows.reshape(keys.shape)

    def _make_room(self, n_rows: int) -> None:
        """Grow the table, if this many rows would fill more than half of its slots."""
        if 2 * n_rows > len(self._slots):
            held = self.keys
            self._slots = np.zeros((2 << n_rows.bit_length(), 2), np.int64)
            _look_up(self._slots, held, 1)


@compiled
def _look_up(slots: Keys, keys: Keys, free_row: int) -> Ints:
    """Find the rows of keys by open addressing with linear probing.

    Args:
        slots: (a power of two, 2).
        keys: (n_keys,).
        free_row: The row for the first missing key, or `_NO_INSERTING` to give missing keys the row 0.

    Returns:
        (n_keys,).
    """
    rows = np.empty(len(keys), np.int32)
    mask = len(slots) - 1
    # The first pass reads each key's first slot. It finds the key's row, or 0 for an empty slot, or a negative number
    # for another key's slot. It has no branch that waits for memory, so many reads are under way at once.
    for place, key in enumerate(keys):
        slot = (key >> 8) & mask
        rows[place] = slots[slot, _ROW] * (2 * (slots[slot, _KEY] == key) - 1)
    is_inserting = free_row != _NO_INSERTING
    for place, key in enumerate(keys):
        if rows[place] > 0 or (rows[place] == 0 and not is_inserting):
            continue
        slot = (key >> 8) & mask
        while slots[slot, _KEY] != key and slots[slot, _ROW]:
            slot = (slot + 1) & mask
        if is_inserting and not slots[slot, _ROW]:
            slots[slot, _KEY] = key
            slots[slot, _ROW] = free_row
            free_row += 1
        rows[place] = slots[slot, _ROW]
    return rows
