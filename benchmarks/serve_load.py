"""A load generator for the serving benchmarks. It shares the server's cores, so it speaks bare HTTP/1.1."""

import asyncio
import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from arcsweep import conllu

HOST = "127.0.0.1"
_LENGTH = re.compile(rb"content-length: (\d+)")
_RETRY = re.compile(rb"retry-after: (\d+)")
_MODEL = re.compile(rb"x-arcsweep-model: (\S+)")


@dataclass
class Load:
    """For each request that succeeded: its latency, and when it ended, in seconds, and the model that answered."""

    latencies: list[float] = field(default_factory=list)
    ends: list[float] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    failed: int = 0
    seconds: float = 0


def texts_of(path: Path) -> list[str]:
    return [sentence.comment("text") or " ".join(sentence.forms) for sentence in conllu.read_gold(path)]


def post(path: str, **fields: object) -> bytes:
    """Return the bytes of a POST request whose body has these fields as JSON."""
    body = json.dumps(fields).encode()
    return f"POST {path} HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def send(port: int, requests: Iterator[bytes], clients: int, stop: Callable[[], bool] = lambda: False) -> Load:
    """Send requests until they run out or `stop` returns true. A client sends its next when its last is answered."""
    load = Load()

    async def client() -> None:
        reader, writer = await asyncio.open_connection(HOST, port, limit=2**22)
        while not stop() and (request := next(requests, None)):
            started, head = time.monotonic(), b""
            writer.write(request)
            with suppress(OSError, EOFError):
                found = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(length[1]) if (length := _LENGTH.search(found)) else 0)
                head = found
            if head.startswith(b"HTTP/1.1 200"):
                load.ends.append(time.monotonic())
                load.latencies.append(load.ends[-1] - started)
                load.models.append(model[1].decode() if (model := _MODEL.search(head)) else "")
            else:
                load.failed += 1
                writer.close()
                await asyncio.sleep(int(wait[1]) if (wait := _RETRY.search(head)) else 0)
                reader, writer = await asyncio.open_connection(HOST, port, limit=2**22)
        writer.close()

    async def all_clients() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    started = time.monotonic()
    asyncio.run(all_clients())
    load.seconds = time.monotonic() - started
    return load


def after(seconds: float) -> Callable[[], bool]:
    """Return a `stop` for `send` that becomes true so many seconds from now."""
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline


def replicas(server: psutil.Process) -> list[psutil.Process]:
    found = []
    for child in server.children(recursive=True):
        with suppress(psutil.Error):
            if "".join(child.cmdline()).startswith("ray::ServeReplica"):
                found.append(child)
    return found
