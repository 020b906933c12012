"""What the engine uses of Tune's interface for extensions. These fail if a new release of Ray changes any of it."""

import inspect
import pickle
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from ray import tune
from ray.tune.execution.tune_controller import TuneController
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from platform.sweep.engine import tuner
from platform.sweep.engine.capacity import RETRIES
from trainables.dataset import FreshDataset
from trainables.parser import FitParser


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (tuner._Feeder, Searcher),
        (tuner._NewestFirst, FIFOScheduler),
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


def test_the_scheduler_is_asked_and_can_list_the_trials():
    assert ".choose_trial_to_run(" in inspect.getsource(TuneController)
    assert "tune_controller.get_trials()" in inspect.getsource(FIFOScheduler)
    trials = [SimpleNamespace(status=status) for status in (Trial.PENDING, Trial.PENDING, Trial.RUNNING)]
    assert tuner._NewestFirst().choose_trial_to_run(SimpleNamespace(get_trials=lambda: trials)) is trials[1]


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
