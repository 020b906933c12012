"""What the engine uses of Tune's interface for extensions. These fail if a new release of Ray changes any of it."""

import inspect
import pickle
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from ray import tune
from ray.air.execution._internal.actor_manager import RayActorManager
from ray.exceptions import OutOfMemoryError
from ray.tune.execution.tune_controller import TuneController
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from platform.sweep.driver.launch import SweepInterrupted, explaining_how_to_resume
from platform.sweep.engine import tuner
from platform.sweep.engine.capacity import RETRIES
from trainables.dataset import FreshDataset
from trainables.parser import FitParser


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (tuner._Feeder, Searcher),
        (tuner._OldestWithoutWorker, FIFOScheduler),
        (tuner._Recorder, tune.Callback),
        (tuner._Halt, tune.Stopper),
    ],
)
def test_every_method_for_tune_overrides_one_with_the_same_parameters(ours, theirs):
    names = [name for name in vars(ours) if not name.startswith("_")]
    assert names
    for name in names:
        own, inherited = (list(inspect.signature(getattr(kind, name)).parameters) for kind in (ours, theirs))
        assert own == inherited, name


def test_the_scheduler_is_asked_and_can_see_the_trials_and_their_workers():
    source = inspect.getsource(TuneController)
    assert ".choose_trial_to_run(" in source
    assert "self._actor_manager.is_actor_started(tracked_actor)" in source
    assert "tracked_actor = self._trial_to_actor[trial]" in source
    assert callable(RayActorManager.is_actor_started)
    assert "tune_controller.get_trials()" in inspect.getsource(FIFOScheduler)


def test_a_freed_worker_goes_to_the_oldest_trial_that_has_none_starting():
    running = Mock(status=Trial.RUNNING)
    starting, unplaced, newest = (Mock(status=Trial.PENDING, num_failures=0) for _ in range(3))
    trials = [running, starting, unplaced, newest]
    controller = SimpleNamespace(
        get_trials=lambda: trials,
        _trial_to_actor={running: "placed", starting: "placed", unplaced: "asked for"},
        _actor_manager=SimpleNamespace(is_actor_started=lambda actor: actor == "placed"),
    )
    choose = tuner._OldestWithoutWorker().choose_trial_to_run
    assert choose(controller) is unplaced
    newest.num_failures = 1
    assert choose(controller) is newest
    newest.num_failures = 0
    trials.remove(unplaced)
    assert choose(controller) is newest
    trials.remove(newest)
    assert choose(controller) is None


def test_a_trials_error_is_read_from_its_local_file(tmp_path):
    assert "pickled_error_file" in inspect.getsource(Trial.handle_error)
    assert isinstance(Trial.pickled_error_file, property)
    path = tmp_path / "error.pkl"
    path.write_bytes(pickle.dumps(OSError("full")))
    assert tuner._error_of(SimpleNamespace(pickled_error_file=str(path))).args == ("full",)
    assert tuner._error_of(SimpleNamespace(pickled_error_file=None)) is None


@pytest.mark.parametrize(("failures", "is_given_up"), [(2, False), (RETRIES, False), (RETRIES + 1, True)])
def test_a_job_fails_only_after_all_its_restarts_though_tune_gives_up_sooner(failures, is_given_up):
    """Tune does so when the idle worker that it reuses for a trial has died."""
    assert isinstance(Trial.num_failures, property)
    job = FitParser(system="mst", family="mst", dataset=FreshDataset(), data="d", config={}, seed=0)
    results, queue = [], Mock()
    recorder = tuner._Recorder(
        Mock(supervisor=Mock(on_result=results.append)), queue, {"id": tuner._OpenPack([job], None)}
    )
    recorder.on_trial_error(0, [], SimpleNamespace(trial_id="id", pickled_error_file=None, num_failures=failures))
    assert [result.transient for result in results] == ([True] if is_given_up else [])
    assert queue.hand_back.called != is_given_up


def test_a_worker_that_is_killed_for_its_memory_stops_the_sweep_with_a_remedy():
    with (
        pytest.raises(SweepInterrupted, match=r"ran out of memory.*--parallel.*--resume big") as stopped,
        explaining_how_to_resume("sweep --resume big"),
        tuner._unwrapping_lack_of_memory(),
    ):
        RayActorManager._actor_task_failed(Mock(), Mock(), OutOfMemoryError("pages of Ray's diagnosis"))
    assert stopped.value.status == 3
