"""The champions of `gum-ewt` beside spaCy and UDPipe 1: accuracy, speed, start-up, memory and size.

    pip install -e '.[peers]'
    python -m benchmarks.peers FOLDER --home HOME

FOLDER holds the trained peers, `gum.spacy` and `gum.udpipe`. One that is missing is trained there, which takes hours.
Every system gets the same words and the same scorer. Repeats are interleaved, each in a new process. It needs Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate, cycle, takewhile
from pathlib import Path
from statistics import fmean, median
from subprocess import PIPE
from typing import Annotated, Any

import numpy as np
import typer

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import to_treebank
from arcsweep.corpora import Corpus
from arcsweep.evaluation.scoring import tally
from arcsweep.results.tables import Table
from arcsweep.treebank import Column
from benchmarks.peer_training import train_spacy, train_udpipe
from platform.cli import DEFAULT_HOME, AliasOption, DataOption, HomeOption, new_app, reporting
from platform.store.home import Home, read_corpus
from platform.store.registry import CHAMPION, Registry

CORPUS, SOURCE = "gum-ewt", "source"
SECONDS_PER_TIMING = 2  # Each measurement of speed parses for at least this long.
MILLION = 1_000_000  # The number of words that `platform.parse` is timed on.
COLUMNS = {
    "arcsweep": "LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL",
    "spacy": "XPOS, HEAD, DEPREL",
    "udpipe": "UPOS, XPOS, FEATS, HEAD, DEPREL",
}
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

app = new_app()


@dataclass(frozen=True)
class Running:
    process: "subprocess.Popen[str]"

    def ask(self, sentences: list[Sentence], seconds: float = 0) -> "Running":
        print(json.dumps([[sentence.forms for sentence in sentences], seconds]), file=self.process.stdin, flush=True)
        return self

    def reply(self) -> dict[str, Any]:
        return dict(json.loads(next(self.process.stdout or iter(()))))


@dataclass(frozen=True)
class System:
    kind: str
    path: Path

    @contextmanager
    def running(self, **settings: str) -> Iterator[Running]:
        line = [sys.executable, "-m", "benchmarks.peer_systems", self.kind, str(self.path)]
        with subprocess.Popen(line, stdin=PIPE, stdout=PIPE, env=ENVIRONMENT | settings, text=True) as process:
            yield Running(process)

    def scores(self, tests: dict[str, list[Sentence]]) -> dict[str, dict[str, float]]:
        found = {}
        with self.running() as running:
            for name, sentences in tests.items():
                gold = to_treebank(sentences)
                heads, labels = zip(*running.ask(sentences).reply()["arcs"], strict=True)
                found[name] = tally(gold, replace(gold, heads=np.array(heads), labels=Column.of(labels))).scores()
        return found

    def figures(self, warming: list[Sentence], timed: list[Sentence]) -> dict[str, float]:
        """Two cores are two processes at once, which is the most that any of these systems can make of them."""
        started = time.monotonic()
        with self.running() as worker:
            first = worker.ask(timed[:1]).reply()
            seconds = time.monotonic() - started
            with self.running() as second_worker:
                for running in (worker.ask(warming), second_worker.ask(warming)):
                    running.reply()
                alone = worker.ask(timed, SECONDS_PER_TIMING).reply()
                together = [worker.ask(timed, SECONDS_PER_TIMING), second_worker.ask(timed, SECONDS_PER_TIMING)]
                both = sum(running.reply()["rate"] for running in together)
        size = sum(file.stat().st_size for file in (self.path, *self.path.rglob("*")) if file.is_file()) / 1e6
        return {
            "Words/s": alone["rate"],
            "On two cores": both,
            "First tree, ms": 1000 * seconds,
            "MB then": first["megabytes"],
            "Peak MB": alone["megabytes"],
            "MB on disk": size,
        }


def holders(home: Home, alias: str) -> dict[str, System]:
    registry = Registry.open(home, None)
    return {
        domain: System("arcsweep", registry.folder(registry.resolve(f"models:/{model.name}@{alias}")))
        for domain, model in sorted(registry.models(CORPUS).items())
    }


def _peers(folder: Path, corpus: Corpus, home: Home, data: Path | None) -> dict[str, System]:
    folder.mkdir(parents=True, exist_ok=True)
    for kind, train in (("spacy", train_spacy), ("udpipe", train_udpipe)):
        if not (path := folder / f"gum.{kind}").exists():
            train(path, corpus.train, corpus.dev[SOURCE], home.vectors("glove", home.store(data)))
    return {"spaCy": System("spacy", folder / "gum.spacy"), "UDPipe": System("udpipe", folder / "gum.udpipe")}


def _accuracy(ours: dict[str, System], peers: dict[str, System], corpus: Corpus) -> None:
    """A domain is parsed by its own champion. On GUM, ours is the mean of the champions."""
    each = {domain: system.scores(corpus.test) for domain, system in ours.items()}
    source = {metric: fmean(found[SOURCE][metric] for found in each.values()) for metric in ("uas", "las")}
    scores = {"Arcsweep": {domain: each[domain][domain] for domain in ours} | {SOURCE: source}}
    scores |= {name: system.scores(corpus.test) for name, system in peers.items()}
    parts = {domain: [domain] for domain in ours} | {"Average": list(ours), "GUM": [SOURCE]}

    def cell(found: dict[str, dict[str, float]], names: list[str]) -> str:
        return " / ".join(f"{fmean(found[name][metric] for name in names):.2f}" for metric in ("uas", "las"))

    rows = [[part, *(cell(found, names) for found in scores.values())] for part, names in parts.items()]
    kinds = ["arcsweep", *(system.kind for system in peers.values())]
    Table(["Test UAS / LAS", *scores], [*rows, ["Predicts", *map(COLUMNS.get, kinds)]]).print()


def _command_rate(system: System, file: Path, words: int, threads: int) -> float:
    line = [sys.executable, "-m", "platform.parse", str(file), "--model", str(system.path), "--threads", str(threads)]
    started = time.monotonic()
    with file.with_suffix(".parsed").open("wb") as parsed:
        subprocess.run(line, stdout=parsed, check=True)
    return words / (time.monotonic() - started)


def _compiling_seconds(system: System, sentences: list[Sentence]) -> float:
    with tempfile.TemporaryDirectory() as empty, system.running(NUMBA_CACHE_DIR=empty) as running:
        started = time.monotonic()
        running.ask(sentences).reply()
        return time.monotonic() - started


def _speed(ours: dict[str, System], peers: dict[str, System], corpus: Corpus, repeats: int) -> None:
    warming, timed = ([sentence for domain in ours for sentence in part[domain]] for part in (corpus.dev, corpus.test))
    counted = zip(accumulate(len(sentence.words) for sentence in cycle(timed)), cycle(timed), strict=False)
    totals, million = zip(*takewhile(lambda pair: pair[0] <= MILLION, counted), strict=True)
    runs, commands = defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "million.conllu")).write_text("".join(map(str, million)), encoding="utf-8")
        for _ in range(repeats):
            for name, system in (peers | ours).items():
                runs[name].append(system.figures(warming, timed))
            for name, system in ours.items():
                commands[name].append([_command_rate(system, file, totals[-1], threads) for threads in (1, 2)])
    medians = {name: {key: median(run[key] for run in found) for key in found[0]} for name, found in runs.items()}
    faster = max(medians[name]["Words/s"] for name in peers)
    rows = [
        [name, f"{found['Words/s'] / faster:.1f}", *(f"{figure:,.0f}" for figure in found.values())]
        for name, found in medians.items()
    ]
    Table(["Library", "× faster peer", *medians["spaCy"]], rows).print()
    rates = {name: np.median(found, 0) for name, found in commands.items()}
    rows = [
        [name, f"{single / faster:.1f}", f"{single:,.0f}", f"{double:,.0f}", f"{double / single:.2f}"]
        for name, (single, double) in rates.items()
    ]
    Table(["platform.parse, 1M words", "× faster peer", "Words/s", "--threads 2", "× one"], rows).print()
    print(f"The first tree after installing, which compiles: {_compiling_seconds(ours[min(ours)], timed[:1]):.0f} s")


@app.command()
@reporting
def main(
    folder: Path,
    repeats: Annotated[int, typer.Option(min=1, help="Figures are medians.")] = 3,
    data: DataOption = None,
    home: HomeOption = DEFAULT_HOME,
    alias: AliasOption = CHAMPION,
) -> None:
    place = Home.at(home)
    ours, corpus = holders(place, alias), read_corpus(CORPUS, place.store(data))
    peers = _peers(folder.absolute(), corpus, place, data)
    _accuracy(ours, peers, corpus)
    _speed(ours, peers, corpus, repeats)


if __name__ == "__main__":
    app()
