"""Whose name a corpus gets, which corpus is the default, and what `prune` reclaims."""

import errno
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import mlflow
import numpy as np
import pytest

from arcsweep.evaluation.scoring import Tally
from arcsweep.files.arrays import read_folder
from platform.cluster.scratch import scratch
from platform.store.aliases import Aliases
from platform.store.corpora import claim_name
from platform.store.home import Home
from platform.store.pruning import reclaim
from platform.store.registration import register
from platform.store.registry import Registry, uri_of
from platform.sweep.results.challenger import Challenger
from platform.sweep.spec.request import Request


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
        version = register(
            registry, manifest.model_copy(update={"corpus": corpus, "scores": scores}), {}, old.run_id, ""
        )
    assert not [one for one in recwarn if "type hint" in str(one.message)]
    for model in [] if is_tagged else registry.client.search_registered_models():
        registry.client.delete_registered_model_tag(model.name, "arcsweep.swept")
    assert (
        "Deleted models:/old.email/1"
        in invoke("models", "prune", "--corpus", "old", "--home", registry.home.root).stdout
    )
    assert registry.find(None, None).name == version.name == "new.email"


def added(registry, score, **changes):
    """A new version of the e-mail champion, with these changes to its manifest."""
    champion = registry.holder("sample.email", "champion")
    manifest = registry.manifest(champion).model_copy(update={"scores": {"dev": {"uas": score}}} | changes)
    files = read_folder(registry.folder(champion))
    files["manifest.json"] = np.frombuffer(manifest.model_dump_json().encode(), np.uint8)
    return register(registry, manifest, files, champion.run_id, "")


def test_prune_keeps_what_a_rollback_or_a_resumed_sweep_needs(registry, invoke):
    parent, teacher, forgotten, previous, champion = (added(registry, n, corpus="mine") for n in range(5))
    for version in (forgotten, previous, champion):
        Aliases(registry).promote(version, "champion")
    for param, version in {"parent": parent, "teacher": teacher}.items():
        run = registry.client.create_run(registry.experiment, tags={"arcsweep.sweep": "later"})
        registry.client.log_param(run.info.run_id, param, uri_of(version))
    options = "--corpus", "mine", "--home", registry.home.root
    printed = invoke("models", "prune", "--keep", 0, *options).stdout
    assert [int(version.version) for version in registry.versions("mine.email")] == [1, 2, 4, 5]
    assert "Kept models:/mine.email/1, because sweep later has it as --from" in printed
    assert "is version 4" in invoke("models", "rollback", *options).stdout
    assert Aliases(registry).is_promoted_by_hand(previous, "champion")
    assert not Aliases(registry).is_promoted_by_hand(champion, "champion")


def test_a_synthetic_corpus_is_not_the_default_beside_a_real_one(registry):
    added(registry, 1, corpus="real", synthetic=False)
    added(registry, 2)
    assert registry.find(None, "email").name == "real.email"


def test_a_model_in_a_remote_store_is_downloaded_to_the_cache(registry, monkeypatch):
    version = registry.holder("sample.email", "champion")
    in_store = read_folder(registry.folder(version))
    monkeypatch.setattr("platform.store.registry.local_path", lambda location: None)
    assert registry.folder(version).is_relative_to(registry.home.cache)
    np.testing.assert_equal(read_folder(registry.folder(version)), in_store)


def test_an_export_to_a_full_disk_says_so_and_leaves_nothing(registry, invoke, monkeypatch, tmp_path):
    def full(source, target, **options):
        raise OSError(errno.ENOSPC, "No space left on device", str(target))

    monkeypatch.setattr(shutil, "copyfile", full)
    options = "--domain", "email", "--out", tmp_path / "model", "--home", registry.home.root
    assert f"{tmp_path / 'model'} cannot be written: No space" in invoke("models", "export", *options, status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


PLAIN = {"config": {}}
MAPPED = {"config": {"mapper": {"method": "knn"}}}


@pytest.mark.parametrize(
    ("alias", "ours", "theirs", "gain", "moves"),
    [
        ("champion", {}, {"synthetic": False}, 1, False),
        ("champion", {"synthetic": False}, {}, -1, True),
        ("champion", PLAIN, PLAIN, 0.1, True),
        ("champion", PLAIN, PLAIN, 0, False),
        ("champion", MAPPED, PLAIN, 0.1, False),
        ("champion", MAPPED, PLAIN, 0.2, True),
        ("champion", PLAIN, {"config": {"members": [{}] * 3}}, -0.1, True),
        ("champion", {"family": "slow"}, {"family": "quick"}, 0.1, False),
        ("champion", {"family": "nearly"}, {"family": "quick"}, 0.1, True),
        ("best-mapper", {}, {"config": {"mapper": {"method": "unknown"}}}, -1, True),
        ("best-mapper", {}, MAPPED, -1, False),
        ("fastest", {"family": "slow"}, {"family": "quick"}, 1, False),
        ("fastest", {"family": "quick"}, {"family": "slow"}, -1, True),
        ("fastest", {"family": "slow"}, {"family": "slow"}, 1, True),
        ("fastest", {"family": "nearly"}, {"family": "quick"}, 1, True),
        ("fastest", {"family": "quick"}, {"family": "nearly"}, -1, False),
        ("fastest", {"family": "quick", "config": {"subset": True}}, {"family": "slow"}, 1, False),
    ],
)
def test_what_an_alias_stands_for_comes_before_accuracy(registry, sample, alias, ours, theirs, gain, moves):
    new, holder = added(registry, 1, **ours), added(registry, 2, **theirs)
    assert challenger_of(registry, sample, alias, new, gain).beats(holder) == moves


def challenger_of(registry, sample, alias, version, gain, **options):
    """A challenger that leads any holder by `gain` points. A family's name says how fast it is."""

    def counts(score):
        right = np.full(9, round(10 * score))
        return Tally(np.full(9, 1000), right, right)

    def submit(job):
        return SimpleNamespace(result=lambda: (counts(80), {"quick": 100, "nearly": 90}.get(job.family, 1)))

    inputs = SimpleNamespace(dev={"email": sample.dev}, presumed=None)
    spec = SimpleNamespace(request=Request(**options), inputs=inputs, settings=SimpleNamespace(lead=0.2))
    examiner = SimpleNamespace(spec=spec, datasets=SimpleNamespace(capacity=SimpleNamespace(submit=submit)))
    return Challenger(examiner, registry, alias, version, registry.manifest(version), None, counts(80 + gain))


def test_a_holder_that_is_too_slow_or_too_large_loses_its_alias(registry, sample):
    holder = registry.holder("sample.email", "champion")
    megabytes = float(holder.tags["megabytes"])
    cases = [{"min_words_per_second": 2}, {"max_megabytes": 0.9 * megabytes}, {"max_megabytes": 1.1 * megabytes}]
    moves = [challenger_of(registry, sample, "champion", holder, -1, **limit).beats(holder) for limit in cases]
    assert moves == [True, True, False]


def test_a_damaged_model_loses_its_alias(registry):
    new, holder = added(registry, 1), registry.holder("sample.email", "champion")
    (registry.folder(holder) / "tokeniser.safetensors").write_bytes(b"damaged")
    assert Challenger(None, registry, "champion", new, registry.manifest(new), None, None).beats(holder)


def test_prune_reclaims_what_a_killed_sweep_left_and_nothing_else(registry, invoke):
    run = registry.holder("sample.email", "champion").run_id
    before = {model.model_id for model in registry.client.search_logged_models([registry.experiment])}
    orphan, users = (
        mlflow.create_external_model(name, run, experiment_id=registry.experiment) for name in ("email", "mine")
    )
    killed = """import os
from platform.cluster.scratch import scratch
with scratch() as folder: print(folder, flush=True); os._exit(0)"""
    left = Path(subprocess.check_output([sys.executable, "-c", killed], text=True).strip())
    files = registry.home.artifacts / "models" / orphan.model_id
    assert any(path.is_file() for path in files.rglob("*"))
    assert reclaim(replace(registry, database=None)) == 0  # On a server it might be another machine's, at work.
    with scratch() as in_use:
        assert "1 model that a killed" in invoke("models", "prune", "--keep", 9, "--home", registry.home.root).stdout
        assert (in_use.exists(), left.exists(), files.exists()) == (True, False, False)
    after = {model.model_id for model in registry.client.search_logged_models([registry.experiment])}
    assert after == before | {users.model_id}
