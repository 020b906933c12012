"""Pairs the words of two analyses of one text, as the CoNLL 2018 shared task defines it."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import regex

from arcsweep.annotation.sentence import FORM, Sentence, surface_tokens

Span = tuple[int, int]
_SPACES = regex.compile(r"\p{Zs}")


class Placed(NamedTuple):
    """A word, with the span of its token."""

    start: int
    end: int
    is_part: bool  # Of a multiword token.
    form: str  # In lower case.


@dataclass(frozen=True)
class Text:
    """What a file's tokens spell, with no spaces, and where its sentences, tokens and words lie in that."""

    characters: str
    sentences: list[Span]
    tokens: list[Span]
    words: list[Placed]

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> Self:
        written, spans, tokens, words, end = [], [], [], [], 0
        for sentence in sentences:
            opening = end
            for token, parts in surface_tokens(sentence):
                written.append(form := _SPACES.sub("", _decomposed(token)))
                start, end, is_part = end, end + len(form), token is not parts[0]
                tokens.append((start, end))
                words += [Placed(start, end, is_part, (_decomposed(w) if is_part else form).lower()) for w in parts]
            spans.append((opening, end))
        return cls("".join(written), spans, tokens, words)


def _decomposed(columns: list[str]) -> str:
    return unicodedata.normalize("NFD", columns[FORM])


def align(gold: Sequence[Placed], system: Sequence[Placed]) -> Iterator[tuple[int, int]]:
    """Pairs of indices. Plain words pair by their spans, and those in or across multiword tokens by their forms."""
    ours = theirs = 0
    while ours < len(gold) and theirs < len(system):
        left, right = gold[ours], system[theirs]
        if left.is_part or right.is_part:
            # A plain word that began before the multiword token is not in its stretch.
            ours += not left.is_part and left.start < right.start
            theirs += not right.is_part and right.start < left.start
            ends = _stretch(gold, system, ours, theirs, left.end if left.is_part else right.end)
            forms = [word.form for word in gold[ours : ends[0]]], [word.form for word in system[theirs : ends[1]]]
            yield from ((ours + one, theirs + other) for one, other in _common(*forms))
            ours, theirs = ends
        elif (left.start, left.end) == (right.start, right.end):
            yield ours, theirs
            ours, theirs = ours + 1, theirs + 1
        elif left.start <= right.start:
            ours += 1
        else:
            theirs += 1


def _stretch(gold: Sequence[Placed], system: Sequence[Placed], ours: int, theirs: int, end: int) -> tuple[int, int]:
    """The indices at which both files have passed `end`, and every multiword token that they met on the way."""
    sides, places = (gold, system), [ours, theirs]
    while True:
        ahead = {side: sides[side][place] for side, place in enumerate(places) if place < len(sides[side])}
        if not any(word.end <= end or (word.is_part and word.start < end) for word in ahead.values()):
            return places[0], places[1]
        side = min(ahead, key=lambda side: ahead[side].start)
        end = max(end, ahead[side].end * ahead[side].is_part)
        places[side] += 1


def _common(gold: Sequence[str], system: Sequence[str]) -> Iterator[tuple[int, int]]:
    """A longest common subsequence. Of several, it is the one that passes over gold words first."""
    longest = [[0] * (len(system) + 1) for _ in range(len(gold) + 1)]  # Of what is left from each pair of places.
    for row in reversed(range(len(gold))):
        for column in reversed(range(len(system))):
            paired = longest[row + 1][column + 1] + (gold[row] == system[column])
            longest[row][column] = max(paired, longest[row + 1][column], longest[row][column + 1])
    row = column = 0
    while longest[row][column]:
        if gold[row] == system[column]:
            yield row, column
            row, column = row + 1, column + 1
        elif longest[row + 1][column] == longest[row][column]:
            row += 1
        else:
            column += 1
