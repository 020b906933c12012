"""The one sparse product that parsing needs. SciPy would make the runtime half as large again."""

from typing import NamedTuple, Self

import numpy as np

from arcsweep.compiled import compiled
from arcsweep.treebank import Floats, Ints, starts_of


class SparseMatrix(NamedTuple):
    """Row `i` has `values[starts[i]:starts[i + 1]]`, in the columns at the same places."""

    starts: Ints
    columns: Ints
    values: Floats
    width: int

    @classmethod
    def of_ones(cls, rows: Ints, columns: Ints, height: int, width: int) -> Self:
        """A cell that is listed twice still holds one."""
        cells = np.sort(rows.astype(np.int64) * width + columns)
        own, places = np.divmod(cells[np.diff(cells, prepend=-1) > 0], width)
        starts = starts_of(np.bincount(own, minlength=height))
        return cls(starts, places.astype(np.int32), np.ones(len(places), np.float32), width)

    def times(self, dense: Floats) -> Floats:
        """Multiply an array of (width, n), giving (rows, n)."""
        product = np.zeros((len(self.starts) - 1, dense.shape[1]), np.result_type(self.values, dense))
        _add_rows(self.starts, self.columns, self.values, np.ascontiguousarray(dense), product)
        return product


def _add_rows(starts: Ints, columns: Ints, values: Floats, dense: Floats, product: Floats) -> None:
    for row in range(len(product)):
        sums = product[row]
        for cell in range(starts[row], starts[row + 1]):
            value, added = values[cell], dense[columns[cell]]
            for place in range(len(sums)):
                sums[place] += value * added[place]


_add_rows = compiled(_add_rows, _nrt=False, fastmath=False)  # So that it rounds as SciPy does.
