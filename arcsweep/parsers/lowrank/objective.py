"""The low-rank parser's loss on a training set, and its gradient.

An arc from the head `h` to the child `c` scores `w_hᵀ A w_c + ηᵀ d`. Each `w` holds a word's features and `d` the
arc's. The parameters are held in these forms:

- `amounts`, of shape (n_arcs,), stand for η. It is always a weighted sum of the training arcs' `d`, and there are ten
  times fewer arcs than features, so it is never written out.
- `factors`, of shape (rank, w_size, PARTS), stand for `A`. Each item along the first axis is one *column*.

A *cell* is a feature on an arc of one span. Arcs list their cells, and so read one weight for a feature's three
variants.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import compiled
from arcsweep.parsers.linear.candidates import N_SPANS, CandidateArcs
from arcsweep.parsers.linear.key_table import KeyTable
from arcsweep.parsers.lowrank.features import DIRECTED, KERNEL, SPANNED, ArcFeatures, values_of
from arcsweep.parsers.lowrank.lexicon import FirstOrderLexicon
from arcsweep.parsers.lowrank.marginals import are_projective, marginals
from arcsweep.parsers.lowrank.scorer import AS_DEPENDENT, AS_HEAD, FirstOrderScorer, bilinear_scores
from arcsweep.treebank import NO_HEAD, Floats, Ints

# Features come from the gold arcs, and from all other arcs that are no longer than this.
NEAR_DISTANCE = 2
# Gradients skip the arcs whose residuals are smaller than this.
SMALLEST_RESIDUAL = 1e-5
# A trained model drops the features whose weights are typically smaller than this.
SMALLEST_WEIGHT = 1e-3
# A column of the factors has one part for the head. The dependent has three: bare, and for each direction.
PARTS = 4

Indices = NDArray[np.uint32]


class _CellLists(NamedTuple):
    """The cells of a batch of arcs. Arc `i` has `cells[starts[i]:starts[i + 1]]`."""

    starts: Indices
    cells: Indices


class LowRankObjective:
    """The negative log-likelihood of the gold heads, with each gold arc's score lowered by a margin.

    Attributes:
        words: Each training word's `w`.
        arcs: The candidate arcs of the words that have gold heads.
        is_gold: (n_arcs,).
        table: The features of arcs that get weights.
    """

    def __init__(
        self, features: ArcFeatures, lexicon: FirstOrderLexicon, margin: float, direction_scale: float, over_trees: bool
    ) -> None:
        """List the arcs and the cells of `features.bank`.

        Args:
            features: The features of the training words, and of the arcs between them.
            lexicon: It makes each word's `w`.
            margin: How far each gold arc's score is lowered.
            direction_scale: The scale of the dependent's parts for each direction, beside its bare one.
            over_trees: Whether the softmax is over trees in the sentences whose gold tree is whole and projective.
        """
        bank = features.bank
        self._lexicon = lexicon
        self._margin = margin
        self._starts = bank.starts
        self.words = lexicon.words(features)
        self.arcs = CandidateArcs.within_reach(bank, bank.heads != NO_HEAD, bank.heads)
        self.is_gold = self.arcs.heads == bank.heads[self.arcs.words]
        self._gold = np.flatnonzero(self.is_gold)
        self._as_tree = are_projective(self.arcs[self.is_gold], bank.starts) & over_trees
        # It turns a column's parts into its projections: the head's in each direction, then the dependent's.
        self._parts_to_projections = np.array(
            [[1, 0, 0, 0], [1, 0, 0, 0], [0, 1, direction_scale, 0], [0, 1, 0, direction_scale]], np.float32
        )

        self.table = KeyTable()
        is_near = abs(self.arcs.offsets) <= NEAR_DISTANCE
        for batch in self.arcs[self.is_gold | is_near].batches():
            _, keys = features.arc_keys(batch)
            self.table.add(keys)
        self._squared_values = np.append(np.float32(0), values_of(self.table.keys)) ** 2
        self._number_cells(features)

    def _number_cells(self, features: ArcFeatures) -> None:
        """Number the cells that some arc has, and list each arc's.

        Arcs and cells go span by span, so that the weights in use at any time fit the processor's cache.
        """
        self._by_span = np.argsort(self.arcs.spans.astype(np.uint8), kind="stable")
        self._batches: list[_CellLists] = []
        is_used = np.zeros((N_SPANS, self.table.size), np.bool_)
        for batch in self.arcs[self._by_span].batches():
            starts, keys = features.arc_keys(batch)
            self._batches.append(_CellLists(*_list_cells(is_used, starts, self.table.find(keys), batch.spans)))
        cell_numbers = np.cumsum(is_used, dtype=np.uint32) - 1
        for _, cells in self._batches:
            cells[:] = cell_numbers[cells]
        spans, rows = np.nonzero(is_used)
        self._cell_rows = rows.astype(np.uint32)
        self._cell_spans = spans.astype(np.uint8)

    def loss(self, scores: Floats) -> tuple[float, Floats]:
        """Return the loss under these (n_arcs,) scores, and the (n_arcs,) *residuals*.

        The residuals are the loss's gradient with respect to the scores. As `amounts`, they are also η's gradient.
        """
        lowered = scores.copy()
        lowered[self._gold] -= self._margin
        log_partition, residuals = marginals(self.arcs, lowered, self._starts, self._as_tree)
        residuals[self._gold] -= 1
        residuals *= abs(residuals) > SMALLEST_RESIDUAL
        return log_partition - float(lowered[self._gold].sum(dtype=np.float64)), residuals

    def feature_scores(self, amounts: Floats) -> Floats:
        """Return each arc's `ηᵀ d`, as (n_arcs,)."""
        weights = _apply_kernel(self._cell_totals(amounts), self._cell_rows, self._cell_spans, self._squared_values)
        scores = np.empty_like(amounts)
        scores[self._by_span] = np.concatenate([_gather(weights, starts, cells) for starts, cells in self._batches])
        return scores

    def matrix_scores(self, factors: Floats) -> Floats:
        """Return each arc's `w_hᵀ A w_c`, as (n_arcs,)."""
        projected = self.words.project(self._projection(factors))
        return bilinear_scores(projected, *self.arcs.ends)

    def matrix_gradient(self, factors: Floats, residuals: Floats) -> Floats:
        """Return the loss's gradient with respect to `factors`, in their shape, from the (n_arcs,) residuals."""
        projected = self.words.project(self._projection(factors))
        by_projection = self.words.project_back(_bilinear_gradient(projected, *self.arcs.ends, residuals))
        # From (w_size, 2 roles, 2 directions, rank) to (rank × w_size, 4).
        rank_first = by_projection.reshape(4 * len(by_projection), -1).T.reshape(-1, 4)
        return (rank_first @ self._parts_to_projections).reshape(factors.shape)

    def scorer(self, amounts: Floats, factors: Floats) -> FirstOrderScorer:
        """Return a scorer with these parameters, for which η is written out."""
        totals = np.zeros((self.table.size, N_SPANS), np.float32)
        totals[self._cell_rows, self._cell_spans] = self._cell_totals(amounts)
        weights = totals @ KERNEL * self._squared_values[:, None]
        squared_lengths = np.einsum("rs,rs->r", weights, weights)
        kept_rows = np.flatnonzero(squared_lengths > N_SPANS * SMALLEST_WEIGHT**2)
        table = KeyTable(self.table.keys[kept_rows - 1])
        return FirstOrderScorer(table, weights[np.append(0, kept_rows)], self._lexicon, self._projection(factors))

    def _projection(self, factors: Floats) -> Floats:
        """Return the factors as a scorer's projection, which is (w_size, 2 roles, 2 directions, rank)."""
        projections = factors.reshape(-1, PARTS) @ self._parts_to_projections.T
        rank_first = projections.reshape(*factors.shape[:2], 2, 2)
        return np.ascontiguousarray(np.moveaxis(rank_first, 0, -1))

    def _cell_totals(self, amounts: Floats) -> Floats:
        """Return the (n_cells,) sums of the amounts of the arcs that have each cell."""
        totals = np.zeros(len(self._cell_rows), np.float32)
        ordered = amounts[self._by_span]
        first_arc = 0
        for starts, cells in self._batches:
            _scatter(totals, starts, cells, ordered[first_arc:])
            first_arc += len(starts) - 1
        return totals


@compiled
def _list_cells(is_used: NDArray[np.bool_], starts: Ints, rows: Ints, spans: Ints) -> tuple[Indices, Indices]:
    """List each arc's cells, leaving out those of unknown features.

    Args:
        is_used: (N_SPANS, table.size). The cells are marked here.
        starts: (n_arcs + 1,). Arc `i` has the features `rows[starts[i]:starts[i + 1]]`.
        rows: Rows of the table of features.
        spans: (n_arcs,).

    Returns:
        The fields of `_CellLists`, with each cell as a flat index of `is_used`.
    """
    cell_starts = np.zeros(len(starts), np.uint32)
    cells = np.empty(len(rows), np.uint32)
    end = 0
    for arc, span in enumerate(spans):
        for row in rows[starts[arc] : starts[arc + 1]]:
            is_used[span, row] = True
            cells[end] = span * is_used.shape[1] + row
            end += row > 0  # An unknown feature's cell is overwritten. This needs no branch.
        cell_starts[arc + 1] = end
    return cell_starts, cells[:end].copy()


@compiled
def _scatter(totals: Floats, starts: Indices, cells: Indices, amounts: Floats) -> None:
    """Add each arc's amount to the (n_cells,) `totals` of its cells, which are listed as in `_CellLists`."""
    for arc in range(len(starts) - 1):
        amount = amounts[arc]
        if amount:
            for place in range(starts[arc], starts[arc + 1]):
                totals[cells[place]] += amount


@compiled
def _apply_kernel(totals: Floats, rows: Indices, spans: NDArray[np.uint8], squared_values: Floats) -> Floats:
    """Multiply each feature's totals by `KERNEL` and by its squared value, in the cells that are used.

    Args:
        totals: (n_cells,). They are overwritten by the cells' weights, and returned.
        rows, spans: (n_cells,). Each cell's feature and span.
        squared_values: (table.size,).
    """
    by_direction = np.zeros((len(squared_values), 2), np.float32)
    for cell, row in enumerate(rows):
        by_direction[row, spans[cell] & 1] += totals[cell]
    for cell, row in enumerate(rows):
        shared = by_direction[row, 0] + by_direction[row, 1] + DIRECTED**2 * by_direction[row, spans[cell] & 1]
        totals[cell] = squared_values[row] * (shared + SPANNED**2 * totals[cell])
    return totals


@compiled
def _gather(weights: Floats, starts: Indices, cells: Indices) -> Floats:
    """Return for each arc the sum of the (n_cells,) `weights` of its cells, which are listed as in `_CellLists`."""
    sums = np.empty(len(starts) - 1, np.float32)
    for arc in range(len(sums)):
        total = np.float32(0)
        for place in range(starts[arc], starts[arc + 1]):
            total += weights[cells[place]]
        sums[arc] = total
    return sums


@compiled
def _bilinear_gradient(projected: Floats, head_words: Ints, words: Ints, spans: Ints, residuals: Floats) -> Floats:
    """Return the gradient of `residuals @ bilinear_scores(…)` with respect to `projected`, in its shape."""
    gradient = np.zeros_like(projected)
    for arc, residual in enumerate(residuals):
        if residual:
            head = head_words[arc]
            word = words[arc]
            direction = spans[arc] % 2
            for column in range(projected.shape[3]):
                gradient[head, AS_HEAD, direction, column] += (
                    residual * projected[word, AS_DEPENDENT, direction, column]
                )
            for column in range(projected.shape[3]):
                gradient[word, AS_DEPENDENT, direction, column] += (
                    residual * projected[head, AS_HEAD, direction, column]
                )
    return gradient
