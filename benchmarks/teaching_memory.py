"""How much more memory a sweep needs to label and teach ten times the text. It exits 1 if that is over 1.5 times.

    python -m benchmarks.teaching_memory --words 400000 -- --teacher FOLDER --task parser --trials 1 \\
        --unlabelled english.txt.xz --unlabelled-input horizontal

What follows `--` goes to both sweeps. Each has an empty home, so each labels all its text. It needs Linux.
"""

import json
import subprocess
import sys
import tempfile
import time
from typing import Annotated

import typer

from arcsweep.results.tables import Table
from benchmarks.measure import Peaks, watch
from platform.cli import new_app, reporting

GROWTH, LIMIT = 10, 1.5
SAMPLE_SECONDS = 1

app = new_app()


def _sweep(words: int, options: list[str]) -> tuple[int, float, Peaks]:
    """The words that were taught, the seconds, and the memory."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as output:
        line = [sys.executable, "-m", "platform.sweep", *options, "--unlabelled-words", str(words), "--json"]
        started, process = time.monotonic(), subprocess.Popen([*line, "--home", home], stdout=output)
        peaks = watch(process, SAMPLE_SECONDS)
        if process.returncode:
            raise typer.Exit(process.returncode)
        output.seek(0)
        winners = (result := json.load(output)).get("students", {}).values()
    taught = [group["taught"]["model_labelled"]["words"] for group in (result, *winners) if "taught" in group]
    if result["trials"]["failed"] or not taught or taught[0] < 0.9 * words:
        sys.exit(f"error: {words:,} words were not taught. A trial failed, or the text is too short.")
    return taught[0], time.monotonic() - started, peaks


@app.command()
@reporting
def main(
    options: list[str], words: Annotated[int, typer.Option(min=1, help="Of the smaller sweep.")] = 400_000
) -> None:
    small, large = _sweep(words, options), _sweep(GROWTH * words, options)
    figures = [
        (count, seconds, peaks.shared / 1e6, peaks.root / 1e6, peaks.child / 1e6)
        for count, seconds, peaks in (small, large)
    ]
    ratios = [after / before for before, after in zip(*figures, strict=True)]
    rows = [*([f"{value:,.0f}" for value in row] for row in figures), [f"× {ratio:.2f}" for ratio in ratios]]
    Table(["Words", "Seconds", "Peak MB", "Of the driver", "Of the largest worker"], rows).print()
    raise typer.Exit(int(large[2].shared > LIMIT * small[2].shared))


if __name__ == "__main__":
    app()
