"""How the autoscaler is asked. `nodes/test_autoscaling.py` asks a real one that can launch nodes."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply

from platform.cluster import autoscaler
from platform.cluster.authentication import ray_auth_headers

ON_A_LOCAL_RAY = """
import os
from platform.cluster.connection import connect

home = os.environ.get("HOME")
with connect(None):
    import ray
    from platform.cluster import autoscaler, placement

    assert os.environ.get("HOME") == home
    token = os.environ["RAY_AUTH_TOKEN"]
    with connect(None):
        assert os.environ["RAY_AUTH_TOKEN"] == token
    assert ray.is_initialized()

    assert placement.can_place({"CPU": 1}, joined=True, if_unknown=False)
    assert not placement.can_place({"CPU": 1, "unheard of": 1}, joined=True, if_unknown=True)
    group = ray.util.placement_group([{"unheard of": 1}])
    request = autoscaler._ResourceRequest(group)
    while request._pending_since is None:
        request.answer()
"""


@pytest.mark.slow
def test_a_ray_that_is_running_is_reused_and_one_started_by_hand_can_launch_nothing(environment):
    """This also fails if Ray stops listing a waiting placement group as `_ResourceRequest` expects."""
    subprocess.run([sys.executable, "-c", ON_A_LOCAL_RAY], env=environment, check=True, timeout=180)


@pytest.mark.parametrize("is_feasible", [True, False])
def test_only_a_verdict_that_is_newer_than_the_request_counts(monkeypatch, is_feasible):
    status = GetClusterStatusReply()
    head = SimpleNamespace(get_cluster_status=status.SerializeToString)
    monkeypatch.setattr(autoscaler, "GcsClient", lambda address: head)
    monkeypatch.setattr("ray.get_runtime_context", lambda: SimpleNamespace(gcs_address=""))
    monkeypatch.setattr("ray.util.placement_group_table", lambda group: {"state": "PENDING"})
    request = autoscaler._ResourceRequest(SimpleNamespace(id=b"\xab\xcd"))
    status.autoscaling_state.last_seen_cluster_resource_state_version = 7
    assert request.answer() is None

    status.cluster_resource_state.cluster_resource_state_version = 7
    status.cluster_resource_state.pending_gang_resource_requests.add(details="abcd:PACK|PENDING")
    assert [request.answer(), request.answer()] == [None, None]

    status.autoscaling_state.last_seen_cluster_resource_state_version = 8
    status.autoscaling_state.infeasible_gang_resource_requests.add(details="0123" if is_feasible else "abcd")
    assert request.answer() is is_feasible


def test_rays_token_is_sent_only_to_a_cluster_that_uses_one(monkeypatch, tmp_path):
    (tmp_path / "token").write_text("from-a-file\n")
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(tmp_path / "token"))
    monkeypatch.setenv("RAY_AUTH_TOKEN", "from-a-variable")
    monkeypatch.delenv("RAY_AUTH_MODE", raising=False)
    assert ray_auth_headers() == {}
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    assert ray_auth_headers() == {"Authorization": "Bearer from-a-variable"}
    monkeypatch.delenv("RAY_AUTH_TOKEN")
    assert ray_auth_headers() == {"Authorization": "Bearer from-a-file"}
