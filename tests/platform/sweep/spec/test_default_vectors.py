"""A corpus with no vectors gets those of an encoder's pieces. A tiny encoder stands in Hugging Face's cache."""

import json
import shutil
import socket
import string
import time
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub.constants
import numpy as np
import pytest
from safetensors.numpy import save_file

import arcsweep
from arcsweep.corpora import piece_vectors
from arcsweep.corpora.piece_vectors import ENCODER, PIECE_DIM, PIECE_TENSOR, REVISION, EncoderFiles, make_piece_vectors
from arcsweep.errors import InputError
from arcsweep.family import Training, find_family
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.model.saving import save_model
from platform.serve.served import Served
from platform.store.home import Home
from platform.sweep.results.manifests import sources_of
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import resumed_spec
from trainables.dataset import FreshDataset, VectorTable

WIDTH = 80


@pytest.fixture
def encoder(tmp_path, monkeypatch, sample):
    """Files that are laid out as XLM-R's. The rows vary much in their first PIECE_DIM columns, and hardly elsewhere."""
    words = ["▁" + word for word in sample.vectors.keys[:200]]
    pieces = ["<s>", "▁", "▁Zürich", "▁дом", "▁zürich", *string.ascii_lowercase, *string.punctuation, *words]
    rows = np.random.default_rng(0).normal(size=(len(pieces), WIDTH)).astype(np.float32)
    rows[:, PIECE_DIM:] *= 1e-3
    cache = tmp_path / "hub"
    folder = cache / f"models--{ENCODER.replace('/', '--')}/snapshots/{REVISION}"
    folder.mkdir(parents=True)
    tokenizer = {"added_tokens": [{"content": "<s>"}], "model": {"vocab": [[piece, 0] for piece in pieces]}}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    save_file({PIECE_TENSOR: rows + 5}, folder / "model.safetensors")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache))
    return SimpleNamespace(cache=cache, rows=dict(zip(pieces, rows, strict=True)))


@pytest.fixture
def home(tmp_path):
    return Home.at(tmp_path / "home")


@pytest.fixture
def planned(home, tmp_path, sample, write_treebank):
    train = write_treebank(tmp_path / "train.conllu", sample.corpus.train[:100])

    def plan(may_download=True, **options):
        return new_spec(home, Request.check({"train": train, "task": "compact"} | options, "sweep"), 2, may_download)

    return plan


def resumed(home, spec):
    recorded = type(spec.settings).model_validate(json.loads(spec.settings.model_dump_json()))
    return resumed_spec(home, recorded, Request(), {}, [])


def test_the_table_has_the_corpus_s_scripts_and_keeps_the_distances_between_pieces(encoder, sample, monkeypatch):
    monkeypatch.setattr(piece_vectors, "_BLOCK_ROWS", 7)
    vectors = make_piece_vectors(EncoderFiles.fetch(), sample.vectors.keys)
    assert {"<s>", "▁", "▁дом", "▁Zürich"}.isdisjoint(vectors.keys)
    assert vectors.dim == 2 * PIECE_DIM
    of_city, of_letter = vectors.of_forms(["zürich", "q"])[:, :PIECE_DIM]
    in_encoder = np.linalg.norm(encoder.rows["▁Zürich"] - encoder.rows["q"])  # The commoner spelling stands for both.
    assert np.linalg.norm(of_city - of_letter) == pytest.approx(in_encoder, rel=2e-3)
    assert "▁дом" in make_piece_vectors(EncoderFiles.fetch(), [*sample.vectors.keys, "дом" * 9]).keys


def test_the_table_is_the_same_where_eigenvectors_come_out_a_little_differently(encoder, sample, monkeypatch):
    here = make_piece_vectors(EncoderFiles.fetch(), sample.vectors.keys)
    eigh = np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: (eigh(matrix)[0], 1e-12 - eigh(matrix)[1]))
    assert make_piece_vectors(EncoderFiles.fetch(), sample.vectors.keys).digest == here.digest


def test_a_corpus_with_no_vectors_gets_them_with_mappers_and_their_licence(encoder, planned):
    spec = planned(task="all")
    assert (list(spec.inputs.tables), spec.mappings) == (["pieces"], [("pieces", "t3")])
    licences, _ = sources_of(spec, FreshDataset(words=VectorTable(name="pieces")))
    assert licences[f"the vectors in the encoder {ENCODER}"] == "MIT"


@pytest.mark.parametrize(
    ("options", "table"),
    [
        ({"vectors": "none"}, "none"),
        ({"preset": "quick"}, "none"),
        ({"task": "lowrank"}, "none"),
        ({"max_megabytes": 0.05}, "none"),
        ({"corpus": "sample", "train": None}, "sample"),
        ({"preset": "quick", "vectors": "pieces"}, "pieces"),
    ],
)
def test_some_sweeps_get_them_only_if_they_are_named(encoder, planned, options, table):
    assert list(planned(**options).inputs.tables) == [table]


def test_a_corpus_in_a_script_that_the_encoder_lacks_goes_without(encoder, planned, tmp_path, caplog):
    gothic = {ord(letter): 0x10330 + number for number, letter in enumerate(string.ascii_lowercase)}
    rows = [line.split("\t") for line in (tmp_path / "train.conllu").read_text().splitlines()]
    for row in rows:
        row[1:2] = [form.lower().translate(gothic) for form in row[1:2]]
    (tmp_path / "train.conllu").write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    assert list(planned().inputs.tables) == ["none"]
    assert "cover only" in caplog.text


@pytest.mark.parametrize("file", ["tokenizer.json", "model.safetensors"])
def test_a_damaged_encoder_is_named(encoder, planned, file):
    next(encoder.cache.rglob(file)).write_text("{")
    with pytest.raises(InputError, match=f"{REVISION}.* is damaged"):
        planned(vectors="pieces")


def test_a_resumed_sweep_keeps_the_table_that_it_began_with(encoder, planned, home):
    spec = planned()
    digest = spec.inputs.tables["pieces"].digest
    shutil.rmtree(home.cache)
    assert resumed(home, spec).inputs.tables["pieces"].digest == digest
    shutil.rmtree(encoder.cache)
    assert resumed(home, spec).inputs.tables["pieces"].digest == digest
    shutil.rmtree(home.cache)
    with pytest.raises(InputError, match=f"{ENCODER}.*cannot be downloaded"):
        resumed(home, spec)


def test_with_no_encoder_a_sweep_says_so_and_stays_without_once_there_is_one(planned, home, caplog, request):
    spec = planned()
    assert "Going on without word vectors" in caplog.text
    with pytest.raises(InputError, match="cannot be downloaded"):
        planned(vectors="pieces")
    request.getfixturevalue("encoder")
    assert list(spec.inputs.tables) == list(resumed(home, spec).inputs.tables) == ["none"]


def test_a_silent_hub_is_given_up_quickly_and_a_dry_run_does_not_ask_it(planned, monkeypatch, caplog):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        hub.setblocking(False)
        address = f"http://127.0.0.1:{hub.getsockname()[1]}"
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_, **__: address)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(piece_vectors, "ANSWER_SECONDS", 0.1)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        planned(may_download=False)
        assert "a dry run downloads nothing" in caplog.text
        with pytest.raises(BlockingIOError):
            hub.accept()
        started = time.monotonic()
        assert list(planned().inputs.tables) == ["none"]
        assert time.monotonic() - started < 10
        hub.accept()[0].close()


def test_a_saved_model_maps_a_word_that_is_in_no_table(encoder, planned, exported, tmp_path):
    inputs = planned().inputs
    vectors = inputs.tables["pieces"]
    family = find_family("compact")
    config = family.config_type(word_dim=8, lstm=8, layers=1, arc_dim=8, label_dim=8, epochs=1)
    (fit,) = family.fit(config, Training(inputs.train, vectors))
    parser = fit.parser.fit_mapper(MapperConfig(method="linear"), THRESHOLDS["t3"])
    save_model(replace(arcsweep.load(exported / "compact"), parser=parser, vectors=vectors), tmp_path / "model")
    served = Served.load(tmp_path / "model")
    words = [parser.vocabulary()[0], "qwzzk", "дом"]
    assert served.model.parse([words])[0].vectors == ["trained", "mapped", "unknown"]
    assert served.unmapped.parse([words])[0].vectors == ["trained", "unknown", "unknown"]
