"""Treebanks as Parquet files, with a row for each word."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from arcsweep.columns import MORPHOLOGY
from arcsweep.treebank import Column, Treebank, starts_of

_STRING_COLUMNS = ("forms", "upos", "xpos", "labels")


def write_parquet(bank: Treebank, path: Path) -> None:
    """Write every column of a treebank, with the number of each word's sentence. Its passages are not kept."""
    strings = {name: getattr(bank, name).tolist() for name in _STRING_COLUMNS}
    strings |= {name: column.tolist() for name, column in bank.morphology.items()}
    sentence_numbers = np.repeat(np.arange(len(bank)), bank.lengths)
    table = pa.table({"sentence": sentence_numbers, "heads": bank.heads, **strings})
    with path.open("wb") as file:
        pq.write_table(table, file)


def read_parquet(path: Path) -> Treebank:
    """Read a file that `write_parquet` wrote."""
    with path.open("rb") as file:
        table = pq.ParquetFile(file).read()
    strings = {name: Column.of(table[name].to_pylist()) for name in _STRING_COLUMNS}
    morphology = {name: Column.of(table[name].to_pylist()) for name in MORPHOLOGY if name in table.column_names}
    starts = starts_of(np.bincount(table["sentence"]))
    heads = np.array(table["heads"], np.int32)
    return Treebank(starts, heads=heads, morphology=morphology, passages=None, **strings)
