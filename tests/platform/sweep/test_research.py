"""A researcher's sweeps: a family of their own, a time budget, arms, and the list of trials."""

import csv
import io
import json
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from arcsweep.conllu import read_trees
from arcsweep.results.tables import format_gain
from platform.store.home import Home
from platform.store.registry import Registry
from platform.sweep.engine.journal import Journal

pytestmark = pytest.mark.slow

FAMILY = """
import numpy as np
from toy_family import Fit, ToyConfig, ToyParser

class MoodyConfig(ToyConfig):
    mood: str = "fine"

class Moody(ToyParser):
    config_type = MoodyConfig

    @classmethod
    def fit(cls, config, training):
        if config.mood == "lost":
            open("/no/such/lexicon")
        (fit,) = super().fit(config, training)
        yield Fit(fit.parser, np.float32(1), {"loss@1": np.float32(0.25), "odd": float("nan")})
"""
TAGGER = {"hidden": 16, "epochs": 1, "min_steps": 30}


@pytest.fixture(scope="module")
def own(command, invoke, wait_for, few_workers, sample, toy_package, write_treebank, tmp_path_factory):
    """A plug-in's sweep, which is stopped long before its time budget ends, and then resumed with its test."""
    folder = tmp_path_factory.mktemp("own")
    (folder / "moody.py").write_text(FAMILY)
    (folder / "moody-1.dist-info").mkdir()
    (folder / "moody-1.dist-info/METADATA").write_text("Name: moody\nVersion: 1")
    (folder / "moody-1.dist-info/entry_points.txt").write_text("[arcsweep.families]\nmoody = moody:Moody")
    space = {"tagger": TAGGER, "moody": {"mood": ["fine", "lost", "=1+1"], "reach": {"low": 1, "high": 99}}}
    (folder / "space.yaml").write_text(json.dumps(space))

    def annotated(one):
        words = [[*word[:2], "lemma", *word[3:5], "Case=Acc", *word[6:9], "Gloss=gold"] for word in one.words]
        others = ["# sent_id = a", "# genre = gold", "1-2\tdu\t_\t_\t_\tTypo=Yes\t_\t_\t_\tGloss=gold"]
        empty = "1.1\tgone\tlemma\tX\t_\t_\t_\t_\t1:dep\t_"
        return replace(one, words=words, non_word_lines=[*((0, line) for line in others), (1, empty)])

    train, home = write_treebank(folder / "train.conllu", sample.corpus.train[:40]), folder / "home"
    test = write_treebank(folder / "test.conllu", map(annotated, sample.corpus.test["source"]))
    path = {"PYTHONPATH": f"{folder}:{toy_package}"}
    options = ["--train", train, "--test", test, "--task", "moody", "--space", folder / "space.yaml"]
    options += ["--time-budget", "1h", "--gold-tags", "--no-test", "--name", "own"]

    def run(*more):
        return command("sweep", *more, "--home", home, "--json", **path, **few_workers)

    def has_tried_both():
        states = {result.state for result in Journal(home / "sweeps/own").latest.values()}
        return running.done() or states >= {"complete", "failed"}

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run, *options)
        wait_for(has_tried_both)
        invoke("sweep", "--stop", "own", "--home", home)
        first = running.result()
    assert "is not running" in invoke("sweep", "--stop", "own", "--home", home, status=2).stderr
    second = run("--resume", "own", "--with-test")
    return SimpleNamespace(home=home, log=first.stderr, cut=json.loads(first.stdout), tested=json.loads(second.stdout))


def test_with_test_tests_what_was_chosen_and_trains_nothing(own):
    before, after = (result["domains"]["custom"] for result in (own.cut, own.tested))
    assert own.cut["seconds"] < 600
    assert own.tested["trials"] == own.cut["trials"]
    assert (after["key"], after["family"], before["test"]) == (before["key"], "moody", None)
    version = Registry.open(Home.at(own.home), None).resolve(after["model"])
    assert version.tags["test_uas"] == f"{after['test']['uas']:.2f}"


def test_numpy_metrics_are_taken_and_a_familys_own_error_fails_only_its_trial(own):
    registry = Registry.open(Home.at(own.home), None)
    runs = registry.client.search_runs([registry.experiment], "params.family = 'moody'")
    assert {run.info.status for run in runs} == {"FINISHED", "FAILED"}
    for run in runs:
        if run.data.params["mood"] == "lost":
            assert 'open("/no/such/lexicon")' in run.data.tags["arcsweep.error"]
        else:
            assert (run.data.metrics["loss_1"], math.isnan(run.data.metrics["odd"])) == (0.25, True)


def test_the_report_shows_a_plug_ins_search_and_its_failures(own, invoke, tmp_path):
    invoke("report", "--out", tmp_path, "--sweep", "own", "--home", own.home)
    assert "<b>The moody parser.</b>" in (tmp_path / "index.html").read_text()
    assert "/no/such/lexicon" in (tmp_path / "tables/failures.csv").read_text()


def test_prediction_files_hold_nothing_gold_but_the_words(own, sample):
    path = Path(own.tested["domains"]["custom"]["predictions"])
    for ours, gold in zip(read_trees(path), sample.corpus.test["source"], strict=True):
        assert ours.forms == gold.forms
        assert {cell for word in ours.words for cell in (*word[2:6], *word[8:])} == {"_"}  # It was given its tags.
        others = [line for _, line in ours.non_word_lines if not line.startswith(("# parsed = ", "# warning = "))]
        assert others == ["# sent_id = a", "1-2\tdu" + "\t_" * 8]


def test_trials_are_listed_without_their_family_installed(own, invoke):
    listed = json.loads(invoke("trials", "--json", "--home", own.home).stdout)
    winner, counts = own.cut["domains"]["custom"], own.cut["trials"]
    assert [one["state"] for one in listed].count("failed") == counts["failed"]
    assert (len(listed), listed[0]["state"]) == (counts["finished"] + counts["failed"], "complete")
    assert listed[0]["dev"]["custom"].items() >= winner["dev"].items()
    assert (
        next(one["params"] for one in listed if one["key"] == winner["key"]).items()
        >= winner["config"]["parser"].items()
    )
    rows = list(csv.DictReader(io.StringIO(invoke("trials", "own", "--csv", "--home", own.home).stdout)))
    assert [(row["key"], row["mood"].lstrip("'")) for row in rows] == [
        (one["key"], one["params"]["mood"]) for one in listed
    ]
    assert "=1+1" not in [row["mood"] for row in rows]
    table = invoke("trials", "--home", own.home).stdout.splitlines()[3:]
    assert table[0].split() == [
        "key",
        "state",
        "dev_uas",
        "dev_las",
        "reach",
        "mood",
        "dev/custom/las",
        "seconds",
        "error",
    ]
    assert table[1].split()[:3] == [listed[0]["key"], "complete", f"{winner['dev']['uas']:.2f}"]
    assert "Did you mean 'own'" in invoke("trials", "owm", "--home", own.home, status=2).stderr


def test_an_ablation_tests_each_arms_best_mapper_over_its_seeds(
    own, sweep, invoke, sample, right_heads, write_treebank, tmp_path
):
    """Its training file has the same name as the first sweep's, and other sentences."""
    corpus, domain = sample.corpus, "custom"
    parts = {"train": corpus.train[100:160], "dev": corpus.dev["email"], "test": corpus.test["email"]}
    files = [word for name in parts for word in (f"--{name}", write_treebank(tmp_path / f"{name}.conllu", parts[name]))]
    space = {
        "tagger": [TAGGER, TAGGER | {"vectors": False}],
        "parser": {"hidden": 16, "epochs": 1, "min_steps": 60, "word_dropout": [0.25, 0], "dropout": [0, 0.9]},
        "mapper": {"hidden": 8, "iterations": 5, "l2": [0.1, 10]},
    }
    (tmp_path / "space.yaml").write_text(json.dumps(space))
    options = ["--preset", "ablation", "--vectors", "sample", "--space", tmp_path / "space.yaml", "--repeats", 1]
    options += ["--arms", "word_dropout,tagger.vectors", "--name", "arms", "--home", own.home, "--json"]
    done = sweep(*files, *options)
    result, trials = json.loads(done.stdout), json.loads(invoke("trials", "arms", "--json", "--home", own.home).stdout)
    assert (result["corpus"], "registered as train-2" in done.stderr) == ("train-2", True)
    arms, by_key = result["ablation"], {one["key"]: one for one in trials}
    assert [tuple(arm["factors"].values()) for arm in arms] == [(0.25, True), (0.25, False), (0, True), (0, False)]
    for number, arm in enumerate(arms, 1):
        wanted = {
            "word_dropout": arm["factors"]["word_dropout"],
            "tagger": 1 - arm["factors"]["tagger.vectors"],
            "seed": 0,
        }
        parsers = [one for one in trials if one["params"].items() >= wanted.items()]  # The best come first.
        mappers = [one for one in trials if one["params"].get("parser") == by_key[arm["key"]]["params"]["parser"]]
        assert (len(parsers), len(mappers), arm["seeds"]) == (2, 2, 2)
        assert (mappers[0]["params"]["parser"], mappers[0]["dev"]) == (parsers[0]["key"], by_key[arm["key"]]["dev"])
        folder = own.home / f"sweeps/arms/predictions/arms/{number}"
        (mapped, words), (bare, _) = (
            sum(right_heads(parts["test"], folder / f"{domain}.{seed}{kind}.conllu").sum(1) for seed in (0, 1))
            for kind in ("", ".unmapped")
        )
        expected = [100 * count / words for count in (mapped, bare, mapped - bare)]
        assert [arm["test"]["uas"], arm["unmapped_test"]["uas"], arm["gain"]] == pytest.approx(expected)
        assert arm["interval"][0] <= arm["gain"] <= arm["interval"][1]
    assert arms[3]["against_first"]["gain"] == pytest.approx(arms[3]["test"]["uas"] - arms[0]["test"]["uas"])
    invoke("report", "--out", tmp_path, "--home", own.home)
    assert format_gain(arms[3]["gain"]) in (tmp_path / "tables/ablation.csv").read_text().splitlines()[4]
    assert format_gain(arms[3]["against_first"]["gain"]) in (tmp_path / "tables/arms.csv").read_text().splitlines()[-1]
