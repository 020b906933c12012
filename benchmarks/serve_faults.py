"""The server through a swap and a killed replica under load, and its memory.

    python -m benchmarks.serve_faults TREEBANK.conllu --home HOME

It starts its own servers on loopback. It moves the first domain's champion to another version, and back.
"""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, cycle, islice
from pathlib import Path
from threading import Event

import numpy as np
import psutil

from arcsweep.results.tables import Cell, Table
from benchmarks.serve_load import HOST, Load, post, replicas, send, texts_of
from platform.cli import DEFAULT_HOME, CorpusOption, HomeOption, new_app, reporting
from platform.store.aliases import Aliases
from platform.store.home import Home
from platform.store.registry import CHAMPION, Registry

CLIENTS = 16
SETTLE_SECONDS = 4  # The load runs for so long before each event, and by default after the last.
RECOVERY_SECONDS = 20  # The load runs for so long after the replica is killed.
WORDS = 1_000_000  # The number of unseen words that are sent.
STAGES = 4  # The number of times that the memory is read while they are.

app = new_app()


@contextmanager
def started_server(*options: object) -> Iterator[tuple[psutil.Process, int]]:
    """Run a server with one replica during the block, and yield its process and its port."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    line = [sys.executable, "-m", "platform.serve", "--port", port, "--max-replicas", 1, "--poll-seconds", 1, *options]
    with subprocess.Popen(list(map(str, line)), stdout=subprocess.PIPE) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                raise RuntimeError("the server did not start")
            yield psutil.Process(process.pid), port
        finally:
            process.terminate()


def _megabytes(server: psutil.Process) -> int:
    return round(float(replicas(server)[0].memory_info().rss) / 1e6)


def _under_load(
    port: int, requests: Iterator[bytes], *events: Callable[[], object], seconds_after: float = SETTLE_SECONDS
) -> Load:
    """Make each event happen in turn while clients send requests, and return how those fared."""
    stop = Event()
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(send, port, requests, CLIENTS, stop.is_set)
        try:
            for event in events:
                time.sleep(SETTLE_SECONDS)
                event()
            time.sleep(seconds_after)
        finally:
            stop.set()
    return load.result()


def _unseen_words() -> Iterator[bytes]:
    """Yield requests of a thousand words, each of which is new.

    Each sentence is a paragraph. A tokeniser finds no sentence's end in such nonsense, and one long sentence is slow.
    """
    words = (f"{'bcdfg'[number % 5]}{number:x}ing" for number in count())
    while True:
        yield post("/v1/parse", text="\n\n".join(" ".join(islice(words, 20)) + "." for _ in range(50)))


@app.command()
@reporting
def main(treebank: Path, corpus: CorpusOption = None, home: HomeOption = DEFAULT_HOME) -> None:
    registry, texts = Registry.open(Home.at(home), None), texts_of(treebank)
    models = registry.models(corpus)
    first = models[min(models)]
    champion = registry.resolve(f"models:/{first.name}@{CHAMPION}")
    other = next(version for version in registry.versions(first.name) if version.version != champion.version)
    requests, memory = cycle([post("/v1/parse", text=text) for text in texts]), {}

    with started_server("--model", registry.folder(champion)) as (server, port):
        send(port, (post("/v1/parse", text=text) for text in texts[:500]), CLIENTS)
        memory["one domain, from its folder"] = _megabytes(server)
        unseen = _unseen_words()
        for stage in range(1, STAGES + 1):
            if send(port, islice(unseen, WORDS // STAGES // 1000), 2).failed:
                raise RuntimeError("the server refused some unseen words")
            memory[f"after {stage * WORDS // STAGES:,} unseen words"] = _megabytes(server)
    folders = (registry.folder(registry.resolve(f"models:/{model.name}@{CHAMPION}")) for model in models.values())
    with started_server(*(word for folder in folders for word in ("--model", folder))) as (server, port):
        send(
            port, (post("/v1/parse", text=text, domain=name) for text, name in zip(texts[:500], cycle(models))), CLIENTS
        )
        memory[f"{len(models)} domains, from their folders"] = _megabytes(server)
    with started_server("--corpus", first.tags["arcsweep.corpus"], "--home", home) as (server, port):
        swaps = (
            (lambda: Aliases(registry).promote(other, CHAMPION)),
            (lambda: Aliases(registry).roll_back(first.name, CHAMPION)),
        )
        loads = {"two swaps": _under_load(port, requests, *swaps)}
        kill = replicas(server)[0].kill
        loads["the only replica killed"] = _under_load(port, requests, kill, seconds_after=RECOVERY_SECONDS)

    Table(["Replica", "Resident MB"], list(memory.items())).print()
    rows: list[list[Cell]] = [
        [name, len(load.ends) + load.failed, load.failed, len(set(load.models)), f"{np.diff(load.ends).max():.2f}"]
        for name, load in loads.items()
    ]
    Table([f"With {CLIENTS} clients", "Requests", "Failed", "Versions seen", "Longest pause, s"], rows).print()


if __name__ == "__main__":
    app()
