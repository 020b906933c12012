"""A linear model over hashed features that picks one candidate from each group."""

from collections.abc import Sequence

import numpy as np

from arcsweep.compiled import compiled
from arcsweep.tokeniser.characters import Array, changes
from arcsweep.tokeniser.classifier import MAX_ROWS

EPOCHS, RATE, DROPOUT = 12, 0.1, 0.3


def total(weights: Array, features: Array) -> Array:
    """The logits of candidates, whose features lie along the first axis."""
    scores: Array = weights[features & (len(weights) - 1)].sum(0)
    return scores


def best(scores: Array, groups: Array) -> Array:
    """The index of each group's best candidate, or of its first in a tie. `groups` numbers them, in order."""
    return np.lexsort((-scores, groups))[changes(groups)[: len(groups)]]


def fit_ranker(examples: Sequence[tuple[Array, Array, Array]], seed: int) -> Array:
    """A softmax over each group, by AdaGrad, from batches of (features, groups, which candidates are right)."""
    rng = np.random.default_rng(seed)
    features = np.concatenate([batch.T for batch, _, _ in examples])
    right = np.concatenate([flags for _, _, flags in examples])
    edges = np.flatnonzero(np.concatenate([*(np.diff(groups, prepend=-1) for _, groups, _ in examples), [1]]))
    size = min(2 ** (16 * features.size).bit_length(), MAX_ROWS)
    rows = np.ascontiguousarray(features & (size - 1))
    weights, squares = np.zeros(size, np.float32), np.ones(size)
    for epoch in range(EPOCHS):
        order, shown = rng.permutation(len(edges) - 1), rng.random((1000, rows.shape[1])) >= DROPOUT
        _descend(weights, squares, rows, edges, right, order, shown, RATE * (1 - epoch / EPOCHS))
    return weights * np.float32(1 - DROPOUT)


@compiled
def _descend(
    weights: Array, squares: Array, rows: Array, edges: Array, right: Array, order: Array, shown: Array, rate: float
) -> None:
    for step, group in enumerate(order):
        first, templates = edges[group], np.flatnonzero(shown[step % len(shown)])
        scores = np.zeros(edges[group + 1] - first)
        for candidate in range(len(scores)):
            for template in templates:
                scores[candidate] += weights[rows[first + candidate, template]]
        odds = np.exp(scores - scores.max())
        for candidate in range(len(scores)):
            gradient = odds[candidate] / odds.sum() - right[first + candidate]
            if abs(gradient) > 1e-3:
                for template in templates:
                    row = rows[first + candidate, template]
                    squares[row] += gradient**2
                    weights[row] -= rate / np.sqrt(squares[row]) * gradient
