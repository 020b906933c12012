"""Finds the header of a table that people made, and the columns that it names."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from arcsweep.errors import InputError, unknown_name

HEADER_ROWS = 100  # A column must be named within so many rows.
ROWS_OF_EVIDENCE = 20  # So many rows under a title's header are compared with it.
_SHOWN = 40  # A message lists so many columns, and so many characters of each.

log = logging.getLogger(__name__)


class Record(NamedTuple):
    """A row of a file."""

    where: str  # Its place, for messages, such as `reviews.csv, line 3`.
    cells: Sequence[str]

    @property
    def extent(self) -> int:
        """The number of cells up to the last one that is filled. It is 0 for a blank row."""
        for count in range(len(self.cells), 0, -1):
            if self.cells[count - 1].strip():
                return count
        return 0


class UnknownColumn(InputError):
    """No cell of a table's first rows has the name of the text column."""


def holds_name(cells: Sequence[str], name: str) -> bool:
    """Return whether one of the cells is this name, whatever its capitals and the spaces around it."""
    return _spelling(name) in map(_spelling, cells)


def place_of(name: str, header: Record) -> int:
    """Return a column's index. Capitals and spaces around a name count only where two differ in nothing else."""
    similar = [place for place, cell in enumerate(header.cells) if _spelling(cell) == _spelling(name)]
    exact = [place for place in similar if header.cells[place] == name]
    places = exact or similar
    if not places:
        raise InputError(_no_such_column(name, header))
    if len(places) > 1:
        raise InputError(f"{header.where}: {len(places)} columns are named {name!r}. Rename all but one.")
    return places[0]


def named_cells(records: Iterator[Record], names: Sequence[str]) -> Iterator[Record]:
    """Stream the cells of some columns, for each row under the header that is not blank.

    Args:
        records: All the rows of a table, which may have titles above its header.
        names: The columns that are wanted. The first is the text's, by which the header is known.
    """
    header, rows = _split_at_header((record for record in records if record.extent), names[0])
    if header is None:
        return
    places = [place_of(name, header) for name in names]
    width = len(header.cells)
    for row in rows:
        if row.extent > width:
            raise InputError(
                f"{row.where}: the row has {len(row.cells)} cells, and the header {width}. "
                "Put double quotes around a text that holds the character that parts the cells."
            )
        yield Record(row.where, [row.cells[place] if place < len(row.cells) else "" for place in places])


def _split_at_header(records: Iterator[Record], name: str) -> tuple[Record | None, Iterator[Record]]:
    """Return the header and the rows under it. An empty table has no header."""
    above: list[Record] = []
    for record in islice(records, HEADER_ROWS):
        if holds_name(record.cells, name):
            break
        above.append(record)
    else:
        if above:
            raise UnknownColumn(_no_such_column(name, _widest(above)))
        return None, records
    if not above and record.extent > 1:
        return record, records

    rows = [*above, record, *islice(records, ROWS_OF_EVIDENCE)]
    place = len(above)
    if record.extent == 1:  # The name alone may be a title.
        place = header_under_titles(rows, name) or place
    if place:
        if not _is_under_titles(rows, place):
            raise InputError(
                f"{_no_such_column(name, _widest(above))} Name the column with --text-column. "
                f"If the header is {record.where}, delete the rows above it, which could be data."
            )
        log.warning("%s: this is the header, so the titles above it are left out.", rows[place].where)
    return rows[place], chain(rows[place + 1 :], records)


def header_under_titles(rows: list[Record], name: str) -> int | None:
    """Return the index of the first row that has this name among other cells, if it is a header under titles."""
    for place, row in enumerate(rows):
        if row.extent > 1 and holds_name(row.cells, name):
            return place if _is_under_titles(rows, place) else None
    return None


def _is_under_titles(rows: list[Record], place: int) -> bool:
    """Tell a header from a row of data that happens to hold a column's name.

    A header does not start with a number, and most of a table's rows have a cell for each column.
    """
    above = rows[:place]
    header = rows[place]
    below = rows[place + 1 :]
    if header.cells[0].strip().isdecimal():
        return False
    if header.extent == 1 and len(above) > 1:  # In one column, nothing tells a second title from a text.
        return False
    fitting = sum(len(row.cells) >= header.extent and row.extent <= len(header.cells) for row in below)
    return all(_could_be_title(row, header) for row in above) and 2 * fitting > len(below)


def _could_be_title(row: Record, header: Record) -> bool:
    """Return whether a row could be a title. `kind,body,,` could not: it may be the header, with columns unnamed."""
    return row.extent == 1 or len(row.cells) < header.extent


def _widest(records: list[Record]) -> Record:
    return max(records, key=lambda record: record.extent)


def _no_such_column(name: str, header: Record) -> str:
    choices = [cell.strip()[:_SHOWN] for cell in header.cells[:_SHOWN] if cell.strip()]
    return f"{header.where}: {unknown_name('column', name, choices)}"


def _spelling(name: str) -> str:
    """Return the form in which the names of columns are compared."""
    return name.strip().casefold()
