"""How a treebank cuts the kinds of word that are made up for it, judged by the few that it has."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from arcsweep.tokeniser.labels import GAP, SENTENCE, TOKEN
from arcsweep.tokeniser.spelling import GoldPiece

COMMON_TIMES = 4  # A word is common if the treebank has it so often.

_NUMBER_AND_LETTERS = re.compile(r"[\d.,]*\d([^\W\d]+)")
_LIST_NUMBER = re.compile(r"\d+[.)]")


class Conventions(NamedTuple):
    """What a treebank does with units, abbreviations and the numbers of lists."""

    splits_units: bool  # Whether "23kg" is two tokens.
    splits_abbreviations: bool  # Whether "approx." is two tokens.
    splits_list_numbers: bool  # Whether "1." is two tokens.
    common_words: frozenset[str]  # They are in lower case. No word is made up that looks like one of them.

    @classmethod
    def of(cls, pieces: Sequence[GoldPiece]) -> Self:
        """Read the conventions from a treebank's running text. Of two ways to cut a thing, the commoner wins."""
        forms = Counter(piece.text for piece in pieces)
        return cls(
            _splits_units(pieces, forms),
            _splits_abbreviations(pieces, forms),
            _splits_list_numbers(pieces),
            frozenset(form.lower() for form, times in forms.items() if times >= COMMON_TIMES),
        )


def _splits_units(pieces: Sequence[GoldPiece], forms: Counter[str]) -> bool:
    """Compare the units that are cut from a number with those that are not. One alone makes no convention.

    Letters that are joined to a number are a unit only if they also follow one after a space, as "th" never does.
    """
    split = set()
    spaced = set()
    for number, following, after_gap in zip(pieces, pieces[1:], pieces[2:], strict=False):
        if number.text[-1].isdigit():
            if following.label == GAP:
                spaced.add(after_gap.text)
            elif following.text.isalpha():
                split.add(following.text)
    joined = {match[1] for form in forms if (match := _NUMBER_AND_LETTERS.fullmatch(form))}
    return len(split) > max(len(joined & spaced), 1)


def _splits_abbreviations(pieces: Sequence[GoldPiece], forms: Counter[str]) -> bool:
    """Compare the stops that are tokens inside a sentence with those that end a word."""
    times_split = 0
    for word, stop, gap, following in zip(pieces, pieces[1:], pieces[2:], pieces[3:], strict=False):
        if stop.text == "." and word.text.isalpha() and gap.label == GAP:
            times_split += following.label == TOKEN and following.text[0].isalnum()
    times_whole = sum(times for form, times in forms.items() if form[-1] == "." and form[:-1].isalpha())
    return times_split > times_whole


def _splits_list_numbers(pieces: Sequence[GoldPiece]) -> bool:
    """Compare the ways in which numbered sentences open. With no evidence, punctuation is a token, as elsewhere."""
    times_split = 0
    times_whole = 0
    for first, second in pairwise(pieces):
        if first.label == SENTENCE:
            times_split += bool(_LIST_NUMBER.fullmatch(first.text + second.text))
            times_whole += bool(_LIST_NUMBER.fullmatch(first.text))
    return times_split >= times_whole
