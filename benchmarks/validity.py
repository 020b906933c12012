"""What a model's rules of well-formed trees change: the UD validator's errors at level 3, LAS, and parsing time.

    python -m benchmarks.validity MODEL_FOLDER TEST.conllu

The model parses the test file's raw text with its rules and without them. The two are timed in turn, on one core.
"""

import statistics
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits
from udtools import Validator

import arcsweep
from arcsweep.conllu import read_gold
from arcsweep.evaluation.raw_text import score_raw_text
from arcsweep.model import Model
from arcsweep.results.tables import Cell, Table
from platform.cli import new_app, reporting

REPEATS = 15

app = new_app()


@app.command()
@reporting
def main(model: Path, test: Path) -> None:
    ruled = arcsweep.load(model)
    free = replace(ruled, grammar=replace(ruled.grammar, rules=None))
    gold = read_gold(test)
    errors = [Counter(name for _, name in validator_errors(test.read_text(encoding="utf-8")))]
    las: list[Cell] = ["–"]
    for system in (free, ruled):
        parse, scores = score_raw_text(system, gold)
        assert scores, "the parse spells the gold text"
        errors.append(Counter(name for _, name in validator_errors(parse)))
        las.append(scores["LAS"])

    names = sorted(set().union(*errors))
    rows: list[list[Cell]] = [[name, *(counts[name] for counts in errors)] for name in names]
    rows.append(["All errors", *(counts.total() for counts in errors)])
    rows.append(["LAS", *las])
    Table(["", "The gold file", "Without rules", "With rules"], rows).print()

    words = [sentence.forms for sentence in gold]
    with threadpool_limits(1):
        ratios = [_parsing_seconds(ruled, words) / _parsing_seconds(free, words) for _ in range(REPEATS)]
    print(f"With rules, tagging and parsing take {statistics.median(ratios):.3f} times as long.")


def validator_errors(conllu: str) -> list[tuple[str, str]]:
    """Return the `sent_id` and the name of each error that the UD validator finds, up to level 3."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "trees.conllu")
        path.write_text(conllu, encoding="utf-8")
        state = Validator(lang="ud", level=3, output=None).validate_files([str(path)])
    return [(incident.sentid, incident.testid) for incident in state.error_tracker if incident.is_error()]


def _parsing_seconds(model: Model, words: list[list[str]]) -> float:
    start = time.process_time()
    model.parse(words)
    return time.process_time() - start


if __name__ == "__main__":
    app()
