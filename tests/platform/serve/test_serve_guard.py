"""Who may ask, and what a slow client costs others. These call the guard in this process, and open no socket."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from starlette.requests import Request
from starlette.responses import Response
from starlette.testclient import TestClient

from platform.serve.guard import Guard, Traffic
from platform.serve.settings import MAX_ONGOING_REQUESTS, MAX_QUEUED_REQUESTS, ServerSettings

WAIT_SECONDS = 20


async def echo(scope, receive, send):
    await Response(await Request(scope, receive).body())(scope, receive, send)


def visit(visitor, app=echo):
    """Runs a coroutine function, which gets a client of a guarded application."""

    async def visiting():
        transport = httpx2.ASGITransport(Guard(app, Traffic(), token=""))
        async with httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            return await asyncio.wait_for(visitor(client), WAIT_SECONDS)

    with ThreadPoolExecutor(1) as pool:  # A browser's event loop may have this thread.
        return pool.submit(asyncio.run, visiting()).result()


def upload(client, parts, pause):
    async def slowly():
        for part in parts:
            yield part
            await asyncio.sleep(pause)

    return asyncio.create_task(client.post("/v1/parse", content=slowly()))


@pytest.mark.parametrize(
    ("parts", "pause", "status"),
    [
        pytest.param([b"0123456789"], 3600, 408, id="stalled"),
        pytest.param([b"x" * 2**20], 3600, 408, id="stalled after a fast start"),
        pytest.param([b"x"] * 10_000, 0.05, 408, id="a trickle"),
        pytest.param([b"x" * 1000] * 30, 0.05, 200, id="slow but steady"),
    ],
)
def test_a_body_may_be_slow_but_may_not_stall_or_trickle(monkeypatch, parts, pause, status):
    monkeypatch.setattr("platform.serve.uploads.MAX_SILENT_SECONDS", 1)
    reply = visit(lambda client: upload(client, parts, pause))
    assert reply.status_code == status
    if status == 408:
        assert reply.headers["Connection"] == "close"


@pytest.mark.parametrize(("limit", "value"), [("MAX_UPLOADS", 3), ("MAX_UPLOAD_BYTES", 30)])
def test_the_upload_that_has_been_silent_longest_makes_room_for_a_client_that_sends(monkeypatch, limit, value):
    monkeypatch.setattr(f"platform.serve.uploads.{limit}", value)

    async def visitor(client):
        stalled = [upload(client, [b"0123456789"], 3600) for _ in range(3)]
        await asyncio.sleep(0.1)
        assert (await client.post("/v1/parse", content="we ran")).text == "we ran"
        assert (await stalled[0]).status_code == 503
        return [task.done() for task in stalled]

    assert visit(visitor) == [True, False, False]


def test_probes_are_answered_while_the_queue_is_full():
    release, working = asyncio.Event(), []

    async def busy(scope, receive, send):
        if scope["method"] == "POST":
            working.append(scope)
            await release.wait()
        await echo(scope, receive, send)

    async def visitor(client):
        admitted = MAX_ONGOING_REQUESTS + MAX_QUEUED_REQUESTS
        posts = [asyncio.create_task(client.post("/v1/parse", content="a")) for _ in range(admitted + 1)]
        (refused,), waiting = await asyncio.wait(posts, return_when=asyncio.FIRST_COMPLETED)
        assert (refused.result().status_code, len(working)) == (503, MAX_ONGOING_REQUESTS)
        for path in ("/health", "/ready", "/metrics"):
            assert (await client.get(path)).status_code == 200
        release.set()
        return await asyncio.gather(*waiting)

    assert {reply.status_code for reply in visit(visitor, busy)} == {200}


@pytest.mark.parametrize(
    ("host", "options", "token", "message"),
    [
        *((host, [], "", "give --no-token") for host in ("0.0.0.0", "::", "", "192.0.2.1", "parser.example")),
        ("0.0.0.0", [], " ", "give --no-token"),
        ("0.0.0.0", ["--address", "auto"], "", "give --no-token"),
        ("0.0.0.0", ["--no-token"], "a-secret", "there is a token"),
        # These pass the check, and end at the next one.
        ("0.0.0.0", ["--no-token"], "", "holds no sweep"),
        ("0.0.0.0", [], "a-secret", "holds no sweep"),
        *((host, [], "", "holds no sweep") for host in ("127.0.0.2", "::1", "localhost")),
    ],
)
def test_serving_beyond_loopback_needs_a_token_or_no_token(
    invoke, monkeypatch, tmp_path, host, options, token, message
):
    monkeypatch.setattr("platform.serve.__main__.check_port", lambda host, port: None)
    monkeypatch.setenv("ARCSWEEP_TOKEN", token)
    assert message in invoke("serve", "--host", host, *options, "--home", tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("args", "reached_at", "status"),
    [
        ({}, "127.0.0.1", 200),
        ({}, "192.0.2.1", 403),
        ({"no_token": True}, "192.0.2.1", 200),
        ({"token": "a-secret"}, "192.0.2.1", 401),
    ],
)
def test_a_serve_config_with_no_token_answers_only_on_loopback(args, reached_at, status):
    settings = ServerSettings(**args)
    guard = Guard(echo, Traffic(), settings.token.get_secret_value(), settings.loopback_only)
    assert TestClient(guard, base_url=f"http://{reached_at}").get("/v1/models").status_code == status
