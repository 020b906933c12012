"""Tells the line ends that the writer meant, as after a heading or in a list, from those that wrapping made."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from arcsweep.tokeniser.characters import IDEOGRAPH, PARAGRAPH, SPACE, WIDE, Characters
from arcsweep.tokeniser.sequences import Array, greatest_nearby, previous_values, sums_nearby

# How a line ends. An early line had room for the next word, and a doubtful one is among lines that may not be wrapped.
WRAPPED, DOUBTFUL, EARLY, VERY_EARLY = range(4)
NEAR_LINES = 3  # So many lines on each side show the width at which a paragraph is wrapped.
LIST_WIDTH = 16  # Lines of fewer characters are likely to name one thing each.
MIN_WIDTH = 25  # Text is seldom wrapped at fewer characters.
USUAL_WIDTH = 60  # A line of so many characters is likely to be wrapped, even with no other to show it.
MAX_WIDTH = 200  # Text is never wrapped at more.
# The shares of the width that a line must leave free to be early, and very early. Letters differ in width in print.
EARLY_SHARES = (0.15, 0.4)

_LIST_MARKER = re.compile(
    r"""
      (?P<bullet> [•‣⁃∙■□▪▫▶▸►◆◇○●◦☐☑✓✔➢➤\uf0a7\uf0b7] ) (?=[^\S\n\r]*+\S)
    | (?: (?P<dash> [-–—*+·] | \#{1,6} )
        | (?P<number> [(\[]? \d{1,3} (?:\.\d{1,2}){0,3} [.)\]] )
        | (?P<letter> \(? (?:[a-zA-Z] | [ivx]{2,4} | [IVX]{2,4}) [.)] )
      ) (?=[ \t\xa0]++\S)
    """,
    re.VERBOSE,
)


class _Marker(NamedTuple):
    """What may be the bullet or the number of an item in a list."""

    paragraph: int  # The number of its paragraph.
    style: str  # What the markers of one list share.
    line: int  # The number of the line that it opens.
    end: int  # Its end in the source.


class TextLines:
    """The lines of a text.

    Attributes:
        text: The items of the text, with a paragraph break before each item of a list.
        endings: (n_items,) for each gap that holds one line end, how that line ends. All else is `WRAPPED`.
        surroundings: (n_items,) for each gap that is not `WRAPPED`, a number from 1 that describes the lines near it.
        follows_marker: (n_items,) flags for the rest of each list marker, and the start of its item's first word.
        markers: The first item of each list marker, and the item after its last.
    """

    def __init__(self, source: str, text: Characters, mended_lines: Array) -> None:
        """Measure the lines, given the (n_mends,) offsets at which one began inside a word that has been mended."""
        self.text = text
        self.endings = np.full(len(text.kinds), WRAPPED)
        self.surroundings = np.zeros(len(text.kinds), np.int64)
        self.follows_marker = np.zeros(len(text.kinds), bool)
        self.markers: list[tuple[int, int]] = []
        if (text.line_ends == 1).any():
            self._grade_endings(text.offsets.searchsorted(mended_lines))
        self._mark_lists(source)

    def _grade_endings(self, mended_items: Array) -> None:
        """Fill `endings` and `surroundings`, given the (n_mends,) items that began a line inside a word."""
        kinds = self.text.kinds
        edges = np.union1d(np.flatnonzero(self.text.line_ends), mended_items)
        starts = edges[:-1] + 1
        ends = edges[1:]
        widths = ends - starts
        opens_paragraph = kinds[edges[:-1]] == PARAGRAPH
        goes_on = kinds[ends] != PARAGRAPH

        gaps = np.flatnonzero(kinds <= SPACE)
        first_words = gaps[gaps.searchsorted(starts)] - starts
        first_words[(kinds[starts] == IDEOGRAPH) | (kinds[starts] == WIDE)] = 1  # A line may end after any of these.
        # A line of one word, such as a URL, may be longer than the width.
        limits = greatest_nearby(np.where(first_words < widths, widths, 0), opens_paragraph, NEAR_LINES)
        room = limits - widths - 1 - np.append(first_words[1:], 0)
        is_early = goes_on & ((room > 1 + EARLY_SHARES[0] * limits) | (widths > MAX_WIDTH))
        is_very_early = is_early & ((room > EARLY_SHARES[1] * limits) | (widths > MAX_WIDTH))

        own = np.array([is_early, goes_on & ~is_early])
        n_early, n_full = sums_nearby(own, opens_paragraph, NEAR_LINES) - own
        is_among_wrapped = (limits >= MIN_WIDTH) & (n_full + 2 * (limits >= USUAL_WIDTH) >= 2 + 2 * n_early)
        endings = np.select([is_very_early, is_early, ~is_among_wrapped], [VERY_EARLY, EARLY, DOUBTFUL], WRAPPED)
        width_grades = np.digitize(limits, [LIST_WIDTH, MIN_WIDTH, USUAL_WIDTH])
        surroundings = 1 + np.ravel_multi_index((n_early, n_full, width_grades), (3, 3, 4), mode="clip")
        is_graded = (kinds[ends] == SPACE) & (endings != WRAPPED)
        self.endings[ends[is_graded]] = endings[is_graded]
        self.surroundings[ends[is_graded]] = surroundings[is_graded]

    def _mark_lists(self, source: str) -> None:
        """Put a paragraph break before each item of a list, and fill `follows_marker` and `markers`."""
        text = self.text
        before_lines = np.flatnonzero(text.line_ends)[:-1]
        markers = sorted(self._find_markers(source, before_lines))
        if not markers:
            return
        ends_clause = previous_values(text.stops | text.among(":;："))
        is_meant = (text.kinds == PARAGRAPH) | (self.endings >= EARLY) | ends_clause
        is_break = np.zeros(len(text.kinds), bool)
        for (_, style), group in groupby(markers, attrgetter("paragraph", "style")):
            items = list(group)
            are_adjacent = any(first.line + 1 == second.line for first, second in pairwise(items))
            if style == "bullet" or are_adjacent or any(is_meant[before_lines[item.line]] for item in items):
                for item in items:
                    gap = before_lines[item.line]
                    after_marker = text.offsets.searchsorted(item.end)
                    first_word = after_marker + (text.kinds[after_marker] == SPACE)
                    is_break[gap] = True
                    self.markers.append((gap + 1, int(after_marker)))
                    self.follows_marker[gap + 2 : first_word + 1] = True
        self.text = text.with_paragraph_breaks(is_break)

    def _find_markers(self, source: str, before_lines: Array) -> Iterator[_Marker]:
        """Yield what may be a marker at the start of a line, given the (n_lines,) gaps that come before lines."""
        kinds = self.text.kinds
        paragraphs = (kinds[before_lines] == PARAGRAPH).cumsum()
        lines = np.flatnonzero(kinds[before_lines + 1] > SPACE)
        for line, offset in zip(lines.tolist(), self.text.offsets[before_lines[lines] + 1].tolist(), strict=True):
            if match := _LIST_MARKER.match(source, offset):
                style = match[0] if match.lastgroup == "dash" else str(match.lastgroup)
                yield _Marker(paragraphs[line], style, line, match.end())
