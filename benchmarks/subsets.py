"""Test scores from seeded subsets of a treebank, with gold tokens and predicted tags.

python -m benchmarks.subsets sweep TRAIN.conllu TEST.conllu --sentences 350 --preset best
python -m benchmarks.subsets tune MODEL TRAIN.conllu TEST.conllu --rate 0.3
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import typer

import arcsweep
from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.evaluation.scoring import Convention, tally
from arcsweep.family import Training, find_family
from arcsweep.model.arcs import parse_tagged
from arcsweep.results.sweep import Scores, SweepResult, Winner
from arcsweep.results.tables import Cell, Table
from platform.cli import new_app
from platform.sweep.results.printing import STARTS

app = new_app(__doc__)


def _winners(result: SweepResult) -> dict[str, Winner]:
    starts = {title: getattr(result.fine_tuning, name, None) for name, title in STARTS.items()}
    groups = {"champion": result} | result.families | starts
    return {title: winner for title, group in groups.items() if group for winner in group.domains.values()}


def _subsets(train: Path, sentences: int, count: int) -> Iterator[list[Sentence]]:
    whole = read_gold(train)
    for seed in range(count):
        yield [whole[index] for index in np.sort(np.random.default_rng(seed).permutation(len(whole))[:sentences])]


def _print_means(found: dict[str, list[tuple[Scores, Scores]]]) -> None:
    """Each subset has scores without punctuation, and with it."""
    rows: list[list[Cell]] = []
    for title, runs in found.items():
        uas = [scores["uas"] for scores, _ in runs]
        las = [scores["las"] for scores, _ in runs]
        punctuated = [scores["las"] for _, scores in runs]
        rows.append([title, fmean(uas), fmean(las), fmean(punctuated), " ".join(f"{score:.2f}" for score in las)])
    Table(["Model", "UAS", "LAS", "LAS with punctuation", "Each subset's LAS"], rows).print()


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def sweep(
    context: typer.Context, train: Path, test: Path, sentences: int = 100, subsets: int = 3, home: Path | None = None
) -> None:
    """Other options go to the sweep. Without a --home, each sweep has a new one, and makes its own starting model."""
    found, minutes = defaultdict(list), []
    for seed, subset in enumerate(_subsets(train, sentences, subsets)):
        with tempfile.TemporaryDirectory() as scratch:
            path, started = Path(scratch, f"subset{seed}.conllu"), time.monotonic()
            path.write_text("".join(map(str, subset)), encoding="utf-8")
            options = ["--train", str(path), "--test", str(test), "--home", str(home or scratch), "--json"]
            printed = subprocess.check_output([sys.executable, "-m", "platform.sweep", *options, *context.args])
            minutes.append((time.monotonic() - started) / 60)
        for title, winner in _winners(SweepResult.model_validate_json(printed)).items():
            found[title].append((winner.test or {}, winner.test_conll18 or {}))
    _print_means(found)
    print("Minutes for each sweep:", ", ".join(f"{duration:.1f}" for duration in minutes))


@app.command()
def tune(model: Path, train: Path, test: Path, sentences: int = 100, subsets: int = 3, rate: float = 0.3) -> None:
    """One fit of `sweep --from` with a compact or biaffine model, at this multiple of the learning rate."""
    parent, gold, runs = arcsweep.load(model), to_treebank(read_gold(test)), []
    family = find_family(parent.manifest.family)
    start: Any = parent.parser
    usual = family.config_type.model_fields["learning_rate"].default
    config = start.config.model_copy(update={"learning_rate": rate * usual})
    for subset in _subsets(train, sentences, subsets):
        *_, last = family.fit(config, Training(to_treebank(subset), parent.vectors, start=start))
        parsed = parse_tagged(last.parser, gold.words_alone())[0]
        runs.append((tally(gold, parsed).scores(), tally(gold, parsed, Convention.CONLL18).scores()))
    _print_means({"fine-tuned": runs})


if __name__ == "__main__":
    app()
