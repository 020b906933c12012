"""How long probes and honest requests wait while many uploads have stalled.

    python -m benchmarks.serve_stalls MODEL --uploads 96 --uploads 1000

It starts its own server on loopback, with one replica. Each stalled upload declares 1,000 bytes and sends ten.
"""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import requests
import typer

from arcsweep.results.tables import Cell, Table
from benchmarks.serve_faults import started_server
from benchmarks.serve_load import HOST
from platform.cli import new_app, reporting

STALLED = f"POST /v1/parse HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: 1000\r\n\r\n0123456789".encode()
UPLOADS = [0, 96, 1000]
SETTLE_SECONDS = 3
PATIENCE_SECONDS = 5

app = new_app()


@contextmanager
def stalled_uploads(port: int, count: int, rate: float) -> Iterator[None]:
    with ExitStack() as connections:
        for _ in range(count):
            connections.enter_context(socket.create_connection((HOST, port))).sendall(STALLED)
            time.sleep(1 / rate)
        yield


def _outcome(method: str, url: str, body: dict[str, str] | None = None) -> str:
    started = time.monotonic()
    try:
        status = requests.request(method, url, json=body, timeout=PATIENCE_SECONDS).status_code
    except requests.Timeout:
        return f"no answer in {PATIENCE_SECONDS} s"
    except requests.ConnectionError:
        return "no connection"
    return f"{status} in {1000 * (time.monotonic() - started):.0f} ms"


@app.command()
@reporting
def main(
    model: Path,
    uploads: Annotated[list[int], typer.Option(min=0, max=5000, help="How many stall at once. Repeatable.")] = UPLOADS,
    rate: Annotated[float, typer.Option(min=1, help="How many begin each second.")] = 100,
) -> None:
    rows: list[list[Cell]] = []
    with started_server("--model", model) as (_, port):
        url = f"http://{HOST}:{port}"
        for count in uploads:
            with stalled_uploads(port, count, rate):
                time.sleep(SETTLE_SECONDS)
                probes = [_outcome("GET", url + path) for path in ("/health", "/ready")]
                rows.append([count, *probes, _outcome("POST", f"{url}/v1/parse", {"text": "We ran home."})])
            time.sleep(SETTLE_SECONDS)
    Table(["Stalled uploads", "/health", "/ready", "One sentence"], rows).print()


if __name__ == "__main__":
    app()
