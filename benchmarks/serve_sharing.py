"""How long a one-sentence request waits when the server is idle, and when it is busy with longer ones.

    python -m benchmarks.serve_sharing MODEL_FOLDER TREEBANK.conllu

It starts its own server on loopback, with one replica.
"""

import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from arcsweep.results.tables import Cell, Table
from benchmarks.serve_faults import started_server
from benchmarks.serve_load import Load, after, post, send, texts_of
from platform.cli import new_app, reporting

CLIENTS = {1: 16, 40: 16, 400: 16, 1_000: 16}  # By the sentences in each of their requests.
UNBROKEN_CHARACTERS = 4_000_000

app = new_app()


def _requests(texts: list[str], sentences: int) -> Iterator[bytes]:
    choose = random.Random(sentences).choices
    return cycle([post("/v1/parse", text=" ".join(choose(texts, k=sentences))) for _ in range(100)])


@app.command()
@reporting
def main(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    treebank: Annotated[Path, typer.Argument(help="Its sentences are the requests.")],
    seconds: Annotated[float, typer.Option(help="How long the mixed clients go on sending.")] = 15,
) -> None:
    texts = texts_of(treebank)
    requests = {sentences: _requests(texts, sentences) for sentences in CLIENTS}
    loads: dict[tuple[str, int | str], Load] = {}
    with started_server("--model", model) as (_, port), ThreadPoolExecutor(len(CLIENTS)) as pool:
        send(port, islice(requests[1], 50), 4)
        loads["idle", 1] = send(port, requests[1], 1, after(2))

        unbroken = pool.submit(send, port, iter([post("/v1/parse", text="a" * UNBROKEN_CHARACTERS)]), 1)
        loads["a text with no space", 1] = send(port, requests[1], 1, unbroken.done)
        loads["a text with no space", "that text"] = unbroken.result()

        stop = after(seconds)
        mixed = {size: pool.submit(send, port, requests[size], clients, stop) for size, clients in CLIENTS.items()}
        loads |= {(f"{sum(CLIENTS.values())} mixed clients", size): load.result() for size, load in mixed.items()}
    rows: list[list[Cell]] = [
        [*key, len(load.latencies), load.failed, *(f"{s:.2f}" for s in np.percentile(load.latencies, [50, 99, 100]))]
        for key, load in loads.items()
    ]
    Table(["Server", "Sentences", "Answered", "Failed", "p50 s", "p99 s", "Longest s"], rows).print()
    done = sum(size * len(load.result().ends) for size, load in mixed.items())
    print(
        f"The mixed clients got {done / max(load.result().seconds for load in mixed.values()):,.0f} sentences a second."
    )


if __name__ == "__main__":
    app()
