"""Whether the gain that a fine-tuning sweep claims on dev holds on other documents of the same treebank.

python -m benchmarks.claimed_gain MODEL TREEBANK.conllu --home FOLDER

Each seed draws some documents to train on and others to test on, and runs a real sweep. A sweep that the home has
finished already is not run again, and one that was stopped is resumed.
"""

import json
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import numpy as np

import arcsweep
from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold
from arcsweep.results.sweep import SweepResult
from arcsweep.results.tables import Cell, Table
from platform.cli import DEFAULT_HOME, HomeOption, new_app
from platform.store.home import Home
from platform.sweep.engine.journal import FILE, RESULT
from platform.sweep.results.printing import gain_with_interval

app = new_app(__doc__)


def _write(path: Path, documents: list[list[Sentence]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(str(sentence) for document in documents for sentence in document), encoding="utf-8")
    return path


def _sweep(home: Home, name: str, options: list[object]) -> SweepResult:
    folder = home.sweep(name)
    if not (folder / RESULT).exists():
        options = ["--resume", name] if (folder / FILE).exists() else [*options, "--name", name]
        command = [sys.executable, "-m", "platform.sweep", *map(str, options), "--home", str(home.root)]
        subprocess.run(command, stdout=sys.stderr, check=True)
    return SweepResult.read(json.loads((folder / RESULT).read_bytes()))


@app.command()
def claimed_gain(
    model: Path, treebank: Path, documents: int = 7, others: int = 60, seeds: int = 3, home: HomeOption = DEFAULT_HOME
) -> None:
    """Fine-tune a model folder on so many `documents`, and test it on so many `others`. Gains are in LAS."""
    place, family = Home.at(home), arcsweep.load(model).manifest.family
    whole = [list(group) for _, group in groupby(read_gold(treebank), lambda sentence: sentence.document)]
    rows: list[list[Cell]] = []
    for seed in range(seeds):
        name = f"claim-{documents}-{seed}"
        drawn = [whole[index] for index in np.random.default_rng(seed).permutation(len(whole))]
        train = _write(place.root / name / "train.conllu", drawn[:documents])
        test = _write(place.root / name / "test.conllu", drawn[documents : documents + others])
        options = ["--train", train, "--test", test, "--from", model, "--task", family, "--trials", 1]
        tuning = _sweep(place, name, [*options, "--folds", 5, "--seed", seed, "--corpus-name", name]).fine_tuning
        assert tuning
        claimed, found = tuning.dev_gains["untouched"], tuning.gains["untouched"]
        holds = "yes" if claimed.low <= found.gain <= claimed.high else "no"
        rows.append(
            [seed, sum(map(len, drawn[:documents])), gain_with_interval(claimed), gain_with_interval(found), holds]
        )
    Table(["Seed", "Sentences", "Claimed on dev", "On other documents", "Within the claim's interval"], rows).print()


if __name__ == "__main__":
    app()
