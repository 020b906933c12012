"""The server's API in this process, with stored models and no Ray, and a browser that visits it."""

import asyncio
import json
import socket
import tarfile
import threading
from pathlib import Path

import pytest

from tests.dashboards.page.visits import DESKTOP, WAIT, Visit

STORED = Path(__file__).parents[2] / "stored"
# Folders of a stored archive, of which the first holds a transition model with a mapper. All are for one domain, so the
# later ones are served as aliases.
FOLDERS = "best-mapper", "compact", "keeps-arcs", "transition"


@pytest.fixture(scope="session")
def unpack(tmp_path_factory):
    """The exported models of a stored format."""

    def unpacked(archive):
        with tarfile.open(archive) as files:
            members = [member for member in files if not member.name.startswith("./home")]
            files.extractall(folder := tmp_path_factory.mktemp("models"), members, filter="data")
        return folder

    return unpacked


@pytest.fixture(scope="session")
def stored_models(unpack):
    """Some were trained on the synthetic sample. Here they pass for real ones, or a server would put them last."""
    folder = unpack(STORED / "format-4.tar.xz")
    for path in folder.glob("*/manifest.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"synthetic": False}))
    return folder


class Site:
    """An ASGI application round the real one. A test can change what it serves, and hold requests back."""

    def __init__(self, folders):
        from platform.serve.catalogue import open_catalogue
        from platform.serve.guard import Traffic
        from platform.serve.service import Service
        from platform.serve.settings import ServerSettings

        self.catalogue = open_catalogue(ServerSettings(models=folders))
        self._first = self.catalogue.served, dict(self.catalogue.by_alias)
        self._service, self.traffic, self._apis = Service(self.catalogue), Traffic(), {}
        self.reset()

    def reset(self):
        self.catalogue.served, self.catalogue.by_alias = self._first[0], dict(self._first[1])
        self.catalogue.problems, self.traffic.stopping, self.token, self.held = [], False, "", None

    async def __call__(self, scope, receive, send):
        """A request waits for as long as its body holds the bytes `held`."""
        from platform.serve.api import build_api

        unread = [await receive()]
        while self.held and self.held in unread[0].get("body", b""):
            await asyncio.sleep(0.02)

        async def replay():
            return unread.pop() if unread else await receive()

        if self.token not in self._apis:
            self._apis[self.token] = build_api(self._service, self.traffic, self.token, [])
        await self._apis[self.token](scope, replay, send)


@pytest.fixture(scope="session")
def running_site(stored_models):
    import uvicorn

    site = Site([stored_models / name for name in FOLDERS])
    server = uvicorn.Server(uvicorn.Config(site, lifespan="off", log_config=None, access_log=False, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as port, pytest.MonkeyPatch.context() as patch:
        # Serve's batching works anywhere, but for this warning, which needs a replica.
        patch.setattr("ray.serve.batching._BatchQueue._warn_if_max_batch_size_exceeds_max_ongoing_requests", str)
        site.url = f"http://127.0.0.1:{port.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([port],), daemon=True)
        thread.start()
        yield site
        server.should_exit = server.force_exit = True
        thread.join(60)


@pytest.fixture
def site(running_site):
    yield running_site
    running_site.reset()


@pytest.fixture(scope="module")
def window(browser, running_site):
    """One tab serves every test, since a new one costs more than most tests do."""
    with browser.new_context(has_touch=True, reduced_motion="reduce") as context:
        context.set_default_timeout(WAIT)
        page, faults, own = context.new_page(), [], (running_site.url, f"blob:{running_site.url}", "data:")
        page.on("filechooser", lambda chooser: None)  # Firefox may open one before a test's own listener is set.
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda one: one.url.startswith(own) or faults.append(one.url))
        yield page, faults


@pytest.fixture
def visit(window, site, tmp_path):
    """Opens the page with no draft. No test may make it throw, break its content policy, or call another host."""
    page, faults = window

    def start(size=DESKTOP, color_scheme="light"):
        page.goto(f"{site.url}/static/page/main.css")
        page.evaluate("sessionStorage.clear(); void indexedDB.deleteDatabase('arcsweep')")
        page.set_viewport_size(size)
        page.emulate_media(media="screen", color_scheme=color_scheme)
        page.goto(site.url)
        (tab := Visit(page, tmp_path)).settle()
        return tab

    faults.clear()
    yield start
    assert faults == []


@pytest.fixture(scope="module")
def lines(sample):
    return [" ".join(sentence.forms) for sentence in sample.corpus.test["email"]]
