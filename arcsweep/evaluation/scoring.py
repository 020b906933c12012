"""Attachment scores, counted by sentence so that they can be pooled and given intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from arcsweep.treebank import NO_HEAD, Column, Treebank

SIGNIFICANT = 0.05  # The level of every test. Intervals cover the other 95%.
UNIVERSAL_TAGS = {
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
}
STANFORD_PUNCTUATION = {"``", "''", ":", ",", "."}

Flags = NDArray[np.bool_]


class Convention(StrEnum):
    """Which words count. Both conventions drop label subtypes and leave out words with no gold head."""

    NO_PUNCT = "no-punct"
    CONLL18 = "conll18"


@dataclass(frozen=True)
class Tally:
    """The counts behind the attachment scores of some sentences.

    Attributes:
        words: (n_sentences,). How many words count.
        attached: (n_sentences,). How many of those have the right head.
        labelled: (n_sentences,). How many of those have the right head and label.
        passages: (n_sentences,). The passage of each sentence. Intervals take a passage as one draw. If this is None,
            each sentence is a passage of its own.
    """

    words: NDArray[np.int64]
    attached: NDArray[np.int64]
    labelled: NDArray[np.int64]
    passages: NDArray[np.integer] | None = None

    def scores(self) -> dict[str, float]:
        """Return `uas` and `las`, as percentages."""
        total = max(int(self.words.sum()), 1)
        return {"uas": 100 * int(self.attached.sum()) / total, "las": 100 * int(self.labelled.sum()) / total}

    def margins(self) -> dict[str, float]:
        """Return half the width of the 95% intervals of `uas` and `las`, and the number of `sentences` that count."""
        by_passage = self.by_passage()
        return {
            "uas": _margin(by_passage.attached, by_passage.words),
            "las": _margin(by_passage.labelled, by_passage.words),
            "sentences": int(np.count_nonzero(self.words)),
        }

    def passage_numbers(self) -> NDArray[np.integer]:
        """Return the (n_sentences,) passage of each sentence, whether or not `passages` is known."""
        return np.arange(len(self.words)) if self.passages is None else self.passages

    def by_passage(self) -> "Tally":
        """Return the same counts with one item a passage, in which its sentences are added up."""
        _, passage_indices = np.unique(self.passage_numbers(), return_inverse=True)

        def summed(counts: NDArray[np.int64]) -> NDArray[np.int64]:
            return np.bincount(passage_indices, counts).astype(np.int64)

        return Tally(summed(self.words), summed(self.attached), summed(self.labelled))

    def only(self, sentences: Flags) -> "Tally":
        """Return a tally in which only the sentences with a true (n_sentences,) flag count. The rest stay, as zeros."""
        return Tally(self.words * sentences, self.attached * sentences, self.labelled * sentences, self.passages)


def _margin(right: NDArray[np.int64], words: NDArray[np.int64]) -> float:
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


def relation(label: str) -> str:
    """Return a label as it is scored, without its subtype."""
    return label.partition(":")[0]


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
    """Count the heads and labels that a prediction has right. Both treebanks must have the same words."""
    relation_numbers: dict[str, int] = {}

    def relation_number(label: str) -> int:
        return relation_numbers.setdefault(relation(label), len(relation_numbers))

    def by_sentence(flags: Flags) -> NDArray[np.int64]:
        return np.add.reduceat(flags, gold.starts[:-1], dtype=np.int64)

    words = counted(gold, convention)
    attached = words & (gold.heads == predicted.heads)
    labelled = attached & (gold.labels.map(relation_number) == predicted.labels.map(relation_number))
    return Tally(by_sentence(words), by_sentence(attached), by_sentence(labelled), gold.passages)


def same_values(first: Column, second: Column) -> Flags:
    """Return for each of the (n_words,) words whether two columns have the same string."""
    first_codes, second_codes = np.split(Column.join([first, second]).codes, 2)
    return np.asarray(first_codes == second_codes)


def all_scores(gold: Treebank, predicted: Treebank) -> dict[str, float]:
    """Return `uas` and `las`, and the percentage of right `lemmas` and `feats` where both treebanks have those."""
    scores = tally(gold, predicted).scores()
    for name, column in predicted.morphology.items():
        annotated = gold.annotated(name)
        if annotated.any():
            right = same_values(gold.column(name), column)
            scores[name] = 100 * float(right[annotated].mean())
    return scores


def margins_of_mean(margins: Sequence[Mapping[str, float]], weights: Sequence[float]) -> dict[str, float]:
    """Return the margins of a weighted mean of scores on different sentences, given the `Tally.margins` of each."""
    combined = {}
    for metric in ("uas", "las"):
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
    return Tally(
        np.concatenate([part.words for part in tallies]),
        np.concatenate([part.attached for part in tallies]),
        np.concatenate([part.labelled for part in tallies]),
        np.concatenate(passages),
    )


def added(tallies: Sequence[Tally]) -> Tally:
    """Add up the tallies of several parses of the same sentences. The scores of the sum are the mean of theirs."""
    words, attached, labelled = np.sum([(part.words, part.attached, part.labelled) for part in tallies], axis=0)
    return Tally(words, attached, labelled, tallies[0].passages)


def in_common(first: Tally, second: Tally) -> tuple[Tally, Tally]:
    """Return two tallies of the same sentences, less any sentence that one of them leaves out."""
    shared = (first.words > 0) & (second.words > 0)
    return first.only(shared), second.only(shared)
