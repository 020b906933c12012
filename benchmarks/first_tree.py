"""The CPU seconds to a model's first tree with an empty cache, and its rate afterwards, beside another checkout's.

    git worktree add /tmp/before COMMIT
    python -m benchmarks.first_tree /tmp/before en_ewt-ud-test.conllu MODEL...

The first is the whole of `parse` on one line of raw text. For the rates, a process of each checkout takes turns to
parse the treebank's words, and the fastest turn counts.
"""

import os
import resource
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from arcsweep.results.tables import Cell, Table

TEXT = b"Great tacos, thanks! I didn't expect the guacamole.\n"
TURNS = 12
_TAKER = """
import pathlib, sys, time, zlib, arcsweep
from arcsweep.conllu import read_gold
model = arcsweep.load(sys.argv[1])
sentences = [sentence.forms for sentence in read_gold(pathlib.Path(sys.argv[2]))]
for _ in sys.stdin:
    started = time.process_time()
    trees = model.parse(sentences)
    rate = sum(map(len, sentences)) / (time.process_time() - started)
    columns = [(tree.upos, tree.lemmas, tree.feats, tree.heads, tree.labels) for tree in trees]
    print(rate, zlib.crc32(repr(columns).encode()))
"""


def _first_tree(model: Path, environment: dict[str, str]) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, line = spent(), [sys.executable, "-Pm", "platform.parse", "--model", str(model), "--input", "text"]
    subprocess.run(line, input=TEXT, env=environment, capture_output=True, check=True)
    return spent() - before


def _rates(model: Path, treebank: Path, environments: list[dict[str, str]]) -> tuple[list[float], bool]:
    """Return the words a second in each environment, and whether all gave the same trees."""
    line = [sys.executable, "-Puc", _TAKER, str(model), str(treebank)]
    rates = [0.0] * len(environments)
    trees: set[bytes] = set()
    with ExitStack() as stack:
        pipe = subprocess.PIPE
        takers = [
            stack.enter_context(subprocess.Popen(line, bufsize=0, stdin=pipe, stdout=pipe, env=environment))
            for environment in environments
        ]
        for number, taker in [*enumerate(takers)] * TURNS:
            assert taker.stdin
            assert taker.stdout
            taker.stdin.write(b"\n")
            rate, digest = taker.stdout.readline().split()
            rates[number] = max(rates[number], float(rate))
            trees.add(digest)
    return rates, len(trees) == 1


def main(other: Path, treebank: Path, *models: Path) -> None:
    rows: list[list[Cell]] = []
    for model in models:
        with tempfile.TemporaryDirectory() as cache:
            environments = [
                os.environ | {"PYTHONPATH": str(root), "NUMBA_CACHE_DIR": cache, "OPENBLAS_NUM_THREADS": "1"}
                for root in (other, Path(__file__).parents[1])
            ]
            before, after = (_first_tree(model, environment) for environment in environments)
            again = _first_tree(model, environments[1])
            (there, here), is_same = _rates(model, treebank, environments)
        waits = f"{before:.1f}", f"{after:.1f}", f"{after / before:.2f}", f"{again:.1f}"
        rows.append([model.name, *waits, f"{there:,.0f}", f"{here:,.0f}", f"{here / there:.2f}", is_same])
    waiting, parsing = ["CPU s there", "Here", "Ratio", "Here, cached"], ["Words a second there", "Here", "Ratio"]
    Table(["Model", *waiting, *parsing, "Same trees"], rows).print()


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
