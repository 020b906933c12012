"""A sweep that a Python program runs, under a time budget, and that ends in an ensemble."""

import json

import pytest

import arcsweep
from arcsweep.errors import InputError
from platform.store.home import Home
from platform.store.registry import Registry
from platform.sweep import run

PROGRAM = """
import json, optuna
from pathlib import Path
from platform.sweep import run

folder = Path({folder!r})
sweep = run(
    train=folder / "train", dev=folder / "dev", test=folder / "dev", task="compact", space=folder / "space.yaml",
    time_budget="10m", home=folder / "home", name="mine", folds=2,
    sampler=optuna.samplers.RandomSampler(seed=0),
    objective=lambda trial: trial.scores["las"] + 1000 * trial.megabytes,
)
(tree,) = sweep.models["custom"].parse([["She", "saw", "it"]])
print(json.dumps([sweep.result.as_json(), sweep.trials.to_json(orient="records"), tree.heads]))
"""
SPACE = "compact: {lstm: [12, 16, 20], word_dim: 16, layers: 1, arc_dim: 16, label_dim: 16, epochs: 2}"


def test_a_program_gets_the_result_the_trials_and_a_model_that_can_be_used_again(
    sweep, invoke, sample, write_treebank, tmp_path
):
    """The objective prefers large models, so that the ensemble wins. Folds make sure that it has three members."""
    write_treebank(tmp_path / "train", sample.corpus.train[:60])
    write_treebank(tmp_path / "dev", sample.corpus.dev["email"])
    (tmp_path / "space.yaml").write_text(SPACE)
    program = PROGRAM.format(folder=str(tmp_path))
    result, trials, heads = json.loads(sweep("-c", program).stdout)
    winner = result["domains"]["custom"]
    best, *others = json.loads(trials)
    assert (winner["family"], best["key"], heads.count(0)) == ("ensemble", winner["key"], 1)
    assert sorted(trial["lstm"] for trial in others) == [12, 16, 20]

    home = "--home", tmp_path / "home"
    registry = Registry.open(Home.at(tmp_path / "home"), None)
    early = registry.resolve("models:/train.custom/1")
    assert (early.tags["family"], "test_las" in early.tags) == ("compact", False)
    invoke("models", "export", "--out", tmp_path / "model", *home)
    assert len(arcsweep.load(tmp_path / "model").parser.members) == 3
    assert "ensemble" in invoke("trials", *home).stdout
    invoke("report", "--out", tmp_path / "report", *home)
    assert "ensemble" in (tmp_path / "report/index.html").read_text()
    more = write_treebank(tmp_path / "more", sample.corpus.train[60:120])
    plan = invoke("sweep", "--train", more, "--from", tmp_path / "model", "--dry-run", *home)
    assert "a compact model" in plan.stdout


def test_a_program_is_told_of_an_option_that_does_not_exist(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'time_budget'"):
        run(corpus="sample", time_budge="20m", home=tmp_path)
