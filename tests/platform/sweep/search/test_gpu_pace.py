"""What the real clock expects of fits over an encoder on a GPU, before and after it has timed one."""

from types import SimpleNamespace

import pytest

from platform.sweep.engine.journal import Result
from platform.sweep.search.clock import Costs, WallClock, never
from platform.sweep.search.rounds import RealMachine
from trainables.dataset import FreshDataset, PretrainedEncoder
from trainables.parser import FitParser

PREDICTED = {"frozen": 180, "full": 5_000}


def fit(tuning):
    dataset = FreshDataset(words=PretrainedEncoder(name="some/encoder"))
    return FitParser(system="biaffine", family="biaffine", dataset=dataset, data="", config={"tuning": tuning}, seed=0)


def test_a_frozen_fit_that_is_mostly_start_up_does_not_rule_out_fine_tuning(monkeypatch):
    monkeypatch.setattr(RealMachine, "cores", lambda self: 1)
    machine = RealMachine(SimpleNamespace(gpus_for=lambda job: 0.25), began=0, encoder_speed_up=25)
    journal = SimpleNamespace(results={})
    clock = WallClock(
        Costs(lambda job: [job], lambda job: PREDICTED[job.config["tuning"]]), 1e12, never, machine, journal
    )
    frozen, full = fit("frozen"), fit("full")
    assert [clock.seconds(frozen), clock.seconds(full)] == pytest.approx([40 + 180 / 25, 40 + 5_000 / 25])
    clock.book(frozen)
    journal.results[frozen.id] = Result(job=frozen, progress=1, seconds=90, gpu=True)
    clock.charge()
    assert [clock.seconds(frozen), clock.seconds(full)] == pytest.approx([90, 240], abs=1)
