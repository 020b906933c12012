"""What each release stored opens whole. An archive is unpacked in a new place, so its home has moved too."""

import json
import shutil
import tarfile
from pathlib import Path

import mlflow
import pytest

import arcsweep
from arcsweep.annotation.seen import word_key
from arcsweep.conllu import read_trees, to_treebank
from arcsweep.errors import InputError
from arcsweep.nn.encoders import EncoderCopy
from platform.store.home import Home
from platform.store.registry import Registry
from platform.sweep.engine.journal import Journal
from platform.sweep.experiments import parsers
from platform.sweep.spec.resuming import resumed_spec

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path_factory):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("Zoë's files [1]"), filter="data")
    return folder


def sweep_folders(stored):
    return [journal.parent for journal in stored.glob("home/sweeps/*/journal.jsonl")]


def test_exported_and_registered_models_give_the_trees_that_they_gave(stored):
    models = [path.stem for path in stored.glob("*.conllu")]
    assert len(models) > 1
    corpora = {"biaffine": "encoded", "compact": "compact", "transition": "transition", "tuned": "tuned"}
    corpora["timed"] = "timed"
    for name in models:
        uri = f"models:/{corpora[name]}.email@champion" if name in corpora else f"models:/sample.email@{name}"
        check_model(stored, name, uri)


def test_load_opens_a_registered_model_and_leaves_mlflows_store_as_it_was(stored, monkeypatch):
    monkeypatch.setenv("ARCSWEEP_HOME", str(stored / "home"))
    mlflow.set_tracking_uri(None)
    assert (
        arcsweep.load("models:/sample.email@best-mapper").manifest.files
        == arcsweep.load(stored / "best-mapper").manifest.files
    )
    with pytest.raises(InputError, match="models list"):
        arcsweep.load("models:/sample.email@slowest")
    assert not mlflow.is_tracking_uri_set()


def test_a_model_in_format_7_gives_the_graphs_that_it_gave(tmp_path):
    """It is an ensemble of both families, and has learnt case markers."""
    with tarfile.open(Path(__file__).with_name("model-7.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    model = arcsweep.load(tmp_path / "model")
    assert word_key("The") in model.seen.words
    trees = model.parse_text((tmp_path / "text.txt").read_text(), enhanced=True)
    assert "".join(tree.to_conllu() for tree in trees) == (tmp_path / "model.conllu").read_text()


def test_parse_writes_the_trees_that_it_wrote_byte_for_byte(stored, parse_here):
    """Only the comments that sign a parse are left out, since earlier releases did not write them."""

    def trees(text):
        return [line for line in text.splitlines() if not line.startswith(("# parsed = ", "# warning = "))]

    for written in [*stored.glob("*.conllu"), *stored.glob("parts/*.conllu")]:
        done = parse_here("--model", written.with_suffix(""), "--input", "text", stored / "text.txt")
        assert trees(done.stdout) == trees(written.read_text())


def check_model(stored, folder, uri):
    bank = to_treebank(read_trees(stored / f"{folder}.conllu"))
    columns = bank.forms, bank.xpos, bank.heads, bank.labels, bank.column("lemmas"), bank.column("feats")
    words, *expected = (bank.split(column.tolist()) for column in columns)
    names = "xpos", "heads", "labels", "lemmas", "feats"  # The last two are `_` before model format 2.
    registry = Registry.open(Home.at(stored / "home"), None)
    assert registry.folder(registry.resolve(uri)).is_relative_to(stored)
    for model in (arcsweep.load(stored / folder), registry.load(registry.resolve(uri))):
        trees = model.parse_text((stored / "text.txt").read_text())
        assert [[getattr(tree, name) for tree in trees] for name in names] == expected
    assert [tree.heads for tree in mlflow.pyfunc.load_model(uri).predict(words)] == expected[1]


@pytest.mark.slow
def test_every_sweep_is_read_and_reported(stored, invoke):
    for folder in sweep_folders(stored):
        result = json.loads((folder / "result.json").read_bytes())
        assert len(Journal(folder).latest) == result["trials"]["finished"]
        invoke("report", "--out", stored / "report", "--sweep", folder.name, "--home", stored / "home")
        assert f"{result['domains']['email']['test']['uas']:.2f}" in (stored / "report/index.html").read_text()


def test_resuming_any_sweep_asks_for_no_trial(stored, replay, small_biaffine, monkeypatch, tmp_path):
    """The files have moved with the archive, and the encoder is made again from its seed."""
    monkeypatch.setattr(parsers, "check_encoder", lambda name: None)
    monkeypatch.setattr(EncoderCopy, "of", lambda name, copy=EncoderCopy.of: copy(small_biaffine["encoder"]))
    for folder in sweep_folders(stored):
        journal, result = Journal(shutil.copytree(folder, tmp_path / folder.name)), folder / "result.json"
        request = journal.settings.request
        texts = [text.model_copy(update={"source": str(stored / "raw.txt")}) for text in request.unlabelled]
        corpus = request.corpus if request.corpus == "sample" else str(stored / "inflected.yaml")
        moved = request.model_copy(update={"unlabelled": texts, "corpus": corpus})
        if request.lexicon:
            moved = moved.model_copy(update={"lexicon": stored / "lexicon.tsv"})
        if request.parent:
            parent = stored / Path(request.parent).name
            moved = moved.model_copy(update={"parent": str(parent), "also": [str(stored / "related.txt")]})
        recorded = journal.settings.model_copy(update={"request": moved})
        spec = resumed_spec(
            Home.at(stored / "home"), recorded, request, {}, [one.job for one in journal.latest.values()]
        )
        sweep, new = replay(spec, journal)
        assert not new
        assert len(sweep.candidates()) == len(journal.latest)
        winner = sweep.choice.winner(sweep.candidates(), "email")
        assert json.loads(result.read_bytes())["domains"]["email"]["key"] == winner.job.key


def test_a_sweep_is_extended_from_its_checkpoints(stored, sweep):
    home, folder = ("--home", stored / "home"), stored / "home/sweeps/stored"
    before, result = Journal(folder).results, json.loads((folder / "result.json").read_bytes())
    extended = json.loads(sweep("--resume", "stored", "--trials", 2, "--json", *home).stdout)
    assert (extended["run"], extended["trials"]["failed"]) == (result["run"], 0)
    assert Journal(folder).results.items() >= before.items()
    mapped = {one.job.base for one in before.values() if one.job.base}
    assert len(Journal(folder).results) == len(before) + len(mapped) > len(before)
