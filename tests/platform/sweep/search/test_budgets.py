"""How a sweep spends its time."""

import json

import pytest

from arcsweep.errors import InputError
from benchmarks.simulation import DOMAIN, SimulatedMachine, Trained
from platform.sweep.engine.folds import Folds
from platform.sweep.search.clock import Costs, WallClock, WorkClock, never
from platform.sweep.search.lengths import with_room_for
from platform.sweep.search.rounds import Claim, round_seconds
from platform.sweep.search.rungs import RUNGS, Rungs
from tests.platform.sweep.search.simulated import BASE_SCORES, simulate
from trainables.dataset import FreshDataset
from trainables.parser import FitParser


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
    systems = ("compact", "transition", "lowrank", "ensemble")
    seconds = {system: sum(r.seconds for r in machine.results if r.job.system == system) for system in systems}
    assert min(seconds.values()) > 0
    assert seconds["compact"] > 0.9 * machine.busy_seconds
    ensemble = machine.results[-1].job
    compact = [result for result in machine.results if result.job.system == "compact" and result.complete]
    best = sorted(compact, key=lambda result: -result.mean([DOMAIN], "las"))[:8]
    assert list(ensemble.candidates) == [result.job.key for result in best]


def test_an_ensemble_draws_on_both_families_and_has_the_compact_parsers_vectors(plan, small_biaffine):
    options = {"preset": "best", "encoder": small_biaffine["encoder"], "borrow": "none", "vectors": "none"}
    machine = simulate(plan(time_budget="30m", **options))
    ensemble = next(result.job for result in machine.journal.latest.values() if result.job.stage == "ensemble")
    assert {machine.journal.latest[key].job.family for key in ensemble.candidates} == {"biaffine", "compact"}
    assert ensemble.candidates_family == "biaffine"
    assert not ensemble.dataset.encoder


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
    clock = WallClock(Costs(lambda job: [job], lambda job: 1000), 9000, never, machine, machine.journal)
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
    assert {result.job.system for result in runs[0].results} == set(BASE_SCORES) - {"biaffine"}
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


def test_no_fold_is_so_long_that_the_last_fits_overrun_on_many_workers(plan, monkeypatch):
    monkeypatch.setattr(Folds, "_pooled_figures", lambda folds, parts: {})
    monkeypatch.setattr("trainables.parser._BOOKKEEPING_SHARE", 4)  # Fits are as dear as on a larger corpus.
    machine = simulate(plan(task="compact", time_budget="10m", dev=None, folds=5, parallel=8), workers=8)
    assert machine.now < 1.05 * machine.end


def test_a_counted_trial_is_not_spent_on_a_first_look(plan):
    machine = simulate(plan(task="compact", trials=1, time_budget="1h"))
    assert [decision.reason for decision in machine.journal.decisions.values()] == ["portfolio"]


@pytest.mark.parametrize(("seconds", "count"), [(80, 2), (225, 2), (235, 3)])
def test_further_jobs_join_a_round_only_if_they_shorten_none_before_them(seconds, count):
    """Two workers share the round, and each job takes 100 seconds, or 115 with its margin."""
    clock = WorkClock(Costs(lambda job: [job], lambda job: 10 * job.config["epochs"]), seconds, never, 2, 2, True)
    first, *further = (
        FitParser(system="compact", family="compact", dataset=FreshDataset(), data="", config={"epochs": 10}, seed=seed)
        for seed in range(3)
    )
    assert len(with_room_for([first], further, clock)) == count
