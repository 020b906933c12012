"""Searches with a program's own sampler or objective, or with a sampler that a space names."""

import math

import optuna
import pytest

from arcsweep.errors import InputError
from benchmarks.simulation import DOMAIN
from platform.sweep.search.study import Studies
from platform.sweep.spec.steering import Steering
from tests.platform.sweep.search.simulated import recorded, simulate


def test_a_programs_own_sampler_and_objective_steer_the_search(plan, tmp_path):
    class Narrowest(optuna.samplers.RandomSampler):
        def sample_independent(self, study, trial, name, distribution):
            return distribution.low if name == "lstm" else super().sample_independent(study, trial, name, distribution)

    steering = Steering(Narrowest(seed=0), objective=lambda trial: -trial.scores["las"])
    planned = plan(steering, task="compact", time_budget="10m", name="mine")
    machine = simulate(planned, journal=recorded(planned, tmp_path))
    proposed = [decision.job for decision in machine.journal.decisions.values() if decision.reason == "proposed"]
    assert {job.config["lstm"] for job in proposed} == {64}
    candidates = machine.sweep.candidates()
    lowest = min(candidates, key=lambda result: result.mean([DOMAIN], "las"))
    assert machine.sweep.choice.winner(candidates, DOMAIN) is lowest
    with pytest.raises(InputError, match="had sampler and objective"):
        plan(resume="mine")


def test_a_space_file_names_one_of_optunas_samplers(plan, tmp_path):
    space = tmp_path / "space.yaml"
    space.write_text("sampler: {name: QMCSampler, scramble: true}")
    assert isinstance(Studies.of(plan(space=space).spec, None).sampler_for(0), optuna.samplers.QMCSampler)
    for written, cause in {"TPE": "Did you mean|Choose from", "{name: TPESampler, speed: 3}": "speed"}.items():
        space.write_text(f"sampler: {written}")
        with pytest.raises(InputError, match=cause):
            plan(space=space)


def test_a_wrong_sampler_or_objective_is_refused_by_name(plan):
    with pytest.raises(InputError, match=r"sampler: .* 'TPESampler'"):
        Steering(sampler="TPESampler")
    with pytest.raises(InputError, match=r"objective: .* 'las'"):
        Steering(objective="las")
    with pytest.raises(InputError, match=r"objective: .* nan"):
        simulate(plan(Steering(objective=lambda trial: math.nan), task="compact", time_budget="3m"))


def test_only_the_papers_presets_and_an_objective_ask_for_no_lead(plan):
    assert plan().spec.settings.lead == 0.2
    assert plan(preset="paper").spec.settings.lead == 0
    assert plan(Steering(objective=lambda trial: trial.scores["las"])).spec.settings.lead == 0
