"""Frank-Wolfe under a nuclear-norm budget for `A` and a Euclidean one for η. `objective.py` defines these terms."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import compiled
from arcsweep.parsers.lowrank.objective import PARTS, LowRankObjective
from arcsweep.treebank import Floats

# The number of past moves that L-BFGS remembers.
MEMORY = 8
# The shares of a full step that a line search tries, in turn.
BACKTRACKING = 0.3 ** np.arange(8)
# A word feature's corrections are divided by 1 + this × how often it fires.
DAMPING = 0.03

# An array of shape (2,), with one number for η and then one for the factors.
PerPart = NDArray[np.float64]


@dataclass(frozen=True)
class _Iterate:
    """A value of the parameters, and what the objective says of it.

    Attributes:
        vector: The parameters, flat.
        matrix_scores: (n_arcs,). Each arc's `w_hᵀ A w_c`.
        loss: The objective's value.
        residuals: (n_arcs,). The loss's gradient with respect to the arcs' scores.
    """

    vector: Floats
    matrix_scores: Floats
    loss: float
    residuals: Floats


class _PastMove(NamedTuple):
    """What L-BFGS remembers of one iteration. `curvature` is the inner product of the two vectors."""

    move: Floats
    gradient_change: Floats
    curvature: float


class FrankWolfe:
    """The state of one fit, which starts at zero and is always within its budgets.

    Parameters, gradients and moves are flat vectors: η's amounts, the scores that they give the arcs, then the factors.
    The scores are linear in the amounts, so they follow every move for free, and they give η's inner products.
    Half the squared length of the factors bounds the nuclear norm of `A`, so both budgets are balls.
    """

    def __init__(
        self, objective: LowRankObjective, eta_budget: float, matrix_budget: float, power_iterations: int, seed: int
    ) -> None:
        self._objective = objective
        self._eta_budget = eta_budget
        self._matrix_budget = matrix_budget
        self._radii = np.array([eta_budget, np.sqrt(2 * matrix_budget)])
        self._power_iterations = power_iterations
        self._rng = np.random.default_rng(seed)

        self._n_arcs = len(objective.arcs)
        self._factors_start = 2 * self._n_arcs
        # (w_size, PARTS). It scales the corrections of each column of the factors.
        self._damping = np.repeat(1 / (1 + DAMPING * objective.words.squares), PARTS).reshape(-1, PARTS)

        self._steps = 0
        self._last_step_size = 0.25
        self._history: deque[_PastMove] = deque(maxlen=MEMORY)
        self._move_to(self._evaluate(np.zeros(self._factors_start, np.float32)))
        self._find_vertex()

    @property
    def parameters(self) -> tuple[Floats, Floats]:
        """η's (n_arcs,) amounts, and the (rank, w_size, PARTS) factors."""
        return self._point.vector[: self._n_arcs], self._factors(self._point.vector)

    def step(self, corrections: int) -> dict[str, float]:
        """Move `A` towards its best vertex by a line search, then correct η and all of `A`'s columns together.

        Returns:
            The `loss`, the duality `gap` and the `rank` of `A`.
        """
        self._steps += 1
        if self._matrix_budget:
            self._move_towards_vertex()
        for _ in range(corrections):
            self._correct()
        self._find_vertex()
        gaps = self._steepness * [self._eta_budget, self._matrix_budget] - self._outward_slopes()
        return self._figures(np.maximum(gaps, 0).sum())

    def joint_step(self, eta_cost: float) -> dict[str, float]:
        """Take a plain step of size 2 / k under one budget for `‖A‖ + eta_cost ‖η‖`, towards a vertex in either part.

        This is the rule of the slides that docs/reference/low-rank.md cites.

        Returns:
            The `loss`, the duality `gap` and the `rank` of `A`.
        """
        self._steps += 1
        size = 2 / (self._steps + 1)
        budget = self._matrix_budget + eta_cost * self._eta_budget
        eta_steepness, matrix_steepness = self._steepness
        vector = self._scaled(self._point.vector, 1 - size, (1 - size) ** 0.5)
        if matrix_steepness > eta_steepness / eta_cost:
            vector = np.append(vector, (size * budget) ** 0.5 * self._vertex)
        elif eta_steepness:
            _add_multiple(vector, -size * budget / eta_cost / eta_steepness, self._gradient[: self._factors_start])
        self._move_to(self._evaluate(vector))
        self._find_vertex()
        gap = budget * (self._steepness / [eta_cost, 1]).max() - self._outward_slopes().sum()
        return self._figures(max(gap, 0))

    def _figures(self, gap: float) -> dict[str, float]:
        values = self._singular_values()
        rank = int((values > 0.01 * values.max(initial=0)).sum())
        return {"loss": self._point.loss, "gap": float(gap), "rank": rank}

    def _singular_values(self) -> Floats:
        """Return the singular values of `A`, from the QR decompositions of its two factors."""
        factors = self._factors(self._point.vector)
        if not len(factors):
            return np.zeros(0, np.float32)
        of_heads = np.linalg.qr(factors[..., 0].T).R
        of_dependents = np.linalg.qr(factors[..., 1:].reshape(len(factors), -1).T).R
        return np.asarray(np.linalg.svdvals(of_heads @ of_dependents.T), np.float32)

    def _outward_slopes(self) -> PerPart:
        """Return the inner products of the negative gradient with η and with `A`."""
        # The loss sees `A` through both of its factors, so their product counts it twice.
        return -self._dots(self._point.vector, self._gradient) / [1, 2]

    def _find_vertex(self) -> None:
        """Find the negative gradient's top singular vectors by power iteration, and each part's steepest slope."""
        column = self._rng.standard_normal((1, *self._damping.shape), np.float32)
        singular_value = 0.0
        if self._matrix_budget:
            for _ in range(self._power_iterations):
                previous = column
                column = -self._objective.matrix_gradient(previous, self._point.residuals)
                singular_value = float(np.linalg.norm(column[..., 1:]))
                column[..., 0] /= max(float(np.linalg.norm(column[..., 0])), 1e-20)
                column[..., 1:] /= max(singular_value, 1e-20)
            # Both sides move at once, so they need not be a pair. The dependent's came from the previous head's.
            column[..., 0] = previous[..., 0]
        self._vertex = column
        self._steepness = np.array([self._lengths(self._gradient)[0], singular_value])

    def _move_towards_vertex(self) -> None:
        """Add the vertex to the factors as a new column, by the largest step that lowers the loss enough, if any."""
        start = self._point
        vertex = self._vertex * np.float32(np.sqrt(self._matrix_budget))
        score_change = self._objective.matrix_scores(vertex) - start.matrix_scores
        slope = float(start.residuals @ score_change)
        if not slope < 0:
            return
        for size in (BACKTRACKING * min(2 * self._last_step_size, 1)).tolist():
            vector = np.append(self._scaled(start.vector, 1, (1 - size) ** 0.5), size**0.5 * vertex)
            point = self._evaluate(vector, start.matrix_scores + size * score_change)
            if point.loss < start.loss + size * slope / 4:
                self._move_to(point)
                self._last_step_size = size
                return

    def _correct(self) -> None:
        """Make one L-BFGS iteration on the Lagrangian, pulled back to each ball that it leaves or presses against."""
        start = self._point
        start_gradient = self._gradient
        multipliers = self._multipliers()
        direction = self._times_inverse_hessian(start_gradient + self._scaled(start.vector, *multipliers))
        for size in BACKTRACKING.tolist():
            vector = start.vector - size * direction
            lengths = np.maximum(self._lengths(vector), 1e-20)
            is_pulled_back = (multipliers != 0) | (lengths > self._radii)
            point = self._evaluate(self._scaled(vector, *np.where(is_pulled_back, self._radii / lengths, 1)))
            if point.loss < start.loss:
                self._move_to(point)
                self._remember(point.vector - start.vector, start_gradient)
                return
        self._history.clear()

    def _remember(self, move: Floats, gradient_before: Floats) -> None:
        """Add the move that was just made to the history, if the Lagrangian curves upward along it."""
        gradient_change = self._gradient - gradient_before + self._scaled(move, *self._multipliers())
        curvature = self._dots(move, gradient_change).sum()
        if curvature > 0:
            self._history.append(_PastMove(move, gradient_change, curvature))

    def _times_inverse_hessian(self, vector: Floats) -> Floats:
        """Return the result of L-BFGS's two-loop recursion. `vector` is overwritten."""
        weights = []
        for past in reversed(self._history):
            weights.append(self._dots(past.move, vector).sum() / past.curvature)
            _add_multiple(vector, -weights[-1], past.gradient_change)
        self._factors(vector)[:] *= self._damping
        vector = self._scaled(vector, *self._initial_scales(vector))
        for past in self._history:
            weight = weights.pop() - self._dots(past.gradient_change, vector).sum() / past.curvature
            _add_multiple(vector, weight, past.move)
        return vector

    def _initial_scales(self, vector: Floats) -> PerPart:
        """Return the first guess at the inverse curvature. With no history, it shortens `vector` to at most 1."""
        if not self._history:
            return np.full(2, 1 / max(np.hypot(*self._lengths(vector)), 1))
        move = self._history[-1].move.copy()
        self._factors(move)[:] /= np.sqrt(self._damping)
        gradient_change = self._history[-1].gradient_change.copy()
        self._factors(gradient_change)[:] *= np.sqrt(self._damping)
        return 0.5 * self._lengths(move) / np.maximum(self._lengths(gradient_change), 1e-10)

    def _multipliers(self) -> PerPart:
        """Return the Lagrange multipliers. That of a part is 0 if it is inside its ball, or would gain by shrinking."""
        vector = self._point.vector
        lengths = self._lengths(vector)
        pressure = np.maximum(-self._dots(vector, self._gradient), 0)
        return np.where(lengths > 0.999 * self._radii, pressure / np.maximum(lengths**2, 1e-20), 0)

    def _evaluate(self, vector: Floats, matrix_scores: Floats | None = None) -> _Iterate:
        """Return the objective at `vector`. The (n_arcs,) `matrix_scores` are computed unless they are given."""
        feature_scores = vector[self._n_arcs : self._factors_start]
        if matrix_scores is None:
            factors = self._factors(vector)
            matrix_scores = self._objective.matrix_scores(factors) if len(factors) else np.zeros_like(feature_scores)
        loss, residuals = self._objective.loss(feature_scores + matrix_scores)
        return _Iterate(vector, matrix_scores, loss, residuals)

    def _move_to(self, point: _Iterate) -> None:
        """Make `point` the current one, and find the gradient there."""
        factors = self._factors(point.vector)
        by_factor = self._objective.matrix_gradient(factors, point.residuals) if len(factors) else factors
        residual_scores = self._objective.feature_scores(point.residuals)
        self._point = point
        self._gradient = np.concatenate([point.residuals, residual_scores, by_factor.ravel()])

    def _factors(self, vector: Floats) -> Floats:
        """Return a (rank, w_size, PARTS) view of the factors in a flat vector."""
        return vector[self._factors_start :].reshape(-1, *self._damping.shape)

    def _scaled(self, vector: Floats, eta_scale: float, factor_scale: float) -> Floats:
        """Return a copy of a flat vector with each part multiplied by its scale."""
        scaled = vector * np.float32(eta_scale)
        np.multiply(vector[self._factors_start :], np.float32(factor_scale), out=scaled[self._factors_start :])
        return scaled

    def _dots(self, shorter: Floats, longer: Floats) -> PerPart:
        """Return the inner product of two flat vectors in each part. One from before a column was added is 0 there."""
        of_eta = shorter[: self._n_arcs] @ longer[self._n_arcs : self._factors_start]
        of_factors = shorter[self._factors_start :] @ longer[self._factors_start : len(shorter)]
        return np.array([of_eta, of_factors], np.float64)

    def _lengths(self, vector: Floats) -> PerPart:
        return np.sqrt(np.maximum(self._dots(vector, vector), 0))


@compiled
def _add_multiple(target: Floats, multiple: float, source: Floats) -> None:
    """Add `multiple * source` to the start of `target`, which may be longer."""
    for place in range(len(source)):
        target[place] += np.float32(multiple) * source[place]
