"""Chooses each token's words from its sentence, among the ways in which the learnt affixes can read it."""

from dataclasses import dataclass
from typing import Any, Self

from arcsweep.files.arrays import Arrays
from arcsweep.tokeniser.advice import TextAdvice
from arcsweep.tokeniser.counts import HashCounts
from arcsweep.tokeniser.labels import NOTHING, WORD
from arcsweep.tokeniser.multiword.affixes import Affix
from arcsweep.tokeniser.multiword.edits import CandidateReadings, TokenEdits
from arcsweep.tokeniser.multiword.evidence import ReadingEvidence, open_choices
from arcsweep.tokeniser.multiword.expectation import adposition_odds
from arcsweep.tokeniser.multiword.ranker import best_of_each_group, candidate_logits
from arcsweep.tokeniser.sequences import Array
from arcsweep.tokeniser.tokens import TokenArrays

UNSEEN_BONUS = 0.7  # Logits in favour of splitting a token that training never saw. The ranker alone splits too few.


@dataclass(frozen=True)
class Splitter:
    """The part of a tokeniser that reads multiword tokens.

    Attributes:
        edits: The openings and closings that training saw.
        weights: (n_rows,) the weights with which a token's candidate readings are ranked.
        expectation: (n_rows,) the weights for `adposition_odds`.
        counts: How often training saw each of the keys of `ReadingEvidence`.
    """

    edits: TokenEdits
    weights: Array
    expectation: Array
    counts: HashCounts

    def split(
        self, source: str, tokens: TokenArrays, labels: Array, is_kept_whole: Array, lexicon: Array, advice: TextAdvice
    ) -> dict[int, str]:
        """Cut the tokens of a text into words, in place of the cuts that the word classifier made.

        Args:
            source: The text.
            tokens: Its tokens.
            labels: (n_items,) its labels. `WORD` is put in place wherever a token's words spell it.
            is_kept_whole: (n_items,) flags. A token that starts at such an item is never cut.
            lexicon: (n_slots, n_columns) what is known of words.
            advice: What any encoder says of the text.

        Returns:
            The words that do not spell their token, parted by tabs, by the token's offset in `source`.
        """
        labels[labels == WORD] = NOTHING
        candidates = open_choices(self.edits, tokens, self.counts)
        candidates = candidates.select(~is_kept_whole[tokens.starts[candidates.tokens]])
        if not len(candidates.tokens):
            return {}
        return self._apply(self._choose(candidates, tokens, lexicon, advice), source, tokens, labels)

    def _choose(
        self, candidates: CandidateReadings, tokens: TokenArrays, lexicon: Array, advice: TextAdvice
    ) -> CandidateReadings:
        """Return each token's best reading, unless that leaves it whole."""
        odds = adposition_odds(self.expectation, tokens, lexicon, candidates.tokens)
        features, is_unseen = ReadingEvidence(self.edits, tokens, candidates).features(self.counts, lexicon, odds)
        splits = self.edits.count_words(candidates) > 1
        logits = candidate_logits(self.weights, features) + UNSEEN_BONUS * (is_unseen & splits)
        logits = advice.on_readings(self.edits, tokens, candidates, logits)
        best = best_of_each_group(logits, candidates.tokens)
        return candidates.select(best[splits[best]])

    def _apply(self, chosen: CandidateReadings, source: str, tokens: TokenArrays, labels: Array) -> dict[int, str]:
        """Mark in `labels` the chosen words that spell their tokens, and return the others, as `split` does."""
        openings = self.edits.openings
        closings = self.edits.closings
        stem_starts, stem_ends = self.edits.stems(tokens, chosen)
        readings = {}
        for token, opening, closing, stem_start, stem_end in zip(*chosen, stem_starts, stem_ends, strict=True):
            token_start = tokens.starts[token]
            if openings.spells[opening] and closings.spells[closing]:
                labels[token_start + openings.cuts[opening]] = WORD
                labels[stem_end + closings.cuts[closing]] = WORD
            else:
                offset, stem_from, stem_to = tokens.text.offsets[[token_start, stem_start, stem_end]].tolist()
                stem = source[stem_from:stem_to]
                readings[offset] = openings.items[opening].read + stem + closings.items[closing].read
        return readings

    def stored(self) -> tuple[Arrays, dict[str, Any]]:
        """Return the arrays and the JSON facts that a tokeniser's file holds of its splitter."""
        arrays = {
            "split_weights": self.weights,
            "expectation": self.expectation,
            "split_keys": self.counts.keys,
            "split_times": self.counts.times,
        }
        return arrays, {"openings": self.edits.openings.items, "closings": self.edits.closings.items}

    @classmethod
    def from_stored(cls, arrays: Arrays, facts: dict[str, Any]) -> Self | None:
        """Return the splitter among the arrays and facts of a tokeniser's file, or None if it has none."""
        if "split_weights" not in arrays:
            return None
        openings = [Affix(*fields) for fields in facts["openings"]]
        closings = [Affix(*fields) for fields in facts["closings"]]
        counts = HashCounts(arrays["split_keys"], arrays["split_times"])
        return cls(TokenEdits(openings, closings), arrays["split_weights"], arrays["expectation"], counts)
