"""The one sparse product that parsing needs. SciPy would make the runtime half as large again."""

from typing import NamedTuple, Self

import numpy as np

from arcsweep.compiled import in_place_exact
from arcsweep.treebank import Floats, Ints, starts_of


class SparseMatrix(NamedTuple):
    """A matrix in compressed sparse rows.

    Attributes:
        starts: (height + 1,). Row `i` has the cells `starts[i]:starts[i + 1]`.
        columns: (n_cells,).
        values: (n_cells,).
        width: The number of columns.
    """

    starts: Ints
    columns: Ints
    values: Floats
    width: int

    @classmethod
    def of_ones(cls, rows: Ints, columns: Ints, height: int, width: int) -> Self:
        """Return the matrix with a one at each `rows[i], columns[i]`. A cell that is listed twice still holds one."""
        cells = np.sort(rows.astype(np.int64) * width + columns)
        distinct_cells = cells[np.diff(cells, prepend=-1) > 0]
        cell_rows, cell_columns = np.divmod(distinct_cells, width)
        starts = starts_of(np.bincount(cell_rows, minlength=height))
        return cls(starts, cell_columns.astype(np.int32), np.ones(len(cell_columns), np.float32), width)

    def times(self, dense: Floats) -> Floats:
        """Return the (height, n) product of this matrix and a (width, n) array. It rounds as SciPy's does."""
        product = np.zeros((len(self.starts) - 1, dense.shape[1]), np.result_type(self.values, dense))
        _add_product(self.starts, self.columns, self.values, np.ascontiguousarray(dense), product)
        return product


@in_place_exact
def _add_product(starts: Ints, columns: Ints, values: Floats, dense: Floats, product: Floats) -> None:
    """Add to `product` what `SparseMatrix.times` returns."""
    for row in range(len(product)):
        sums = product[row]
        for cell in range(starts[row], starts[row + 1]):
            value = values[cell]
            dense_row = dense[columns[cell]]
            for place in range(len(sums)):
                sums[place] += value * dense_row[place]
