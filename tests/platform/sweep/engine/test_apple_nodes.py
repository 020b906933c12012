"""Ray gives an Apple Silicon node one GPU, and names its chip as an accelerator type."""

import pytest

from platform.sweep.engine.capacity import Capacity
from platform.sweep.spec.encoders import training_device
from platform.sweep.spec.request import Request


@pytest.mark.parametrize(
    ("chips", "device", "share"),
    [(["M1"], "cpu", 0), (["M4-Pro"], "cpu", 0), (["M60"], "cuda", 0.25), (["M2-Max", "T4"], "cuda", 0.5)],
)
def test_only_cuda_nodes_of_a_joined_cluster_count_as_gpus(monkeypatch, chips, device, share):
    resources = [{"CPU": 2 if chip == "T4" else 4, "GPU": 1, f"accelerator_type:{chip}": 1} for chip in chips]
    monkeypatch.setattr("ray.nodes", lambda: [{"Alive": True, "Resources": node} for node in resources])
    request = Request(address="127.0.0.1:6379")
    assert training_device(request, may_launch=True) == device
    assert Capacity.survey(request, wants_gpu=True).gpu_share == share
