"""A text as it would be typed plainly, which is what the classifiers see, and the way back to the text as given."""

from collections.abc import Sequence

import numpy as np
import regex

from arcsweep.annotation.plain import ZERO_WIDTH_SPACE, plain_spellings
from arcsweep.tokeniser.hyphens import Mend
from arcsweep.tokeniser.labels import GAP, MENDED, NOTHING
from arcsweep.tokeniser.sequences import Array, changes

# Thai, Lao, Khmer and Burmese have no spaces between words, and may part them with zero-width ones.
_WORD_SEPARATOR = regex.compile(rf"(?<=\p{{Line_Break=SA}}){ZERO_WIDTH_SPACE}++(?=\p{{Line_Break=SA}})")


class PlainText:
    """A text with its ligatures spelt out, its broken words mended, and no invisible characters of layout.

    A text that would be left with nothing visible stays as it is, so that some token holds its characters.

    Attributes:
        source: The text as it was given.
        text: The plain text.
        token_starts: The offsets in `text` at which the writer started a token by a zero-width space.
        mended_lines: The offsets in `text` at which a line began, before a word was mended.
    """

    def __init__(self, source: str, mends: Sequence[Mend]) -> None:
        self.source = source
        self.text = source
        self.token_starts: list[int] = []
        self.mended_lines: list[int] = []
        self._mends = mends
        self._origins: Array | None = None  # (len(text) + 1,) each offset's in `source`, unless the two are alike.
        self._spellings = {} if source.isascii() else dict(plain_spellings(source))
        for start, end in mends:
            self._spellings.update(dict.fromkeys(range(start, end), ""))
        if self._spellings:
            self._respell()

    def _respell(self) -> None:
        characters = list(self.source)
        lengths = np.ones(len(self.source) + 1, np.intp)
        for offset, spelling in self._spellings.items():
            characters[offset] = spelling
            lengths[offset] = len(spelling)
        text = "".join(characters)
        if not text.strip():
            return
        self.text = text
        self._origins = np.arange(len(lengths)).repeat(lengths)
        self.mended_lines = [self.plain_offset(mend.end) for mend in self._mends]
        if ZERO_WIDTH_SPACE in self.source:
            self.token_starts = [self.plain_offset(match.end()) for match in _WORD_SEPARATOR.finditer(self.source)]

    def plain_offset(self, offset: int) -> int:
        """Return the offset in `text` of the first character that comes from this offset in `source`, or after it."""
        return offset if self._origins is None else int(self._origins.searchsorted(offset))

    def source_offset(self, offset: int) -> int:
        """Return the offset in `source` of the character at this offset in `text`."""
        return offset if self._origins is None else int(self._origins[offset])

    def source_labels(self, labels: Array) -> Array:
        """Turn the (len(text) + 1,) labels of the plain text into the (len(source) + 1,) labels of the source.

        An invisible character goes with the token or the gap before it, and a ligature is never cut.
        """
        if self._origins is None:
            return labels
        is_first = changes(self._origins)
        source_labels = np.full(len(self.source) + 1, NOTHING)
        source_labels[self._origins[is_first]] = labels[is_first]
        for offset in self._spellings:
            if self.source[offset + 1 : offset + 2].isspace():
                source_labels[offset + 1] = GAP  # In the plain text, this space may be part of an earlier gap.
        for mend, line_start in zip(self._mends, self.mended_lines, strict=True):
            source_labels[mend.start] = GAP
            source_labels[self._origins[line_start]] = labels[line_start] or MENDED
        return source_labels
