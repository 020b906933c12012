"""The order in which a server stops. `test_serve.py` sends a real one SIGTERM."""

import asyncio
from types import SimpleNamespace

from starlette.responses import Response
from starlette.testclient import TestClient

from platform.serve import running
from platform.serve.application import Parser
from platform.serve.guard import Guard, Traffic


def test_ready_fails_for_the_whole_notice_before_other_requests_do(monkeypatch):
    replica, waits = SimpleNamespace(_traffic=Traffic()), []
    client = TestClient(Guard(Response(), replica._traffic, token=""))

    def statuses():
        return [client.get(path).status_code for path in ("/health", "/ready", "/v1/models")]

    def broadcast(method):
        return SimpleNamespace(results=lambda **_: [asyncio.run(getattr(Parser, method)(replica))])

    assert statuses() == [200, 200, 200]
    clock = SimpleNamespace(monotonic=float, sleep=lambda seconds: waits.append((seconds, statuses())))
    monkeypatch.setattr(running, "time", clock)
    running._drain(SimpleNamespace(broadcast=broadcast), notice_seconds=7)
    assert waits == [(7, [200, 503, 200]), (running.SEND_SECONDS, [200, 503, 503])]
