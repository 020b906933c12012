"""Whether the Ray cluster that is connected has, or can launch, a node with some resources."""

import math
import re
import time
from typing import Any, cast

import ray
from ray._private.ray_constants import DEBUG_AUTOSCALING_STATUS
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.autoscaler._private.util import format_readonly_node_type
from ray.autoscaler.v2.utils import is_autoscaler_v2
from ray.core.generated import autoscaler_pb2
from ray.experimental.internal_kv import _internal_kv_get
from ray.util.placement_group import placement_group, remove_placement_group

ANSWER_SECONDS = 60  # The autoscaler looks at the cluster every five.
_APPLE_CHIP = re.compile(r"accelerator_type:M\d(-\w+)?")  # Such as M2-Pro. NVIDIA's M10 and M60 have two digits.


def node_resources(count_apple_gpus: bool = False) -> list[dict[str, float]]:
    """Of each live node. Ray counts Apple Silicon as a GPU, but it has no CUDA."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [
        node | {"GPU": 0} if any(map(_APPLE_CHIP.fullmatch, node)) and not count_apple_gpus else node for node in nodes
    ]


def can_place(bundle: dict[str, float], joined: bool, if_unknown: bool) -> bool:
    """Ray does not publish the kinds of node that it can launch. So ask for the bundle, and hear if it is refused."""

    def is_there(count_apple_gpus: bool = False) -> bool:
        nodes = node_resources(count_apple_gpus)
        return any(all(node.get(name, 0) >= amount for name, amount in bundle.items()) for node in nodes)

    if is_there() or not joined:
        return is_there()
    if is_there(count_apple_gpus=True):  # Ray would place the bundle there, and the autoscaler would never be asked.
        return if_unknown
    if not is_autoscaler_v2():
        return if_unknown and not _is_started_by_hand()
    head = GcsClient(ray.get_runtime_context().gcs_address)
    group, deadline, asked_at = placement_group([bundle]), time.monotonic() + ANSWER_SECONDS, math.inf
    try:
        while time.monotonic() < deadline and not is_there():
            status = cast(Any, autoscaler_pb2).GetClusterStatusReply.FromString(head.get_cluster_status())
            state, verdict = status.cluster_resource_state, status.autoscaling_state
            if verdict.last_seen_cluster_resource_state_version > asked_at:
                return not any(group.id.hex() in gang.details for gang in verdict.infeasible_gang_resource_requests)
            if any(group.id.hex() in gang.details for gang in state.pending_gang_resource_requests):
                asked_at = min(asked_at, state.cluster_resource_state_version)
            time.sleep(0.2)
        return is_there() or if_unknown
    finally:
        remove_placement_group(group)


def _is_started_by_hand() -> bool:
    """Such a cluster runs autoscaler v1 only to report on itself, and there each node is a kind of its own."""
    own_kind, deadline = format_readonly_node_type(ray.get_runtime_context().get_node_id()), time.monotonic() + 15
    while b"autoscaler_report" not in (status := _internal_kv_get(DEBUG_AUTOSCALING_STATUS) or b""):
        if time.monotonic() > deadline:
            break
        time.sleep(0.2)
    return own_kind.encode() in status
