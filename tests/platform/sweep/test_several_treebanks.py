"""A run over several treebanks: how it divides the cluster and the time, and what it keeps when it is cut short.

All but the last test give the run stand-ins for Ray and for its drivers, which take some seconds each to start.
"""

import json
import math
import subprocess
import sys
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from threading import Timer
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import cpu_count

from arcsweep.errors import InputError
from platform.cluster import connection
from platform.store.home import Home
from platform.sweep import SweepInterrupted
from platform.sweep.driver.planning import Planner
from platform.sweep.driver.treebanks import running, turns
from platform.sweep.driver.treebanks.plan import RunPlan
from platform.sweep.driver.treebanks.turns import HANDOVER_SECONDS, TreebankTurns, divide
from platform.sweep.engine.journal import Journal
from platform.sweep.engine.share import ClusterShare
from platform.sweep.engine.stopping import StopRequest
from platform.sweep.spec.options import Invocation
from platform.sweep.spec.request import Request
from trainables.storage import Storage

TREEBANKS = ["Basque-Toy", "Czech-Toy", "Danish-Toy"]
SPACE = "compact: {word_dim: 16, lstm: [12, 16], layers: 1, arc_dim: 16, label_dim: 16, epochs: 2}"


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    """Two cores, and memory for any number of drivers."""
    monkeypatch.setattr(connection, "local_cores", lambda: 2)
    monkeypatch.setattr("platform.sweep.spec.resolve.local_cores", lambda: 2)
    monkeypatch.setattr(turns, "BYTES_A_DRIVER", 1)


@pytest.fixture(scope="module")
def options(sample, write_treebank, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    for number, name in enumerate(TREEBANKS):
        sentences = sample.corpus.train[60 * number :]
        (data / f"UD_{name}").mkdir()
        for split, part in {"train": sentences[:40], "dev": sentences[40:50], "test": sentences[50:60]}.items():
            write_treebank(data / f"UD_{name}/xx_toy-ud-{split}.conllu", part)
    (data / "space.yaml").write_text(SPACE)
    return {"corpus": "ud:" + ",".join(TREEBANKS), "data": data, "task": "compact", "space": data / "space.yaml"}


def flags(options):
    return [word for name, value in options.items() for word in (Request.flag(name), value)]


def plan_of(home, resume=None, **typed):
    planner = Planner(Home.at(home), Invocation(resume=resume), typed, ExitStack())
    return RunPlan.asked_for(planner, Request.given(typed, {}))


@pytest.fixture
def coordinate(monkeypatch):
    """Runs a plan with drivers that end one by one, the oldest first. Each calls `at_end` with its treebank's name.

    Returns the outcome, and the drivers. A driver records its sweep's settings, as a real one does.
    """
    winner = SimpleNamespace(dev={"las": 50})
    result = SimpleNamespace(domains={"general": winner}, metric="las")
    pool = SimpleNamespace(cores=lambda: 2, places=lambda: 2, gpus=lambda: 0, grow_if_full=lambda: None)
    monkeypatch.setattr(running, "stored_results", lambda *_: iter([result]))
    monkeypatch.setattr(connection, "invitation", lambda: None)

    def run(plan, at_end=lambda treebank: None):
        drivers = []

        class Driver:
            def __init__(self, briefing, display):
                self.assignment, self.cores, self.was_interrupted = briefing.assignment, [], False
                self.seconds = briefing.deadline - plan.asked_at
                _, planned = briefing.planner.plan(self.assignment, self.seconds, ExitStack())
                self.settings = planned.spec.settings
                (folder := plan.planner.home.sweep(self.assignment.sweep)).mkdir(exist_ok=True)
                StopRequest(Storage(str(folder))).withdraw()
                Journal(folder).start(self.settings)
                self.pipe = object()
                drivers.append(self)

            def allow(self, share):
                self.cores.append(share.cores)

            def listen(self):
                self.failure = at_end(self.assignment.treebank)
                return False

            def interrupt(self):
                self.was_interrupted, self.failure = True, None

            def end(self, seconds):
                return self.failure

        monkeypatch.setattr(running, "DriverProcess", Driver)
        monkeypatch.setattr(running, "wait", lambda pipes, seconds: pipes[:1])
        run.drivers = drivers
        return running.coordinate(plan, pool), drivers

    return run


@given(st.integers(1, 70), st.integers(2, 9))
def test_shares_fill_the_cluster_and_none_shrinks_when_an_older_or_a_newer_sweep_ends(cores, sweeps):
    before = [share.cores for share in divide(cores, 0, sweeps)]
    assert (sum(before), min(before) >= 1, max(before) - min(before) <= 1) == (max(cores, sweeps), True, True)
    for running_after in (sweeps, sweeps - 1):
        after = [share.cores for share in divide(cores, 0, running_after)]
        for ended in range(sweeps):
            kept = before[:ended] + before[ended + 1 :]
            assert all(now >= then for now, then in zip(after, kept, strict=False))


def test_a_hundred_treebanks_start_few_drivers_and_fewer_on_a_small_machine(monkeypatch):
    assert (TreebankTurns.of(100, places=512), TreebankTurns.of(9, places=512)) == (
        TreebankTurns(13, 8),
        TreebankTurns(2, 5),
    )
    monkeypatch.setattr(turns, "BYTES_A_DRIVER", 2**60)
    assert TreebankTurns.of(100, places=512) == TreebankTurns(100, 1)


def test_a_sweep_waits_for_a_core_of_its_own_and_keeps_to_its_gpus():
    share, tasks = ClusterShare(cores=2, gpus=1 / 3), [Future(), Future()]
    Timer(0.05, tasks[0].set_result, [None]).start()
    share.wait_for_core(tasks)
    assert [task.done() for task in tasks] == [True, False]
    asked = [(0, 1), (1 / 6, 1 / 6), (1 / 4, 1 / 4), (1, 0)]
    assert [share.allows_gpus(*pair) for pair in asked] == [True, True, False, True]


def test_the_turns_end_within_the_time_budget_and_the_last_treebank_gets_the_free_core(options, coordinate, tmp_path):
    outcome, drivers = coordinate(plan_of(tmp_path, **options, time_budget="20m"))
    assert list(outcome.results) == TREEBANKS
    assert [driver.assignment.sweep for driver in drivers] == [f"{outcome.name}-{name}" for name in TREEBANKS]
    assert [driver.seconds + HANDOVER_SECONDS for driver in drivers] == pytest.approx([600, 600, 1200], abs=5)
    assert [driver.cores for driver in drivers] == [[1], [1, 1], [1, 2]]
    assert [driver.settings.cores for driver in drivers] == [1, 1, 1]


def test_with_no_time_budget_each_is_planned_as_if_it_were_alone(options, coordinate, tmp_path):
    _, (*_, last) = coordinate(plan_of(tmp_path, **options))
    typed = options | {"corpus": "ud:Danish-Toy"}
    alone = Planner(Home.at(tmp_path), Invocation(), typed, ExitStack()).plan(Request.given(typed, {})).spec.settings
    same = {"cores", "batch", "trials", "work", "data", "sections"}
    assert (last.settings.model_dump(include=same), last.seconds) == (alone.model_dump(include=same), math.inf)


def test_one_failure_loses_no_other_treebank_and_only_that_one_is_resumed(options, coordinate, tmp_path):
    outcome, _ = coordinate(plan_of(tmp_path, **options, name="all"), {"Basque-Toy": "no memory."}.get)
    assert (list(outcome.results), outcome.failures) == (TREEBANKS[1:], {"Basque-Toy": "no memory."})
    assert f"--resume all --home {tmp_path}" in outcome.why_failed()
    outcome, (driver,) = coordinate(plan_of(tmp_path, resume="all"))
    assert (driver.assignment.treebank, driver.cores, list(outcome.results)) == ("Basque-Toy", [2], TREEBANKS)


def test_ctrl_c_interrupts_every_driver_and_a_resume_shares_the_time_that_is_left(options, coordinate, tmp_path):
    def press_ctrl_c(treebank):
        raise KeyboardInterrupt

    plan = plan_of(tmp_path, **options, name="all", time_budget="20m")
    plan = replace(plan, asked_at=plan.asked_at - 400)
    with pytest.raises(SweepInterrupted, match=r"To continue: python -m platform.sweep --resume all --home"):
        coordinate(plan, press_ctrl_c)
    assert [driver.was_interrupted for driver in coordinate.drivers] == [True, True]
    assert coordinate.drivers[0].seconds + HANDOVER_SECONDS == pytest.approx(400 + 800 / 2, abs=5)
    _, drivers = coordinate(plan_of(tmp_path, resume="all"))
    budgets = [driver.settings.request.time_budget + HANDOVER_SECONDS for driver in drivers]
    assert budgets == pytest.approx([400, 400, 800], abs=10)


def test_a_stop_reaches_those_that_run_and_a_resume_also_starts_the_rest(options, coordinate, tmp_path, monkeypatch):
    monkeypatch.setattr("platform.sweep.engine.stopping._POLL_SECONDS", -1)
    stop = StopRequest(Storage(str(tmp_path / "sweeps/all")))
    outcome, _ = coordinate(plan_of(tmp_path, **options, name="all"), lambda treebank: stop.make())
    assert (list(outcome.results), outcome.waiting) == (TREEBANKS[:2], ["Danish-Toy"])
    assert [assignment.treebank for assignment in plan_of(tmp_path, resume="all").assignments] == TREEBANKS[1:]


def test_options_of_a_resume_reach_every_treebank_even_after_an_interruption(options, coordinate, tmp_path):
    coordinate(plan_of(tmp_path, **options, name="all", time_budget="20m"))
    assert not plan_of(tmp_path, resume="all", **options, parallel=1).record.spent  # --space asks for a new search.
    assert not plan_of(tmp_path, resume="all", corpus=options["corpus"], parallel=1).assignments
    assert not any(assignment.is_timed for assignment in plan_of(tmp_path, resume="all", repeats=2).assignments)
    with pytest.raises(InputError, match="--seed must stay as it was in sweep all"):
        plan_of(tmp_path, resume="all", seed=5)

    coordinate(plan_of(tmp_path, resume="all", time_budget="1h", trials=7), {"Danish-Toy": "no memory."}.get)
    _, (driver,) = coordinate(plan_of(tmp_path, resume="all"))
    assert (driver.settings.trials, round(driver.settings.request.time_budget, -2)) == ({"compact": 7}, 3600)


def test_a_run_whose_home_is_lost_is_found_in_its_storage(options, tmp_path):
    storage = str(tmp_path / "storage")
    plan_of(tmp_path / "lost", **options, name="all", storage=storage).record.save(Home.at(tmp_path / "lost"))
    assert len(plan_of(tmp_path / "new", resume="all", storage=storage).assignments) == 3


def test_the_command_knows_a_run_by_its_name(options, invoke, tmp_path):
    home = "--home", tmp_path
    plan_of(tmp_path, **options, name="all").record.save(Home.at(tmp_path))
    assert "the sweep all is not running" in invoke("sweep", "--stop", "all", *home, status=2).stderr
    assert "as all-TREEBANK" in invoke("trials", "all", *home, status=2).stderr
    assert "named all exists" in invoke("sweep", "--corpus", "sample", "--name", "all", *home, status=2).stderr
    plans = json.loads(invoke("sweep", "--resume", "all", "--dry-run", "--json", *home).stdout)
    assert (plans["sweep"], [plan["corpus"] for plan in plans["sweeps"]]) == ("all", TREEBANKS)
    (tmp_path / "sweeps/all/treebanks.json").write_text('{"format": 2}')
    assert "its format is 2" in invoke("sweep", "--resume", "all", *home, status=2).stderr


def test_a_budget_that_is_too_short_for_the_turns_is_refused_with_one_that_is_enough(options, invoke, tmp_path):
    command = "sweep", *flags(options), "--home", tmp_path, "--dry-run", "--time-budget"
    error = invoke(*command, "50s", status=2).stderr
    assert "0:50 is too short for the 2 turns" in error
    assert "3 treebanks, 2 at a time" in invoke(*command, error.split()[-3]).stdout


PROGRAM = """
import json
from platform.sweep import run

done = run(**{options!r}, objective=lambda trial: -trial.megabytes)
again = run(resume=done.name, home={options!r}["home"], objective=lambda trial: 0)
assert again.sweeps["Czech-Toy"].result == done.sweeps["Czech-Toy"].result
print(json.dumps([done.name, {{name: sweep.result.as_json() for name, sweep in done.sweeps.items()}}]))
"""


@pytest.mark.slow
def test_a_program_sweeps_two_treebanks_side_by_side_on_a_core_each(options, environment, tmp_path):
    options = {name: str(value) for name, value in options.items()}
    options |= {"corpus": "ud:Basque-Toy,Czech-Toy", "home": str(tmp_path), "parallel": 2}
    if cpu_count() < 2:
        pytest.skip("it needs two cores")
    line = [sys.executable, "-c", PROGRAM.format(options=options)]
    done = subprocess.run(line, env=environment, capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stderr
    name, results = json.loads(done.stdout)
    assert list(results) == TREEBANKS[:2]
    assert [result["trials"]["workers"] for result in results.values()] == [1, 1]
    first, second = (Journal(tmp_path / f"sweeps/{name}-{treebank}") for treebank in results)
    assert second.settings.started < min(result.ended for result in first.results.values())
    for journal, result in zip((first, second), results.values(), strict=True):
        smallest = min(journal.latest.values(), key=lambda trial: trial.megabytes)
        assert (journal.settings.steered_by, result["domains"]["general"]["key"]) == (["objective"], smallest.job.key)
