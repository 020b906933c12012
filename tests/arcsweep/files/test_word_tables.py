"""A table of words, written a batch at a time."""

import io

import pyarrow.parquet
import pytest

from arcsweep.files.rows import RowFormat
from arcsweep.files.word_tables import WordTableWriter

BATCHES = [{"form": ["=1", "é"], "start": [0, None]}, {"form": ["a,b"], "start": [-7]}]


def written(kind, batches):
    writer = WordTableWriter(RowFormat(kind), {"form": str, "start": int})
    out = io.BytesIO()
    writer.write(map(writer.encode, batches), out)
    return out.getvalue()


@pytest.mark.parametrize(("batches", "rows"), [(BATCHES, '\'=1,0\r\né,\r\n"a,b",-7\r\n'), ([], "")])
def test_csv_has_one_header_and_no_formula(batches, rows):
    assert written("csv", batches).decode() == f"\ufeffform,start\r\n{rows}"


def test_json_lines_and_parquet_keep_the_values():
    assert written("jsonl", BATCHES).decode().splitlines()[:2] == [
        '{"form": "=1", "start": 0}',
        '{"form": "é", "start": null}',
    ]
    table = pyarrow.parquet.read_table(io.BytesIO(written("parquet", BATCHES)))
    assert table.to_pydict() == {"form": ["=1", "é", "a,b"], "start": [0, None, -7]}
