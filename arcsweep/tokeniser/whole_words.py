"""Finds the words of a user's lexicon that the classifiers have cut, and makes each one word again."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from arcsweep.annotation.plain import lower, usual_spelling
from arcsweep.tokeniser.characters import DIGIT, LOWER, PARAGRAPH, PUNCTUATION, SPACE, UPPER, Characters
from arcsweep.tokeniser.labels import GAP, NOTHING, TOKEN
from arcsweep.tokeniser.sequences import Array, changes, last_where, next_values, next_where, previous_values


class TextCuts(NamedTuple):
    """How a text has been cut so far. The arrays are (n_items,)."""

    source: str
    text: Characters
    labels: Array
    is_joined: Array  # Whether each item follows a space that is inside a word.
    is_kept_whole: Array  # Whether each item is in a token such as a URL.
    readings: dict[int, str]  # The words of the tokens that they do not spell, by the token's offset in `source`.


class WholeWords:
    """The forms that are not to be cut. One in lower case also stands for itself with capitals.

    They are held in order, so that one search tells both whether some letters are a form and whether they begin one.
    """

    def __init__(self, forms: Iterable[str], ambiguous: Mapping[str, Sequence[str]]) -> None:
        """Take a lexicon's forms, and the result of `ambiguous_forms` for the tokeniser's treebank.

        If the lexicon has both an ambiguous form and the words that it may be, the tokeniser still chooses.
        """
        distinct = dict.fromkeys(map(usual_spelling, forms))
        self._forms = sorted(distinct)
        self._has_spaces = any(" " in form for form in distinct)
        self._undecided = {
            form
            for form, words in ambiguous.items()
            if all(word in distinct or lower(word) in distinct for word in words)
        }

    def restore(self, cuts: TextCuts) -> Array:
        """Undo the cuts inside each form that stands as a word. Of forms that overlap, the first and longest wins.

        This changes the labels and the readings in place.

        Returns:
            (n_items,) flags for the items that follow a space inside such a word.
        """
        text = cuts.text
        labels = cuts.labels
        is_inside = np.zeros(len(labels), bool)
        for start, end in list(self._find(cuts)):
            is_inside[start + 1 : end] = True
            for edge in (start, end):
                labels[edge] = labels[edge] or TOKEN
            for offset in text.offsets[start:end].tolist():
                cuts.readings.pop(offset, None)
        follows_space = previous_values(labels == GAP)
        labels[is_inside & ~follows_space & (labels != GAP)] = NOTHING
        is_joined: Array = is_inside & follows_space
        return is_joined

    def _find(self, cuts: TextCuts) -> Iterator[tuple[int, int]]:
        """Yield the first item of each form that has been cut, and the item after its last."""
        text = cuts.text
        may_start, may_end = _edges(cuts)
        is_cut = (cuts.labels != NOTHING) & ~cuts.is_joined & ~next_values(cuts.is_joined)
        next_cuts = next_where(is_cut)
        is_contraction = np.isin(text.offsets, list(cuts.readings))
        if not self._has_spaces:  # Then no form is cut in a word that a space follows.
            may_start &= is_contraction | (text.kinds[next_cuts] > SPACE)
        paragraph_ends = next_where(text.kinds == PARAGRAPH)
        ends = np.flatnonzero(may_end).tolist()
        last_end = 0
        for start in np.flatnonzero(may_start).tolist():
            if start < last_end:
                continue
            near_ends = range(bisect_left(ends, start + 1), bisect_left(ends, int(paragraph_ends[start]) + 1))
            end = self._longest(cuts, start, map(ends.__getitem__, near_ends))
            if end > next_cuts[start] or (end == next_cuts[start] and is_contraction[start]):
                last_end = end
                yield start, end

    def _longest(self, cuts: TextCuts, start: int, ends: Iterable[int]) -> int:
        """Return the last of some items before which a form ends that starts at the item `start`, or else 0."""
        offsets = cuts.text.offsets
        longest = 0
        for end in ends:
            written = usual_spelling(cuts.source[offsets[start] : offsets[end]])
            begun = self._first_forms(written)
            if not begun:
                break
            is_form = any(len(form) == len(written) for form in begun)
            if is_form and lower(written) not in self._undecided and not self._may_hold_stop(written, cuts.text, end):
                longest = end
        return longest

    def _first_forms(self, written: str) -> list[str]:
        """Return the first form that begins with some letters as they are written, and the first in lower case."""
        found = []
        for letters in {written, lower(written)}:
            place = bisect_left(self._forms, letters)
            if place < len(self._forms) and self._forms[place].startswith(letters):
                found.append(self._forms[place])
        return found

    def _may_hold_stop(self, written: str, text: Characters, end: int) -> bool:
        """Say whether a form that ends before an item may be another form and a sentence's stop, as "no." may."""
        if not text.stops[end - 1]:
            return False
        following = text.kinds[end + (text.kinds[end] == SPACE)]
        stem = written[:-1]
        return following not in (LOWER, DIGIT) and any(len(form) == len(stem) for form in self._first_forms(stem))


def _edges(cuts: TextCuts) -> tuple[Array, Array]:
    """Return (n_items,) flags for the items at which a word may start, and for those before which one may end.

    Those are the cuts, and the places among the punctuation around a word, which the classifier may have left whole.
    """
    kinds = cuts.text.kinds
    is_space = kinds <= SPACE
    is_punctuation = kinds >= PUNCTUATION
    opens_with_punctuation = previous_values(is_space[last_where(~is_punctuation)])
    closes_with_punctuation = is_punctuation & is_space[next_where(~is_punctuation)]
    is_between_punctuation = is_punctuation & previous_values(is_punctuation)
    is_loose = opens_with_punctuation | closes_with_punctuation | is_between_punctuation
    is_loose &= changes(cuts.text.codes) & ~cuts.is_kept_whole
    is_edge = ((cuts.labels != NOTHING) | is_loose) & ~cuts.is_joined & ~next_values(cuts.is_joined)

    # Punctuation that touches another word belongs to neither alone: "anti-war" does not hold the form "anti-".
    is_spelling = (kinds == LOWER) | (kinds == UPPER) | (kinds == DIGIT)
    may_start = is_edge & ~is_space & ~(is_punctuation & previous_values(is_spelling))
    may_end = is_edge & ~previous_values(is_space) & ~(previous_values(is_punctuation) & is_spelling)
    return may_start, may_end
