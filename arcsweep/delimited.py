"""Reads the rows of a file whose cells are parted by commas, semicolons, tabs or bars.

The header decides which it is, because texts are full of commas and semicolons that part nothing.
"""

import csv
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from arcsweep.errors import InputError
from arcsweep.files import MAX_LINE_CHARACTERS
from arcsweep.headers import HEADER_ROWS, Record, holds_name

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\0"  # As a delimiter it cuts nothing, because no line holds it.


class _Lines:
    """A stream of lines that can be looked at before they are taken."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._unread = lines
        self._ahead: deque[str] = deque()
        self.number = 1  # Of the next line to be taken.

    def ahead(self) -> Iterator[str]:
        """The lines that have not been taken. They are read from the stream only as they are asked for."""
        yield from self._ahead
        for line in self._unread:
            self._ahead.append(line)
            yield line

    def take(self, count: int) -> None:
        for _ in range(count):
            self._ahead.popleft()
        self.number += count


class _Reading(NamedTuple):
    cells: list[str]
    line_count: int


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    is_spaced: bool = False  # Whether the header has a space after each delimiter.

    def read_row(self, lines: _Lines, first_line: str) -> _Reading:
        """Read the next row without taking it. Raises `csv.Error` if its quotes are wrong.

        A list of texts and a file with tabs have no need of quotes. There, quotation marks that do not enclose a
        cell as in CSV are part of the text.
        """
        if self.delimiter not in ("\t", _ONE_COLUMN):
            return self._read_quoted(lines, first_line)
        with suppress(csv.Error):
            reading = self._read_quoted(lines, first_line)
            if not self._joins_rows(reading, lines):
                return reading
        return _Reading(next(csv.reader([first_line], delimiter=self.delimiter, quoting=csv.QUOTE_NONE)), 1)

    def _read_quoted(self, lines: _Lines, first_line: str) -> _Reading:
        if self.is_spaced or f'{self.delimiter} "' in first_line:
            with suppress(csv.Error):  # The marks may only quote a part of the text.
                return self._read(lines, skips_spaces=True)
        return self._read(lines, skips_spaces=False)

    def _read(self, lines: _Lines, skips_spaces: bool) -> _Reading:
        reader = csv.reader(lines.ahead(), delimiter=self.delimiter, skipinitialspace=skips_spaces, strict=True)
        return _Reading(next(reader), reader.line_num)

    def _joins_rows(self, reading: _Reading, lines: _Lines) -> bool:
        """Whether a quoted cell runs over lines that are each a row, as between `"Best pizza` and a later `12"`."""
        if reading.line_count == 1 or not any(self.delimiter in cell for cell in reading.cells):
            return False
        joined = islice(lines.ahead(), reading.line_count)
        return all(self.delimiter in line.lstrip() for line in joined if line.strip())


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
    """Choose the delimiter that sets the column's name apart in the earliest line.

    If none does, the one that cuts the first line most lets a message list the columns that there are.
    """
    first_line = ""
    for line in islice(filter(str.strip, lines.ahead()), HEADER_ROWS):
        first_line = first_line or line
        for delimiter in delimiters:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if not holds_name(cells, column):
                continue
            if len(cells) == 1:
                return _Dialect(_ONE_COLUMN)
            return _Dialect(delimiter, is_spaced=line.count(f"{delimiter} ") == len(cells) - 1)
    return _Dialect(max(delimiters, key=first_line.count))
