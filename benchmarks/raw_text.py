"""A model on a test file's raw text, by the official scorer and validator, and how far its confidence can be trusted.

    python -m benchmarks.raw_text MODEL_FOLDER TEST.conllu

The text is what the file's tokens spell, with a blank line wherever the file opens a paragraph.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from udtools import Validator, udeval

import arcsweep
from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.evaluation.raw_text import score_raw_text
from arcsweep.model import Model
from arcsweep.results.tables import Table
from platform.cli import new_app, reporting

BINS = 10

app = new_app()


@app.command()
@reporting
def main(model: Path, test: Path) -> None:
    loaded, gold = arcsweep.load(model), read_gold(test)
    text, ours = score_raw_text(loaded, gold)
    with tempfile.TemporaryDirectory() as scratch:
        (parsed := Path(scratch, "parsed.conllu")).write_text(text, encoding="utf-8")
        scores = udeval.evaluate(udeval.load_conllu_file(str(test)), udeval.load_conllu_file(str(parsed)))
        valid = Validator(lang="ud", level=2, output=sys.stderr).validate_files([str(parsed)]).passed()
    assert ours, "the official scorer took the parse"
    rows = [[name, f"{100 * scores[name].f1:.2f}", f"{f1:.2f}"] for name, f1 in ours.items()]
    Table(["Metric", "Official F1", "Ours"], [*rows, ["Valid at level 2", valid]]).print()
    _calibration(loaded, gold)


def _calibration(model: Model, gold: list[Sentence]) -> None:
    """On gold tokens, punctuation included. The error is the mean gap between confidence and accuracy in ten bins."""
    arcs = model.analyse(bank := to_treebank(gold))[1]
    right, confidence = arcs.heads == bank.heads, arcs.confidence
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    error = abs(np.bincount(bins, confidence - right)).sum() / len(right)
    surest = np.argsort(-confidence, kind="stable")[: len(right) // 2]
    figures = {"Heads right": right.mean(), "Mean confidence": confidence.mean(), "Calibration error": error}
    figures["Right in the surest half"] = right[surest].mean()
    Table(list(figures), [[f"{100 * figure:.2f}" for figure in figures.values()]]).print()


if __name__ == "__main__":
    app()
