"""Treebanks as Parquet files, with a row for each word."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from arcsweep.treebank import Column, Treebank, starts_of

_STRINGS = ("forms", "upos", "xpos", "labels")


def write_parquet(bank: Treebank, path: Path) -> None:
    strings = {name: getattr(bank, name).tolist() for name in _STRINGS}
    with path.open("wb") as file:
        pq.write_table(
            pa.table({"sentence": np.repeat(np.arange(len(bank)), bank.lengths), "heads": bank.heads, **strings}), file
        )


def read_parquet(path: Path) -> Treebank:
    with path.open("rb") as file:
        table = pq.ParquetFile(file).read()
    strings = {name: Column.of(table[name].to_pylist()) for name in _STRINGS}
    return Treebank(starts_of(np.bincount(table["sentence"])), heads=np.array(table["heads"], np.int32), **strings)
