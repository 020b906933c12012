"""Phrases that recur and are annotated in two ways: the variation n-grams of Dickinson and Meurers (2003).

A difference counts only if the phrase goes on for a word on each side of all the words that it is about.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from arcsweep.treebank import NO_HEAD, Treebank

PHRASE_LENGTHS = range(3, 7)


class Variation(NamedTuple):
    """A word that is annotated otherwise than in other occurrences of a phrase, which are at least as many.

    Attributes:
        word: The word's index among all the words of its treebank.
        column: The column's heading in CoNLL-U.
        suggested: What the others have.
        phrase: The phrase.
        other_word: The index of the same word in one of the others.
        ratio: How many of them there are for each occurrence that is annotated as this one is.
    """

    word: int
    column: str
    suggested: str
    phrase: str
    other_word: int
    ratio: float


def variations(bank: Treebank) -> list[Variation]:
    """Return each word's variation in each column, from the longest phrase that shows one."""
    annotation = _Annotation(bank)
    found = {}
    for length in PHRASE_LENGTHS:
        for starts in _recurring(bank, length):
            for variation in annotation.variations_in(starts, length):
                found[variation.word, variation.column] = variation
    return list(found.values())


def _recurring(bank: Treebank, length: int) -> Iterator[list[int]]:
    """Yield the first word of each occurrence, for each phrase of this length that has several. Case is ignored."""
    forms = [form.lower() for form in bank.forms.tolist()]
    starts_by_phrase = defaultdict(list)
    for first, end in zip(bank.starts[:-1].tolist(), bank.starts[1:].tolist(), strict=True):
        for start in range(first, end - length + 1):
            starts_by_phrase[tuple(forms[start : start + length])].append(start)
    return (starts for starts in starts_by_phrase.values() if len(starts) > 1)


class _Annotation:
    """A treebank's columns as lists, in which words are compared."""

    def __init__(self, bank: Treebank) -> None:
        self._forms = bank.forms.tolist()
        self._positions = bank.positions.tolist()
        self._heads = bank.heads.tolist()
        self._labels = bank.labels.tolist()
        self._upos = bank.upos.tolist()

    def variations_in(self, starts: list[int], length: int) -> Iterator[Variation]:
        """Compare the inner words of a phrase's occurrences."""
        phrase = " ".join(self._forms[starts[0] : starts[0] + length])
        inner = range(1, length - 1)
        for place in inner:
            words = [start + place for start in starts]
            tags = {word: self._upos[word] for word in words if self._upos[word] != "_"}
            for word, other, ratio in _outvoted(tags):
                yield Variation(word, "UPOS", tags[other], phrase, other, ratio)

            offsets = {
                word: self._heads[word] - self._positions[word] for word in words if self._heads[word] != NO_HEAD
            }
            inside = {word: offset for word, offset in offsets.items() if place + offset in inner}
            for word, other, ratio in _outvoted({word: inside.get(word, 0) for word in offsets}):
                if other in inside:
                    yield Variation(word, "HEAD", str(self._positions[word] + inside[other]), phrase, other, ratio)
            if len(set(inside.values())) == 1:
                labels = {word: self._labels[word] for word in inside if self._labels[word] != "_"}
                for word, other, ratio in _outvoted(labels):
                    yield Variation(word, "DEPREL", labels[other], phrase, other, ratio)


def _outvoted(values: dict[int, str] | dict[int, int]) -> Iterator[tuple[int, int, float]]:
    """Yield each word that lacks the commonest value, a word that has it, and the ratio of the two values' counts."""
    counts = Counter(values.values())
    if len(counts) < 2:
        return
    ((usual, count),) = counts.most_common(1)
    example = next(word for word, value in values.items() if value == usual)
    yield from ((word, example, count / counts[value]) for word, value in values.items() if value != usual)
