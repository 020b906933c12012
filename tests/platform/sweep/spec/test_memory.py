"""A sweep on one machine runs no more fits over an encoder at once than it has the memory for."""

import pytest

from platform.sweep.spec.encoders import EncoderHardware, within_memory
from platform.sweep.spec.request import Request

XLM_R = {"biaffine": {"encoder": ["FacebookAI/xlm-roberta-base"]}}
EIGHT_CORES = EncoderHardware(cores=8)


@pytest.mark.parametrize(("gibibytes", "parallel"), [(4, 1), (8, 1), (16, 2), (32, 5), (64, None)])
def test_the_trials_at_once_follow_the_memory(gibibytes, parallel):
    assert within_memory(Request(), XLM_R, EIGHT_CORES, gibibytes * 2**30).parallel == parallel


def test_the_users_own_number_stands_and_a_sweep_with_no_encoder_has_no_limit():
    assert within_memory(Request(parallel=6), XLM_R, EIGHT_CORES, 2**33).parallel == 6
    assert within_memory(Request(), {"compact": {}}, EIGHT_CORES, 2**33).parallel is None
