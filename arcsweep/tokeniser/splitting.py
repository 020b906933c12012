"""Chooses each token's words from its sentence, among the ways in which the learnt affixes can read it."""

from dataclasses import dataclass
from typing import Any, Self

from arcsweep.files.arrays import Arrays
from arcsweep.tokeniser.affixes import Affix
from arcsweep.tokeniser.characters import NOTHING, WORD, Array
from arcsweep.tokeniser.counts import Counts
from arcsweep.tokeniser.edits import Edits
from arcsweep.tokeniser.evidence import Evidence, open_choices
from arcsweep.tokeniser.expectation import adposition_odds
from arcsweep.tokeniser.ranker import best, total
from arcsweep.tokeniser.tokens import Tokens

UNSEEN_BONUS = 0.7  # Logits in favour of splitting a token that training never saw. The ranker alone splits too few.


@dataclass(frozen=True)
class Splitter:
    edits: Edits
    weights: Array
    expectation: Array
    counts: Counts

    def split(self, source: str, tokens: Tokens, labels: Array, kept: Array, lexicon: Array) -> dict[int, str]:
        """Cut tokens into words in `labels`, but for those that start at `kept` characters.

        Returns the words that do not spell their token, parted by tabs, by the token's offset in `source`.
        """
        edits, openings, closings = self.edits, self.edits.openings, self.edits.closings
        found = open_choices(edits, tokens, self.counts)
        found = found.at(~kept[tokens.starts[found.tokens]])
        labels[labels == WORD] = NOTHING
        if not len(found.tokens):
            return {}
        odds = adposition_odds(self.expectation, tokens, lexicon, found.tokens)
        features, unseen = Evidence(edits, tokens, found).features(self.counts, lexicon, odds)
        splits = edits.words(found) > 1
        chosen = best(total(self.weights, features) + UNSEEN_BONUS * (unseen & splits), found.tokens)
        found = found.at(chosen[splits[chosen]])

        readings = {}
        for token, opening, closing, left, right in zip(*found, *edits.stems(tokens, found), strict=True):
            if openings.spells[opening] and closings.spells[closing]:
                labels[tokens.starts[token] + openings.cuts[opening]] = labels[right + closings.cuts[closing]] = WORD
            else:
                start, left, right = tokens.text.offsets[[tokens.starts[token], left, right]].tolist()
                readings[start] = openings.items[opening].read + source[left:right] + closings.items[closing].read
        return readings

    def stored(self) -> tuple[Arrays, dict[str, Any]]:
        arrays = {"split_weights": self.weights, "expectation": self.expectation}
        arrays |= {"split_keys": self.counts.keys, "split_times": self.counts.times}
        return arrays, {"openings": self.edits.openings.items, "closings": self.edits.closings.items}

    @classmethod
    def from_stored(cls, arrays: Arrays, facts: dict[str, Any]) -> Self | None:
        if "split_weights" not in arrays:
            return None
        edits = Edits(*([Affix(*affix) for affix in facts[side]] for side in ("openings", "closings")))
        counts = Counts(arrays["split_keys"], arrays["split_times"])
        return cls(edits, arrays["split_weights"], arrays["expectation"], counts)
