"""What each release stored opens whole. An archive is unpacked in a new place, so its home has moved too."""

import json
import tarfile
from pathlib import Path

import mlflow
import pytest

import arcsweep
from arcsweep.conllu import read_gold, to_treebank
from platform.home import Home
from platform.registry import Registry
from platform.sweep.journal import Journal


@pytest.fixture(scope="module", params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def stored(request, tmp_path_factory):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("Zoë's files [1]"), filter="data")
    return folder


@pytest.mark.parametrize("alias", ["best-mapper", "keeps-arcs"])
def test_exported_and_registered_models_give_the_trees_that_they_gave(stored, alias):
    bank, uri = to_treebank(read_gold(stored / f"{alias}.conllu")), f"models:/sample.email@{alias}"
    words, *expected = (bank.split(column.tolist()) for column in (bank.forms, bank.xpos, bank.heads, bank.labels))
    registry = Registry.open(Home.at(stored / "home"), None)
    assert registry.folder(registry.resolve(uri)).is_relative_to(stored)
    for model in (arcsweep.load(stored / alias), registry.load(registry.resolve(uri))):
        trees = model.parse_text((stored / "text.txt").read_text())
        assert [[getattr(tree, name) for tree in trees] for name in ("xpos", "heads", "labels")] == expected
    assert [tree.heads for tree in mlflow.pyfunc.load_model(uri).predict(words)] == expected[1]


def test_the_sweep_is_reported_and_extended_from_its_checkpoints(stored, invoke, command):
    home, folder = ("--home", stored / "home"), stored / "home/sweeps/stored"
    before, result = Journal(folder).results, json.loads((folder / "result.json").read_bytes())
    invoke("report", "--out", stored / "report", *home)
    assert f"{result['domains']['email']['test']['uas']:.2f}" in (stored / "report/index.html").read_text()
    extended = json.loads(command("sweep", "--resume", "stored", "--trials", 2, "--json", *home).stdout)
    assert (extended["run"], extended["trials"]["failed"]) == (result["run"], 0)
    assert Journal(folder).results.items() >= before.items()
    assert len(Journal(folder).results) == len(before) + 1
