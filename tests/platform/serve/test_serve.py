"""The server, on real Ray Serve, with the first sweep's registry."""

import asyncio
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from ipaddress import ip_address
from threading import Event

import aiohttp
import mlflow
import psutil
import pytest
import requests
from playwright.sync_api import expect

import arcsweep
from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.sentence import DEPREL, HEAD, UPOS
from arcsweep.corpora.published import WEB_DOMAINS
from arcsweep.errors import InputError
from benchmarks.serve_load import replicas
from platform.serve.catalogue import ModelCatalogue, RegistryCatalogue, open_catalogue
from platform.serve.running import SEND_SECONDS
from platform.serve.served import Served
from platform.serve.settings import MAX_ONGOING_REQUESTS, MAX_QUEUED_REQUESTS, MAX_REQUEST_BYTES, ServerSettings
from platform.serve.turns import TURN_CHARACTERS, Turns, paced
from platform.store.aliases import Aliases
from platform.store.home import Home
from platform.store.registry import Registry

TOKEN, ALIAS, ORIGIN = "a-secret", "transition", "https://pages.example"
AUTHORISED = {"Authorization": f"Bearer {TOKEN}"}
URI = f"models:/sample.email@{ALIAS}"


@pytest.fixture(scope="module")
def server(swept, listening):
    options = "--corpus", "sample", "--alias", ALIAS, "--poll-seconds", 0.5, "--max-replicas", 1
    options += "--alias", "keeps-arcs"
    options += "--allow-origin", f"{ORIGIN}/", "--allow-origin", "http://localhost:3000"
    with listening("serve", *options, "--home", swept.home, ARCSWEEP_TOKEN=TOKEN) as process:
        yield process
    assert process.returncode == 0


@pytest.fixture(scope="module")
def call(server):
    def send(path, status=200, method="POST", **request):
        reply = requests.request(method, server.url + path, headers=AUTHORISED, timeout=60, **request)
        assert reply.status_code == status, reply.text
        return reply

    return send


@pytest.fixture
def registry(swept):
    return Registry.open(Home.at(swept.home), None)


@pytest.fixture
def newer(registry, call, wait_for, tmp_path):
    """A new version of the e-mail model, with a copy of its files. Afterwards, the server serves what it did before."""
    held, listed = registry.resolve(URI), call("/v1/models", method="GET").json()
    aliases = registry.client.get_registered_model(held.name).aliases
    shutil.copytree(registry.folder(held), tmp_path / "artifacts/model")
    version = registry.client.create_model_version(held.name, tmp_path.as_uri())
    yield version
    for alias, number in aliases.items():
        registry.client.set_registered_model_alias(held.name, alias, number)
    registry.client.delete_model_version(version.name, version.version)
    wait_for(lambda: call("/v1/models", method="GET").json() == listed)


@pytest.fixture(scope="module")
def tokens(sample):
    return [sentence.forms for sentence in sample.corpus.test["email"]]


def run_apart(coroutine):
    """The browser's event loop has this thread."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, asyncio.wait_for(coroutine, 60)).result()


def trees_in(text):
    sentences = read_blocks(text.splitlines(), "reply")
    return [[(word[UPOS], int(word[HEAD]), word[DEPREL]) for word in sentence.words] for sentence in sentences]


def test_the_server_the_command_the_library_and_mlflow_give_the_same_trees(call, command, swept, registry, tokens):
    def trees_of(parsed):
        return [list(zip(tree.upos, tree.heads, tree.labels, strict=True)) for tree in parsed]

    expected = trees_of(arcsweep.load(registry.folder(registry.resolve(URI))).parse(tokens))
    assert trees_of(mlflow.pyfunc.load_model(URI).predict(tokens)) == expected
    lines = "".join(" ".join(words) + "\n" for words in tokens)
    printed = command("parse", "--model", URI, "--input", "horizontal", "--home", swept.home, stdin=lines).stdout
    assert trees_in(printed) == expected
    asked = {"tokens": tokens, "domain": "email"}
    reply = call("/v1/parse", json=asked).json()
    assert [[(w["upos"], w["head"], w["deprel"]) for w in one["words"]] for one in reply["sentences"]] == expected
    assert reply["model"] == f"models:/sample.email/{registry.resolve(URI).version}"
    assert trees_in(call("/v1/parse", json=asked | {"format": "conllu"}).text) == expected
    form = {"data": lines, "model": "email", "input": "horizontal", "tagger": "", "parser": ""}
    assert trees_in(call("/process", data=form).json()["result"]) == expected
    arcs = call("/v1/parse", json=asked | {"format": "displacy"}).json()["sentences"][0]["arcs"]
    assert {(arc["end"], arc["start"]) if arc["dir"] == "left" else (arc["start"], arc["end"]) for arc in arcs} == {
        (head - 1, word) for word, (_, head, _) in enumerate(expected[0]) if head
    }


def test_raw_text_keeps_its_offsets_and_each_word_names_its_vector(call, tokens):
    text = f"  {' '.join(tokens[0][:-1])} Zoë😀.\r\n\r\n# sent_id = 7\n1\tx"
    words = [
        word
        for one in call("/v1/parse", json={"text": text, "domain": "email"}).json()["sentences"]
        for word in one["words"]
    ]
    assert [text[word["start"] : word["end"]] for word in words] == [word["form"] for word in words]
    assert "".join(word["form"] for word in words) == "".join(text.split())
    assert {word["vector"] for word in words} == {"trained", "mapped", "unknown"}
    written = call("/v1/parse", json={"text": text, "domain": "email", "format": "conllu"}).text
    assert sum(map(len, trees_in(written))) == len(words)
    assert "mapped" not in call("/v1/parse", json={"text": text, "domain": "email", "mapper": False}).text


def test_bad_requests_are_refused_and_fail_no_others(call, tokens):
    cases = [
        (200, {"json": {"tokens": tokens[:2]}}, "sentences"),
        (200, {"json": {"text": ""}}, '"sentences":[]'),
        (200, {"json": {"tokens": [["word"] * 1000]}}, "sentences"),
        (200, {"json": {"text": "word " * 2500}}, "sentences"),
        (400, {"json": {"tokens": [["word"] * 1001]}}, "1,000"),
        (400, {"json": {"tokens": [["a\tb"]]}}, "tab"),
        (400, {"json": {"text": "a", "domain": "emial"}}, "Did you mean 'email'"),
        (400, {"json": {}}, "either `text` or `tokens`"),
        (400, {"data": b"{"}, "JSON"),
        (413, {"data": b" " * (MAX_REQUEST_BYTES + 1)}, "4 MiB"),
    ]
    with ThreadPoolExecutor(9) as pool:
        replies = pool.map(lambda case: call("/v1/parse", case[0], **case[1]).text, cases * 2)
        assert all(case[2] in reply for case, reply in zip(cases * 2, replies, strict=True))


def test_a_full_queue_is_refused_with_503(server, call):
    async def statuses():
        body = json.dumps({"tokens": [["word"] * 1000]})
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=AUTHORISED) as session:

            async def status():
                async with session.post(f"{server.url}/v1/parse", data=body) as reply:
                    return reply.status

            burst = [asyncio.create_task(status()) for _ in range(2 * (MAX_ONGOING_REQUESTS + MAX_QUEUED_REQUESTS))]
            seen = set()
            for answer in asyncio.as_completed(burst):
                seen.add(await answer)
                if len(seen) > 1:
                    break
            for request in burst:  # Parsing them all would take minutes.
                request.cancel()
            await asyncio.wait(burst)
            return seen

    assert run_apart(statuses()) == {200, 503}
    call("/v1/parse", json={"text": "Still here."})


def test_stalled_uploads_hold_up_nobody_and_are_ended(server):
    with ExitStack() as stack:
        stalled = []
        for _ in range(2 * MAX_ONGOING_REQUESTS):
            connection = stack.enter_context(closing(HTTPConnection(server.url.removeprefix("http://"), timeout=60)))
            connection.request("POST", "/v1/parse", b"0123456789", AUTHORISED | {"Content-Length": "1000"})
            stalled.append(connection)
        time.sleep(1)  # For the proxy to pass them on.
        assert requests.get(f"{server.url}/health", timeout=10).ok
        assert requests.post(f"{server.url}/v1/parse", json={"text": "we ran"}, headers=AUTHORISED, timeout=10).ok
        assert {connection.getresponse().status for connection in stalled} == {408}


def test_udpipe_clients_are_served_and_told_what_is_not(call):
    assert list(call("/models", method="GET").json()["models"]) == list(WEB_DOMAINS)
    form = {"data": "we saw Zoë\nthey ran", "tokenizer": "presegmented", "parser": "", "input": "conllu"}
    multipart = {name: (None, value) for name, value in form.items()}
    ways = {"method": "GET", "params": form}, {"data": form}, {"files": multipart}
    (result,) = {call("/process", **way).json()["result"] for way in ways}
    assert [[tag for tag, _, _ in tree] for tree in trees_in(result)] == [["_"] * 3, ["_"] * 2]
    assert call("/process", 400, data=form | {"output": "matxin"}).text.startswith("unknown output format")


def test_udpipe_clients_may_name_a_language(call):
    form = {"data": "we ran", "tokenizer": ""}
    assert {call("/process", data=form | {"model": name}).json()["model"] for name in ("english", "en")} == {"answers"}
    assert "no model here is for the language 'french'" in call("/process", 400, data=form | {"model": "french"}).text
    assert "Did you mean 'email'" in call("/process", 400, data=form | {"model": "emial"}).text


@pytest.mark.parametrize("repeats", [1, 200])
def test_udpipe_clients_get_the_words_alone_or_normalised_spaces(call, repeats):
    def result(data, **form):
        return call("/process", data={"data": data * repeats, **form}).json()["result"]

    words = "New York\nsleeps\n\nwe\nran\n\n"
    assert result(words, input="vertical", output="vertical", parser="") == words * repeats
    assert result(words, input="vertical", output="horizontal") == "New\xa0York sleeps\nwe ran\n" * repeats
    exact, plain = (result("  we  ran,\tthey saw\n\n", tokenizer=how, parser="") for how in ("", "normalized_spaces"))
    marks = "SpacesBefore=", "SpacesAfter=", "SpaceAfter=No"
    assert [(mark in exact, mark in plain) for mark in marks] == [(True, False), (True, False), (True, True)]
    assert trees_in(plain) == trees_in(exact)


def test_udpipe_keeps_empty_nodes_only_beside_their_graph(call):
    rows = "1 we _ _ _ _ 0 root 1.1:nsubj _", "1.1 ran _ _ _ _ _ _ 0:root _", "2 home _ _ _ _ 1 orphan 1.1:obl _"
    data = "".join(row.replace(" ", "\t") + "\n" for row in rows)
    tagged, parsed = (call("/process", data={"data": data, step: ""}).json()["result"] for step in ("tagger", "parser"))
    assert (tagged.count("1.1"), parsed.count("1.1")) == (3, 0)


def test_pages_of_allowed_origins_may_call_with_a_token(server):
    def headers(method, origin, status, **more):
        reply = requests.request(method, f"{server.url}/models", headers={"Origin": origin, **more})
        assert reply.status_code == status
        return {name.lower().removeprefix("access-control-"): value for name, value in reply.headers.items()}

    preflight = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    allowed = headers("OPTIONS", ORIGIN, 200, **preflight)
    assert (allowed["allow-origin"], allowed["allow-headers"]) == (ORIGIN, "authorization")
    assert "X-Arcsweep-Model" in headers("GET", ORIGIN, 200, **AUTHORISED)["expose-headers"]
    assert headers("GET", ORIGIN, 401)["allow-origin"] == ORIGIN
    assert "allow-origin" not in headers("OPTIONS", "https://other.example", 400, **preflight)
    assert "allow-origin" not in headers("GET", "https://other.example", 200, **AUTHORISED)
    with pytest.raises(InputError, match="is not an origin"):
        ServerSettings.check({"corpus": "any", "allow_origins": ["pages.example"]}, "the options")


def test_other_requests_are_answered_while_a_text_with_no_space_is_tokenised(registry, monkeypatch):
    from platform.serve.service import Service
    from platform.serve.turns import paced_text

    monkeypatch.setattr("platform.serve.turns.TURN_SECONDS", 0)
    served = Served.load(registry.folder(registry.resolve(URI)))
    service, text, began, read = Service(ModelCatalogue([served])), "a" * 4_000_000, Event(), []

    def pieces():
        for piece in paced_text(text):
            began.set()
            read.append(piece)
            yield piece

    def parse(lines, size):
        return service.parse(served, served.model.tokeniser.segment(lines), size, lambda *_: b"")

    async def both():
        long = asyncio.create_task(parse(pieces(), len(text)))
        await asyncio.to_thread(began.wait)
        assert len(await parse(paced_text("we ran\n\n" * 500), 4_000)) == 500
        long.cancel()

    run_apart(both())
    assert 0 < sum(map(len, read)) < len(text)


def test_long_requests_take_turns_the_smaller_first_and_an_abandoned_one_stops(monkeypatch):
    monkeypatch.setattr("platform.serve.turns.TURN_SECONDS", 0)
    turns, order, release = Turns(), [], Event()

    def work(name):
        for _ in paced(range(3)):
            order.append(name)

    async def queue():
        tasks = [asyncio.create_task(turns.run(1, release.wait))]
        sizes = {"abandoned": TURN_CHARACTERS, "long": TURN_CHARACTERS, "longer": 10**6, "small": 1}
        for waiting, (name, size) in enumerate(sizes.items(), 1):
            while not turns._taken:
                await asyncio.sleep(0.01)
            tasks.append(asyncio.create_task(turns.run(size, lambda name=name: work(name))))
            while len(turns._waiting) < waiting:
                await asyncio.sleep(0.01)
        tasks[1].cancel()
        await asyncio.sleep(0.01)
        release.set()
        await asyncio.wait(tasks)

    run_apart(queue())
    assert [name for name in order if name != "small"] == ["long", "longer"] * 3
    assert order.index("small") < order.index("longer")


def test_models_neighbours_docs_and_metrics(call, swept, tokens, wait_for):
    cards = call("/v1/models", method="GET").json()["models"]
    assert [(card["alias"], card["domain"], card["licences"]) for card in cards] == [
        (alias, domain, {"synthetic sample": "MIT"}) for alias in (ALIAS, "keeps-arcs") for domain in WEB_DOMAINS
    ]
    near = call("/v1/neighbours", json={"word": "the", "count": 2}).json()
    assert {one["word"] for one in near["initial"]} == {"a", "this"}
    assert len(near["mapped"]) == 2
    assert {"/v1/parse", "/process", "/ready"} < call("/openapi.json", method="GET").json()["paths"].keys()
    call("/v1/parse", json={"tokens": tokens})
    assert wait_for(lambda: "ray_arcsweep_words" in call("/metrics", method="GET").text)


def test_replicas_ask_for_their_share_of_a_gpu_and_more_than_there_is_is_refused(invoke, tmp_path, monkeypatch):
    from platform.serve.application import deployment_options

    assert deployment_options(ServerSettings(corpus="any", gpus_per_replica=0.25))["ray_actor_options"] == {
        "num_gpus": 0.25
    }
    monkeypatch.setattr("torch.cuda.device_count", lambda: 0)
    assert (
        "torch finds 0"
        in invoke("serve", "--gpus-per-replica", 0.25, "--port", 18765, "--home", tmp_path, status=2).stderr
    )


def test_only_probes_and_pages_need_no_token(server):
    statuses = {"/ready": 200, "/": 200, "/v1/models": 401, "/models": 401, "/metrics": 401}
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        assert {path: requests.get(server.url + path, headers=headers).status_code for path in statuses} == statuses


def test_nothing_listens_or_connects_beyond_loopback(server):
    sockets = [one for child in psutil.Process(server.pid).children(True) for one in child.net_connections("tcp")]
    addresses = {ip_address((one.raddr or one.laddr).ip) for one in sockets}
    assert {(getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses} == {True}


def test_a_moved_alias_is_followed_with_no_failed_request(call, registry, newer, tokens, wait_for):
    old, stop = registry.resolve(URI), Event()
    seen = []

    def client():
        while not stop.is_set():
            seen.append(call("/v1/parse", json={"tokens": tokens[:2], "domain": "email"}).json()["model"])

    with ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(client) for _ in range(2)]
        try:
            wait_for(lambda: seen)
            Aliases(registry).promote(newer, ALIAS)
            wait_for(lambda: seen[-1] == f"models:/sample.email/{newer.version}")
            Aliases(registry).roll_back(old.name, ALIAS)
            wait_for(lambda: seen[-1] == f"models:/sample.email/{old.version}")
        finally:
            stop.set()
    assert [one.exception() for one in clients] == [None, None]


def test_a_request_may_name_another_alias_which_is_followed_too(call, registry, newer, wait_for):
    asked, keep = (
        {"tokens": [["we", "ran", "home"]], "domain": "email", "alias": "keeps-arcs"},
        [[{"id": 3, "head": 0}]],
    )
    held = registry.resolve("models:/sample.email@keeps-arcs")
    reply = call("/v1/parse", json=asked | {"keep": keep}).json()
    assert (reply["model"], reply["sentences"][0]["words"][2]["head"]) == (f"models:/sample.email/{held.version}", 0)
    assert "Choose from: transition, keeps-arcs" in call("/v1/parse", 400, json=asked | {"alias": "champion"}).text
    Aliases(registry).promote(newer, "keeps-arcs")
    wait_for(lambda: call("/v1/parse", json=asked).json()["model"].endswith(f"/{newer.version}"))
    Aliases(registry).roll_back(held.name, "keeps-arcs")


def test_a_model_that_will_not_load_leaves_the_old_one_serving(call, registry, newer, wait_for):
    def listed():
        return call("/v1/models", method="GET").json()

    before = listed()
    (registry.folder(newer) / "manifest.json").unlink()
    registry.client.set_registered_model_alias(newer.name, ALIAS, newer.version)
    assert "will not load" in wait_for(lambda: listed()["problems"])[0]
    assert listed()["models"] == before["models"]
    assert call("/health", method="GET").json() == {"status": "degraded"}


def test_the_replacement_of_a_dead_replica_holds_back_what_the_dead_one_did(server, call, registry, newer, wait_for):
    def held_back():
        return call("/health", method="GET").json().get("held_back")

    def answering():
        return call("/v1/parse", json={"text": "we ran", "domain": "email"}).json()["model"]

    before = answering()
    manifest = registry.folder(newer) / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"licences": {"news": "CC BY-NC 4.0"}}))
    registry.client.set_registered_model_alias(newer.name, ALIAS, newer.version)
    assert "non-commercial" in wait_for(held_back)[0]
    (replica,) = replicas(psutil.Process(server.pid))
    replica.kill()
    wait_for(lambda: requests.get(f"{server.url}/health", timeout=60).ok)
    assert (answering(), len(held_back())) == (before, 1)


def test_with_mlflow_down_old_and_new_replicas_serve_the_last_models(swept, listening, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with listening("ui", "--home", swept.home) as store:
        settings = ServerSettings(corpus="sample", home=tmp_path, tracking_uri=store.url)
        running = RegistryCatalogue(settings)
    before = {domain: served.version for domain, served in running.served.items()}
    running.refresh()
    for catalogue in (running, RegistryCatalogue(settings)):
        assert {domain: served.version for domain, served in catalogue.served.items()} == before
        assert "The registry cannot be read" in catalogue.problems[0]


def test_exported_folders_are_served_and_share_their_vectors(registry, invoke, server):
    folders = [registry.folder(registry.holder(f"sample.{domain}", "champion")) for domain in WEB_DOMAINS]
    served = open_catalogue(ServerSettings(models=folders)).served
    assert (tuple(served), len({id(one.model.vectors) for one in served.values()})) == (WEB_DOMAINS, 1)
    taken = server.url.rpartition(":")[2]
    assert "cannot be used" in invoke("serve", "--model", folders[0], "--port", taken, status=2).stderr


def test_the_page_draws_both_trees_from_this_host_and_keeps_text_as_text(server, browser, tokens):
    with browser.new_page() as page:
        urls = []
        page.on("request", lambda request: urls.append(request.url))
        page.goto(server.url)
        page.get_by_label("Token").fill(TOKEN)
        page.get_by_role("button", name="Use token").click()
        page.get_by_label("Model").select_option(f"email · {ALIAS}")
        page.get_by_label("Compare with").select_option("without the mapper")
        text = " ".join(tokens[0][:-1]) + " <img src=x onerror=alert(1)>"
        page.get_by_label("Text to parse").fill(text)
        page.get_by_role("button", name="Parse", exact=True).click()
        mapped, unmapped = (page.locator("figure", has_text=f"{side} the mapper") for side in ("With", "Without"))
        expect(unmapped.last).to_contain_text("onerror", timeout=60_000)
        assert "".join(mapped.locator(".form").all_text_contents()) == "".join(text.split())
        assert mapped.locator(".word.mapped").count() > unmapped.locator(".word.mapped").count() == 0
        mapped.locator(".word.mapped").first.click()
        expect(page.locator("#neighbours dd").last).to_contain_text(", ", timeout=60_000)
        assert page.locator("img").count() == 0
        assert all(url.startswith(server.url) for url in urls)


def test_after_sigterm_new_requests_get_503_and_one_under_way_finishes(server, call, wait_for):
    """This ends the server, so it comes last."""
    body, statuses = b'{"text": "we ran"}', set()
    slow = HTTPConnection(server.url.removeprefix("http://"), timeout=60)
    slow.request("POST", "/v1/parse", body[:5], AUTHORISED | {"Content-Length": str(len(body))})
    call("/v1/parse", data=body)
    server.terminate()
    wait_for(lambda: requests.get(f"{server.url}/ready").status_code == 503)
    time.sleep(2 * SEND_SECONDS)  # A server that did not wait for the request would have gone by now.
    assert call("/v1/parse", 503, data=body).headers["Retry-After"]
    call("/health", method="GET")
    slow.send(body[5:])
    assert json.load(slow.getresponse())["sentences"][0]["text"] == "we ran"
    while server.poll() is None:
        with suppress(requests.RequestException):
            statuses.add(requests.get(f"{server.url}/ready", timeout=5).status_code)
        time.sleep(0.1)
    assert statuses <= {503}
