"""What a search's scores show beyond luck: which keys matter, whether its best leads, and whether it still rises."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

# How often one test passes on noise. A report makes several tests, and all together should rarely pass.
SIGNIFICANCE_LEVEL = 0.005
SHUFFLES = 1_999  # The number of shuffles in a permutation test.
FEWEST_TRIALS = 8  # With fewer trials, nothing is tested.
MOST_TRIALS = 2_000  # With more trials, keys are tested on a sample of this size.
POLYNOMIAL_DEGREE = 3  # The degree of the curve that is fitted to a key with many values.
IDLE_SHARE = 0.1  # A key is idle if it is shown to explain less than this share of the variance.
POWER = 0.8  # The chance of finding a key that `trials_needed` aims for.
LEAST_GAIN = 0.1  # In points. A smaller lead is a few words of a dev set, however steady the trials.

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class KeyEffect:
    """What a key explains of the variance in the trials' ranks, beyond the keys that matter more."""

    share: float
    p_value: float  # It is corrected for the number of keys.
    is_idle: bool = False  # Whether the key is shown to explain less than `IDLE_SHARE`.

    @property
    def matters(self) -> bool:
        return self.p_value <= SIGNIFICANCE_LEVEL


def distinct_in_order(values: Sequence[str]) -> tuple[list[str], bool]:
    """Return the distinct values in order, and whether all are numbers. Numbers are ordered by size."""
    try:
        return sorted(set(values), key=float), True
    except ValueError:
        return sorted(set(values)), False


def key_effects(keys: Mapping[str, Sequence[str]], scores: Sequence[float]) -> dict[str, KeyEffect]:
    """Find the keys that matter, by forward selection with a permutation test at each step.

    A key matters if it explains more of the scores than any key explains of shuffled scores. What it explains is then
    taken out, and the others are tested on the rest. So a key gets no credit for having been tried beside a good one.

    Args:
        keys: For each key, its value in each trial.
        scores: Each trial's score.

    Returns:
        Each key's effect, with those that matter first. It is empty if there are too few trials.
    """
    if len(scores) < FEWEST_TRIALS:
        return {}
    rng = np.random.default_rng(0)
    sample = rng.permutation(len(scores))[:MOST_TRIALS]
    selection = _ForwardSelection(stats.rankdata(np.array(scores)[sample]), rng)
    designs = {key: _design_matrix([values[trial] for trial in sample]) for key, values in keys.items()}

    important: dict[str, KeyEffect] = {}
    while designs:
        if selection.explains_everything:
            return important | dict.fromkeys(designs, KeyEffect(share=0, p_value=1, is_idle=True))
        effects, strongest = selection.test(designs)
        if strongest is None or not effects[strongest].matters:
            return important | effects
        important[strongest] = replace(effects[strongest], is_idle=False)
        selection.add(designs.pop(strongest))
    return important


class _ForwardSelection:
    """A linear model of the trials' ranks, to which keys are added one at a time."""

    def __init__(self, ranks: Doubles, rng: np.random.Generator) -> None:
        """Start with a model that has only the mean. `ranks` has the shape (n_trials,)."""
        self._ranks = ranks
        self._rng = rng
        # (n_trials, n_columns). Its orthonormal columns span all that the model explains.
        self._basis = np.full((len(ranks), 1), len(ranks) ** -0.5)

    @property
    def explains_everything(self) -> bool:
        residuals = self._residuals()
        return bool(residuals @ residuals < 1e-6)

    def add(self, design: Doubles) -> None:
        """Add a key to the model, by its (n_trials, n_terms) design matrix."""
        self._basis = np.hstack([self._basis, self._new_basis(design)])

    def test(self, designs: Mapping[str, Doubles]) -> tuple[dict[str, KeyEffect], str | None]:
        """Test what each key would add to the model.

        Args:
            designs: Each key's (n_trials, n_terms) design matrix.

        Returns:
            Each key's effect, and the key with the strongest. That is None if no key can be tested.
        """
        n_trials, n_columns = self._basis.shape
        residuals = self._residuals()
        unexplained = residuals @ residuals / (n_trials * self._ranks.var())

        # (1 + SHUFFLES, n_trials). Row 0 has the real residuals, and each other row a shuffle of them.
        shuffles = self._rng.permuted(np.tile(residuals, (SHUFFLES, 1)), axis=1)
        samples = np.vstack([residuals, shuffles])
        samples -= samples @ self._basis @ self._basis.T

        tests = {}
        for key, design in designs.items():
            basis = self._new_basis(design)
            if 0 < basis.shape[1] < n_trials - n_columns:
                tests[key] = _FTest.run(samples, basis, n_trials - n_columns)
        # Each key is compared with the strongest key of each shuffle, which corrects for the number of keys.
        least_p_values = np.min([*(test.p_values for test in tests.values()), np.ones(len(samples))], axis=0)

        effects = dict.fromkeys(designs, KeyEffect(share=0, p_value=1))
        for key, test in tests.items():
            effects[key] = KeyEffect(
                share=float(unexplained * test.shares[0]),
                p_value=float(np.mean(least_p_values <= test.p_values[0] * (1 + 1e-9))),
                is_idle=test.shows_idle(unexplained),
            )
        strongest = min(tests, key=lambda key: tests[key].p_values[0], default=None)
        return effects, strongest

    def _residuals(self) -> Doubles:
        return np.asarray(self._ranks - self._basis @ (self._basis.T @ self._ranks))

    def _new_basis(self, design: Doubles) -> Doubles:
        """Return an orthonormal basis, (n_trials, rank), of what an (n_trials, n_terms) design adds to the model."""
        remainder = design - self._basis @ (self._basis.T @ design)
        basis, singular_values, _ = np.linalg.svd(remainder, full_matrices=False)
        return np.asarray(basis[:, singular_values > 1e-8])


@dataclass(frozen=True)
class _FTest:
    """One key's F test on the real residuals, which come first in each array, and on each shuffle of them."""

    shares: Doubles  # (1 + SHUFFLES,). The share of the residuals' sum of squares that the key explains.
    p_values: Doubles  # (1 + SHUFFLES,). They put keys with few and with many values on one scale.
    key_degrees: int  # The degrees of freedom that the key uses.
    residual_degrees: int  # The degrees of freedom that it leaves.

    @classmethod
    def run(cls, samples: Doubles, basis: Doubles, degrees: int) -> Self:
        """Test a key.

        Args:
            samples: (1 + SHUFFLES, n_trials). The real residuals, and their shuffles.
            basis: (n_trials, rank). An orthonormal basis of what the key adds to the model.
            degrees: The residuals' degrees of freedom without the key.
        """
        shares = np.square(samples @ basis).sum(1) / (np.square(samples).sum(1) + 1e-9)
        key_degrees = basis.shape[1]
        residual_degrees = degrees - key_degrees
        p_values = special.betaincc(key_degrees / 2, residual_degrees / 2, shares.clip(0, 1))
        return cls(shares, p_values, key_degrees, residual_degrees)

    def shows_idle(self, unexplained: float) -> bool:
        """Return whether a key with `IDLE_SHARE` of all the variance would explain more than this one, 19 times in 20.

        Args:
            unexplained: The share of all the variance that the residuals hold.
        """
        if unexplained <= IDLE_SHARE:
            return True
        share = self.shares[0]
        f_ratio = share / self.key_degrees / max((1 - share) / self.residual_degrees, 1e-12)
        noncentrality = (self.key_degrees + self.residual_degrees) * IDLE_SHARE / (unexplained - IDLE_SHARE)
        return bool(stats.ncf.cdf(f_ratio, self.key_degrees, self.residual_degrees, noncentrality) < 0.05)


def _design_matrix(values: Sequence[str]) -> Doubles:
    """Return the ways in which a score may depend on one key.

    Args:
        values: The key's value in each trial.

    Returns:
        (n_trials, n_terms). For a key with many numbers, the terms are the powers of each value's rank, which suits
        linear and log scales alike. For any other key, there is an indicator for each value.
    """
    distinct, is_numeric = distinct_in_order(values)
    rank_of = {value: rank for rank, value in enumerate(distinct)}
    ranks = np.array([rank_of[value] for value in values])
    if is_numeric and len(distinct) > POLYNOMIAL_DEGREE + 1:
        return np.vander(2 * ranks / ranks.max() - 1, POLYNOMIAL_DEGREE + 1)
    return np.asarray(np.eye(len(distinct))[ranks])


def trials_needed(keys: int, done: int) -> tuple[float, int]:
    """Say how large a search would have to be to find a key that this one could miss.

    Args:
        keys: The number of keys that are searched.
        done: The number of trials that ran.

    Returns:
        The largest round share of the variance that so many trials are too few to find, and the number of trials
        that finds a key with that share four times in five.
    """
    round_shares = (digits / 10**zeros for zeros in count() for digits in (0.2, 0.1, 0.05))
    share = next(share for share in round_shares if _power(share, max(done, FEWEST_TRIALS), keys) < POWER)
    round_sizes = (digits * 10**zeros for zeros in count(1) for digits in range(1, 100))
    needed = next(size for size in round_sizes if _power(share, size, keys) >= POWER)
    return share, needed


def _power(share: float, trials: int, keys: int) -> float:
    """Return the chance that so many trials find the one key, among so many, that explains this share."""
    residual_degrees = trials - POLYNOMIAL_DEGREE - 1
    critical_value = stats.f.isf(SIGNIFICANCE_LEVEL / keys, POLYNOMIAL_DEGREE, residual_degrees)
    noncentrality = trials * share / (1 - share)
    return float(stats.ncf.sf(critical_value, POLYNOMIAL_DEGREE, residual_degrees, noncentrality))


@dataclass(frozen=True)
class ScoreNoise:
    """How much the trials' scores differ for no reason that their keys explain."""

    deviation: float
    degrees_of_freedom: int

    @classmethod
    def estimate(cls, keys: Sequence[Sequence[str]], scores: Sequence[float]) -> Self:
        """Estimate the noise from what a least-squares fit leaves.

        Args:
            keys: For each key that matters, its value in each trial.
            scores: Each trial's score.
        """
        # A few disastrous trials say nothing of luck, so low outliers are raised to Tukey's fence.
        lower_quartile, upper_quartile = np.percentile(scores, [25, 75])
        clipped = np.maximum(scores, lower_quartile - 1.5 * (upper_quartile - lower_quartile))
        design = np.hstack([np.ones((len(scores), 1)), *map(_design_matrix, keys)])
        weights, _, rank, _ = np.linalg.lstsq(design, clipped)
        degrees = len(scores) - int(rank)
        variance = np.square(clipped - design @ weights).sum() / max(degrees, 1)
        return cls(math.sqrt(variance), degrees)

    def lucky_lead(self, trials: int) -> float:
        """Return the lead over one more trial that the best of so many equally good trials rarely exceeds."""
        if self.degrees_of_freedom < 2:
            return math.inf
        critical_value = float(stats.t.isf(SIGNIFICANCE_LEVEL / trials, self.degrees_of_freedom))
        return max(self.deviation * math.sqrt(2) * critical_value, LEAST_GAIN)


def late_rise(scores: Sequence[float], noise: ScoreNoise) -> float:
    """Return what the last third of the trials added to the best score, or 0 if later trials do not score higher.

    Args:
        scores: The trials' scores, in the order in which they ran.
        noise: Their noise. A rise of under half its deviation does not count.
    """
    if len(scores) < FEWEST_TRIALS:
        return 0
    rise = max(scores) - max(scores[: 2 * len(scores) // 3])
    if rise <= max(noise.deviation / 2, LEAST_GAIN):
        return 0
    trend = stats.kendalltau(range(len(scores)), scores, alternative="greater")
    return rise if trend.pvalue <= SIGNIFICANCE_LEVEL else 0


def expected_best(scores: Sequence[float]) -> Doubles:
    """Return the expected highest score among some trials that are drawn at random, with replacement.

    Returns:
        (len(scores),). Item `n - 1` is for `n` draws.
    """
    ranked = np.sort(scores)
    cumulative = np.arange(len(ranked) + 1) / len(ranked)  # Item i is the chance that a draw is among the i lowest.
    return np.array([np.diff(cumulative**draws) @ ranked for draws in range(1, len(ranked) + 1)])
