"""Scores of a parse of the gold words, counted by sentence so that they can be pooled and given intervals."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from arcsweep.annotation.trees import relation
from arcsweep.annotation.universal import UNIVERSAL_TAGS
from arcsweep.evaluation.agreement import Flags as Flags
from arcsweep.evaluation.agreement import Hits, further_hits
from arcsweep.evaluation.agreement import same_values as same_values
from arcsweep.evaluation.metrics import with_attachment
from arcsweep.treebank import NO_HEAD, Treebank

SIGNIFICANT = 0.05  # The level of every test. Intervals cover the other 95%.
STANFORD_PUNCTUATION = {"``", "''", ":", ",", "."}

Counts = NDArray[np.int64]


class Convention(StrEnum):
    """Which words count in UAS and LAS. Both conventions drop label subtypes and leave out words with no gold head."""

    NO_PUNCT = "no-punct"
    CONLL18 = "conll18"


@dataclass(frozen=True)
class Tally:
    """The counts behind the scores of some sentences.

    Attributes:
        words: (n_sentences,). How many words count.
        attached: (n_sentences,). How many of those have the right head.
        labelled: (n_sentences,). How many of those have the right head and label.
        passages: (n_sentences,). The passage of each sentence. Intervals take a passage as one draw. If this is None,
            each sentence is a passage of its own.
        further: The (n_sentences,) counts of each further metric, if they are known.
    """

    words: Counts
    attached: Counts
    labelled: Counts
    passages: NDArray[np.integer] | None = None
    further: Mapping[str, Hits] = field(default_factory=dict)

    @property
    def hits(self) -> dict[str, Hits]:
        """The counts of every metric."""
        return {"uas": Hits(self.attached, self.words), "las": Hits(self.labelled, self.words), **self.further}

    def scores(self, *metrics: str) -> dict[str, float]:
        """Return `uas`, `las` and these metrics, as percentages."""
        hits = self.hits
        return {metric: hits[metric].score() for metric in with_attachment(*metrics)}

    def margins(self, *metrics: str) -> dict[str, float]:
        """Return half the width of the 95% interval of each of `scores`, and the number of `sentences` that count."""
        hits = self.by_passage().hits
        margins = {metric: _margin(*hits[metric]) for metric in with_attachment(*metrics)}
        return margins | {"sentences": int(np.count_nonzero(self.words))}

    def passage_numbers(self) -> NDArray[np.integer]:
        """Return the (n_sentences,) passage of each sentence, whether or not `passages` is known."""
        return np.arange(len(self.words)) if self.passages is None else self.passages

    def by_passage(self) -> "Tally":
        """Return the same counts with one item a passage, in which its sentences are added up."""
        _, passage_indices = np.unique(self.passage_numbers(), return_inverse=True)
        return _combined([self], lambda counts: np.bincount(passage_indices, counts[0]).astype(np.int64))

    def only(self, sentences: Flags) -> "Tally":
        """Return a tally in which only the sentences with a true (n_sentences,) flag count. The rest stay, as zeros."""
        return replace(_combined([self], lambda counts: counts[0] * sentences), passages=self.passages)

    def select(self, sentences: Sequence[int]) -> "Tally":
        """Return the tally of the sentences with these indices, in this order."""
        indices = np.array(sentences)
        return replace(_combined([self], lambda counts: counts[0][indices]), passages=self.passage_numbers()[indices])


def _combined(tallies: Sequence[Tally], combine: Callable[[list[Counts]], Counts]) -> Tally:
    """Return a tally, with no passages, in which each array is made from the same array of each of some tallies."""
    further = {}
    for metric in tallies[0].further:
        if all(metric in part.further for part in tallies):
            right = combine([part.further[metric].right for part in tallies])
            total = combine([part.further[metric].total for part in tallies])
            further[metric] = Hits(right, total)
    return Tally(
        words=combine([part.words for part in tallies]),
        attached=combine([part.attached for part in tallies]),
        labelled=combine([part.labelled for part in tallies]),
        further=further,
    )


def _margin(right: Counts, words: Counts) -> float:
    """Return half the width of a score's 95% interval, in points.

    A passage's errors come together, so the standard error is that of a ratio over passages, with Student's t.

    Args:
        right: (n_passages,). How many words are right.
        words: (n_passages,). How many words count.
    """
    passage_count = int(np.count_nonzero(words))
    if passage_count < 2:
        return 100
    total = words.sum()
    expected = words * right.sum() / total
    squared_residuals = np.square(right - expected).sum()
    return min(float(100 * critical_value(passage_count) * math.sqrt(squared_residuals) / total), 100)


def critical_value(passages: int) -> float:
    """Return how many standard errors make half a 95% interval, where the variance is a mean over so many passages."""
    from scipy.special import stdtrit  # Parsing needs none of SciPy's special functions.

    student_t = float(stdtrit(passages - 1, 1 - SIGNIFICANT / 2))
    bessel_correction = math.sqrt(passages / (passages - 1))
    return student_t * bessel_correction


def counted(gold: Treebank, convention: Convention = Convention.NO_PUNCT) -> Flags:
    """Return for each of the (n_words,) gold words whether a score covers it."""
    has_head: Flags = gold.heads != NO_HEAD
    if convention == Convention.CONLL18:
        return has_head
    return has_head & ~_is_punctuation(gold)


def _is_punctuation(gold: Treebank) -> Flags:
    """Go by a word's universal tag if it has one, and else by a Penn Treebank tag in either of its tag columns."""
    has_universal_tag = gold.upos.map(lambda tag: tag in UNIVERSAL_TAGS, np.bool_)
    by_universal_tag = gold.upos.map(lambda tag: tag == "PUNCT", np.bool_)
    by_penn_tag = gold.xpos.map(lambda tag: tag in STANFORD_PUNCTUATION, np.bool_)
    by_penn_tag |= gold.upos.map(lambda tag: tag in STANFORD_PUNCTUATION, np.bool_)
    return np.where(has_universal_tag, by_universal_tag, by_penn_tag)


def tally(gold: Treebank, predicted: Treebank, convention: Convention = Convention.NO_PUNCT) -> Tally:
    """Count what a prediction has right, by every metric. Both treebanks must have the same words."""

    def by_sentence(by_word: Flags | Counts) -> Counts:
        return np.add.reduceat(by_word, gold.starts[:-1], dtype=np.int64)

    words = counted(gold, convention)
    is_attached = (gold.heads == predicted.heads) & (gold.heads != NO_HEAD)
    is_labelled = is_attached & same_values(gold.labels, predicted.labels, relation)
    further = {
        metric: Hits(by_sentence(hits.right), by_sentence(hits.total))
        for metric, hits in further_hits(gold, predicted, is_labelled).items()
    }
    return Tally(
        by_sentence(words), by_sentence(words & is_attached), by_sentence(words & is_labelled), gold.passages, further
    )


def morphology_in_both(gold: Treebank, predicted: Treebank) -> list[str]:
    """Return those of `lemmas` and `feats` that both treebanks have."""
    return [name for name in predicted.morphology if gold.annotated(name).any()]


def all_scores(gold: Treebank, predicted: Treebank, *metrics: str) -> dict[str, float]:
    """Return `uas`, `las`, those of `lemmas` and `feats` that both treebanks have, and any further metrics."""
    return tally(gold, predicted).scores(*morphology_in_both(gold, predicted), *metrics)


def margins_of_mean(margins: Sequence[Mapping[str, float]], weights: Sequence[float]) -> dict[str, float]:
    """Return the margins of a weighted mean of scores on different sentences, given the `Tally.margins` of each."""
    combined = {}
    for metric in margins[0]:
        if metric != "sentences" and all(metric in part for part in margins):
            weighted = [part[metric] * weight for part, weight in zip(margins, weights, strict=True)]
            combined[metric] = math.hypot(*weighted) / sum(weights)
    combined["sentences"] = sum(part["sentences"] for part in margins)
    return combined


def pool(tallies: Sequence[Tally]) -> Tally:
    """Join the tallies of different sentences into one. No two of them are taken to share a passage."""
    passages = []
    first_free = 0  # The lowest number that no earlier tally's passage has.
    for part in tallies:
        passages.append(first_free + part.passage_numbers())
        first_free = int(passages[-1].max(initial=first_free)) + 1
    return replace(_combined(tallies, np.concatenate), passages=np.concatenate(passages))


def added(tallies: Sequence[Tally]) -> Tally:
    """Add up the tallies of several parses of the same sentences. The scores of the sum are the mean of theirs."""
    return replace(_combined(tallies, lambda counts: np.sum(counts, axis=0)), passages=tallies[0].passages)


def in_common(first: Tally, second: Tally) -> tuple[Tally, Tally]:
    """Return two tallies of the same sentences, less any sentence that one of them leaves out."""
    shared = (first.words > 0) & (second.words > 0)
    return first.only(shared), second.only(shared)
