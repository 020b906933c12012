"""Experiments run in the order that follows from what they need and give."""

import re
import shutil
from pathlib import Path

import pytest

from arcsweep.errors import InputError
from platform.store.home import Home
from platform.sweep.engine.journal import Journal
from platform.sweep.experiments import experiments_of
from platform.sweep.experiments.base import Experiment
from platform.sweep.experiments.ordering import in_order
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from search_spaces import presets

EXTENDING = Path(__file__).parents[4] / "docs/reference/extending.md"


def kind(name, needs="", gives=""):
    """No subclass of `Experiment`, which would join the sweeps of other tests."""
    return type(name, (), {"needs": set(needs.split()), "gives": set(gives.split())})


def names(kinds):
    return " ".join(kind.__name__ for kind in in_order(kinds))


def test_the_order_of_the_built_in_experiments(tmp_path):
    experiments_of(new_spec(Home.at(tmp_path), Request(corpus="sample"), 2))
    built_in = [kind for kind in Experiment.__subclasses__() if kind.__module__.startswith("platform.")]
    expected = (
        "Curves FineTuning Lending FineTuningStart Parsers Refit Borrowing Ensembles Mappers Teaching Ablation "
        "Repeats CrossValidation Sentiment ErrorAnalysis"
    )
    assert names(built_in) == names(built_in[::-1]) == expected


def test_those_that_refine_a_thing_run_between_its_maker_and_its_user():
    kinds = [kind("A", needs="x"), kind("C", "x", "x"), kind("B", "x", "x"), kind("D", gives="x")]
    assert names(kinds) == "D B C A"


@pytest.mark.parametrize(
    ("kinds", "cause"),
    [
        ([kind("A", gives="parsers"), kind("B", needs="parser")], "Did you mean 'parsers'"),
        ([kind("A", "x", "x")], "unknown need 'x'"),
        ([kind("A", "x", "y"), kind("B", "y", "x")], "wait for one another"),
        ([type("Numbered", (), {"order": 17})], "Numbered must say where it runs"),
    ],
)
def test_experiments_that_have_no_order_are_refused(kinds, cause):
    with pytest.raises(InputError, match=cause):
        in_order(kinds)


def test_the_experiment_in_the_docs_runs_before_the_mappers_and_may_win(tmp_path, monkeypatch, replay):
    section = EXTENDING.read_text(encoding="utf-8").partition("## Adding an experiment")[2]
    code, preset = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    folder = shutil.copytree(presets.FOLDER, tmp_path / "search_spaces")
    (folder / "wide-beam.yaml").write_text(preset)
    monkeypatch.setattr(presets, "FOLDER", folder)
    module = {"__name__": "wide_beam"}
    exec(code, module)
    request = Request(corpus="sample", domain="email", preset="wide-beam", task="transition", trials=2)
    sweep, jobs = replay(new_spec(Home.at(tmp_path), request, 2), Journal(tmp_path))
    (experiment,) = (experiment for experiment in sweep.experiments if isinstance(experiment, module["WideBeam"]))
    assert [job for job in jobs if job.stage == "parser"][-1] == experiment.job
    assert jobs[jobs.index(experiment.job) + 1].stage == "mapper"
    assert experiment.job in [result.job for result in sweep.candidates()]
    assert experiment.report(sweep) == {"wide_beam": [0]}
