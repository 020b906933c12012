"""What the engine uses of Tune's interface for extensions. These fail if a new release of Ray changes any of it."""

import inspect
import pickle
from types import SimpleNamespace

import pytest
from ray import tune
from ray.tune.execution.tune_controller import TuneController
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from platform.sweep.engine import tuner


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(tuner._Feeder, Searcher), (tuner._NewestFirst, FIFOScheduler), (tuner._Recorder, tune.Callback)],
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
