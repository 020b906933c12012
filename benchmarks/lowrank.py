"""The time and memory of one low-rank fit on one core, beside the MST parser's on the same sentences.

    python -m benchmarks.lowrank TRAIN.conllu

Both have their default settings and gold tags, and fit a labeller too. Compiling is left out of the times.
"""

import resource
import time
from collections import deque
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from arcsweep.conllu import read_gold, to_treebank
from arcsweep.family import Training, find_family
from arcsweep.results.tables import Cell, Table
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from platform.cli import new_app

app = new_app()


def _seconds(name: str, bank: Treebank) -> float:
    family, started = find_family(name), time.perf_counter()
    deque(family.fit(family.config_type(), Training(bank, Vectors.none())), 0)
    return time.perf_counter() - started


@app.command()
def main(train: Path, size: Annotated[list[int] | None, typer.Option(help="Default: 100 and 2,000.")] = None) -> None:
    bank = to_treebank(read_gold(train))
    rows: list[list[Cell]] = []
    order = np.random.default_rng([0, 0]).permutation(len(bank))  # A sweep's first subset.
    with threadpool_limits(1):
        for sentences in [5, *sorted(size or [100, 2000])]:
            subset = bank.select(np.sort(order[:sentences]))
            ours, peak = _seconds("lowrank", subset), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
            theirs = _seconds("mst", subset)
            rows.append([len(subset), f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.1f}", peak])
    Table(["Sentences", "lowrank, s", "mst, s", "Ratio", "Peak MB so far"], rows[1:]).print()


if __name__ == "__main__":
    app()
