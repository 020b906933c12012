"""Treebanks as Parquet files, with a row for each word."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from arcsweep.columns import MORPHOLOGY
from arcsweep.treebank import Column, Treebank, starts_of

_STRINGS = ("forms", "upos", "xpos", "labels")


def write_parquet(bank: Treebank, path: Path) -> None:
    strings = {name: getattr(bank, name).tolist() for name in _STRINGS}
    strings |= {name: column.tolist() for name, column in bank.morphology.items()}
    with path.open("wb") as file:
        pq.write_table(
            pa.table({"sentence": np.repeat(np.arange(len(bank)), bank.lengths), "heads": bank.heads, **strings}), file
        )


def read_parquet(path: Path) -> Treebank:
    with path.open("rb") as file:
        table = pq.ParquetFile(file).read()
    strings = {name: Column.of(table[name].to_pylist()) for name in _STRINGS}
    morphology = {name: Column.of(table[name].to_pylist()) for name in MORPHOLOGY if name in table.column_names}
    starts, heads = starts_of(np.bincount(table["sentence"])), np.array(table["heads"], np.int32)
    return Treebank(starts, heads=heads, morphology=morphology, passages=None, **strings)
