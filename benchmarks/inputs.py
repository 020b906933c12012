"""Time and memory on files of the usual size and of ten times that, and refusals under a cap on both.

    python -m benchmarks.inputs MODEL_FOLDER TREEBANK.conllu

The treebank is repeated. The files need 5 GB of temporary space. It needs Linux.
"""

import gzip
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from arcsweep.results.tables import Cell, Table
from platform.cli import new_app

USUAL_VECTORS, DIM = 400_000, 100
CAP_BYTES = 2**30  # The limit on the data segment of a command that should refuse its input.
CAP_SECONDS = 20  # The limit on its CPU time.

app = new_app()


def _cap_resources() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))


def _run(*arguments: object, capped: bool = False) -> list[Cell]:
    """Run a command, and return its seconds, its peak megabytes and its exit status."""
    name, *rest = map(str, arguments)
    line = [sys.executable, "-m", f"platform.{name}", *rest]
    started = time.monotonic()
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, preexec_fn=_cap_resources if capped else None)
    _, status, usage = os.wait4(process.pid, 0)
    return [f"{time.monotonic() - started:.1f}", round(usage.ru_maxrss * 1024 / 1e6), os.waitstatus_to_exitcode(status)]


def _file(name: str, parts: Iterable[bytes]) -> str:
    with Path(name).open("wb") as file:
        file.writelines(parts)
    return name


def _sizes(model: Path, bank: bytes) -> None:
    values, rows = " ".join(f"{value:.5f}" for value in np.random.default_rng(0).normal(size=DIM)).encode(), []
    for times in (1, 10):
        vectors = _file("vectors", (b"word%d %b\n" % (number, values) for number in range(times * USUAL_VECTORS)))
        rows += [
            [f"The treebank × {times}", *_run("data", "check", _file("bank", [bank] * times))],
            [f"{times * USUAL_VECTORS:,} vectors", *_run("data", "check", "--corpus", "sample", "--vectors", vectors)],
            [f"parse, the treebank × {times}", *_run("parse", "--model", model, "bank")],
        ]
    Table(["Reading", "Seconds", "Peak MB", "Exit"], rows).print()


def _refusals(model: Path) -> None:
    bomb = _file("bomb.gz", [gzip.compress(b"a" * 2**26)] * 160)
    sentence = _file("sentence", (b"%d\ta" % number + b"\t_" * 8 + b"\n" for number in range(1, 10**6)))
    aliases = b"".join(b"  - &n%d [%b]\n" % (n + 1, b", ".join([b"*n%d" % n] * 9)) for n in range(12))
    grid = b"mapper: {l1: &r {low: 0, high: 1, points: 9999}, l2: *r, alpha: *r}"
    sweep = "sweep", "--corpus", "sample", "--search", "grid"
    cases = {
        "10 GiB unpacked, to train on": ("sweep", "--train", bomb),
        "A line of 10 GiB, to parse": ("parse", "--model", model, "--input", "text", bomb),
        "A line of 10 GiB, as vectors": (*sweep, "--vectors", bomb),
        "A sentence of a million words": ("parse", "--model", model, sentence),
        "A header of a billion vectors": (*sweep, "--vectors", _file("header", [b"1000000000 300\n"])),
        "A grid of 10¹² points": (*sweep, "--space", _file("grid", [grid])),
        "YAML aliases for 9¹² values": (*sweep, "--space", _file("yaml", [b"thresholds:\n  - &n0 t1\n", aliases])),
    }
    Table(
        ["Refusing", "Seconds", "Peak MB", "Exit"], [[name, *_run(*cases[name], capped=True)] for name in cases]
    ).print()


@app.command()
def main(model: Path, treebank: Path) -> None:
    model, bank = model.resolve(), treebank.read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["ARCSWEEP_HOME"] = scratch
        _refusals(model)
        _sizes(model, bank)


if __name__ == "__main__":
    app()
