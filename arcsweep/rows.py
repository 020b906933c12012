"""Reads texts from the rows of a CSV, JSON Lines or Parquet file. Every cell is taken as text."""

import csv
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from arcsweep.errors import InputError, unknown_name
from arcsweep.files import DEFAULT_ENCODING, MAX_LINE_CHARACTERS, STDIN, describe, open_bytes, read_lines

HEADER_ROWS = 100  # A column must be named within so many rows. Those of a CSV file above its header are left out.
_DELIMITERS = {",": ",", ";": "';'", "\t": "tab", "|": "'|'"}  # With how they are typed in a shell.

log = logging.getLogger(__name__)
Cells = Iterator[tuple[str, Sequence[str]]]  # Where each row is in its file, and the cells that were asked for.


class RowFormat(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    PARQUET = "parquet"


class Row(NamedTuple):
    where: str  # For messages, such as `reviews.csv, line 3`.
    number: int  # From 1.
    text: str
    id: str | None = None
    domain: str | None = None


@dataclass(frozen=True)
class RowReader:
    """`text`, `id` and `domain` name columns."""

    format: RowFormat
    text: str = "text"
    id: str | None = None
    domain: str | None = None
    delimiter: str = ","

    def read(self, path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[Row]:
        """Stream the rows that have a text. The others are counted in a warning."""
        wanted = {role: name for role in ("text", "id", "domain") if (name := getattr(self, role)) is not None}
        names, empty, first = list(wanted.values()), 0, ""
        match self.format:
            case RowFormat.CSV:
                found = _csv(read_lines(path, encoding), describe(path), names, self.delimiter)
            case RowFormat.JSONL:
                found = _jsonl(read_lines(path, encoding), describe(path), names)
            case RowFormat.PARQUET:
                found = _parquet(path, names)
        for number, (where, (text, *others)) in enumerate(found, 1):
            if (text := text.replace("\0", " ")).strip():  # As a word, a NUL would make the output unreadable.
                yield Row(where, number, **dict(zip(wanted, (text, *others), strict=True)))
            else:
                empty, first = empty + 1, first or where
        if empty:
            more = f" So it is with {empty - 1:,} more." if empty > 1 else ""
            log.warning("%s: the row has no text, so the output has nothing of it.%s", first, more)


def _spelling(name: str) -> str:
    return name.strip().casefold()


def _place(name: str, header: Sequence[str], where: str) -> int:
    """Capitals and spaces around a name count only where two columns differ in nothing else."""
    alike = [place for place, other in enumerate(header) if _spelling(other) == _spelling(name)]
    places = [place for place in alike if header[place] == name] or alike
    if not places:
        raise InputError(f"{where}: {unknown_name('column', name, [other[:40] for other in header[:40]])}")
    if len(places) > 1:
        raise InputError(f"{where}: {len(places)} columns are named {name!r}. Rename all but one.")
    return places[0]


def _records(lines: Iterator[str], source: str, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    reader, line = csv.reader(lines, delimiter=delimiter, strict=True), 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield f"{source}, line {line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line}: this row is not CSV: {error}. Check --delimiter, and that a cell that opens "
            'with " also ends with one, and has "" for each one inside it.'
        ) from None


def _header(records: Iterator[tuple[str, list[str]]], source: str, name: str) -> tuple[str, list[str]]:
    """The first row that names the column, or else the first of the widest."""
    widest = source, list[str]()
    for above, (where, cells) in enumerate(islice(records, HEADER_ROWS)):
        if _spelling(name) in map(_spelling, cells):
            if above:  # It may be a title, or else the real header, of which `name` is only a value.
                log.warning("%s: this is the first row that names %r, so those above it are left out.", where, name)
            return where, cells
        for delimiter, typed in _DELIMITERS.items() if len(widest[1]) < 2 else ():  # Later, it would be in a text.
            if any(_spelling(name) == _spelling(part).strip('"') for part in cells[0].split(delimiter)):
                raise InputError(f"{where}: {delimiter!r} is between the columns. Give --delimiter {typed}.")
        widest = max(widest, (where, cells), key=lambda row: len(row[1]))
    return widest


def _csv(lines: Iterator[str], source: str, names: list[str], delimiter: str) -> Cells:
    records = _records(lines, source, delimiter)
    where, header = _header(records, source, names[0])
    places = [_place(name, header, where) for name in names] if header else []  # An empty file has no rows.
    for where, cells in records:
        if "".join(cells[len(header) :]).strip():
            raise InputError(
                f"{where}: the row has {len(cells)} cells, and the header {len(header)}. "
                f"Put double quotes around a text that holds {delimiter!r}."
            )
        yield where, [cells[place] if place < len(cells) else "" for place in places]


def _jsonl(lines: Iterator[str], source: str, names: list[str]) -> Cells:
    """A key that a row lacks is an empty cell, as long as one of the first rows has it."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
    keys, unmet = dict[str, object](), names
    for count, (number, line) in enumerate(((n, line) for n, line in enumerate(lines, 1) if line.strip()), 1):
        where = f"{source}, line {number}"
        try:
            row = decode(line.lstrip("\ufeff"))  # Files that were joined keep their byte-order marks.
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise InputError(f"{where}: this is not a JSON object. Put one whole object on each line.")
        cells = ["" if row.get(name) is None else row[name] for name in names]
        for name, cell in zip(names, cells, strict=True):
            if not isinstance(cell, str):
                raise InputError(f"{where}: {name!r} holds {json.dumps(cell)[:40]}. It must be a string or a number.")
        if unmet:
            keys |= row
            unmet = [name for name in names if name not in keys]
            if unmet and count == HEADER_ROWS:
                break
        yield where, cells
    if keys and unmet:
        raise InputError(f"{source}: {unknown_name('key', unmet[0], keys)}")


def _parquet(path: Path, names: list[str]) -> Cells:
    from pyarrow.parquet import ParquetFile  # The runtime may lack it.

    if path == STDIN or path.is_fifo():
        raise InputError(f"{describe(path)}: Parquet cannot be read from a pipe. Name a file.")
    with open_bytes(path) as file:
        table = ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        header = table.schema_arrow.names
        names = [header[_place(name, header, str(path))] for name in names]
        batches = table.iter_batches(1_000, columns=list(set(names)), use_threads=False)
        columns = ([batch[name].cast("large_string").fill_null("").to_pylist() for name in names] for batch in batches)
        for number, cells in enumerate((row for some in columns for row in zip(*some, strict=True)), 1):
            yield f"{path}, row {number}", cells
