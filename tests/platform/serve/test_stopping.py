"""The order in which a server stops. `test_serve.py` sends a real one SIGTERM."""

from types import SimpleNamespace

from anyio.from_thread import start_blocking_portal
from starlette.responses import Response
from starlette.testclient import TestClient

from platform.serve import running
from platform.serve.application import Replica
from platform.serve.guard import Guard, Traffic


def test_ready_fails_for_the_whole_notice_before_other_requests_do(monkeypatch):
    replica, waits = SimpleNamespace(_traffic=Traffic()), []
    client = TestClient(Guard(Response(), replica._traffic, token=""))

    def statuses():
        return [client.get(path).status_code for path in ("/health", "/ready", "/v1/models")]

    def broadcast(method):
        with start_blocking_portal() as portal:  # The browser's tests may have a loop running in this thread.
            results = [portal.call(getattr(Replica, method), replica)]
        return SimpleNamespace(results=lambda **_: results)

    assert statuses() == [200, 200, 200]
    clock = SimpleNamespace(monotonic=float, sleep=lambda seconds: waits.append((seconds, statuses())))
    monkeypatch.setattr(running, "time", clock)
    running._drain(SimpleNamespace(broadcast=broadcast), notice_seconds=7)
    assert waits == [(7, [200, 503, 200]), (running.SEND_SECONDS, [200, 503, 503])]
