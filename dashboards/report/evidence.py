"""What a search's scores show beyond luck: which keys matter, whether its best leads, and whether it still rises."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

LEVEL = 0.005  # How often one test passes on noise. A report makes several, and all together should rarely pass.
SHUFFLES = 1_999
FEWEST, MOST = 8, 2_000  # Trials. With fewer no key is tested, and of more a sample is.
DEGREE = 3  # Of the curve fitted to a key with many values.
IDLE = 0.1  # A key does not matter if it is shown to explain less than this share.
POWER = 0.8
LEAST_GAIN = 0.1  # Points. A smaller lead is a few words of a dev set, however steady the trials.

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Effect:
    """What a key explains of the variance in the trials' ranks, beyond the keys that matter more."""

    share: float
    p_value: float  # Corrected for the number of keys.
    is_idle: bool = False

    @property
    def matters(self) -> bool:
        return self.p_value <= LEVEL


def ordered(values: Sequence[str]) -> tuple[list[str], bool]:
    """The distinct values in order, and whether all are numbers."""
    try:
        return sorted(set(values), key=float), True
    except ValueError:
        return sorted(set(values)), False


def _shapes(values: Sequence[str]) -> Floats:
    """(trials, shapes): the ways in which a score may depend on one key. Ranks suit linear and log scales alike."""
    distinct, is_numeric = ordered(values)
    places = np.array(list(map({value: place for place, value in enumerate(distinct)}.get, values)))
    if is_numeric and len(distinct) > DEGREE + 1:
        return np.vander(2 * places / places.max() - 1, DEGREE + 1)
    return np.asarray(np.eye(len(distinct))[places])


def _beyond(shapes: Floats, known: Floats) -> Floats:
    """An orthonormal basis of what `shapes` add to the orthonormal `known`."""
    basis, sizes, _ = np.linalg.svd(shapes - known @ (known.T @ shapes), full_matrices=False)
    return np.asarray(basis[:, sizes > 1e-8])


def effects(keys: Mapping[str, Sequence[str]], scores: Sequence[float]) -> dict[str, Effect]:
    """Each key's effect, those that matter first. It is empty if there are too few trials.

    A key matters if it explains more of the scores than any key explains of shuffled scores. What it explains is then
    taken out, and the others are tested on the rest. So a key gets no credit for having been tried beside a good one.
    """
    if len(scores) < FEWEST:
        return {}
    rng = np.random.default_rng(0)
    chosen = rng.permutation(len(scores))[:MOST]
    ranks, size = stats.rankdata(np.array(scores)[chosen]), len(chosen)
    shapes = {key: _shapes([values[at] for at in chosen]) for key, values in keys.items()}
    known, total, found = np.full((size, 1), size**-0.5), size * ranks.var(), dict[str, Effect]()
    while shapes:
        rest, free = ranks - known @ (known.T @ ranks), size - known.shape[1]
        if rest @ rest < 1e-6:
            return found | dict.fromkeys(shapes, Effect(0, 1, True))
        tries = np.vstack([rest, rng.permuted(np.tile(rest, (SHUFFLES, 1)), axis=1)])  # The real scores are first.
        tries -= tries @ known @ known.T
        bases = {key: basis for key in shapes if 0 < (basis := _beyond(shapes[key], known)).shape[1] < free}
        sums = np.square(tries).sum(1) + 1e-9
        parts = {key: np.square(tries @ basis).sum(1) / sums for key, basis in bases.items()}
        degrees = {key: (basis.shape[1], free - basis.shape[1]) for key, basis in bases.items()}
        # The F test's p-value puts keys with few and with many values on one scale.
        chances = {key: special.betaincc(*np.divide(degrees[key], 2), part.clip(0, 1)) for key, part in parts.items()}
        least, left = np.min([*chances.values(), np.ones(len(tries))], axis=0), rest @ rest / total
        p_values = {key: float(np.mean(least <= chance[0] * (1 + 1e-9))) for key, chance in chances.items()}
        tested = {
            key: Effect(float(left * part[0]), p_values[key], _is_idle(part[0], left, *degrees[key]))
            for key, part in parts.items()
        }
        best = min(tested, key=lambda key: chances[key][0], default=None)
        if best is None or not tested[best].matters:
            return found | {key: tested.get(key, Effect(0, 1)) for key in shapes}
        found[best], known = Effect(tested[best].share, tested[best].p_value), np.hstack([known, bases[best]])
        del shapes[best]
    return found


def _is_idle(part: float, left: float, used: int, free: int) -> bool:
    """Whether a key with the share `IDLE` would, 19 times in 20, explain more than this `part` of the share `left`."""
    if left <= IDLE:
        return True
    ratio = part / used / max((1 - part) / free, 1e-12)
    return bool(stats.ncf.cdf(ratio, used, free, (used + free) * IDLE / (left - IDLE)) < 0.05)


def trials_needed(keys: int, done: int) -> tuple[float, int]:
    """The largest round share that `done` trials are too few to find, and how many find it four times in five."""

    def power(share: float, size: int) -> float:
        degrees = DEGREE, size - DEGREE - 1
        return float(stats.ncf.sf(stats.f.isf(LEVEL / keys, *degrees), *degrees, size * share / (1 - share)))

    shares = (first / 10**tenths for tenths in count() for first in (0.2, 0.1, 0.05))
    share = next(share for share in shares if power(share, max(done, FEWEST)) < POWER)
    sizes = (first * 10**zeros for zeros in count(1) for first in range(1, 100))  # Each has two significant digits.
    return share, next(size for size in sizes if power(share, size) >= POWER)


@dataclass(frozen=True)
class Noise:
    """How much trials differ for no reason that their keys explain."""

    deviation: float
    degrees: int  # Of freedom.

    @classmethod
    def of(cls, keys: Sequence[Sequence[str]], scores: Sequence[float]) -> "Noise":
        """`keys` has the values of those that matter. A few disastrous trials say nothing of luck, and are drawn in."""
        low, high = np.percentile(scores, [25, 75])
        drawn_in = np.maximum(scores, low - 1.5 * (high - low))
        shapes = np.hstack([np.ones((len(scores), 1)), *map(_shapes, keys)])
        weights, _, rank, _ = np.linalg.lstsq(shapes, drawn_in)
        degrees = len(scores) - int(rank)
        return cls(math.sqrt(np.square(drawn_in - shapes @ weights).sum() / max(degrees, 1)), degrees)

    def luck(self, trials: int) -> float:
        """The lead over one more trial that the best of so many equally good ones rarely exceeds."""
        if self.degrees < 2:
            return math.inf
        return max(self.deviation * math.sqrt(2) * float(stats.t.isf(LEVEL / trials, self.degrees)), LEAST_GAIN)


def late_rise(scores: Sequence[float], noise: Noise) -> float:
    """What the last third of the trials added to the best score, if later trials do score higher. Otherwise 0."""
    if len(scores) < FEWEST:
        return 0
    rise = max(scores) - max(scores[: 2 * len(scores) // 3])
    if rise <= max(noise.deviation / 2, LEAST_GAIN):
        return 0
    return rise * bool(stats.kendalltau(range(len(scores)), scores, alternative="greater").pvalue <= LEVEL)
