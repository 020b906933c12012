"""The server's throughput and latency beside a Serve application that does nothing, and beside the library.

    python -m benchmarks.serve_speed MODEL_FOLDER TREEBANK.conllu

Both applications have one replica and the same options, stand behind one proxy, and get the same requests.
"""

import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated

import numpy as np
import psutil
import typer
from starlette.responses import Response

import arcsweep
from arcsweep import conllu
from benchmarks.serve_load import HOST, Load, after, post, send, texts_of
from platform.cli import new_app, print_table, reporting
from platform.serve.running import check_port, running
from platform.serve.settings import Settings

if TYPE_CHECKING:
    from ray.serve import Application

CLIENTS = (1, 16, 64)
DOCUMENT_SENTENCES = 400

app = new_app()


@app.command()
@reporting
def main(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    treebank: Annotated[Path, typer.Argument(help="Its sentences are the requests.")],
    seconds: Annotated[float, typer.Option(help="The length of each run.")] = 2,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of each row. Rates are medians.")] = 3,
    port: int = 8765,
) -> None:
    check_port(HOST, port)
    texts, tokens = texts_of(treebank), [sentence.forms for sentence in conllu.read_gold(treebank)]
    requests = {
        "nothing": [post("/nothing", text=text) for text in texts],
        "tokens": [post("/v1/parse", tokens=[words]) for words in tokens],
        "text": [post("/v1/parse", text=text) for text in texts],
    }

    settings = Settings(models=[model.resolve()], max_replicas=1)

    def application() -> "Application":
        from platform.serve.application import build

        return build(settings)

    with running(application, HOST, port, None):
        _deploy_nothing(settings)
        for warming in requests.values():
            send(port, islice(cycle(warming), 200), 16)
        _sentences(port, {name: cycle(sent) for name, sent in requests.items()}, seconds, repeats)
        print()
        _documents(port, model, texts, seconds, repeats)


def _deploy_nothing(settings: Settings) -> None:
    from ray import serve

    from platform.serve.application import deployment_options

    async def nothing() -> Response:
        return Response()

    deployment = serve.deployment(**deployment_options(settings))
    serve.run(deployment(nothing).bind(), name="nothing", route_prefix="/nothing")


def _server_cpu() -> float:
    return float(sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True)))


def _sentences(port: int, requests: dict[str, Iterator[bytes]], seconds: float, repeats: int) -> None:
    runs: dict[tuple[int, str], list[Load]] = {(clients, name): [] for clients in CLIENTS for name in requests}
    cpu = dict.fromkeys(runs, 0.0)
    for _ in range(repeats):
        for clients, name in runs:
            before = _server_cpu()
            runs[clients, name].append(send(port, requests[name], clients, after(seconds)))
            cpu[clients, name] += _server_cpu() - before
    rates = {key: [len(load.ends) / load.seconds for load in loads] for key, loads in runs.items()}
    rows = []
    for (clients, name), loads in runs.items():
        latencies = 1000 * np.concatenate([load.latencies for load in loads])
        shares = np.divide(rates[clients, name], rates[clients, "nothing"])
        rows.append(
            [
                clients,
                name,
                f"{median(rates[clients, name]):,.0f}",
                f"{np.median(shares):.0%} ({shares.min():.0%} to {shares.max():.0%})" * (name != "nothing"),
                *(f"{latency:.1f}" for latency in np.percentile(latencies, [50, 99])),
                f"{1000 * cpu[clients, name] / len(latencies):.2f}",
                sum(load.failed for load in loads),
            ]
        )
    header = ["Clients", "One sentence as", "Requests/s", "Of nothing's", "p50 ms", "p99 ms", "CPU ms each", "Failed"]
    print_table(header, rows)


def _documents(port: int, folder: Path, texts: list[str], seconds: float, repeats: int) -> None:
    """One client, so the server's time includes the transport, with no other document to overlap it."""
    model = arcsweep.load(folder)
    documents = [" ".join(texts[at : at + DOCUMENT_SENTENCES]) for at in range(0, len(texts), DOCUMENT_SENTENCES)]
    words = sum(len(tree.words) for document in documents for tree in model.parse_text(document))

    def one_pass(name: str) -> None:
        if name == "library":
            for document in documents:
                model.parse_text(document)
        elif send(port, (post("/v1/parse", text=document, format=name) for document in documents), 1).failed:
            raise RuntimeError("the server refused a document")

    rates: dict[str, list[float]] = {name: [] for name in ("library", "json", "conllu", "displacy")}
    for _ in range(repeats):
        for name, found in rates.items():
            started, passes = time.monotonic(), 0
            while time.monotonic() < started + seconds / 2:
                one_pass(name)
                passes += 1
            found.append(passes * words / (time.monotonic() - started))
    print_table(
        [f"Documents of {words // len(documents):,} words", "Words/s", "Of the library's"],
        [
            [name, f"{median(found):,.0f}", f"{np.median(np.divide(found, rates['library'])):.0%}"]
            for name, found in rates.items()
        ],
    )


if __name__ == "__main__":
    app()
