"""The server's throughput and latency beside a Serve application that only reads the body, and beside the library.

    python -m benchmarks.serve_speed MODEL_FOLDER... TREEBANK.conllu

The applications have one replica and the same options, stand behind one proxy, and get the same requests.
"""

import gc
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated

import numpy as np
import psutil
import typer
from starlette.requests import Request
from starlette.responses import Response

from arcsweep import conllu
from arcsweep.model import Model
from arcsweep.results.tables import Cell, Table
from benchmarks.serve_load import HOST, Load, after, post, send, texts_of
from platform.cli import new_app, reporting
from platform.serve.catalogue import open_catalogue
from platform.serve.running import check_port, running
from platform.serve.settings import ServerSettings

if TYPE_CHECKING:
    from ray.serve import Application

CLIENTS = [1, 16, 64]
DOCUMENT_SENTENCES, DOCUMENT_CLIENTS = 400, (1, 3)
EMPTY = "empty"
LIBRARY = "library"

app = new_app()


@dataclass(frozen=True)
class Run:
    """How many requests or words were done, and the seconds and CPU seconds that they took."""

    done: int
    seconds: float
    cpu: float


@app.command()
@reporting
def main(
    models: Annotated[list[Path], typer.Argument(help="Model folders. One server holds them all.")],
    treebank: Annotated[Path, typer.Argument(help="Its sentences are the requests.")],
    seconds: Annotated[float, typer.Option(help="The length of each run of sentences.")] = 1.5,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of each row. Figures are medians.")] = 5,
    clients: Annotated[list[int], typer.Option(min=1, help="How many send at once. Repeatable.")] = CLIENTS,
    port: int = 8765,
) -> None:
    check_port(HOST, port)
    texts, tokens = texts_of(treebank), [sentence.forms for sentence in conllu.read_gold(treebank)]
    settings = ServerSettings(models=[folder.resolve() for folder in models], max_replicas=1)
    served = {
        listed.folder.name: (listed.model, partial(post, "/v1/parse", domain=listed.domain, alias=alias))
        for alias, listed in open_catalogue(settings).listed()
    }
    requests: dict[str, Iterator[bytes]]
    requests = {EMPTY: cycle([post(f"/{EMPTY}", text=text) for text in texts])}
    for name, (_, ask) in served.items():
        requests[f"{name}, tokens"] = cycle([ask(tokens=[words]) for words in tokens])
        requests[f"{name}, text"] = cycle([ask(text=text) for text in texts])

    def application() -> "Application":
        from platform.serve.application import build

        return build(settings)

    with running(application, HOST, port, None):
        _deploy_empty(settings)
        gc.freeze()  # As in a replica. Else the library would be slowed by collections of all that Ray has imported.
        for warming in requests.values():
            send(port, islice(warming, 200), 16)
        _sentences(port, requests, clients, seconds, repeats)
        for name, (model, ask) in served.items():
            print()
            _documents(port, name, model, ask, texts, repeats)


def _deploy_empty(settings: ServerSettings) -> None:
    from ray import serve

    from platform.serve.application import deployment_options
    from platform.serve.replica_port import listen_on_the_node_address_only

    class Empty:
        def __init__(self) -> None:
            listen_on_the_node_address_only()

        async def __call__(self, request: Request) -> Response:
            await request.body()
            return Response()

    # Only one application works at a time, so they need not have a core each.
    deployment = serve.deployment(**deployment_options(settings))(Empty).options(ray_actor_options={"num_cpus": 0})
    serve.run(deployment.bind(), name=EMPTY, route_prefix=f"/{EMPTY}")


def _server_cpu() -> Callable[[], float]:
    """A clock for the CPU time of all Ray's processes."""
    children = psutil.Process().children(recursive=True)
    return lambda: float(sum(sum(child.cpu_times()[:2]) for child in children if child.is_running()))


def _shares(runs: list[Run], baseline: list[Run], of: str) -> str:
    """The rates in `seconds` or in `cpu`, each as a share of the baseline's in the same repeat."""
    ours, theirs = ([run.done / getattr(run, of) for run in side] for side in (runs, baseline))
    shares = np.divide(ours, theirs)
    return "" if runs is baseline else f"{np.median(shares):.0%} ({shares.min():.0%} to {shares.max():.0%})"


def _sentences(
    port: int, requests: dict[str, Iterator[bytes]], crowds: list[int], seconds: float, repeats: int
) -> None:
    keys, cpu = [(clients, name) for clients in crowds for name in requests], _server_cpu()
    runs, loads = defaultdict[tuple[int, str], list[Run]](list), defaultdict[tuple[int, str], list[Load]](list)
    for clients, name in keys * repeats:
        before, load = cpu(), send(port, requests[name], clients, after(seconds))
        runs[clients, name].append(Run(len(load.ends), load.seconds, cpu() - before))
        loads[clients, name].append(load)
    rows: list[list[Cell]] = []
    for (clients, name), own in runs.items():
        latencies = 1000 * np.concatenate([load.latencies for load in loads[clients, name]])
        rows.append(
            [
                clients,
                name,
                f"{median(run.done / run.seconds for run in own):,.0f}",
                _shares(own, runs[clients, EMPTY], "seconds"),
                "{:.0f} / {:.0f}".format(*np.percentile(latencies, [50, 99])),
                f"{median(1000 * run.cpu / run.done for run in own):.2f}",
                _shares(own, runs[clients, EMPTY], "cpu"),
                sum(load.failed for load in loads[clients, name]),
            ]
        )
    rates = ["Requests/s", f"Of {EMPTY}'s"]
    Table(["Clients", "One sentence to", *rates, "p50 / p99 ms", "CPU ms each", "By CPU time", "Failed"], rows).print()


def _documents(port: int, title: str, model: Model, ask: Callable[..., bytes], texts: list[str], repeats: int) -> None:
    """With one client the replica idles during the transport. With more, another document overlaps it."""
    documents = [" ".join(texts[at : at + DOCUMENT_SENTENCES]) for at in range(0, len(texts), DOCUMENT_SENTENCES)]
    words = sum(len(tree.words) for document in documents for tree in model.parse_text(document))
    requests = {
        name: [ask(text=document, format=name) for document in documents] for name in ("json", "conllu", "displacy")
    }
    server_cpu = _server_cpu()

    def one_pass(name: str, clients: int) -> Run:
        cpu = time.process_time if name == LIBRARY else server_cpu
        before, started = cpu(), time.monotonic()
        if name == LIBRARY:
            for document in documents:
                model.parse_text(document)
        elif send(port, iter(requests[name]), clients).failed:
            raise RuntimeError("the server refused a document")
        return Run(words, time.monotonic() - started, cpu() - before)

    one_pass("json", 1)  # The server too has now met the common words.
    runs = {key: list[Run]() for key in [(LIBRARY, 1), *product(requests, DOCUMENT_CLIENTS)]}
    for key in [*runs] * repeats:
        runs[key].append(one_pass(*key))
    rows: list[list[Cell]] = []
    for key, own in runs.items():
        rate = median(words / run.seconds for run in own)
        shares = [_shares(own, runs[LIBRARY, 1], clock) for clock in ("seconds", "cpu")]
        rows.append([*key, f"{rate:,.0f}", *shares])
    Table(
        [f"{title}, {words // len(documents):,} words each", "Clients", "Words/s", "Of the library's", "By CPU time"],
        rows,
    ).print()


if __name__ == "__main__":
    app()
