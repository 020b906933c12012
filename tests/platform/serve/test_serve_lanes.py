"""How a replica batches, writes and shares its time. These use stored models, and start no Ray."""

import asyncio
import json
import tarfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import httpx2
import pytest

from arcsweep.annotation.blocks import MAX_WORDS
from arcsweep.errors import InputError
from arcsweep.model import Model
from arcsweep.model.tree_writer import TreeWriter
from arcsweep.tokeniser import Tokeniser, word_offsets
from platform.serve import formats
from platform.serve.api import build_api
from platform.serve.batching import RawText, ShortRequest, parse_batch
from platform.serve.catalogue import ModelCatalogue
from platform.serve.guard import Traffic
from platform.serve.schemas import ParsedSentence
from platform.serve.served import Served
from platform.serve.service import SHORT_CHARACTERS, Service
from platform.serve.settings import ENCODER_SHARE, MAX_HELD_BYTES, MAX_ONGOING_REQUESTS, MAX_REQUEST_BYTES

TEXTS = ["  they saw Zoë😀.\r\n\r\nwe ran", "", 'we don\'t "run" \\ |\nthey do', " \n", "> a quote\n> goes on", "x"]
WAIT_SECONDS = 20


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Two models that share a tokeniser, and one with an encoder."""
    names, folder = ("compact", "transition", "biaffine"), tmp_path_factory.mktemp("models")
    with tarfile.open(Path(__file__).parents[2] / "stored/format-4.tar.xz") as files:
        files.extractall(folder, [one for one in files if not one.name.startswith("./home")], filter="data")
    return {name: Served.load(folder / name, name) for name in names}


@pytest.fixture
def visit(served, monkeypatch):
    """Runs a coroutine function, which gets a client of a replica with these models."""
    # Serve's batching works anywhere, but for this warning, which needs a replica.
    monkeypatch.setattr("ray.serve.batching._BatchQueue._warn_if_max_batch_size_exceeds_max_ongoing_requests", str)

    def run(names, visitor):
        async def visiting():
            api = build_api(Service(ModelCatalogue(served[name] for name in names)), Traffic(), "", [])
            async with httpx2.AsyncClient(transport=httpx2.ASGITransport(api), base_url="http://127.0.0.1") as client:
                return await asyncio.wait_for(visitor(client), WAIT_SECONDS)

        with ThreadPoolExecutor(1) as pool:  # A browser's event loop may have this thread.
            return pool.submit(asyncio.run, visiting()).result()

    return run


@pytest.fixture
def stalled(served, monkeypatch):
    """The encoder model parses nothing until `release` is set."""
    state, parse = SimpleNamespace(entered=[], release=Event(), gave_up=False), Model.parse

    def waiting(model, sentences):
        if model is served["biaffine"].model:
            state.entered.append(len(sentences))
            state.gave_up |= not state.release.wait(WAIT_SECONDS)
        return parse(model, sentences)

    monkeypatch.setattr(Model, "parse", waiting)
    yield state
    state.release.set()


def ask(client, domain, text="we ran", size=0):
    body = json.dumps({"text": text, "domain": domain}).ljust(size)
    return asyncio.create_task(client.post("/v1/parse", content=body))


def arcs(trees):
    return [(tree.words, tree.upos, tree.heads, tree.labels) for tree in trees]


def test_each_job_of_a_batch_gets_what_it_would_alone_and_a_bad_one_spoils_no_other(served, monkeypatch):
    models = [served[name].model for name in ("compact", "transition")]
    models.append(replace(models[0], tokeniser=replace(models[0].tokeniser, contractions={"ran": ["r", "an"]})))
    jobs = [
        ShortRequest(one, RawText(one.tokeniser, text, lines), 1)
        for text in TEXTS
        for one in models
        for lines in (0, 1)
    ]
    jobs.insert(3, ShortRequest(models[1], list(formats.given_sentences([["we", "ran"], ["home"]])), 1))
    expected = [(list(job.sentences), arcs(job.model.parse([one.forms for one in job.sentences]))) for job in jobs]
    assert [(sentences, arcs(trees)) for sentences, trees in parse_batch(jobs)] == expected

    def segment_texts(tokeniser, texts, presegmented, real=Tokeniser.segment_texts):
        for text, sentences in zip(texts, real(tokeniser, texts, presegmented), strict=True):
            if text == "bad":
                raise InputError("bad text")
            yield sentences

    monkeypatch.setattr(Tokeniser, "segment_texts", segment_texts)
    too_long = list(formats.given_sentences([["word"] * (MAX_WORDS + 1)]))
    for sentences, cause in (RawText(models[0].tokeniser, "bad"), "bad text"), (too_long, "the limit is"):
        results = parse_batch([*jobs[:2], ShortRequest(models[0], sentences, 1), *jobs[2:8]])
        assert cause in str(results.pop(2))
        assert [(sentences, arcs(trees)) for sentences, trees in results] == expected[:8]


def test_texts_that_arrive_together_are_cut_and_parsed_in_one_call(visit, monkeypatch):
    calls = []
    for kind, name in (Tokeniser, "segment_streams"), (Model, "parse"):
        real = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda *args, real=real: calls.append(real.__name__) or real(*args))

    async def visitor(client):
        def request(index, text):
            form = {"data": text, "tokenizer": "normalized_spaces", "parser": ""}
            return client.post("/process", data=form) if index % 2 else ask(client, "compact", text)

        alone = [await request(*pair) for pair in enumerate(TEXTS)]
        calls.clear()
        return alone, await asyncio.gather(*(request(*pair) for pair in enumerate(TEXTS)))

    alone, together = visit(["compact"], visitor)
    assert [(200, reply.text) for reply in alone] == [(reply.status_code, reply.text) for reply in together]
    assert calls == ["segment_streams", "parse"]


@pytest.mark.parametrize("from_text", [True, False])
def test_replies_hold_what_the_library_gives(served, from_text):
    model = served["compact"].model
    sentences = list(model.tokeniser.segment(TEXTS))
    sentences = sentences if from_text else list(formats.given_sentences(one.forms for one in sentences))
    for sentence, tree in zip(sentences, model.parse([one.forms for one in sentences]), strict=True):
        assert formats.as_conllu(sentence, tree).decode() == str(TreeWriter(confidence=True).annotate(sentence, tree))
        words = ParsedSentence.model_validate_json(formats.as_json(sentence, tree, from_text)).words
        offsets = word_offsets(sentence) if from_text else [(None, None)] * len(words)
        assert [(word.start, word.end) for word in words] == offsets
        assert [(word.id, word.form, word.lemma, word.feats, word.head) for word in words] == list(
            zip(range(1, len(words) + 1), tree.words, tree.lemmas, tree.feats, tree.heads, strict=True)
        )
        assert [word.confidence for word in words] == [round(chance, 4) for chance in tree.confidence]
        marked = json.loads(formats.as_displacy(sentence, tree, lambda forms: [form == "we" for form in forms]))
        assert [(word["text"], word["unseen"]) for word in marked["words"]] == [(w, w == "we") for w in tree.words]


def test_short_and_long_requests_for_a_fast_model_pass_those_of_an_encoder(visit, stalled):
    texts = "we ran", "we ran\n\n" * SHORT_CHARACTERS

    async def visitor(client):
        slow = [ask(client, "biaffine", text[: SHORT_CHARACTERS + 8]) for text in texts]
        while len(stalled.entered) < len(texts):
            await asyncio.sleep(0.01)
        fast = await asyncio.gather(*(ask(client, "compact", text) for text in texts))
        assert not stalled.gave_up
        stalled.release.set()
        return fast + await asyncio.gather(*slow)

    replies = visit(["biaffine", "compact"], visitor)
    assert [len(reply.json()["sentences"]) for reply in replies] == [1, SHORT_CHARACTERS, 1, SHORT_CHARACTERS // 8 + 1]


@pytest.mark.parametrize(
    ("size", "limit"), [(0, MAX_ONGOING_REQUESTS), (MAX_REQUEST_BYTES, MAX_HELD_BYTES // MAX_REQUEST_BYTES)]
)
def test_an_encoder_leaves_room_in_the_replica_for_a_fast_model(visit, stalled, size, limit):
    async def visitor(client):
        slow = [ask(client, "biaffine", size=size) for _ in range(int(ENCODER_SHARE * limit) + 1)]
        (refused,), waiting = await asyncio.wait(slow, return_when=asyncio.FIRST_COMPLETED)
        assert (refused.result().status_code, refused.result().headers["Retry-After"]) == (503, "1")
        assert "encoder" in refused.result().json()["detail"]
        assert (await ask(client, "compact", size=size)).status_code == 200
        for abandoned in waiting:
            abandoned.cancel()
        await asyncio.wait(waiting)
        stalled.release.set()
        return await ask(client, "biaffine", size=size)

    assert visit(["biaffine", "compact"], visitor).status_code == 200


def test_with_no_fast_model_an_encoder_may_fill_the_replica(visit):
    async def visitor(client):
        return await asyncio.gather(*(ask(client, "biaffine") for _ in range(MAX_ONGOING_REQUESTS)))

    assert {reply.status_code for reply in visit(["biaffine"], visitor)} == {200}
