"""The simpler mappings that the mapper's network is measured against.

In each function, `initial` is (n_words, source_dim) and `trained` is (n_words, target_dim).
"""

import numpy as np

from arcsweep.files.arrays import Arrays
from arcsweep.mapper.config import MapperConfig
from arcsweep.treebank import Floats

# The number of rows whose cosines with all the training words are held at a time.
_BLOCK_ROWS = 256


def fit_affine(config: MapperConfig, initial: Floats, trained: Floats) -> Floats:
    """Return a (source_dim + 1, target_dim) matrix whose last row is its bias.

    For the method `untouched` it is the identity. Otherwise it minimises the squared error plus `l2 / 2 * |θ|²`.
    """
    source_dim = initial.shape[1]
    if config.method == "untouched":
        return np.eye(source_dim + 1, source_dim, dtype=np.float32)
    inputs = np.hstack([initial, np.ones((len(initial), 1))])
    penalised_gram = inputs.T @ inputs + config.l2 / 2 * np.eye(source_dim + 1)
    solution = np.linalg.lstsq(penalised_gram, inputs.T @ trained)[0]
    return np.asarray(solution, np.float32)


def fit_neighbours(initial: Floats, trained: Floats) -> Arrays:
    """Return the weights of the method `knn`: each word's direction, and how training moved it."""
    return {"directions": _unit_rows(initial), "shifts": trained - initial}


def shift_like_neighbours(rows: Floats, weights: Arrays, n_neighbours: int) -> Floats:
    """Move each row as training moved its nearest neighbours, weighted by their cosines (Tafforeau et al. 2015).

    Args:
        rows: (n_rows, dim).
        weights: As `fit_neighbours` gives them.
        n_neighbours: How many of the training words count for each row.

    Returns:
        (n_rows, dim).
    """
    shifts = weights["shifts"]
    mapped = rows.copy()
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        cosines = _unit_rows(rows[block]) @ weights["directions"].T
        each_row = np.arange(len(cosines))
        neighbours = []
        closeness = []
        for _ in range(min(n_neighbours, len(shifts))):  # For a few neighbours, this is far quicker than a partition.
            nearest = cosines.argmax(1)
            neighbours.append(nearest)
            closeness.append(np.maximum(cosines[each_row, nearest], 1e-6))
            cosines[each_row, nearest] = -np.inf
        shares = closeness / np.sum(closeness, 0)
        mapped[block] += np.einsum("nr,nrd->rd", shares, shifts[np.array(neighbours)])  # Neighbour, row, dimension.
    return mapped


def _unit_rows(rows: Floats) -> Floats:
    units: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return units
