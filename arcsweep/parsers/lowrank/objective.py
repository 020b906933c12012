"""The low-rank parser's loss on a training set, and its gradient."""

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import compiled
from arcsweep.parsers.linear.candidates import N_SPANS, CandidateArcs
from arcsweep.parsers.linear.key_table import KeyTable
from arcsweep.parsers.lowrank.features import DIRECTED, KERNEL, SPANNED, Features, scales_of
from arcsweep.parsers.lowrank.lexicon import FirstOrderLexicon
from arcsweep.parsers.lowrank.marginals import are_projective, marginals
from arcsweep.parsers.lowrank.scorer import Scorer, products
from arcsweep.treebank import NO_HEAD, Floats, Ints

NEAR = 2  # Features come from the gold arcs, and from all other arcs that are no longer than this.
NEGLIGIBLE = 1e-5  # Gradients skip the arcs whose residuals are smaller.
FAINT = 1e-3  # A trained model drops the features whose weights are typically smaller.
PARTS = 4  # A column of the factors has a part for the head, then the dependent's: bare, and in each direction.

Indices = NDArray[np.uint32]


class Objective:
    """The negative log-likelihood of the gold heads, with each gold arc's score lowered by `margin`.

    η is never written out. It is always a sum of the training arcs' `d`, so it is held as `amounts`, one an arc: there
    are ten times fewer arcs than features. `A` is held as `factors`, of shape (columns, size of `w`, PARTS).

    A cell is a feature on an arc of one span. Arcs list cells, and so read one weight for a feature's three variants.
    """

    def __init__(self, features: Features, lexicon: FirstOrderLexicon, margin: float, direction: float, trees: bool) -> None:
        bank = features.bank
        self.lexicon, self.words, self.margin, self._starts = lexicon, lexicon.words(features), margin, bank.starts
        self.arcs = arcs = CandidateArcs.within_reach(bank, bank.heads != NO_HEAD, bank.heads)
        self.is_gold = arcs.heads == bank.heads[arcs.words]
        self._gold = np.flatnonzero(self.is_gold)
        self._as_tree = are_projective(arcs[self.is_gold], bank.starts) & trees
        # From the parts of a column to its projections: the head's in each direction, then the dependent's.
        self._mix = np.array([[1, 0, 0, 0], [1, 0, 0, 0], [0, 1, direction, 0], [0, 1, 0, direction]], np.float32)
        self.table = KeyTable()
        for batch in arcs[self.is_gold | (abs(arcs.offsets) <= NEAR)].batches():
            self.table.add(features.arc_keys(batch)[1])
        # Arcs and cells go span by span, so that the weights in use at any time fit the processor's cache.
        self._order, self._batches = np.argsort(arcs.spans.astype(np.uint8), kind="stable"), []
        used = np.zeros((N_SPANS, self.table.size), np.bool_)
        for batch in arcs[self._order].batches():
            starts, keys = features.arc_keys(batch)
            self._batches.append(_list_cells(used, starts, self.table.find(keys), batch.spans))
        numbers = np.cumsum(used, dtype=np.uint32) - 1
        for _, cells in self._batches:
            cells[:] = numbers[cells]
        spans, rows = np.nonzero(used)
        self._cells = rows.astype(np.uint32), spans.astype(np.uint8)
        self._squares = np.append(np.float32(0), scales_of(self.table.keys)) ** 2

    def loss(self, scores: Floats) -> tuple[float, Floats]:
        """The loss, and the residuals: its gradient with respect to the arcs' scores, and so η's as `amounts`."""
        lowered = scores.copy()
        lowered[self._gold] -= self.margin
        log_partition, residuals = marginals(self.arcs, lowered, self._starts, self._as_tree)
        residuals[self._gold] -= 1
        residuals *= abs(residuals) > NEGLIGIBLE
        return log_partition - float(lowered[self._gold].sum(dtype=np.float64)), residuals

    def feature_scores(self, amounts: Floats) -> Floats:
        """Each arc's `ηᵀ d`."""
        weights, scores = _share(self._totals(amounts), *self._cells, self._squares), np.empty_like(amounts)
        scores[self._order] = np.concatenate([_gather(weights, starts, cells) for starts, cells in self._batches])
        return scores

    def matrix_scores(self, factors: Floats) -> Floats:
        """Each arc's `w_hᵀ A w_c`."""
        return products(self.words.project(self._projection(factors)), *self.arcs.ends)

    def matrix_gradient(self, factors: Floats, residuals: Floats) -> Floats:
        """In the shape of `factors`."""
        spread = _spread(self.words.project(self._projection(factors)), *self.arcs.ends, residuals)
        collected = self.words.collect(spread)
        return (collected.reshape(4 * len(collected), -1).T.reshape(-1, 4) @ self._mix).reshape(factors.shape)

    def scorer(self, amounts: Floats, factors: Floats) -> Scorer:
        totals = np.zeros((self.table.size, N_SPANS), np.float32)
        totals[self._cells] = self._totals(amounts)
        weights = totals @ KERNEL * self._squares[:, None]
        kept = np.flatnonzero(np.einsum("rs,rs->r", weights, weights) > N_SPANS * FAINT**2)
        table = KeyTable(self.table.keys[kept - 1])
        return Scorer(table, weights[np.append(0, kept)], self.lexicon, self._projection(factors))

    def _projection(self, factors: Floats) -> Floats:
        mixed = (factors.reshape(-1, PARTS) @ self._mix.T).reshape(*factors.shape[:2], 2, 2)
        return np.ascontiguousarray(np.moveaxis(mixed, 0, -1))

    def _totals(self, amounts: Floats) -> Floats:
        """For each cell, the sum of the amounts of the arcs that have it."""
        totals, ordered, first = np.zeros(len(self._cells[0]), np.float32), amounts[self._order], 0
        for starts, cells in self._batches:
            _scatter(totals, starts, cells, ordered[first:])
            first += len(starts) - 1
        return totals


@compiled
def _list_cells(used: NDArray[np.bool_], starts: Ints, rows: Ints, spans: Ints) -> tuple[Indices, Indices]:
    """List each arc's cells as flat indices of `used`, and mark them there. Unknown features are left out."""
    cell_starts, cells, end = np.zeros(len(starts), np.uint32), np.empty(len(rows), np.uint32), 0
    for arc, span in enumerate(spans):
        for row in rows[starts[arc] : starts[arc + 1]]:
            used[span, row] = True
            cells[end] = span * used.shape[1] + row
            end += row > 0
        cell_starts[arc + 1] = end
    return cell_starts, cells[:end].copy()


@compiled
def _scatter(totals: Floats, starts: Indices, cells: Indices, amounts: Floats) -> None:
    for arc in range(len(starts) - 1):
        amount = amounts[arc]
        if amount:
            for place in range(starts[arc], starts[arc + 1]):
                totals[cells[place]] += amount


@compiled
def _share(totals: Floats, rows: Indices, spans: NDArray[np.uint8], squares: Floats) -> Floats:
    """Multiply each feature's totals by `KERNEL` and by its squared value, in the cells that are used."""
    by_direction = np.zeros((len(squares), 2), np.float32)
    for cell, row in enumerate(rows):
        by_direction[row, spans[cell] & 1] += totals[cell]
    for cell, row in enumerate(rows):
        shared = by_direction[row, 0] + by_direction[row, 1] + DIRECTED**2 * by_direction[row, spans[cell] & 1]
        totals[cell] = squares[row] * (shared + SPANNED**2 * totals[cell])
    return totals


@compiled
def _gather(weights: Floats, starts: Indices, cells: Indices) -> Floats:
    sums = np.empty(len(starts) - 1, np.float32)
    for arc in range(len(sums)):
        total = np.float32(0)
        for place in range(starts[arc], starts[arc + 1]):
            total += weights[cells[place]]
        sums[arc] = total
    return sums


@compiled
def _spread(projected: Floats, heads: Ints, words: Ints, spans: Ints, residuals: Floats) -> Floats:
    """The gradient of `products` with respect to `projected`."""
    spread = np.zeros_like(projected)
    for arc, residual in enumerate(residuals):
        if residual:
            head, word, side = heads[arc], words[arc], spans[arc] % 2
            for column in range(projected.shape[3]):
                spread[head, 0, side, column] += residual * projected[word, 1, side, column]
            for column in range(projected.shape[3]):
                spread[word, 1, side, column] += residual * projected[head, 0, side, column]
    return spread
