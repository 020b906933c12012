"""Whose name a corpus gets, which corpus is the default, and what `prune` reclaims."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import mlflow
import pytest

from platform.scratch import scratch
from platform.store.corpora import claim_name
from platform.store.home import Home
from platform.store.registry import Registry


@pytest.fixture
def registry(swept, tmp_path):
    """Of a copy of the first sweep's home."""
    shutil.copytree(swept.home, tmp_path / "home", ignore=shutil.ignore_patterns("sweeps", "cache"))
    return Registry.open(Home.at(tmp_path / "home"), None)


def test_a_different_corpus_gets_another_name_and_a_grown_one_keeps_its_own(registry, sample, caplog):
    def claim(sentences, is_typed=False):
        caplog.clear()
        name = claim_name(registry, replace(sample.corpus, name="train", train=sentences), "train.conllu", "", is_typed)
        return name, "A different corpus has the name train" in caplog.text

    french, turkish, third = sample.corpus.train[:500], sample.corpus.train[500:], sample.corpus.dev["email"]
    assert [claim(french[:30]), claim(turkish[:50]), claim(third)] == [
        ("train", False),
        ("train-2", True),
        ("train-3", True),
    ]
    assert [claim(french), claim(turkish), claim(french[:200])] == [
        ("train", False),
        ("train-2", True),
        ("train", False),
    ]
    assert [claim(turkish, is_typed=True), claim(turkish, is_typed=True)] == [("train", True), ("train", False)]


def test_a_corpus_from_an_earlier_release_is_known_by_its_source_or_its_hash(registry, sample):
    for source, train_hash, name in [
        ("sample", "", "sample"),
        ("moved", sample.train.digest(), "sample"),
        ("", "", "sample-2"),
    ]:
        registry.client.delete_experiment_tag(registry.experiment, "arcsweep.sentences.sample")
        assert claim_name(registry, sample.corpus, source, train_hash, False) == name


@pytest.mark.parametrize("is_tagged", [True, False])
def test_pruning_an_old_corpus_does_not_make_it_the_default(registry, invoke, is_tagged, recwarn):
    old = registry.holder("sample.email", "champion")
    manifest = registry.load(old).manifest
    for corpus in ("old", "old", "new"):
        scores = {"dev": {"uas": len(registry.client.search_model_versions())}}
        version = registry.register(
            manifest.model_copy(update={"corpus": corpus, "scores": scores}), {}, old.run_id, ""
        )
    assert not [one for one in recwarn if "type hint" in str(one.message)]
    for model in [] if is_tagged else registry.client.search_registered_models():
        registry.client.delete_registered_model_tag(model.name, "arcsweep.swept")
    assert (
        "Deleted models:/old.email/1"
        in invoke("models", "prune", "--corpus", "old", "--home", registry.home.root).stdout
    )
    assert registry.find(None, None).name == version.name == "new.email"


def test_prune_reclaims_what_a_killed_sweep_left_and_nothing_else(registry, invoke):
    run = registry.holder("sample.email", "champion").run_id
    before = {model.model_id for model in registry.client.search_logged_models([registry.experiment])}
    orphan, users = (
        mlflow.create_external_model(name, run, experiment_id=registry.experiment) for name in ("email", "mine")
    )
    killed = "from platform.scratch import scratch; import os\nwith scratch() as s: print(s, flush=True); os._exit(0)"
    left = Path(subprocess.check_output([sys.executable, "-c", killed], text=True).strip())
    files = registry.home.artifacts / "models" / orphan.model_id
    assert any(path.is_file() for path in files.rglob("*"))
    assert replace(registry, database=None).reclaim() == 0  # On a server it might be another machine's, at work.
    with scratch() as in_use:
        assert "1 model that a killed" in invoke("models", "prune", "--keep", 9, "--home", registry.home.root).stdout
        assert (in_use.exists(), left.exists(), files.exists()) == (True, False, False)
    after = {model.model_id for model in registry.client.search_logged_models([registry.experiment])}
    assert after == before | {users.model_id}
