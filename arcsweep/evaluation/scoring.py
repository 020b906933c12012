"""Attachment scores, and whether the difference between two systems is real."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist, fmean, stdev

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
    """For each sentence: how many words count, how many have the right head, and the right head and label.

    Intervals take each of the `passages` as one draw. Without those, each sentence is a passage of its own.
    """

    words: NDArray[np.int64]
    attached: NDArray[np.int64]
    labelled: NDArray[np.int64]
    passages: NDArray[np.integer] | None = None

    def scores(self) -> dict[str, float]:
        """UAS and LAS, as percentages."""
        total = max(int(self.words.sum()), 1)
        return {"uas": 100 * int(self.attached.sum()) / total, "las": 100 * int(self.labelled.sum()) / total}

    def margins(self) -> dict[str, float]:
        """Half the width of the 95% interval of `uas` and of `las`, and the number of `sentences` that count.

        A passage's errors come together, so the standard error is that of a ratio over passages, with Student's t.
        """
        summed = self.by_passage()
        count = int(np.count_nonzero(summed.words))
        total = summed.words.sum()

        def margin(right: NDArray[np.int64]) -> float:
            if count < 2:
                return 100
            squares = np.square(right - summed.words * right.sum() / total).sum()
            return min(float(100 * _critical_value(count) * math.sqrt(squares) / total), 100)

        sentences = int(np.count_nonzero(self.words))
        return {"uas": margin(summed.attached), "las": margin(summed.labelled), "sentences": sentences}

    def passage_numbers(self) -> NDArray[np.integer]:
        return np.arange(len(self.words)) if self.passages is None else self.passages

    def by_passage(self) -> "Tally":
        """The same counts, with each passage's sentences added up."""
        _, places = np.unique(self.passage_numbers(), return_inverse=True)
        columns = self.words, self.attached, self.labelled
        return Tally(*(np.bincount(places, column).astype(np.int64) for column in columns))

    def only(self, sentences: NDArray[np.bool_]) -> "Tally":
        """The others stay in their places, and count for nothing."""
        return Tally(self.words * sentences, self.attached * sentences, self.labelled * sentences, self.passages)


def _critical_value(passages: int) -> float:
    """How many standard errors make half a 95% interval, where the variance is the mean square over so few passages."""
    from scipy.special import stdtrit  # Parsing needs none of SciPy's special functions.

    return float(stdtrit(passages - 1, 1 - SIGNIFICANT / 2)) * math.sqrt(passages / (passages - 1))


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

    def by_sentence(flags: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.add.reduceat(flags, gold.starts[:-1], dtype=np.int64)

    return Tally(by_sentence(words), by_sentence(attached), by_sentence(labelled), gold.passages)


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
    """Tallies of different passages as one."""
    passages = []
    first_free = 0  # The lowest number that no earlier tally's passage has.
    for part in tallies:
        passages.append(first_free + part.passage_numbers())
        first_free = int(passages[-1].max(initial=first_free)) + 1
    return Tally(
        np.concatenate([part.words for part in tallies]),
        np.concatenate([part.attached for part in tallies]),
        np.concatenate([part.labelled for part in tallies]),
        np.concatenate(passages),
    )


def added(tallies: Sequence[Tally]) -> Tally:
    """Several analyses of the same sentences as one, whose scores are their mean."""
    words, attached, labelled = np.sum([(part.words, part.attached, part.labelled) for part in tallies], axis=0)
    return Tally(words, attached, labelled, tallies[0].passages)


def in_common(ours: Tally, theirs: Tally) -> tuple[Tally, Tally]:
    """Two tallies of the same sentences, less any sentence that one of them leaves out."""
    shared = (ours.words > 0) & (theirs.words > 0)
    return ours.only(shared), theirs.only(shared)


def bootstrap(
    system: Tally, baseline: Tally, samples: int = BOOTSTRAP_SAMPLES, seed: int = 0, metric: str = "uas", folds: int = 1
) -> Comparison:
    """The paired bootstrap over passages, for `system`'s `uas` or `las` less `baseline`'s.

    Passages with the same length and difference are interchangeable, so a resample is one multinomial draw over
    those kinds rather than one draw a passage. Parses of raw text can differ in their words, and then a passage's
    kind takes in both scores. Resamples of a few passages vary too little, so they are spread as Student's t would be.

    Parses from the `folds` of cross-validation come from models that share most of their training data, so their errors
    are correlated. The variance then gets Nadeau and Bengio's (2003) correction.
    """
    gain = system.scores()[metric] - baseline.scores()[metric]
    system, baseline = system.by_passage(), baseline.by_passage()
    is_scored = system.words > 0
    if (passages := int(is_scored.sum())) < 2:
        return Comparison(gain, -100, 100, 1)
    ours, theirs = ({"uas": side.attached, "las": side.labelled}[metric] for side in (system, baseline))
    common = theirs * np.array_equal(system.words, baseline.words)
    columns = [ours - common, system.words, theirs - common, baseline.words]
    kinds, counts = np.unique(np.stack(columns, 1)[is_scored], axis=0, return_counts=True)
    rng = np.random.default_rng(seed)
    blocks = np.diff([*range(0, samples, 5_000), samples])
    totals = np.concatenate([rng.multinomial(passages, counts / passages, size) @ kinds for size in blocks])
    gains = 100 * totals[:, 0] / np.maximum(totals[:, 1], 1) - 100 * totals[:, 2] / np.maximum(totals[:, 3], 1)
    deviations = (gains - gain) * _critical_value(passages) / NormalDist().inv_cdf(1 - SIGNIFICANT / 2)
    if folds > 1:
        deviations *= math.sqrt(1 + folds / (folds - 1))
    as_extreme = int((np.abs(deviations) >= abs(gain) - 1e-9).sum())
    low, high = (gain + np.percentile(deviations, [2.5, 97.5])).tolist()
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
