"""L-BFGS with an L1 penalty: the orthant-wise method of Andrew and Gao (2007). With no penalty it is plain L-BFGS."""

from collections import deque
from collections.abc import Callable, Sequence
from types import ModuleType

import numpy as np

from arcsweep.mapper.network import Array

MEMORY = 10
_SUFFICIENT_DECREASE = 1e-4
_HALVINGS = 25


def minimise(
    objective: Callable[[Array], tuple[float, Array]], start: Array, l1: float, iterations: int, xp: ModuleType = np
) -> tuple[Array, float]:
    """Minimise `objective(x) + l1 * |x|₁`, where `objective` gives a value and its gradient.

    Returns the last point and its value. It stops early when no step along its direction is downhill.
    """
    point = start
    value, gradient = objective(point)
    value += l1 * float(abs(point).sum())
    history: deque[tuple[Array, Array, float]] = deque(maxlen=MEMORY)
    for _ in range(iterations):
        slope = _steepest(point, gradient, l1, xp) if l1 else gradient
        if not slope.any():
            break
        direction = -_times_inverse_hessian(slope, history)
        if l1:
            # A weight at zero may leave only downhill, and no weight may cross zero in one step.
            orthant = xp.where(point == 0, -xp.sign(slope), xp.sign(point))
        for halvings in range(_HALVINGS):
            trial = point + direction * 0.5**halvings
            if l1:
                trial *= trial * orthant > 0
            trial_value, trial_gradient = objective(trial)
            trial_value += l1 * float(abs(trial).sum())
            step = trial - point
            if trial_value < value + _SUFFICIENT_DECREASE * min(float(slope @ step), 0):
                break
        else:
            break
        change = trial_gradient - gradient
        if (curvature := float(step @ change)) > 0:
            history.append((step, change, curvature))
        point, value, gradient = trial, trial_value, trial_gradient
    return point, value


def _steepest(point: Array, gradient: Array, l1: float, xp: ModuleType) -> Array:
    """The shortest subgradient of the penalised objective."""
    return xp.where(point == 0, gradient - xp.clip(gradient, -l1, l1), gradient + l1 * xp.sign(point))


def _times_inverse_hessian(slope: Array, history: Sequence[tuple[Array, Array, float]]) -> Array:
    """The two-loop recursion. With no history, a vector of unit length."""
    if not history:
        return slope / float(slope @ slope) ** 0.5
    result, weights = slope, []
    for step, change, curvature in reversed(history):
        weights.append(float(step @ result) / curvature)
        result = result - weights[-1] * change
    _, change, curvature = history[-1]
    result *= curvature / float(change @ change)
    for (step, change, curvature), weight in zip(history, reversed(weights), strict=True):
        result += (weight - float(change @ result) / curvature) * step
    return result
