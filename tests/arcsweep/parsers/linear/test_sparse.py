import numpy as np
from scipy import sparse

from arcsweep.parsers.linear.sparse import SparseMatrix


def test_products_equal_scipys():
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(0, [[20], [30]], (2, 400), np.int32)  # Many cells come twice, and the last rows never.
    dense, ours = rng.standard_normal((30, 37), np.float32), SparseMatrix.of_ones(rows, columns, 23, 30)
    theirs = sparse.csr_array((np.ones(400, np.bool_), (rows, columns)), (23, 30))
    assert np.array_equal(ours.times(dense), theirs @ dense)
    assert not SparseMatrix.of_ones(rows[:0], columns[:0], 2, 30).times(dense).any()

    values = rng.standard_normal(len(ours.values), np.float32)
    theirs = sparse.csr_array((values, ours.columns, ours.starts), (23, 30))
    assert np.allclose(ours._replace(values=values).times(dense), theirs @ dense, atol=1e-5)
