"""A sweep on one machine runs no more fits over an encoder at once than it has the memory for."""

import math
from types import SimpleNamespace

import pytest

from platform.sweep.spec import encoders
from platform.sweep.spec.encoders import EncoderHardware, with_suitable_encoder, within_memory
from platform.sweep.spec.request import Request

XLM_R = {"biaffine": {"encoder": ["FacebookAI/xlm-roberta-base"]}}


@pytest.mark.parametrize(("gigabytes", "parallel"), [(0, 1), (13, 2), (30, 5), (64, None), (math.inf, None)])
def test_the_trials_at_once_follow_the_memory(gigabytes, parallel):
    assert within_memory(Request(), XLM_R, EncoderHardware(cores=8, gigabytes=gigabytes)).parallel == parallel


def test_the_users_own_number_stands_and_a_sweep_with_no_encoder_has_no_limit():
    small = EncoderHardware(cores=8, gigabytes=4)
    assert within_memory(Request(parallel=6), XLM_R, small).parallel == 6
    assert within_memory(Request(), {"compact": {}}, small).parallel is None


@pytest.mark.parametrize(("gigabytes", "count"), [(20, 1), (40, 2)])
def test_a_long_budget_adds_a_larger_encoder_only_if_two_of_its_fits_have_room(sample, monkeypatch, gigabytes, count):
    monkeypatch.setattr(encoders, "check_encoder", lambda name: None)
    inputs = SimpleNamespace(is_english=False, train=sample.train, corpus=sample.corpus)
    hardware = EncoderHardware(cores=8, gigabytes=gigabytes)
    sections = with_suitable_encoder({"biaffine": {}}, Request(time_budget="100h"), inputs, hardware)
    assert len(sections["biaffine"]["encoder"]) == count
