"""The ways in which the learnt affixes can read each token of a text."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcsweep.tokeniser.affixes import Affix, Affixes, equal_pairs
from arcsweep.tokeniser.characters import Array
from arcsweep.tokeniser.sentences import MAX_TOKEN_WORDS
from arcsweep.tokeniser.tokens import Tokens

MAX_LETTERS = 100  # A longer token is never split.
COMMON_LETTERS = 8


class Candidates(NamedTuple):
    """Ways to read tokens, in the order of the tokens."""

    tokens: Array
    openings: Array
    closings: Array

    def at(self, chosen: Array) -> "Candidates":
        return Candidates(*(column[chosen] for column in self))


class Edits:
    """Any opening goes with any closing."""

    def __init__(self, openings: Sequence[Affix], closings: Sequence[Affix]) -> None:
        self.openings, self.closings = Affixes(openings), Affixes(closings)
        letters = Counter("".join(affix.written for affix in [*openings, *closings]))
        self.common_letters = "".join(letter for letter, _ in letters.most_common(COMMON_LETTERS))

    def candidates(self, tokens: Tokens) -> Candidates:
        """For the tokens that have a choice. The first of each is to stay whole."""
        sizes = tokens.ends - tokens.starts
        opened, openings = self.openings.find(tokens.begin, sizes)
        closed, closings = self.closings.find(tokens.end, sizes)
        left, right = equal_pairs(opened, closed)
        found = Candidates(opened[left], openings[left], closings[right])
        starts, ends = self.stems(tokens, found)
        fits = np.where(self.closings.stemless[found.closings], starts == ends, starts < ends)
        fits &= (self.words(found) <= MAX_TOKEN_WORDS) & (sizes[found.tokens] <= MAX_LETTERS)
        return found.at(fits & (np.bincount(found.tokens, fits)[found.tokens] > 1))

    def stems(self, tokens: Tokens, found: Candidates) -> tuple[Array, Array]:
        """The characters at which each candidate's stem starts and ends."""
        starts = tokens.starts[found.tokens] + self.openings.lengths[found.openings]
        return starts, tokens.ends[found.tokens] - self.closings.lengths[found.closings]

    def words(self, found: Candidates) -> Array:
        """How many each candidate has."""
        words: Array = 1 + self.openings.words[found.openings] + self.closings.words[found.closings]
        return words
