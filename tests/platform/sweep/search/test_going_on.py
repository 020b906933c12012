"""Sweeps that build on earlier ones: resumed, refitted, or begun with their winners."""

import json
from dataclasses import replace

import pytest

from arcsweep.errors import InputError
from benchmarks.simulation import DOMAIN
from platform.sweep.engine.journal import Journal
from platform.sweep.spec.steering import Steering
from tests.platform.sweep.search.simulated import recorded, simulate


def test_a_killed_sweep_goes_on_with_its_unfinished_decisions_and_the_time_that_is_left(plan, tmp_path):
    first = plan(time_budget="10m", name="mine")
    simulate(replace(first, spec=first.spec.with_settings(resumed=0)), journal=(journal := recorded(first, tmp_path)))
    lines = journal.path.read_text().splitlines(keepends=True)
    settings = json.loads(lines[0])
    settings["settings"]["resumed"] = 1  # The simulated clock counts from 0.
    journal.path.write_text("".join([json.dumps(settings) + "\n", *lines[1:12]]))

    journal = Journal(journal.path.parent)
    before, unfinished = dict(journal.results), [decision.job.id for decision in journal.unfinished()]
    resumed = plan(resume="mine")
    assert resumed.spec.seconds_left == pytest.approx(601 - max(result.ended for result in before.values()))
    machine = simulate(resumed, journal=journal)
    assert unfinished
    assert journal.results.items() >= before.items()
    assert all(journal.results[job_id].ended == journal.results[job_id].seconds for job_id in unfinished)
    assert machine.now > 0.85 * machine.end
    assert plan(resume="mine", time_budget="8h").spec.seconds_left == 8 * 3600


def test_a_sweep_goes_on_in_a_wider_space_but_not_with_another_tagger(plan, tmp_path):
    space = tmp_path / "space.yaml"
    space.write_text("compact: {lstm: [16, 32], epochs: 2}")
    first = plan(task="compact", space=space, name="mine")
    simulate(first, journal=(journal := recorded(first, tmp_path)))
    space.write_text("compact: {lstm: [16, 32, 48, 64], epochs: 2}")
    machine = simulate(plan(resume="mine", space=space, time_budget="5m"), journal=journal)
    widths = [result.job.config["lstm"] for result in machine.journal.latest.values() if result.job.stage == "parser"]
    assert sorted(widths) == [16, 32, 48, 64]
    space.write_text("tagger: {hidden: 3}")
    with pytest.raises(InputError, match="`tagger` must stay"):
        plan(resume="mine", space=space)


def test_an_earlier_sweeps_winner_is_tried_first_on_a_corpus_that_has_grown(plan, sample, write_treebank, tmp_path):
    small = write_treebank(tmp_path / "small", sample.corpus.train[:300])
    first = plan(task="compact", time_budget="5m", name="mine", train=small)
    earlier = simulate(first, journal=recorded(first, tmp_path))
    parsers = [result for result in earlier.results if result.complete and result.job.stage == "parser"]
    winner = max(parsers, key=lambda result: result.mean([DOMAIN], "las"))
    machine = simulate(plan(task="compact", time_budget="1h"))
    reasons = {decision.reason: decision.job.config for decision in machine.journal.decisions.values()}
    assert list(reasons)[:3] == ["first look", "won the sweep mine", "portfolio"]
    assert reasons["won the sweep mine"] == winner.job.config

    refit = plan(refit=winner.job.key[:6], train=tmp_path / "train", dev=tmp_path / "dev").spec
    (job,) = refit.settings.refit
    assert (job.config, len(refit.inputs.train)) == (winner.job.config, 600)
    assert job.data == refit.data_hash(job.dataset) != winner.job.data
    assert plan(refit=winner.job.key).spec.settings.refit[0].key == winner.job.key


def test_a_plan_of_work_ignores_its_own_earlier_run(plan, tmp_path):
    first = plan(name="mine", parallel=4)
    simulate(first, journal=recorded(first, tmp_path))
    assert not plan().spec.settings.earlier_winners
    assert plan(time_budget="5m").spec.settings.earlier_winners


@pytest.mark.parametrize("typed", [{"repeats": 2}, {"max_megabytes": 99}, {"trials": 20}])
def test_a_finished_plan_of_work_is_extended_by_no_more_than_is_asked(plan, tmp_path, typed):
    def searched(journal):
        return {key for key, result in journal.latest.items() if result.job.stage == "parser" and result.job.seed == 0}

    first = plan(task="compact", name="mine", parallel=4)
    before = searched(simulate(first, journal=(journal := recorded(first, tmp_path))).journal)
    simulate(plan(resume="mine", **typed), journal=journal)
    assert len(searched(journal)) == (typed.get("trials") or len(before))


@pytest.fixture
def ensemble_key(plan, tmp_path):
    """The key of the ensemble of an earlier sweep, which had a limit on size and an objective."""
    steering = Steering(objective=lambda trial: trial.scores["las"])
    first = plan(steering, task="compact", time_budget="4m", max_megabytes=3, name="mine")
    machine = simulate(first, journal=recorded(first, tmp_path))
    assert machine.results[-1].job.config["most_megabytes"] == 3
    return machine.results[-1].job.key


def test_a_refit_is_told_the_time_that_all_its_fits_need(plan, ensemble_key):
    with pytest.raises(InputError, match="too short") as refusal:
        plan(refit=ensemble_key, time_budget="1s")
    enough = str(refusal.value).split("Give --time-budget ")[1].split()[0]
    machine = simulate(plan(refit=ensemble_key, time_budget=enough))
    assert machine.now < 1.03 * machine.end
    assert machine.sweep.candidates()
    assert simulate(plan(refit=ensemble_key, time_budget=enough), slowness=3).sweep.candidates()


def test_a_refit_has_neither_the_old_limits_nor_the_old_objectives_lead(plan, ensemble_key):
    settings = plan(refit=ensemble_key).spec.settings
    assert (settings.refit[-1].config["most_megabytes"], settings.lead) == (0, 0.2)


def test_a_refit_on_other_data_has_only_the_files_that_are_named(plan, ensemble_key, sample, write_treebank, tmp_path):
    other = write_treebank(tmp_path / "other", sample.corpus.dev["reviews"])
    on_other_dev = plan(refit=ensemble_key, dev=other).spec.request
    assert (on_other_dev.training_files, on_other_dev.dev) == ([tmp_path / "train"], other)
    assert not plan(refit=ensemble_key, train=other).spec.request.dev
    with pytest.raises(InputError, match="--seed must stay"):
        plan(refit=ensemble_key, train=other, seed=7)


def test_a_sweep_that_has_no_model_does_not_go_on_with_too_short_a_budget(plan, tmp_path):
    recorded(plan(time_budget="3m", name="mine"), tmp_path)
    with pytest.raises(InputError, match="too short"):
        plan(resume="mine", time_budget="1s")
