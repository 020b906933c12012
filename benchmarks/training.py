"""How fast the compact parser trains, beside another checkout of Arcsweep. Both run at once, on a core each.

    git worktree add ../earlier d9ae635
    python -m benchmarks.training fr_sequoia-ud-train.conllu ../earlier

Each trains on the same sample of the file, and is scored on its other sentences, with punctuation.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from arcsweep.results.tables import Cell, Table
from platform.cli import new_app, reporting

WIDE = {
    **{"lstm": 256, "word_dim": 128, "arc_dim": 192, "label_dim": 96, "ngrams": 6, "min_count": 5, "batch_words": 500},
    **{"dropout": 0.25, "word_dropout": 0.21, "spelling_dropout": 0.42, "tag_weight": 0.68, "learning_rate": 0.02},
}
CONFIGS: dict[str, dict[str, Any]] = {"The defaults": {}, "Wide": WIDE}

# It runs in each checkout, as a program of its own. The first epoch compiles, and is not timed.
_PROGRAM = """
import json, sys, time
from itertools import islice
from pathlib import Path
import numpy as np, torch
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.family import Training
from arcsweep.parsers.graph.compact.parser import CompactParser
from arcsweep.vectors import Vectors

path, words, epochs, keys = json.loads(sys.argv[1])
torch.set_num_threads(1)
bank = to_treebank(read_gold(Path(path)))
order = np.random.default_rng(0).permutation(len(bank))
end = np.searchsorted(np.cumsum(bank.lengths[order]), words)
train, dev = bank.select(np.sort(order[:end])), bank.select(np.sort(order[end:]))
times = []
for fit in islice(CompactParser.fit(CompactParser.config_type(**keys), Training(train, Vectors.none())), epochs):
    times.append(time.thread_time())
arcs = fit.parser.parse(dev.words_alone())
pairs = zip(arcs.labels.tolist(), dev.labels.tolist())
is_right = (arcs.heads == dev.heads) & [ours.split(":")[0] == gold.split(":")[0] for ours, gold in pairs]
speed = len(train.heads) * (len(times) - 1) / (times[-1] - times[0])
print(json.dumps([speed, 100 * is_right.mean() if fit.progress >= 1 else None]))
"""

app = new_app()


def _start(checkout: Path, arguments: list[object]) -> subprocess.Popen[str]:
    environment = os.environ | {"PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", _PROGRAM, json.dumps(arguments)]
    return subprocess.Popen(command, cwd=checkout, env=environment, stdout=subprocess.PIPE, text=True)


@app.command()
@reporting
def main(
    treebank: Path,
    checkout: Path,
    words: int = 20_000,
    wide_epochs: Annotated[int | None, typer.Option(help="Time only so many epochs of the wide parser.")] = None,
) -> None:
    rows: list[list[Cell]] = []
    for name, keys in CONFIGS.items():
        arguments = [str(treebank.absolute()), words, wide_epochs if keys else None, keys]
        runs = [_start(folder.absolute(), arguments) for folder in (Path(__file__).parents[1], checkout)]
        (speed, las), (their_speed, their_las) = (json.loads(run.communicate()[0]) for run in runs)
        rows.append([name, f"{speed:,.0f}", f"{their_speed:,.0f}", speed / their_speed, las, their_las])
    Table(["Configuration", "Words a second", "The other's", "Ratio", "LAS", "The other's LAS"], rows).print()


if __name__ == "__main__":
    app()
