"""Frank-Wolfe under a nuclear-norm budget for `A` and a Euclidean one for η."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import compiled
from arcsweep.parsers.lowrank.objective import PARTS, Objective
from arcsweep.treebank import Floats

MEMORY = 8  # Pairs of L-BFGS.
BACKTRACKING = 0.3 ** np.arange(8)
DAMPING = 0.03  # A word feature's corrections are divided by 1 + this × how often it fires.

Pair = NDArray[np.float64]  # A number for η, then one for the factors.


@dataclass(frozen=True)
class Point:
    vector: Floats
    matrix_scores: Floats
    loss: float
    residuals: Floats


class FrankWolfe:
    """The state of one fit, which starts at zero and is always within its budgets.

    Parameters, gradients and moves are flat vectors: η's amounts, the scores that they give the arcs, then the factors.
    The scores are linear in the amounts, so they follow every move for free, and they give η's inner products.
    Half the squared length of the factors bounds the nuclear norm of `A`, so both budgets are balls.
    """

    def __init__(
        self, objective: Objective, eta_budget: float, matrix_budget: float, power_iterations: int, seed: int
    ) -> None:
        self.objective, self.eta_budget, self.matrix_budget = objective, eta_budget, matrix_budget
        self.power_iterations, self.rng, self.steps = power_iterations, np.random.default_rng(seed), 0
        self._radii = np.array([eta_budget, np.sqrt(2 * matrix_budget)])
        self._last_size = 0.25
        self._n_arcs, self._cut = len(objective.arcs), 2 * len(objective.arcs)
        self._damped = np.repeat(1 / (1 + DAMPING * objective.words.squares), PARTS).reshape(-1, PARTS)
        self._history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
        self._move_to(self._at(np.zeros(self._cut, np.float32)))
        self._find_vertex()

    @property
    def parameters(self) -> tuple[Floats, Floats]:
        """η's amounts, and the factors."""
        return self.point.vector[: self._n_arcs], self._factors(self.point.vector)

    def singular_values(self) -> Floats:
        """Those of `A`, from the triangular parts of its two factors."""
        factors = self.parameters[1]
        if not len(factors):
            return np.zeros(0, np.float32)
        heads, dependents = factors[..., 0], factors[..., 1:].reshape(len(factors), -1)
        return np.asarray(np.linalg.svdvals(np.linalg.qr(heads.T).R @ np.linalg.qr(dependents.T).R.T), np.float32)

    def step(self, corrections: int) -> dict[str, float]:
        """Move `A` towards its best vertex by a line search, then correct η and all of `A`'s columns together."""
        start, self.steps = self.point, self.steps + 1
        if self.matrix_budget:
            vertex = self._vertex * np.float32(np.sqrt(self.matrix_budget))
            change = self.objective.matrix_scores(vertex) - start.matrix_scores
            slope = float(start.residuals @ change)
            for size in (BACKTRACKING * min(2 * self._last_size, 1)).tolist() if slope < 0 else []:
                vector = np.append(self._scaled(start.vector, 1, (1 - size) ** 0.5), size**0.5 * vertex)
                if (
                    point := self._at(vector, start.matrix_scores + size * change)
                ).loss < start.loss + size * slope / 4:
                    self._move_to(point)
                    self._last_size = size
                    break
        for _ in range(corrections):
            self._correct()
        self._find_vertex()
        products = -self._dots(self.point.vector, self._gradient) / [1, 2]  # The loss sees `A` through both factors.
        return self._report(np.maximum(self._steepness * [self.eta_budget, self.matrix_budget] - products, 0).sum())

    def joint_step(self, eta_cost: float) -> dict[str, float]:
        """The slides' rule: one budget for `‖A‖ + eta_cost ‖η‖`, one vertex in either part, and a step of 2 / k."""
        self.steps += 1
        size, budget = 2 / (self.steps + 1), self.matrix_budget + eta_cost * self.eta_budget
        vector = self._scaled(self.point.vector, 1 - size, (1 - size) ** 0.5)
        if self._steepness[1] > self._steepness[0] / eta_cost:
            vector = np.append(vector, (size * budget) ** 0.5 * self._vertex)
        elif self._steepness[0]:
            _add(vector, -size * budget / eta_cost / self._steepness[0], self._gradient[: self._cut])
        self._move_to(self._at(vector))
        self._find_vertex()
        products = -self._dots(vector, self._gradient) / [1, 2]
        return self._report(max(budget * (self._steepness / [eta_cost, 1]).max() - products.sum(), 0))

    def _report(self, gap: float) -> dict[str, float]:
        values = self.singular_values()
        return {"loss": self.point.loss, "gap": float(gap), "rank": int((values > 0.01 * values.max(initial=0)).sum())}

    def _find_vertex(self) -> None:
        """Find the negative gradient's top singular vectors by power iteration, and each part's steepest slope."""
        column, value = self.rng.standard_normal((1, *self._damped.shape), np.float32), 0.0
        for iteration in range(self.power_iterations if self.matrix_budget else 0):
            if iteration == self.power_iterations - 1:
                heads = column[..., 0]  # Both sides move at once until now, so they need not yet be a pair.
            column = -self.objective.matrix_gradient(column, self.point.residuals)
            value = float(np.linalg.norm(column[..., 1:]))
            column[..., 0] /= max(float(np.linalg.norm(column[..., 0])), 1e-20)
            column[..., 1:] /= max(value, 1e-20)
        if self.matrix_budget:
            column[..., 0] = heads
        self._vertex, self._steepness = column, np.array([self._lengths(self._gradient)[0], value])

    def _correct(self) -> None:
        """One L-BFGS iteration on the Lagrangian, pulled back to each ball that it leaves or is pressing against."""
        start, gradient, multipliers = self.point, self._gradient, self._multipliers()
        move = self._quasi_newton(gradient + self._scaled(start.vector, *multipliers))
        for size in BACKTRACKING.tolist():
            vector = start.vector - size * move
            lengths = np.maximum(self._lengths(vector), 1e-20)
            point = self._at(
                self._scaled(vector, *np.where(multipliers + (lengths > self._radii), self._radii / lengths, 1))
            )
            if point.loss < start.loss:
                self._move_to(point)
                moved = point.vector - start.vector
                change = self._gradient - gradient + self._scaled(moved, *self._multipliers())
                if (curvature := self._dots(moved, change).sum()) > 0:
                    self._history.append((moved, change, curvature))
                return
        self._history.clear()

    def _quasi_newton(self, move: Floats) -> Floats:
        """The two-loop recursion. Its first guess at the curvature has one scale for η and another for the factors."""
        weights = []
        for moved, change, curvature in reversed(self._history):
            weights.append(self._dots(moved, move).sum() / curvature)
            _add(move, -weights[-1], change)
        self._factors(move)[:] *= self._damped
        if not self._history:
            return self._scaled(move, *np.full(2, 1 / max(np.hypot(*self._lengths(move)), 1)))
        moved, change = (vector.copy() for vector in self._history[-1][:2])
        self._factors(moved)[:] /= np.sqrt(self._damped)
        self._factors(change)[:] *= np.sqrt(self._damped)
        move = self._scaled(move, *(0.5 * self._lengths(moved) / np.maximum(self._lengths(change), 1e-10)))
        for moved, change, curvature in self._history:
            _add(move, weights.pop() - self._dots(change, move).sum() / curvature, moved)
        return move

    def _multipliers(self) -> Pair:
        """The Lagrange multipliers: 0 for a part that is inside its ball, or would gain by shrinking."""
        vector = self.point.vector
        lengths, pressure = self._lengths(vector), np.maximum(-self._dots(vector, self._gradient), 0)
        return np.where(lengths > 0.999 * self._radii, pressure / np.maximum(lengths**2, 1e-20), 0)

    def _at(self, vector: Floats, matrix_scores: Floats | None = None) -> Point:
        scores, factors = vector[self._n_arcs : self._cut], self._factors(vector)
        if matrix_scores is None:
            matrix_scores = self.objective.matrix_scores(factors) if len(factors) else np.zeros_like(scores)
        return Point(vector, matrix_scores, *self.objective.loss(scores + matrix_scores))

    def _move_to(self, point: Point) -> None:
        factors, residuals = self._factors(point.vector), point.residuals
        by_factor = self.objective.matrix_gradient(factors, residuals) if len(factors) else factors
        self.point = point
        self._gradient = np.concatenate([residuals, self.objective.feature_scores(residuals), by_factor.ravel()])

    def _factors(self, vector: Floats) -> Floats:
        return vector[self._cut :].reshape(-1, *self._damped.shape)

    def _scaled(self, vector: Floats, eta: float, factors: float) -> Floats:
        scaled = vector * np.float32(eta)
        np.multiply(vector[self._cut :], np.float32(factors), out=scaled[self._cut :])
        return scaled

    def _dots(self, shorter: Floats, longer: Floats) -> Pair:
        """The inner product in each part. A vector from before a column was added is zero there."""
        cut, end = self._cut, len(shorter)
        eta = shorter[: self._n_arcs] @ longer[self._n_arcs : cut]
        return np.array([eta, shorter[cut:] @ longer[cut:end]], np.float64)

    def _lengths(self, vector: Floats) -> Pair:
        return np.sqrt(np.maximum(self._dots(vector, vector), 0))


@compiled
def _add(target: Floats, times: float, source: Floats) -> None:
    for place in range(len(source)):
        target[place] += np.float32(times) * source[place]
