"""Parses as a table with a row for each word, and its files: CSV, JSON Lines and Parquet."""

import csv
import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Sequence
from itertools import repeat
from typing import Any, BinaryIO

from arcsweep.annotation.provenance import SYNTHETIC_WARNING
from arcsweep.annotation.sentence import FORM, Sentence
from arcsweep.columns import COLUMNS, Tree
from arcsweep.files.rows import RowFormat
from arcsweep.pipeline.documents import Placed
from arcsweep.tokeniser import word_offsets

_ANNOTATION = sorted(
    (column for column in COLUMNS.values() if column.heading not in ("", "FORM")), key=lambda column: column.place
)
_WARNING = "warning"  # A last column, which only a table from a synthetic model has.
_KINDS: dict[str, type] = (
    {"id": str, "sentence": int, "word": int, "form": str, "start": int, "end": int}
    | {column.key: column.kind for column in _ANNOTATION}
    | {"confidence": float, _WARNING: str}
)
_FORMULA = re.compile(r"['\s]*[-+=@]")

Table = dict[str, list[Any]]


def table_of(placed: Iterable[Placed], parsed: Iterable[tuple[Sentence, Tree]], synthetic: Collection[str]) -> Table:
    """Lay out a batch of parses. Words that were not cut from raw text have no offsets.

    Args:
        placed: The sentences as they were read.
        parsed: What `annotated` gives for each of them.
        synthetic: The domains whose models were trained on synthetic data.
    """
    table: Table = {key: [] for key in _keys(bool(synthetic))}
    words: list[list[str]] = []
    for (document, number, _), (sentence, tree) in zip(placed, parsed, strict=True):
        size = len(sentence.words)
        words += sentence.words
        table["id"] += repeat(document.id, size)
        table["sentence"] += repeat(number, size)
        table["word"] += range(1, size + 1)
        offsets: Sequence[tuple[int | None, int | None]] = word_offsets(sentence)
        if len(offsets) != size:
            offsets = [(None, None)] * size
        table["start"] += [start for start, _ in offsets]
        table["end"] += [end for _, end in offsets]
        table["confidence"] += [round(chance, 4) for chance in tree.confidence]
        if synthetic:
            table[_WARNING] += repeat(SYNTHETIC_WARNING if document.domain in synthetic else "", size)
    table["form"] = [word[FORM] for word in words]
    for column in _ANNOTATION:
        place = column.place
        table[column.key] = [column.kind(word[place]) for word in words]
    return table


def encode(table: Table, form: RowFormat) -> Any:
    """Turn a table into the part of a file that `write` takes."""
    if form == RowFormat.CSV:
        columns = [_each(column, _as_text) if _KINDS[key] is str else column for key, column in table.items()]
        return _csv(zip(*columns, strict=True))
    if form == RowFormat.JSONL:
        line = "{{" + ", ".join(f'"{key}": {{}}' for key in table) + "}}\n"
        return "".join(map(line.format, *(_each(column, _as_json) for column in table.values()))).encode()
    import pyarrow  # The runtime may lack it.

    return pyarrow.record_batch(table, _schema(table))


def write(parts: Iterable[Any], form: RowFormat, out: BinaryIO, is_synthetic: bool) -> None:
    """Write a file of the parts that `encode` made. `is_synthetic` says whether any of their models is."""
    keys = _keys(is_synthetic)
    if form == RowFormat.PARQUET:
        from pyarrow.parquet import ParquetWriter

        with ParquetWriter(out, _schema(keys), compression="zstd") as writer:
            for part in parts:
                writer.write_batch(part)
        return
    header = BOM_UTF8 + _csv([keys]) if form == RowFormat.CSV else b""  # Excel needs the mark.
    for part in parts:
        out.write(header + part)
        out.flush()
        header = b""
    out.write(header)


def _keys(is_synthetic: bool) -> list[str]:
    return [key for key in _KINDS if is_synthetic or key != _WARNING]


def _each(column: Sequence[Any], convert: Any) -> Iterable[str]:
    return map({value: convert(value) for value in set(column)}.__getitem__, column)


def _as_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


_as_json = json.JSONEncoder(ensure_ascii=False).encode


def _csv(rows: Iterable[Sequence[Any]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def _schema(keys: Iterable[str]) -> Any:
    import pyarrow

    types = {str: "string", int: "int64", float: "float64"}
    return pyarrow.schema([(key, types[_KINDS[key]]) for key in keys])
