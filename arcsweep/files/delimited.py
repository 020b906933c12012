"""Reads the rows of a file whose cells are parted by commas, semicolons, tabs or bars.

The header decides which it is, because texts are full of commas and semicolons that part nothing.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple, Self

from arcsweep.errors import InputError
from arcsweep.files.headers import HEADER_ROWS, ROWS_OF_EVIDENCE, Record, header_under_titles, holds_name
from arcsweep.files.text import MAX_LINE_CHARACTERS

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\0"  # As a delimiter it cuts nothing, because no line holds it.
_NUMBERED_ID = re.compile(r"[A-Za-z_-]*(\d{1,30})")


class _Lines:
    """A stream of lines that can be looked at before they are taken."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._unread = lines
        self._ahead: deque[str] = deque()
        self.number = 1  # The number of the next line to be taken.

    def ahead(self) -> Iterator[str]:
        """Yield the lines that have not been taken. They are read from the stream only as they are asked for."""
        yield from self._ahead
        for line in self._unread:
            self._ahead.append(line)
            yield line

    def take(self, count: int) -> None:
        for _ in range(count):
            self._ahead.popleft()
        self.number += count


class _Reading(NamedTuple):
    """One row, as it was read."""

    cells: list[str]
    line_count: int  # The number of lines that it spans.


@dataclass(frozen=True)
class _Dialect:
    """The way in which one file parts its cells."""

    delimiter: str
    width: int = 1  # The number of cells in the header.
    is_spaced: bool = False  # Whether the header has a space after each delimiter.

    @classmethod
    def of(cls, header: str, delimiter: str) -> Self:
        """Return the dialect that a header shows, if it is cut at this delimiter."""
        width = len(_cells(header, delimiter))
        return cls(delimiter, width, is_spaced=width > 1 and header.count(f"{delimiter} ") == width - 1)

    def read_row(self, lines: _Lines, first_line: str) -> _Reading:
        """Read the next row without taking it. Raises `csv.Error` if its quotes are wrong."""
        if self.delimiter in ("\t", _ONE_COLUMN):
            return self._read_with_optional_quotes(lines, first_line)
        try:
            reading = self._read_quoted(lines, first_line)
        except csv.Error:
            reading = self._read(map(self._without_spaces_after_quotes, lines.ahead()), skips_spaces=True)
        # The lines of a real text often have commas, so only ids that count up show that they are rows.
        joined = self._joined_rows(reading, lines)
        if any(_counts_up(column) for column in zip(*joined, strict=True)):
            raise csv.Error(f"a quotation mark opens a cell that would take in {len(joined) - 1:,} more of the rows")
        return reading

    def _read_with_optional_quotes(self, lines: _Lines, first_line: str) -> _Reading:
        """Read a row of a list of texts, or of a file with tabs. Marks that enclose no cell are part of the text."""
        with suppress(csv.Error):
            reading = self._read_quoted(lines, first_line)
            if not self._joined_rows(reading, lines):
                return reading
        return _Reading(self._cut(first_line), 1)

    def _read_quoted(self, lines: _Lines, first_line: str) -> _Reading:
        """Read a row whose quotation marks enclose cells, perhaps after a space."""
        if self.is_spaced or f'{self.delimiter} "' in first_line:
            with suppress(csv.Error):  # The marks may only quote a part of the text.
                return self._read(lines.ahead(), skips_spaces=True)
        return self._read(lines.ahead(), skips_spaces=False)

    def _read(self, lines: Iterable[str], skips_spaces: bool) -> _Reading:
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=skips_spaces, strict=True)
        return _Reading(next(reader), reader.line_num)

    def _without_spaces_after_quotes(self, line: str) -> str:
        """Remove the spaces between a closing quotation mark and the end of its cell, as in `"Hi, you" , 2`.

        Quotation marks that come in pairs are inside a cell, and keep their spaces.
        """
        closing_quote = '(?<!")("(?:"")*)'
        end_of_cell = rf"(?={re.escape(self.delimiter)}|\r?$)"
        return re.sub(f"{closing_quote} +{end_of_cell}", r"\1", line)

    def _cut(self, line: str) -> list[str]:
        """Return a line's cells, as if its quotation marks meant nothing."""
        return line.rstrip("\r\n").split(self.delimiter)

    def _joined_rows(self, reading: _Reading, lines: _Lines) -> list[list[str]]:
        """Return the cells of the lines that a quoted cell runs over, if each of those lines could be a row.

        That happens when a stray mark, as in `"Best pizza`, is closed by one in a later row, as in `12"`.
        """
        if reading.line_count == 1 or self.width == 1:
            return []
        rows = [self._cut(line) for line in islice(lines.ahead(), reading.line_count) if line.strip()]
        are_indented = not any(cells[0] for cells in rows[1:])
        if are_indented or any(len(cells) != self.width for cells in rows):
            return []
        return rows


def _counts_up(cells: Sequence[str]) -> bool:
    """Return whether the cells are ids such as `7` or `A7`, each with a higher number than the last."""
    matches = [_NUMBERED_ID.fullmatch(cell) for cell in cells]
    numbers = [int(match[1]) for match in matches if match]
    return len(numbers) == len(cells) and all(first < second for first, second in pairwise(numbers))


def read_delimited(stream: Iterator[str], source: str, column: str, delimiter: str | None) -> Iterator[Record]:
    """Stream every row of a file, its header and titles too.

    Args:
        stream: The file's lines, with their line ends.
        source: The file's name, for messages.
        column: The name of a column, by which the header is known.
        delimiter: What parts the cells, if the user has said.
    """
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    lines = _Lines(stream)
    dialect = _dialect_of(lines, column, delimiter or _DELIMITERS)
    while (first_line := next(lines.ahead(), None)) is not None:
        where = f"{source}, line {lines.number}"
        try:
            reading = dialect.read_row(lines, first_line)
        except csv.Error as error:
            raise InputError(
                f"{where}: this row is not CSV: {error}. "
                'A cell that opens with " must also end with one, and have "" for each one inside it.'
            ) from None
        lines.take(reading.line_count)
        yield Record(where, reading.cells)


def _dialect_of(lines: _Lines, column: str, delimiters: str) -> _Dialect:
    """Choose the dialect by the earliest line that has the column's name as a cell.

    If none has, the delimiter that cuts the first line most lets a message list the columns that there are.
    """
    filled = filter(str.strip, lines.ahead())
    above: list[str] = []
    for line in islice(filled, HEADER_ROWS):
        if delimiter := _delimiter_around(column, line, delimiters):
            if above:
                below = list(islice(filled, ROWS_OF_EVIDENCE))
                others = delimiters.replace(delimiter, "")
                delimiter = _delimiter_of_enclosing_table(above, line, below, others) or delimiter
            return _Dialect.of(line, delimiter)
        if holds_name(_cells(line, _ONE_COLUMN), column):
            sample = [*above, line, *islice(filled, ROWS_OF_EVIDENCE)]
            return _dialect_under_titles(sample, column, delimiters) or _Dialect(_ONE_COLUMN)
        above.append(line)
    first_line = above[0] if above else ""
    return _Dialect.of(first_line, max(delimiters, key=first_line.count))


def _delimiter_around(column: str, line: str, delimiters: str) -> str | None:
    """Return the first delimiter that cuts a line into several cells, of which one is the column's name."""
    for delimiter in delimiters:
        cells = _cells(line, delimiter)
        if len(cells) > 1 and holds_name(cells, column):
            return delimiter
    return None


def _delimiter_of_enclosing_table(above: list[str], line: str, below: list[str], delimiters: str) -> str | None:
    """Return the delimiter that makes a line a row like those around it, as `;` does for `1;Call, text, or write`."""
    for delimiter in delimiters:
        width = len(_cells(line, delimiter))
        widths_above = [len(_cells(other, delimiter)) for other in above]
        widths_below = [len(_cells(other, delimiter)) for other in below]
        if width > 1 and width in widths_above and 2 * widths_below.count(width) >= len(below):
            return delimiter
    return None


def _dialect_under_titles(sample: list[str], column: str, delimiters: str) -> _Dialect | None:
    """Return the dialect of a table whose title is its column's name, or None if the lines are no such table.

    A line such as `Call, text, or write` is known for a text, and not a header, by its spaces.
    """
    for delimiter in delimiters:
        rows = [Record("", _cells(line, delimiter)) for line in sample]
        place = header_under_titles(rows, column)
        if place and f"{delimiter} " not in sample[place]:
            return _Dialect.of(sample[place], delimiter)
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line alone, whatever is wrong with its quotes."""
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
