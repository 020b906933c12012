"""Sweeps seeded subsets of a treebank, and gives each kind of model's test scores. Other options go to the sweep.

python -m benchmarks.subsets TRAIN.conllu TEST.conllu --sentences 350 --preset best
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
import typer

from arcsweep.conllu import read_gold
from dashboards.result import SweepResult, Winner
from platform.cli import new_app, print_table
from platform.sweep.experiments.fine_tuning import STARTS

app = new_app(__doc__)


def _winners(result: SweepResult) -> dict[str, Winner]:
    starts = {title: getattr(result.fine_tuning, name, None) for name, title in STARTS.items()}
    groups = {"champion": result} | result.families | starts
    return {title: winner for title, group in groups.items() if group for winner in group.domains.values()}


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def main(
    context: typer.Context, train: Path, test: Path, sentences: int = 100, subsets: int = 3, home: Path | None = None
) -> None:
    """Without a --home, each sweep has a new one, which is then deleted."""
    whole, found, minutes = read_gold(train), defaultdict(list), []
    for seed in range(subsets):
        with tempfile.TemporaryDirectory() as scratch:
            chosen = np.sort(np.random.default_rng(seed).permutation(len(whole))[:sentences])
            path, started = Path(scratch, f"subset{seed}.conllu"), time.monotonic()
            path.write_text("".join(str(whole[index]) for index in chosen), encoding="utf-8")
            options = [
                "--train",
                str(path),
                "--test",
                str(test),
                "--home",
                str(home or scratch),
                "--json",
                *context.args,
            ]
            printed = subprocess.check_output([sys.executable, "-m", "platform.sweep", *options])
            minutes.append((time.monotonic() - started) / 60)
        for title, winner in _winners(SweepResult.model_validate_json(printed)).items():
            assert winner.test
            assert winner.test_conll18
            found[title].append((winner.test["uas"], winner.test["las"], winner.test_conll18["las"]))
    rows = [
        [title, *(f"{fmean(column):.2f}" for column in zip(*runs, strict=True)), " ".join(f"{r[1]:.2f}" for r in runs)]
        for title, runs in found.items()
    ]
    print_table(["Model", "UAS", "LAS", "LAS with punctuation", "Each subset's LAS"], rows)
    print("Minutes for each sweep:", ", ".join(f"{one:.1f}" for one in minutes))


if __name__ == "__main__":
    app()
