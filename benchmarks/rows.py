"""Rows beside plain text: the rate and memory of `parse`, its offsets, and the cost of short texts in Python.

    python -m benchmarks.rows MODEL_FOLDER en_ewt-ud-train.conllu

The treebank's reviews are repeated to fill the rows. Times are CPU times, less that of starting. It needs Linux.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

import typer
from threadpoolctl import threadpool_limits

import arcsweep
from arcsweep import conllu
from arcsweep.results.tables import Table
from platform.cli import new_app

LEAST_RATE = 0.7  # Rows must be parsed at this share of the rate of plain text.
GROWTH = 10  # The large file has so many times the rows.
MOST_GROWTH = 1.1  # It may need so many times the memory.
ROWS = "--input", "csv", "--id-column", "id"

app = new_app()


def _reviews(treebank: Path) -> list[str]:
    found = defaultdict[str, list[str]](list)
    for sentence in conllu.read(treebank):
        if (name := sentence.comment("sent_id") or "").startswith("reviews"):
            found[name.rpartition("-")[0]].append(sentence.comment("text") or "")
    return [f"{first}\n{' '.join(rest)}".strip() for first, *rest in found.values()]


def _save(path: Path, texts: list[str]) -> Path:
    """As Excel does: with a byte-order mark, CRLF after rows, and LF within cells."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *((f"{number:06}", text) for number, text in enumerate(texts))])
    return path


def _parse(model: Path, file: Path, *options: str) -> tuple[float, float]:
    """CPU seconds, and the peak memory in MB. The output is left beside the file."""
    line = [sys.executable, "-m", "platform.parse", str(file), "--model", str(model), *options]
    with file.with_suffix(".out").open("wb") as out:
        _, status, usage = os.wait4(subprocess.Popen(line, stdout=out).pid, 0)
    if status:
        raise typer.Exit(2)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def _fits(output: Path, texts: list[str]) -> Iterator[bool]:
    """For each word, whether its offsets cut it out of its row."""
    with output.open(encoding="utf-8") as file:
        for word in map(json.loads, file):
            yield unicodedata.normalize("NFC", texts[int(word["id"])][word["start"] : word["end"]]) == word["form"]


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _in_python(folder: Path, texts: list[str]) -> None:
    model = arcsweep.load(folder)
    ways: dict[str, Callable[[], object]] = {
        "parse_text, of one long text": lambda: model.parse_text("\n\n".join(texts)),
        "parse_texts": lambda: model.parse_texts(texts),
        "parse_text, in a loop": lambda: [model.parse_text(text) for text in texts],
    }
    with threadpool_limits(1):
        model.parse_texts(texts[:500])
        times = {name: _seconds(way) for name, way in ways.items()}
    whole = next(iter(times.values()))
    Table(
        ["In Python", "CPU s", "× one text"], [(name, f"{s:.1f}", f"{s / whole:.2f}") for name, s in times.items()]
    ).print()


@app.command()
def main(model: Path, treebank: Path, rows: int = 5_000) -> None:
    texts = list(islice(cycle(_reviews(treebank)), rows))
    with tempfile.TemporaryDirectory() as scratch:
        (plain := Path(scratch, "plain.txt")).write_text("\n\n".join(texts), encoding="utf-8")
        table, tiny = _save(Path(scratch, "rows.csv"), texts), _save(Path(scratch, "tiny.csv"), texts[:1])
        start = min(_parse(model, tiny, *ROWS)[0] for _ in range(2))
        runs = {"text → conllu": _parse(model, plain, "--input", "text")}
        for output in ("conllu", "parquet", "csv", "jsonl"):
            runs[f"csv → {output}"] = _parse(model, table, *ROWS, "--output", output)
        fits = list(_fits(table.with_suffix(".out"), texts))
        large = _parse(model, _save(table, texts * GROWTH), *ROWS, "--output", "csv")[1]
    rates = {name: len(fits) / (seconds - start) for name, (seconds, _) in runs.items()}
    shares = {name: rate / rates["text → conllu"] for name, rate in rates.items()}
    shown = [(name, f"{rates[name]:,.0f}", f"{shares[name]:.0%}", f"{peak:.0f}") for name, (_, peak) in runs.items()]
    Table(["parse", "Words/s", "Of plain text", "Peak MB"], shown).print()
    print(f"{GROWTH} times the rows, to csv: {large:.0f} MB. Offsets fit {sum(fits):,} of {len(fits):,} words.")
    _in_python(model, texts)
    is_met = all(fits) and min(shares.values()) >= LEAST_RATE and large <= MOST_GROWTH * runs["csv → csv"][1]
    raise typer.Exit(int(not is_met))


if __name__ == "__main__":
    app()
