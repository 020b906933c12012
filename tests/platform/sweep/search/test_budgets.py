"""How a sweep spends its time. Whole sweeps are run on a simulated machine, with a formula in place of training."""

import json
import math
import random
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import optuna
import pytest

from arcsweep.errors import InputError
from benchmarks.simulation import DOMAIN, SimulatedMachine, Trained, UnwrittenJournal
from platform.store.home import Home
from platform.sweep.driver.planning import Planner
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import Journal
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import Choice
from platform.sweep.search.clock import Costs, WallClock
from platform.sweep.search.rounds import Claim, round_seconds, work_clock
from platform.sweep.search.rungs import RUNGS, Rungs
from platform.sweep.search.study import Studies
from platform.sweep.spec.costs import finishing_time, fit_seconds
from platform.sweep.spec.options import Invocation
from platform.sweep.spec.request import Request
from platform.sweep.spec.steering import NO_STEERING, Steering
from trainables.dataset import FreshDataset
from trainables.parser import FitParser

BASE_SCORES = {"compact": 80, "transition": 76, "lowrank": 72, "ensemble": 90}


@pytest.fixture
def plan(sample, write_treebank, tmp_path):
    """Plans a sweep of a corpus with one domain and no vectors, as the command does."""
    files = {
        "train": write_treebank(tmp_path / "train", sample.corpus.train),
        "dev": write_treebank(tmp_path / "dev", sample.corpus.dev["email"]),
    }

    def run(steering=NO_STEERING, resume=None, refit=None, **typed):
        if not (resume or refit):
            typed = files | {"parallel": 2} | typed
        invocation = Invocation(resume=resume, refit=refit)
        return Planner(Home.at(tmp_path), invocation, typed, None, steering).plan(Request.given(typed, {}))

    return run


def simulate(planned, workers=2, slowness=1.0, noise=0.0, journal=None, stops_at=math.inf, seed=0):
    """Run a sweep in which longer and wider fits score more, and take `slowness` times their predicted time."""
    spec = planned.spec

    def train(job):
        error = random.Random(f"{seed} {job.key}").uniform(1 - noise, 1 + noise)
        size = job.config.get("epochs", 1) * job.config.get("lstm", 1)
        score = BASE_SCORES[job.system] + 0.3 * math.log(size) - 5 * (1 - job.until) + int(job.key[:2], 16) / 1000
        return Trained(score, slowness * error * job.until * fit_seconds(spec, job))

    machine = SimulatedMachine(workers, train, journal or UnwrittenJournal())
    folds = Folds(spec, machine.journal)
    end = spec.seconds_left - finishing_time(spec)

    def clock_for(preparing):
        if not spec.request.time_budget:
            return work_clock(spec, machine.journal, preparing)
        costs = Costs(folds.parts, partial(fit_seconds, spec))
        return WallClock(costs, end, lambda: machine.now >= stops_at, machine, machine.journal)

    examiner = SimpleNamespace(checkpoints=SimpleNamespace(storage=SimpleNamespace(holds=bool)))
    choice = Choice(spec, machine.journal)
    machine.sweep = RunningSweep(planned.experiments, choice, examiner, None, Studies.of(spec, None), clock_for)
    machine.run(folds.expanded(machine.sweep.steps(), on_result=id))
    machine.end = end
    machine.results = list(machine.journal.results.values())
    return machine


def recorded(planned, tmp_path):
    """Return a journal on disk in which a sweep has started."""
    folder = Home.at(tmp_path).sweep(planned.spec.settings.name)
    folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(folder)
    journal.start(planned.spec.settings)
    return journal


@pytest.mark.parametrize(
    ("budget", "workers", "slowness"), [("3m", 2, 0.5), ("10m", 2, 1), ("10m", 1, 2), ("4m", 8, 1)]
)
def test_a_time_budget_is_used_and_kept_on_a_machine_of_any_speed(plan, budget, workers, slowness):
    machine = simulate(plan(time_budget=budget, parallel=workers), workers, slowness, noise=0.05)
    assert 0.88 * machine.end < machine.now < 1.03 * machine.end
    assert machine.busy_seconds > 0.85 * workers * machine.now
    first_model = min(result.ended for result in machine.results if result.complete)
    assert first_model < 0.2 * machine.end


def test_every_family_is_tried_and_the_time_goes_to_the_best_and_ends_in_an_ensemble(plan):
    machine = simulate(plan(time_budget="15m"))
    seconds = {system: sum(r.seconds for r in machine.results if r.job.system == system) for system in BASE_SCORES}
    assert min(seconds.values()) > 0
    assert seconds["compact"] > 0.9 * machine.busy_seconds
    ensemble = machine.results[-1].job
    compact = [result for result in machine.results if result.job.system == "compact" and result.complete]
    best = sorted(compact, key=lambda result: -result.mean([DOMAIN], "las"))[:8]
    assert list(ensemble.candidates) == [result.job.key for result in best]


@pytest.mark.parametrize(("slowness", "has_long_fit"), [(1, False), (25, True)])
def test_only_a_short_budget_gives_one_fit_most_of_its_time(plan, slowness, has_long_fit, monkeypatch):
    monkeypatch.setattr(WallClock, "pace", lambda clock, job: slowness)
    machine = simulate(plan(task="compact", time_budget="10m"), slowness=slowness)
    longest = max(result.seconds for result in machine.results)
    assert (longest > 0.55 * machine.end) == has_long_fit


def test_a_time_budget_passes_over_proposals_that_are_too_brief_to_win(plan):
    machine = simulate(plan(task="compact", time_budget="10m"))
    decisions = machine.journal.decisions.values()
    proposed_epochs = [decision.job.config["epochs"] for decision in decisions if decision.reason == "proposed"]
    early_epochs = proposed_epochs[: len(proposed_epochs) // 2]
    assert min(early_epochs) >= 20


def test_a_family_that_proves_better_than_the_favourite_gets_the_time(plan, monkeypatch):
    monkeypatch.setitem(BASE_SCORES, "transition", 90)
    machine = simulate(plan(time_budget="1h"), slowness=12)
    late = [result for result in machine.results if result.ended - result.seconds > 0.7 * machine.end]
    of_transition = sum(result.seconds for result in late if result.job.system == "transition")
    assert of_transition > 0.8 * sum(result.seconds for result in late)


@pytest.mark.parametrize(("slowness", "expected_of_another"), [(0.2, 1), (3, 3)])
def test_one_familys_timing_makes_another_seem_slower_but_never_faster(slowness, expected_of_another):
    timed, another = (
        FitParser(system=name, family=name, dataset=FreshDataset(), data="", config={}, seed=0)
        for name in ("lowrank", "compact")
    )
    machine = SimulatedMachine(1, lambda job: Trained(70, slowness * 1000))
    clock = WallClock(Costs(lambda job: [job], lambda job: 1000), 9000, bool, machine, machine.journal)
    clock.book(timed)
    machine.run(iter([timed]))
    clock.charge()
    assert clock.pace(timed) == pytest.approx(slowness, rel=0.01)
    assert clock.pace(another) == pytest.approx(expected_of_another, rel=0.01)


def test_a_budget_of_work_asks_for_the_same_jobs_however_long_they_take(plan):
    planned = plan(parallel=4)
    runs = [simulate(planned, workers, noise=0.9, seed=workers) for workers in (1, 2, 5)]
    first, *others = ({result.job.id for result in run.results} for run in runs)
    assert others == [first, first]
    assert {result.job.system for result in runs[0].results} == set(BASE_SCORES)
    assert simulate(planned, workers=4).now < planned.spec.settings.work < 15 * 60
    assert len(simulate(planned, journal=runs[0].journal).results) == len(first)


def test_trials_of_a_cross_validated_sweep_and_its_last_fits_share_the_budget(plan):
    planned = plan(time_budget="10m", dev=None, folds=3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Folds, "_pooled_figures", lambda folds, parts: {})
        machine = simulate(planned)
    assert 0.85 * machine.end < machine.now < 1.05 * machine.end
    winner = machine.sweep.choice.winner(machine.sweep.candidates(), DOMAIN)
    assert winner.job.stage == "ensemble"
    assert machine.sweep.choice.folds.fitted(winner).complete


def test_a_stopped_sweep_starts_no_more_parsers_but_combines_what_it_has(plan):
    machine = simulate(plan(time_budget="1h"), stops_at=600)
    later = [result.job.stage for result in machine.results if result.ended - result.seconds > 600]
    assert later == ["ensemble"]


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

    refit = plan(refit=winner.job.key[:6], train=tmp_path / "train").spec
    (job,) = refit.settings.refit
    assert (job.config, len(refit.inputs.train)) == (winner.job.config, 600)
    assert job.data == refit.data_hash(job.dataset) != winner.job.data
    assert plan(refit=winner.job.key).spec.settings.refit[0].key == winner.job.key


def test_a_plan_of_work_ignores_its_own_earlier_run(plan, tmp_path):
    first = plan(name="mine", parallel=4)
    simulate(first, journal=recorded(first, tmp_path))
    assert not plan().spec.settings.earlier_winners
    assert plan(time_budget="5m").spec.settings.earlier_winners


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


def test_a_budget_too_short_for_any_model_is_refused_with_one_that_is_not(plan):
    with pytest.raises(InputError, match="too short") as refusal:
        plan(time_budget="10s")
    enough = str(refusal.value).split("Give --time-budget ")[1].split()[0]
    machine = simulate(plan(time_budget=enough))
    assert machine.sweep.candidates()


def test_a_dry_run_shows_how_the_time_would_be_spent(invoke, tmp_path):
    options = "sweep", "--corpus", "sample", "--time-budget", "20m", "--dry-run", "--home", tmp_path
    stages = json.loads(invoke(*options, "--json").stdout)["timetable"]
    assert [stage["begins"] for stage in stages[1:]] == [stage["ends"] for stage in stages[:-1]]
    assert stages[-1]["ends"] == pytest.approx(1200, abs=5)
    (parsers,) = (stage for stage in stages if stage["title"] == "the parsers")
    assert [trial["reason"] for trial in parsers["trials"]][:4] == ["first look", "defaults", "defaults", "portfolio"]
    assert "compact: first look" in invoke(*options).stdout


def test_a_round_leaves_later_experiments_their_share_and_their_known_cost():
    search, known, dear = Claim(share=1, seconds=0), Claim(share=0, seconds=50), Claim(share=0, seconds=5000)
    assert round_seconds([search, known, search], 1050) == 500
    assert round_seconds([search, dear], 1000) == 880
    assert round_seconds([known], 70) == 70


def test_the_leaders_of_a_rung_are_promoted_from_the_highest_rung_down():
    def job(number, until):
        return FitParser(
            system="mst", family="mst", dataset=FreshDataset(), data="", config={}, seed=number, until=until
        )

    rungs = Rungs()
    for number in range(7):
        rungs.enter(job(number, RUNGS[0]), score=number, progress=RUNGS[0])
    rungs.enter(job(6, RUNGS[1]), score=0, progress=RUNGS[1])
    assert [(due.job.seed, due.job.until) for due in rungs.promotable()] == [(6, RUNGS[1]), (5, RUNGS[1])]
    assert next(rungs.promotable(is_closing=True)).job == job(6, RUNGS[2])


@pytest.mark.parametrize("typed", [{"repeats": 2}, {"max_megabytes": 99}, {"trials": 20}])
def test_a_finished_plan_of_work_is_extended_by_no_more_than_is_asked(plan, tmp_path, typed):
    def searched(journal):
        return {key for key, result in journal.latest.items() if result.job.stage == "parser" and result.job.seed == 0}

    first = plan(task="compact", name="mine", parallel=4)
    before = searched(simulate(first, journal=(journal := recorded(first, tmp_path))).journal)
    simulate(plan(resume="mine", **typed), journal=journal)
    assert len(searched(journal)) == (typed.get("trials") or len(before))


def test_no_fold_is_so_long_that_the_last_fits_overrun_on_many_workers(plan, monkeypatch):
    monkeypatch.setattr(Folds, "_pooled_figures", lambda folds, parts: {})
    monkeypatch.setattr("trainables.parser._BOOKKEEPING_SHARE", 4)  # Fits are as dear as on a larger corpus.
    machine = simulate(plan(task="compact", time_budget="10m", dev=None, folds=5, parallel=8), workers=8)
    assert machine.now < 1.05 * machine.end


def test_a_counted_trial_is_not_spent_on_a_first_look(plan):
    machine = simulate(plan(task="compact", trials=1, time_budget="1h"))
    assert [decision.reason for decision in machine.journal.decisions.values()] == ["portfolio"]


def test_fine_tuning_tries_each_rate_and_then_the_parents_weights_at_the_highest(plan, exported):
    machine = simulate(plan(task="compact", parent=str(exported / "compact"), time_budget="5m"))
    tuned = [result.job.config for result in machine.results if result.job.dataset.parent == "tuned"]
    tried = sorted((round(config["learning_rate"] / 0.012, 2), config["parent_share"]) for config in tuned)
    assert tried == [(0.03, 0), (0.1, 0), (0.3, 0), (0.3, 0.25), (0.3, 0.5)]
    assert 0.85 * machine.end < machine.now < 1.03 * machine.end
