"""Reads texts from the rows of a CSV, JSON Lines or Parquet file, or of a workbook. Every cell is taken as text."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

from arcsweep.errors import InputError, unknown_name
from arcsweep.files.delimited import read_delimited
from arcsweep.files.headers import HEADER_ROWS, Record, named_cells, place_of
from arcsweep.files.opening import open_seekable
from arcsweep.files.paths import describe
from arcsweep.files.text import DEFAULT_ENCODING, read_lines
from arcsweep.files.workbooks import is_workbook, read_workbook

_PARQUET_ROWS = 64  # So many are decoded at a time. They are few, because each may hold a book.
_UUID_BYTES = 16
# It keeps each number as it is written, and reads NaN and Infinity as null.
_JSON_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)

log = logging.getLogger(__name__)


class RowFormat(StrEnum):
    CSV = "csv"  # As an input it is any table of cells, whatever parts them, and also a workbook.
    JSONL = "jsonl"
    PARQUET = "parquet"


class Row(NamedTuple):
    """A row that has a text."""

    where: str  # Its place, for messages, such as `reviews.csv, line 3`.
    number: int  # Its number among the file's rows, from 1.
    text: str
    id: str = ""
    domain: str = ""


@dataclass(frozen=True)
class RowReader:
    """Says where the texts are in files of rows, and reads them.

    Attributes:
        format: The kind of file.
        text: The name of the column of texts.
        id: The name of the column of ids, if there is one.
        domain: The name of the column of domains, if there is one.
        delimiter: What parts the cells of a CSV file. If it is None, each file's header shows its own.
    """

    format: RowFormat
    text: str = "text"
    id: str | None = None
    domain: str | None = None
    delimiter: str | None = None

    def read(self, path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[Row]:
        """Stream the rows that have a text. The others are counted in a warning."""
        columns = {"text": self.text, "id": self.id, "domain": self.domain}
        wanted = {role: name for role, name in columns.items() if name is not None}
        empty_count = 0
        first_empty = ""
        for number, record in enumerate(self._records(path, encoding, list(wanted.values())), 1):
            cells = dict(zip(wanted, record.cells, strict=True))
            cells["text"] = cells["text"].replace("\0", " ")  # As a word, a NUL would make the output unreadable.
            if cells["text"].strip():
                yield Row(record.where, number, **cells)
            else:
                empty_count += 1
                first_empty = first_empty or record.where
        if empty_count:
            more = f" So it is with {empty_count - 1:,} more." if empty_count > 1 else ""
            log.warning("%s: the row has no text, so the output has nothing of it.%s", first_empty, more)

    def _records(self, path: Path, encoding: str, names: list[str]) -> Iterator[Record]:
        """Stream the cells of the named columns, for each row."""
        if self.format == RowFormat.PARQUET:
            return _read_parquet(path, names)
        if self.format == RowFormat.JSONL:
            return _read_jsonl(read_lines(path, encoding), describe(path), names)
        if is_workbook(path):
            return read_workbook(path, names)
        records = read_delimited(read_lines(path, encoding), describe(path), self.text, self.delimiter)
        return named_cells(records, names)


def _read_jsonl(lines: Iterator[str], source: str, names: Sequence[str]) -> Iterator[Record]:
    """Stream the values of the named keys. A key that a row lacks is an empty cell, if one of the first rows has it."""
    keys_seen: dict[str, object] = {}
    missing = names
    filled_lines = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for rows_read, (number, line) in enumerate(filled_lines, 1):
        where = f"{source}, line {number}"
        row = _json_object(line, where)
        cells = [_json_cell(row, name, where) for name in names]
        if missing:
            keys_seen |= row
            missing = [name for name in names if name not in keys_seen]
            if missing and rows_read == HEADER_ROWS:
                break
        yield Record(where, cells)
    if keys_seen and missing:
        raise InputError(f"{source}: {unknown_name('key', missing[0], keys_seen)}")


def _json_object(line: str, where: str) -> dict[str, object]:
    try:
        row = _JSON_DECODER.decode(line.lstrip("\ufeff"))  # Files that were joined keep their byte-order marks.
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise InputError(f"{where}: this is not a JSON object. Put one whole object on each line.")
    return row


def _json_cell(row: dict[str, object], name: str, where: str) -> str:
    value = row.get(name)
    if value is None:
        return ""
    if not isinstance(value, str):
        raise InputError(f"{where}: {name!r} holds {json.dumps(value)[:40]}. It must be a string or a number.")
    return value


def _read_parquet(path: Path, names: Sequence[str]) -> Iterator[Record]:
    """Stream the cells of the named columns of a Parquet file."""
    from pyarrow.parquet import ParquetFile  # The runtime may lack it.

    source = describe(path)
    with open_seekable(path, "Parquet") as file:
        table = ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        header = Record(source, table.schema_arrow.names)
        columns = [header.cells[place_of(name, header)] for name in names]
        number = 0
        for batch in table.iter_batches(_PARQUET_ROWS, columns=list(set(columns)), use_threads=False):
            for cells in zip(*(_as_texts(batch[column]) for column in columns), strict=True):
                number += 1
                yield Record(f"{source}, row {number}", cells)


def _as_texts(column: Any) -> list[str]:
    """Spell each value of an Arrow array. A null or a NaN is an empty cell."""
    import pyarrow

    if isinstance(column, pyarrow.ExtensionArray):
        column = column.storage
    if column.type == pyarrow.binary(_UUID_BYTES):
        return [str(UUID(bytes=value)) if value else "" for value in column.to_pylist()]
    texts: list[str] = column.cast("large_string").fill_null("").to_pylist()
    if pyarrow.types.is_floating(column.type) or pyarrow.types.is_decimal(column.type):
        return ["" if text in ("", "nan") else format(Decimal(text), "f") for text in texts]
    return texts
