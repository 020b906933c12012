"""Parses as a table with a row for each word, and its files: CSV, JSON Lines and Parquet."""

import csv
import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, BinaryIO

from arcsweep.columns import COLUMNS, Tree
from arcsweep.conllu import FORM, Sentence
from arcsweep.documents import Placed
from arcsweep.rows import RowFormat
from arcsweep.tokeniser import word_offsets

_ANNOTATION = sorted((one for one in COLUMNS.values() if one.heading not in ("", "FORM")), key=lambda one: one.place)
KINDS: dict[str, type] = (
    {"id": str, "sentence": int, "word": int, "form": str, "start": int, "end": int}
    | {one.key: one.kind for one in _ANNOTATION}
    | {"confidence": float}
)
_FORMULA = re.compile(r"['\s]*[-+=@]")

Table = dict[str, Sequence[Any]]


def table_of(placed: Iterable[Placed], parsed: Iterable[tuple[Sentence, Tree]]) -> Table:
    """`parsed` is what `annotated` gives. Words that were not cut from raw text have no offsets."""
    ids, sentences, numbers, chances = list[str](), list[int](), list[int](), list[float]()
    words, offsets = list[list[str]](), list[tuple[int, int] | tuple[None, None]]()
    for (document, number, _), (sentence, tree) in zip(placed, parsed, strict=True):
        size, found = len(sentence.words), word_offsets(sentence)
        ids += repeat(document.id, size)
        sentences += repeat(number, size)
        numbers += range(1, size + 1)
        chances += tree.confidence
        words += sentence.words
        offsets += found if len(found) == size else repeat((None, None), size)
    places: list[list[Any]] = [[word[FORM] for word in words], *([pair[end] for pair in offsets] for end in (0, 1))]
    annotation = ([one.kind(word[place]) for word in words] for one in _ANNOTATION for place in [one.place])
    columns: list[list[Any]] = [ids, sentences, numbers, *places, *annotation, [round(one, 4) for one in chances]]
    return dict(zip(KINDS, columns, strict=True))


def encode(table: Table, form: RowFormat) -> Any:
    """The part of a file that `write` takes."""
    if form == RowFormat.CSV:
        return _csv(zip(*(_each(column, _as_text) if KINDS[key] is str else column for key, column in table.items())))  # noqa: B905
    if form == RowFormat.JSONL:
        line = "{{" + ", ".join(f'"{key}": {{}}' for key in KINDS) + "}}\n"
        return "".join(map(line.format, *(_each(column, _as_json) for column in table.values()))).encode()
    import pyarrow  # The runtime may lack it.

    return pyarrow.record_batch(table, _schema())


def write(parts: Iterable[Any], form: RowFormat, out: BinaryIO) -> None:
    if form == RowFormat.PARQUET:
        from pyarrow.parquet import ParquetWriter

        with ParquetWriter(out, _schema(), compression="zstd") as writer:
            for part in parts:
                writer.write_batch(part)
        return
    header = BOM_UTF8 + _csv([list(KINDS)]) if form == RowFormat.CSV else b""  # Excel needs the mark.
    for part in parts:
        out.write(header + part)
        out.flush()
        header = b""
    out.write(header)


def _each(column: Sequence[Any], convert: Any) -> Iterable[str]:
    return map({value: convert(value) for value in set(column)}.__getitem__, column)


def _as_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


_as_json = json.JSONEncoder(ensure_ascii=False).encode


def _csv(rows: Iterable[Sequence[Any]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def _schema() -> Any:
    import pyarrow

    return pyarrow.schema([(key, {str: "string", int: "int64", float: "float64"}[kind]) for key, kind in KINDS.items()])
