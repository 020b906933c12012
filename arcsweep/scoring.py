"""Attachment scores, and whether the difference between two systems is real."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean, stdev

import numpy as np
from numpy.typing import NDArray

from arcsweep.treebank import NO_HEAD, Column, Treebank

BOOTSTRAP_SAMPLES = 100_000
INTERVAL_SAMPLES = 10_000  # Enough for an interval alone, where there are many to draw.
SIGNIFICANT = 0.05
UNIVERSAL_TAGS = {
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
}
STANFORD_PUNCTUATION = {"``", "''", ":", ",", "."}


class Convention(StrEnum):
    """Which words count. Both conventions drop label subtypes and leave out words with no gold head."""

    NO_PUNCT = "no-punct"
    CONLL18 = "conll18"


@dataclass(frozen=True)
class Tally:
    """For each sentence: how many words count, how many have the right head, and the right head and label."""

    words: NDArray[np.int64]
    attached: NDArray[np.int64]
    labelled: NDArray[np.int64]

    def scores(self) -> dict[str, float]:
        """UAS and LAS, as percentages."""
        total = max(int(self.words.sum()), 1)
        return {"uas": 100 * int(self.attached.sum()) / total, "las": 100 * int(self.labelled.sum()) / total}

    def margins(self) -> dict[str, float]:
        """Half the width of the 95% interval of `uas` and of `las`, and the number of `sentences` that count.

        A sentence's errors come together, so the standard error is that of a ratio over sentences, with Student's t.
        """
        from scipy.special import stdtrit  # Parsing needs none of SciPy's special functions.

        count, total = int((self.words > 0).sum()), self.words.sum()

        def margin(right: NDArray[np.int64]) -> float:
            squares = np.square(right - self.words * right.sum() / total).sum() * count / (count - 1)
            return min(100 * float(stdtrit(count - 1, 1 - SIGNIFICANT / 2) * math.sqrt(squares) / total), 100)

        parts = {"uas": self.attached, "las": self.labelled}
        return {name: margin(right) if count > 1 else 100 for name, right in parts.items()} | {"sentences": count}

    def only(self, sentences: NDArray[np.bool_]) -> "Tally":
        """The others stay in their places, and count for nothing."""
        return Tally(self.words * sentences, self.attached * sentences, self.labelled * sentences)


@dataclass(frozen=True)
class Comparison:
    """A gain in points, its 95% interval, and the two-sided p-value of there being none."""

    gain: float
    low: float
    high: float
    p_value: float


def counted(gold: Treebank, convention: Convention = Convention.NO_PUNCT) -> NDArray[np.bool_]:
    """Which words a score covers."""
    annotated: NDArray[np.bool_] = gold.heads != NO_HEAD
    if convention == Convention.CONLL18:
        return annotated
    stanford = gold.xpos.map(STANFORD_PUNCTUATION.__contains__, np.bool_)
    stanford |= gold.upos.map(STANFORD_PUNCTUATION.__contains__, np.bool_)
    universal = gold.upos.map(UNIVERSAL_TAGS.__contains__, np.bool_)
    return annotated & ~np.where(universal, gold.upos.map("PUNCT".__eq__, np.bool_), stanford)


def tally(gold: Treebank, predicted: Treebank, convention: Convention = Convention.NO_PUNCT) -> Tally:
    """Compare two analyses of the same words."""
    relations: dict[str, int] = {}

    def relation(label: str) -> int:
        return relations.setdefault(label.partition(":")[0], len(relations))

    words = counted(gold, convention)
    attached = words & (gold.heads == predicted.heads)
    labelled = attached & (gold.labels.map(relation) == predicted.labels.map(relation))
    return Tally(*(np.add.reduceat(flags, gold.starts[:-1], dtype=np.int64) for flags in (words, attached, labelled)))


def all_scores(gold: Treebank, predicted: Treebank) -> dict[str, float]:
    """UAS and LAS, and the percentage of `lemmas` and `feats` that are right where both analyses have them."""
    scores = tally(gold, predicted).scores()
    for name, column in predicted.morphology.items():
        if (annotated := gold.annotated(name)).any():
            right = np.equal(*np.split(Column.join([gold.column(name), column]).codes, 2))
            scores[name] = 100 * float(right[annotated].mean())
    return scores


def margins_of_mean(margins: Sequence[Mapping[str, float]], weights: Sequence[float]) -> dict[str, float]:
    """`Tally.margins` for a weighted mean of scores on different sentences."""
    pairs, total = list(zip(margins, weights, strict=True)), sum(weights)
    found = {name: math.hypot(*(one[name] * weight for one, weight in pairs)) / total for name in ("uas", "las")}
    return found | {"sentences": sum(one["sentences"] for one in margins)}


def pool(tallies: Sequence[Tally]) -> Tally:
    return Tally(
        *(np.concatenate([getattr(one, name) for one in tallies]) for name in ("words", "attached", "labelled"))
    )


def added(tallies: Sequence[Tally]) -> Tally:
    """Several analyses of the same sentences as one, whose scores are their mean."""
    return Tally(*np.sum([(one.words, one.attached, one.labelled) for one in tallies], axis=0))


def bootstrap(
    system: Tally, baseline: Tally, samples: int = BOOTSTRAP_SAMPLES, seed: int = 0, metric: str = "uas"
) -> Comparison:
    """The paired bootstrap over sentences, for `system`'s `uas` or `las` less `baseline`'s.

    Sentences with the same length and difference are interchangeable, so a resample is one multinomial draw over
    those kinds rather than one draw a sentence. Parses of raw text can differ in their words, and then a sentence's
    kind takes in both scores.
    """
    ours, theirs = ({"uas": one.attached, "las": one.labelled}[metric] for one in (system, baseline))
    common = theirs * np.array_equal(system.words, baseline.words)
    columns = [ours - common, system.words, theirs - common, baseline.words]
    kinds, counts = np.unique(np.stack(columns, 1), axis=0, return_counts=True)
    rng = np.random.default_rng(seed)
    blocks = np.diff([*range(0, samples, 5_000), samples])
    totals = np.concatenate([rng.multinomial(counts.sum(), counts / counts.sum(), size) @ kinds for size in blocks])
    gains = 100 * totals[:, 0] / np.maximum(totals[:, 1], 1) - 100 * totals[:, 2] / np.maximum(totals[:, 3], 1)
    gain = system.scores()[metric] - baseline.scores()[metric]
    as_extreme = int((np.abs(gains - gain) >= abs(gain) - 1e-9).sum())
    low, high = np.percentile(gains, [2.5, 97.5]).tolist()
    return Comparison(gain, low, high, (as_extreme + 1) / (samples + 1))


def spread(scores: Sequence[float]) -> dict[str, float | None]:
    """The mean over seeds, and the standard deviation if there are several."""
    return {"mean": fmean(scores), "deviation": stdev(scores) if len(scores) > 1 else None}


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Correct p-values for being tested together."""
    corrected, floor = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        corrected[name] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[name]))
    return corrected
