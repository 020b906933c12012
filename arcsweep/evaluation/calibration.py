"""Fits the line that turns a parser's own confidence into the probability that an arc is right (Platt scaling)."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from arcsweep.model.calibration import UNCHANGED, Calibration, log_odds
from arcsweep.treebank import Floats

_LEAST_SLOPE = 0.01  # A positive slope never changes the order of arcs by confidence.


def fit_calibration(confidence: Floats, correct: NDArray[np.bool_]) -> Calibration:
    """Fit a calibration by logistic regression. A weak prior at `UNCHANGED` steadies a fit on few words.

    Args:
        confidence: (n_words,). The parser's own confidence in each head.
        correct: (n_words,). Whether that head is right.

    Returns:
        The slope and the intercept, for `arcsweep.model.calibration.calibrate`.
    """
    odds = log_odds(confidence)
    signs = np.where(correct, 1, -1)

    def loss(line: NDArray[np.float64]) -> float:
        slope, intercept = line
        log_loss = np.logaddexp(0, -signs * (slope * odds + intercept)).sum()
        penalty = ((line - UNCHANGED) ** 2).sum()
        return float(log_loss + penalty)

    slope, intercept = minimize(loss, UNCHANGED, bounds=[(_LEAST_SLOPE, None), (None, None)]).x.tolist()
    return slope, intercept
