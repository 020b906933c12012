"""Turns a parser's own confidence into the probability that an arc is right (Platt scaling)."""

import numpy as np
from numpy.typing import NDArray

from arcsweep.treebank import Floats

Calibration = tuple[float, float]  # The slope and the intercept of a line, in log odds.
UNCHANGED: Calibration = (1.0, 0.0)
_MARGIN = 1e-4  # Parsers' confidences are rounded at about this distance from 0 and 1.


def calibrate(confidence: Floats, calibration: Calibration) -> Floats:
    slope, intercept = calibration
    return np.asarray((1 + np.tanh((slope * _log_odds(confidence) + intercept) / 2)) / 2, np.float32)


def fit_calibration(confidence: Floats, correct: NDArray[np.bool_]) -> Calibration:
    """A weak pull towards `UNCHANGED` keeps a few words from giving a wild line. The order of arcs never changes."""
    from scipy.optimize import minimize  # Parsing needs none of SciPy's optimisers.

    odds, signs = _log_odds(confidence), np.where(correct, 1, -1)

    def loss(line: NDArray[np.float64]) -> float:
        return float(np.logaddexp(0, -signs * (line[0] * odds + line[1])).sum() + ((line - UNCHANGED) ** 2).sum())

    slope, intercept = minimize(loss, UNCHANGED, bounds=[(0.01, None), (None, None)]).x.tolist()
    return slope, intercept


def _log_odds(confidence: Floats) -> NDArray[np.float64]:
    wide = confidence.astype(np.float64)
    return np.asarray(np.log((wide + _MARGIN) / (1 - wide + _MARGIN)))
