"""Writes a table with a row for each word as CSV, JSON Lines or Parquet, a batch of rows at a time."""

import csv
import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

from arcsweep.files.rows import RowFormat

WordTable = dict[str, list[Any]]  # Each column's name and its values, one a word.

_FORMULA = re.compile(r"['\s]*[-+=@]")
_ARROW_TYPES = {str: "string", int: "int64", float: "float64"}
_as_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True)
class WordTableWriter:
    """Writes a file in two steps, so that several cores can `encode` batches while one process does `write`.

    Attributes:
        format: The kind of file.
        column_types: Each column's name and type, in order. A type is `str`, `int` or `float`. A number may be None.
    """

    format: RowFormat
    column_types: Mapping[str, type]

    def encode(self, table: WordTable) -> Any:
        """Turn a batch of rows into the part of a file that `write` takes: bytes, or a record batch for Parquet."""
        if self.format == RowFormat.CSV:
            return self._encode_csv(table)
        if self.format == RowFormat.JSONL:
            return self._encode_json_lines(table)
        import pyarrow  # The runtime may lack it.

        return pyarrow.record_batch(table, self._arrow_schema())

    def write(self, parts: Iterable[Any], out: BinaryIO) -> None:
        """Write a whole file from the parts that `encode` made. CSV and JSON Lines are flushed after each part."""
        if self.format == RowFormat.PARQUET:
            self._write_parquet(parts, out)
            return
        # The header waits for the first part, so that nothing is written if reading the input fails at once.
        header = b""
        if self.format == RowFormat.CSV:
            header = BOM_UTF8 + _csv_lines([list(self.column_types)])  # Excel needs the mark to read UTF-8.
        for part in parts:
            out.write(header + part)
            out.flush()
            header = b""
        out.write(header)

    def _encode_csv(self, table: WordTable) -> bytes:
        columns = [
            _convert_each(table[name], _defused) if column_type is str else table[name]
            for name, column_type in self.column_types.items()
        ]
        return _csv_lines(zip(*columns, strict=True))

    def _encode_json_lines(self, table: WordTable) -> bytes:
        """Fill in a template for each line, which is far quicker than making and encoding a dictionary a word."""
        template = "{{" + ", ".join(f'"{name}": {{}}' for name in self.column_types) + "}}\n"
        columns = [_convert_each(table[name], _as_json) for name in self.column_types]
        return "".join(map(template.format, *columns)).encode()

    def _write_parquet(self, parts: Iterable[Any], out: BinaryIO) -> None:
        from pyarrow.parquet import ParquetWriter  # The runtime may lack it.

        with ParquetWriter(out, self._arrow_schema(), compression="zstd") as writer:
            for part in parts:
                writer.write_batch(part)

    def _arrow_schema(self) -> Any:
        import pyarrow  # The runtime may lack it.

        return pyarrow.schema([(name, _ARROW_TYPES[column_type]) for name, column_type in self.column_types.items()])


def _convert_each(column: Sequence[Any], convert: Callable[[Any], str]) -> list[str]:
    """Convert the values of a column. Most are repeats, so each distinct one is converted only once."""
    converted = {value: convert(value) for value in set(column)}
    return [converted[value] for value in column]


def _defused(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def _csv_lines(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
