"""A text that is gathered from the parts of a source, and that knows where each of its characters came from."""

import re
from array import array
from itertools import repeat

_PARAGRAPH_BREAK = "\n\n"
_WORD_OR_SPACES = re.compile(r"(?P<spaces>\s+)|\S+")


class VisibleText:
    """The text of a marked-up source, which a reader adds in the source's order.

    Whitespace is collapsed as a browser does it. Between two words there is at most a space, a line end or a blank
    line, whichever is the widest that was asked for. `str` gives the text, which ends in a blank line.
    """

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._starts = array("L")  # Where each character of the text starts in the source.
        self._ends = array("L")  # Where each character of the text ends in the source.
        self._gap = ""  # The whitespace that is to go before the next word.

    def __str__(self) -> str:
        return "".join([*self._parts, _PARAGRAPH_BREAK])

    @property
    def is_empty(self) -> bool:
        return not self._parts

    def source_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the start and end in the source of a stretch of the text, which must not be empty."""
        return self._starts[start], self._ends[end - 1]

    def add(self, text: str, start: int) -> None:
        """Add text that the source has letter for letter, from the offset `start`."""
        for match in _WORD_OR_SPACES.finditer(text):
            if match["spaces"]:
                self.end_word()
                continue
            self._append(match[0])
            self._starts.extend(range(start + match.start(), start + match.end()))
            self._ends.extend(range(start + match.start() + 1, start + match.end() + 1))

    def add_escaped(self, text: str, start: int, end: int) -> None:
        """Add text that the source spells in another way, as `&amp;` spells `&`. Each character spans that spelling."""
        if text.isspace():
            self.end_word()
        elif text:
            self._append(text)
            self._starts.extend(repeat(start, len(text)))
            self._ends.extend(repeat(end, len(text)))

    def end_word(self) -> None:
        self._gap = self._gap or " "

    def end_line(self) -> None:
        """Start a new line. Two line ends in a row make a blank line."""
        self._gap = _PARAGRAPH_BREAK if "\n" in self._gap else "\n"

    def end_block(self) -> None:
        """Leave a blank line, which ends a sentence and a paragraph."""
        self._gap = _PARAGRAPH_BREAK

    def _append(self, word: str) -> None:
        """Append the waiting gap and a word, whose places the caller notes. A gap stands where the last word ended."""
        if self._parts and self._gap:
            self._parts.append(self._gap)
            self._starts.extend(repeat(self._ends[-1], len(self._gap)))
            self._ends.extend(repeat(self._ends[-1], len(self._gap)))
        self._gap = ""
        self._parts.append(word)
