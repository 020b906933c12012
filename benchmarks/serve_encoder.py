"""How long requests for a fast model wait, while the same replica is busy with an encoder model.

    python -m benchmarks.serve_encoder FAST_FOLDER ENCODER_FOLDER TREEBANK.conllu

It starts its own server on loopback, with one replica.
"""

import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from threading import Event
from typing import Annotated

import numpy as np
import requests
import typer

from arcsweep.results.tables import Table
from benchmarks.serve_faults import started_server
from benchmarks.serve_load import HOST, after, post, send, texts_of
from platform.cli import new_app, reporting

ENCODER_LOADS = (0, 1), (16, 8), (2, 300), (128, 1)  # Its clients, and the sentences in each of their requests.
FAST_SENTENCES = 1, 100  # One request is batched, and the other takes turns.

app = new_app()


@app.command()
@reporting
def main(
    fast: Annotated[Path, typer.Argument(help="The folder of a model with no encoder.")],
    encoder: Annotated[Path, typer.Argument(help="The folder of one with an encoder.")],
    treebank: Annotated[Path, typer.Argument(help="Its sentences are the requests.")],
    seconds: Annotated[float, typer.Option(help="How long each size of request is sent under each load.")] = 2.5,
) -> None:
    texts, rows = texts_of(treebank), []

    def requests_for(card: dict[str, str], sentences: int) -> Iterator[bytes]:
        choose, names = random.Random(sentences).choices, {key: card[key] for key in ("domain", "alias")}
        return cycle([post("/v1/parse", text=" ".join(choose(texts, k=sentences)), **names) for _ in range(100)])

    with started_server("--model", fast, "--model", encoder) as (_, port), ThreadPoolExecutor(1) as pool:
        fast_card, encoder_card = requests.get(f"http://{HOST}:{port}/v1/models", timeout=60).json()["models"]
        send(port, islice(requests_for(fast_card, 1), 50), 4)
        for clients, sentences in ENCODER_LOADS:
            stop = Event()
            busy = pool.submit(send, port, requests_for(encoder_card, sentences), clients, stop.is_set)
            try:
                loads = [send(port, requests_for(fast_card, size), 1, after(seconds)) for size in FAST_SENTENCES]
            finally:
                stop.set()
            slow = busy.result()
            waits = [
                "{:,.0f} / {:,.0f}".format(*1000 * np.percentile(load.latencies, [50, 100])) if load.latencies else ""
                for load in (*loads, slow)
            ]
            rows.append(
                [clients, sentences if clients else "", *waits, sum(load.failed for load in loads), slow.failed]
            )
    waiting = [*(f"Fast, {size}" for size in FAST_SENTENCES), "Encoder"]
    print("Median and longest waits in ms, by model and sentences.")
    Table(["Encoder's clients", "Their sentences", *waiting, "Fast refused", "Encoder refused"], rows).print()


if __name__ == "__main__":
    app()
