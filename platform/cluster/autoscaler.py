"""Asks the connected cluster's autoscaler whether it can launch a node.

This module uses three of Ray's internals, because no public interface tells a node that is on its way from one that
can never come. Autoscaler v2 reports the requests that it finds infeasible, but `ray status` and its SDK leave them
out. A time-out cannot stand in for that report, as a cloud may take ten minutes to start a node. So Ray's minor version
is pinned, and `tests/platform/cluster/test_autoscaler.py` fails if these internals change.
"""

import subprocess
import sysconfig
from pathlib import Path
from typing import Any, cast

import ray
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.autoscaler.v2.utils import is_autoscaler_v2
from ray.core.generated import autoscaler_pb2
from ray.util.placement_group import PlacementGroup, placement_group, remove_placement_group
from tenacity import RetryError, Retrying, retry_if_result, stop_after_delay, wait_fixed

ANSWER_SECONDS = 60  # How long to wait for an answer. The autoscaler looks at the cluster every five seconds.
REPORT_SECONDS = 15  # How long a cluster that has just started may take to write its first status report.
_POLL_SECONDS = 0.2
_REPORT_HEADING = "Autoscaler status"


def can_launch(bundle: dict[str, float]) -> bool | None:
    """Return whether the autoscaler can launch a node with these resources, or None if it does not say.

    The only way to ask is to request the resources, so a node that can be launched may start.
    """
    if not is_autoscaler_v2():
        return False if _is_started_by_hand() else None
    group = placement_group([bundle])
    polling = Retrying(
        retry=retry_if_result(lambda answer: answer is None),
        wait=wait_fixed(_POLL_SECONDS),
        stop=stop_after_delay(ANSWER_SECONDS),
    )
    try:
        return polling(_ResourceRequest(group).answer)
    except RetryError:
        return None
    finally:
        remove_placement_group(group)


class _ResourceRequest:
    """A placement group, watched until autoscaler v2 has judged it."""

    def __init__(self, group: PlacementGroup) -> None:
        self._group = group
        self._head = GcsClient(ray.get_runtime_context().gcs_address)
        self._pending_since: int | None = None  # The first version of the cluster's state in which the group waited.

    def answer(self) -> bool | None:
        """Return whether the group can be placed, or None if the autoscaler has not seen it yet."""
        if ray.util.placement_group_table(self._group)["state"] == "CREATED":
            return True
        status = cast(Any, autoscaler_pb2).GetClusterStatusReply.FromString(self._head.get_cluster_status())
        cluster = status.cluster_resource_state
        autoscaler = status.autoscaling_state
        if self._pending_since is None:
            if self._is_among(cluster.pending_gang_resource_requests):
                self._pending_since = cluster.cluster_resource_state_version
        elif autoscaler.last_seen_cluster_resource_state_version > self._pending_since:
            return not self._is_among(autoscaler.infeasible_gang_resource_requests)
        return None

    def _is_among(self, requests: Any) -> bool:
        return any(self._group.id.hex() in request.details for request in requests)


def _is_started_by_hand() -> bool:
    """Return whether the cluster's nodes were started with `ray start`, so that it can launch no more.

    Such a cluster runs autoscaler v1 only to report on itself. It has no kinds of node, so its report lists each node
    by its id.
    """
    polling = Retrying(
        retry=retry_if_result(lambda report: _REPORT_HEADING not in report),
        wait=wait_fixed(_POLL_SECONDS),
        stop=stop_after_delay(REPORT_SECONDS),
        retry_error_callback=lambda _: "",
    )
    return str(ray.get_runtime_context().get_node_id()) in polling(_status_report)


def _status_report() -> str:
    """Return what `ray status` prints, which is nothing if the head does not answer."""
    program = Path(sysconfig.get_path("scripts"), "ray")
    command = [str(program) if program.exists() else "ray", "status", "--address"]
    address = ray.get_runtime_context().gcs_address
    try:
        return subprocess.run([*command, address], capture_output=True, text=True, timeout=ANSWER_SECONDS).stdout
    except subprocess.TimeoutExpired:
        return ""
