"""Turns a parser's own confidence into the probability that an arc is right (Platt scaling).

`arcsweep.evaluation.calibration` fits the line that is applied here.
"""

import numpy as np
from numpy.typing import NDArray

from arcsweep.treebank import Floats

Calibration = tuple[float, float]  # The slope and the intercept of a line, in log odds.
UNCHANGED: Calibration = (1.0, 0.0)
_MARGIN = 1e-4  # Parsers' confidences are rounded at about this distance from 0 and 1.


def calibrate(confidence: Floats, calibration: Calibration) -> Floats:
    """Return the (n_words,) probabilities that heads are right, given the parser's (n_words,) confidences in them."""
    slope, intercept = calibration
    calibrated_odds = slope * log_odds(confidence) + intercept
    sigmoid = (1 + np.tanh(calibrated_odds / 2)) / 2  # Unlike the form with `exp`, this cannot overflow.
    return np.asarray(sigmoid, np.float32)


def log_odds(confidence: Floats) -> NDArray[np.float64]:
    """Return the log odds of (n_words,) probabilities. They are finite even at 0 and 1."""
    probability = confidence.astype(np.float64)
    return np.asarray(np.log((probability + _MARGIN) / (1 - probability + _MARGIN)))
