"""L-BFGS with an L1 penalty: the orthant-wise method of Andrew and Gao (2007). With no penalty it is plain L-BFGS.

Every array here has the shape (n_parameters,). `xp` is the module that they belong to, which is NumPy or torch.
"""

from collections import deque
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

# The number of past steps that are remembered.
MEMORY = 10
# A step is taken if it gains this share of what the slope promises.
_SUFFICIENT_DECREASE = 1e-4
# The number of step sizes that a line search tries, each half of the last.
_HALVINGS = 25

Array = Any  # An array of NumPy's or a tensor of torch's.
ValueAndGradient = Callable[[Array], tuple[float, Array]]


class _Evaluated(NamedTuple):
    """A point, its value with the penalty, and its gradient without."""

    point: Array
    value: float
    gradient: Array


class _PastStep(NamedTuple):
    """What is remembered of one iteration. `curvature` is the inner product of the two vectors."""

    step: Array
    gradient_change: Array
    curvature: float


def minimise(
    objective: ValueAndGradient, start: Array, l1: float, iterations: int, xp: ModuleType = np
) -> tuple[Array, float]:
    """Minimise `objective(x) + l1 * |x|₁` from `start`. It stops early when no step along its direction is downhill.

    Returns:
        The last point and its value.
    """
    current = _evaluate(objective, start, l1)
    history: deque[_PastStep] = deque(maxlen=MEMORY)
    for _ in range(iterations):
        slope = _shortest_subgradient(current, l1, xp) if l1 else current.gradient
        if not slope.any():
            break
        direction = -_times_inverse_hessian(slope, history)
        found = _line_search(objective, current, slope, direction, l1, xp)
        if found is None:
            break
        step = found.point - current.point
        gradient_change = found.gradient - current.gradient
        curvature = float(step @ gradient_change)
        if curvature > 0:
            history.append(_PastStep(step, gradient_change, curvature))
        current = found
    return current.point, current.value


def _evaluate(objective: ValueAndGradient, point: Array, l1: float) -> _Evaluated:
    value, gradient = objective(point)
    return _Evaluated(point, value + l1 * float(abs(point).sum()), gradient)


def _shortest_subgradient(current: _Evaluated, l1: float, xp: ModuleType) -> Array:
    """Return the subgradient of the penalised objective that is nearest to zero."""
    point, _, gradient = current
    return xp.where(point == 0, gradient - xp.clip(gradient, -l1, l1), gradient + l1 * xp.sign(point))


def _line_search(
    objective: ValueAndGradient, current: _Evaluated, slope: Array, direction: Array, l1: float, xp: ModuleType
) -> _Evaluated | None:
    """Halve a step along `direction` until it lowers the value enough. Return None if no step does."""
    # Under a penalty, a weight at zero may leave only downhill, and no weight may cross zero in one step.
    orthant = xp.where(current.point == 0, -xp.sign(slope), xp.sign(current.point)) if l1 else None
    for halvings in range(_HALVINGS):
        point = current.point + direction * 0.5**halvings
        if orthant is not None:
            point *= point * orthant > 0
        trial = _evaluate(objective, point, l1)
        promised = min(float(slope @ (point - current.point)), 0)
        if trial.value < current.value + _SUFFICIENT_DECREASE * promised:
            return trial
    return None


def _times_inverse_hessian(slope: Array, history: Sequence[_PastStep]) -> Array:
    """Return the result of the two-loop recursion. With no history, it is `slope` scaled to unit length."""
    if not history:
        return slope / float(slope @ slope) ** 0.5
    product = slope
    weights = []
    for past in reversed(history):
        weights.append(float(past.step @ product) / past.curvature)
        product = product - weights[-1] * past.gradient_change
    latest = history[-1]
    product *= latest.curvature / float(latest.gradient_change @ latest.gradient_change)
    for past, weight in zip(history, reversed(weights), strict=True):
        product += (weight - float(past.gradient_change @ product) / past.curvature) * past.step
    return product
