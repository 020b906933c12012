"""How many planted errors `arcsweep audit` has among its first 2 N rows, where N is their number.

    python -m benchmarks.audit TRAIN.conllu
    python -m benchmarks.audit TRAIN.conllu --second-choice --time-budget 10m

It changes 1% of the heads, another 1% of the labels, and another 1% of the UPOS. Each sentence stays a tree. The audit
has a new home, and further options go to it.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from arcsweep.annotation.layout import STANDARD_NAMES
from arcsweep.annotation.sentence import HEAD, Sentence
from arcsweep.annotation.trees import find_cycle
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.family import Training, find_family
from arcsweep.results.tables import Cell, Table
from arcsweep.scores import highest
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from platform.cli import new_app

SHARE = 0.01
COLUMNS = ("HEAD", "DEPREL", "UPOS")

Choices = dict[str, list[list[str]]]  # For each column and each word, the values that an error may have, best first.

app = new_app()


@app.command(help=__doc__, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def main(context: typer.Context, train: Path, second_choice: bool = False, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    sentences = read_gold(train)
    bank = to_treebank(sentences)
    planted = set(plant(sentences, models_choices(bank) if second_choice else random_choices(bank, rng), rng))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, train.name)
        path.write_text("".join(map(str, sentences)), encoding="utf-8")
        written = read_gold(path)
        errors = {(written[number].line_of(index), column) for number, index, column in planted}
        started = time.monotonic()
        command = [sys.executable, "-m", "platform.audit", str(path), "--json", "--home", scratch, *context.args]
        findings = json.loads(subprocess.check_output(command))
    listed = [(finding["line"], finding["column"]) for finding in findings]
    rows: list[list[Cell]] = []
    for name, columns in [*((column, [column]) for column in COLUMNS), ("All", list(COLUMNS))]:
        own = {error for error in errors if error[1] in columns}
        shares = [100 * len(own.intersection(listed[: times * len(errors)])) / len(own) for times in (1, 2)]
        rows.append([name, len(own), *shares])
    Table(["Column", "Planted", "% in the first N rows", "% in the first 2 N"], rows).print()
    print(f"The audit listed {len(listed):,} rows, in {time.monotonic() - started:.0f} seconds.")


def random_choices(bank: Treebank, rng: np.random.Generator) -> Choices:
    """Return the sentence's words as heads, and the treebank's labels and tags, each in a random order."""
    lengths = bank.lengths.repeat(bank.lengths).tolist()
    labels = [label for label in bank.labels.values if label != "root"]
    return {
        "HEAD": [list(map(str, 1 + rng.permutation(length))) for length in lengths],
        "DEPREL": [rng.permutation(labels).tolist() for _ in lengths],
        "UPOS": [rng.permutation(bank.upos.values).tolist() for _ in lengths],
    }


def models_choices(bank: Treebank) -> Choices:
    """Return what a compact parser that learnt the clean file finds likeliest. The gold value is mostly first."""
    family = find_family("compact")
    with threadpool_limits(1):
        *_, fit = family.fit(family.config_type(), Training(bank, Vectors.none()))
    arcs = fit.parser.parse(bank.words_alone())
    assert arcs.arc_scores
    assert arcs.analysis_scores
    words = np.arange(len(bank.heads))
    heads, _ = arcs.arc_scores.best_heads(words, 4)
    labels = highest(arcs.arc_scores.label_scores(words, bank.heads), 4)
    tags = np.array([analysis.upos for analysis in arcs.analysis_scores.known.listed])
    return {
        "HEAD": heads.astype(str).tolist(),
        "DEPREL": np.array(arcs.arc_scores.labels)[labels].tolist(),
        "UPOS": tags[highest(arcs.analysis_scores.scores(words), 40)].tolist(),
    }


def plant(sentences: list[Sentence], choices: Choices, rng: np.random.Generator) -> Iterator[tuple[int, int, str]]:
    """Change the sentences in place, and no word twice. Yield each error's sentence, word and column."""
    places = [(number, index) for number, sentence in enumerate(sentences) for index in range(len(sentence.words))]
    untouched = iter(rng.permutation(len(places)).tolist())
    for column in COLUMNS:
        left = round(SHARE * len(places))
        while left:
            word = next(untouched)
            number, index = places[word]
            allowed = (value for value in choices[column][word] if is_error(sentences[number], index, column, value))
            if value := next(allowed, None):
                sentences[number].words[index][STANDARD_NAMES.index(column)] = value
                left -= 1
                yield number, index, column


def is_error(sentence: Sentence, index: int, column: str, value: str) -> bool:
    """Return whether a value differs from a word's own, and leaves a tree with the same root."""
    word = sentence.words[index]
    if value == word[STANDARD_NAMES.index(column)] or (word[HEAD] == "0" and column != "UPOS"):
        return False
    if column != "HEAD":
        return True
    heads = [int(other[HEAD]) for other in sentence.words]
    heads[index] = int(value)
    return value != "0" and not find_cycle(heads)


if __name__ == "__main__":
    app()
