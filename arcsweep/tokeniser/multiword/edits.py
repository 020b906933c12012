"""The ways in which the learnt affixes can read each token of a text."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcsweep.tokeniser.multiword.affixes import Affix, AffixTable
from arcsweep.tokeniser.sentences import MAX_TOKEN_WORDS
from arcsweep.tokeniser.sequences import Array, equal_pairs
from arcsweep.tokeniser.tokens import TokenArrays

MAX_LETTERS = 100  # A longer token is never split.
COMMON_LETTERS = 8  # So many of the letters that affixes use most are shown in the pattern of a stem.


class CandidateReadings(NamedTuple):
    """Ways to read tokens, in the order of the tokens. Each array is (n_candidates,)."""

    tokens: Array  # The index of each one's token in its text.
    openings: Array  # The number of each one's opening. 0 is the empty affix.
    closings: Array  # The number of each one's closing. 0 is the empty affix.

    def select(self, chosen: Array) -> "CandidateReadings":
        """Return the candidates that some indices, or (n_candidates,) flags, pick."""
        return CandidateReadings(self.tokens[chosen], self.openings[chosen], self.closings[chosen])


class TokenEdits:
    """All the openings and closings that training saw. Any opening goes with any closing."""

    def __init__(self, openings: Sequence[Affix], closings: Sequence[Affix]) -> None:
        self.openings = AffixTable(openings)
        self.closings = AffixTable(closings)
        letters = Counter("".join(affix.written for affix in [*openings, *closings]))
        self.common_letters = "".join(letter for letter, _ in letters.most_common(COMMON_LETTERS))

    def candidates(self, tokens: TokenArrays, is_open: Array) -> CandidateReadings:
        """Return the ways to read each token that has more than one. A token's first way is to stay whole.

        Only the tokens that (n_tokens,) flags mark as open are read.
        """
        lengths = np.where(is_open, tokens.ends - tokens.starts, -1)  # Not even the empty affix fits the others.
        opened_tokens, openings = self.openings.find(tokens.prefixes, lengths)
        closed_tokens, closings = self.closings.find(tokens.suffixes, lengths)
        of_opening, of_closing = equal_pairs(opened_tokens, closed_tokens)
        candidates = CandidateReadings(opened_tokens[of_opening], openings[of_opening], closings[of_closing])

        stem_starts, stem_ends = self.stems(tokens, candidates)
        is_stemless = self.closings.stemless[candidates.closings]
        fits = np.where(is_stemless, stem_starts == stem_ends, stem_starts < stem_ends)
        fits &= self.count_words(candidates) <= MAX_TOKEN_WORDS
        fits &= lengths[candidates.tokens] <= MAX_LETTERS
        has_choice = np.bincount(candidates.tokens, fits) > 1
        return candidates.select(fits & has_choice[candidates.tokens])

    def stems(self, tokens: TokenArrays, candidates: CandidateReadings) -> tuple[Array, Array]:
        """Return the (n_candidates,) items at which the candidates' stems start, and those at which they end."""
        starts = tokens.starts[candidates.tokens] + self.openings.lengths[candidates.openings]
        ends = tokens.ends[candidates.tokens] - self.closings.lengths[candidates.closings]
        return starts, ends

    def count_words(self, candidates: CandidateReadings) -> Array:
        """Return the (n_candidates,) numbers of words that the candidates read their tokens as."""
        added: Array = self.openings.added_words[candidates.openings] + self.closings.added_words[candidates.closings]
        return 1 + added
