"""Whether the difference between two systems is real, and how much a score varies between seeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist, fmean, stdev

import numpy as np
from numpy.typing import NDArray

from arcsweep.evaluation.agreement import Hits
from arcsweep.evaluation.scoring import SIGNIFICANT, Tally, critical_value

BOOTSTRAP_SAMPLES = 100_000
INTERVAL_SAMPLES = 10_000  # This many are enough for an interval alone, where there are many intervals to draw.
_SAMPLES_AT_ONCE = 5_000  # It bounds the memory.
_ROUNDING = 1e-9  # Gains that differ by less are equal.


@dataclass(frozen=True)
class Comparison:
    """A gain in points, its 95% interval, and the two-sided p-value of there being none."""

    gain: float
    low: float
    high: float
    p_value: float


def bootstrap(
    system: Tally, baseline: Tally, samples: int = BOOTSTRAP_SAMPLES, seed: int = 0, metric: str = "uas", folds: int = 1
) -> Comparison:
    """Compare two systems by the paired bootstrap over passages.

    Args:
        system: The tally of the system whose gain is measured.
        baseline: Another system's tally of the same sentences.
        samples: The number of resamples.
        seed: The seed that they are drawn with.
        metric: `uas`, `las` or a further metric that both tallies have.
        folds: The number of folds, if the parses come from cross-validation. The folds' models share most of their
            training data, so their errors are correlated, and the variance gets Nadeau and Bengio's (2003) correction.

    Returns:
        The score of `system` less that of `baseline`. With fewer than two passages, its interval rules nothing out.
    """
    gain = system.hits[metric].score() - baseline.hits[metric].score()
    counts = _passage_counts(system.by_passage().hits[metric], baseline.by_passage().hits[metric])
    passage_count = len(counts)
    if passage_count < 2:
        return Comparison(gain, low=-100, high=100, p_value=1)

    passages = tuple(tuple(row) for row in counts.tolist())  # An array cannot be the key of a cache.
    gains = _resampled_gains(passages, samples, seed)
    # Resamples of a few passages vary too little, so they are spread as Student's t would be.
    deviations = (gains - gain) * critical_value(passage_count) / NormalDist().inv_cdf(1 - SIGNIFICANT / 2)
    if folds > 1:
        deviations *= math.sqrt(1 + folds / (folds - 1))

    # The interval and the p-value count the same two tails, so the interval leaves out zero just when p is under 0.05.
    low, high = (gain + np.percentile(deviations, [2.5, 97.5])).tolist()
    at_most_zero = int((gain + deviations <= _ROUNDING).sum())
    at_least_zero = int((gain + deviations >= -_ROUNDING).sum())
    p_value = (2 * min(at_most_zero, at_least_zero) + 1) / (samples + 1)
    return Comparison(gain, low, high, min(p_value, 1))


def _passage_counts(system: Hits, baseline: Hits) -> NDArray[np.int64]:
    """Lay out what a resample needs to know of each passage that counts, given two systems' counts by passage.

    Where both systems count the same words, only the difference between their right words matters. The baseline's are
    then taken off both sides, so that more passages are alike. In an F1 score, they can differ in their words.

    Returns:
        (n_passages, 4): the system's right words and all its words, and then the same two for the baseline.
    """
    system_right = system.right
    baseline_right = baseline.right
    if np.array_equal(system.total, baseline.total):
        system_right = system_right - baseline_right
        baseline_right = np.zeros_like(baseline_right)
    counts = np.stack([system_right, system.total, baseline_right, baseline.total], axis=1)
    return np.asarray(counts[(system.total > 0) | (baseline.total > 0)])


@lru_cache(maxsize=32)  # A sweep repeats comparisons, since one trial often wins several contests or is several rivals.
def _resampled_gains(passages: tuple[tuple[int, ...], ...], samples: int, seed: int) -> NDArray[np.float64]:
    """Return the (samples,) gains of resamples of passages.

    Passages with equal counts are interchangeable, so a resample is one multinomial draw over those kinds of passage,
    rather than one draw a passage.

    Args:
        passages: The rows of `_passage_counts`.
        samples: The number of resamples.
        seed: The seed that they are drawn with.
    """
    kinds, frequencies = np.unique(np.array(passages), axis=0, return_counts=True)
    rng = np.random.default_rng(seed)
    block_sizes = np.diff([*range(0, samples, _SAMPLES_AT_ONCE), samples])
    totals = [rng.multinomial(len(passages), frequencies / len(passages), size) @ kinds for size in block_sizes]
    system_right, system_words, baseline_right, baseline_words = np.concatenate(totals).T
    system_scores = 100 * system_right / np.maximum(system_words, 1)
    baseline_scores = 100 * baseline_right / np.maximum(baseline_words, 1)
    return np.asarray(system_scores - baseline_scores)


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Correct named p-values for being tested together, by Holm's method. The result has the lowest first."""
    corrected = {}
    highest = 0.0  # No corrected value may be lower than one before it.
    for rank, name in enumerate(sorted(p_values, key=lambda name: p_values[name])):
        remaining_tests = len(p_values) - rank
        highest = max(highest, min(1.0, remaining_tests * p_values[name]))
        corrected[name] = highest
    return corrected


def spread(scores: Sequence[float]) -> dict[str, float | None]:
    """Return the `mean` of scores over seeds, and their standard `deviation` if there are several."""
    return {"mean": fmean(scores), "deviation": stdev(scores) if len(scores) > 1 else None}
