"""What a Ray cluster has or can launch, and so what trials ask of it."""

import logging
import math
import secrets
import time
from dataclasses import dataclass
from typing import Any, cast

import ray
from ray._private.ray_constants import DEBUG_AUTOSCALING_STATUS
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.autoscaler._private.util import format_readonly_node_type
from ray.autoscaler.v2.utils import is_autoscaler_v2
from ray.core.generated import autoscaler_pb2
from ray.exceptions import RayError, RayTaskError
from ray.experimental.internal_kv import _internal_kv_get
from ray.util.placement_group import placement_group, remove_placement_group
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import arcsweep
from arcsweep.errors import InputError
from platform import cluster
from platform.sweep.settings import Request
from platform.sweep.storage import Storage

MOST_TRIALS_A_GPU = 8
UNSEEN_GPU_SHARE = 0.25  # Before there is a GPU node whose cores could be counted.
LEAST_WAITING = 4
ANSWER_SECONDS = 60  # The autoscaler looks at the cluster every five.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Capacity:
    request: Request
    gpu_share: float

    @classmethod
    def survey(cls, request: Request, wants_gpu: bool) -> "Capacity":
        """Tune would wait forever for resources that the cluster can never have, so they are refused here."""
        joined, asked = bool(request.address), request.gpus_per_trial
        place = "no node of the cluster has one, and its autoscaler can launch none" if joined else "there is none here"
        share = (_natural_share() if asked is None else asked) * wants_gpu
        if share and can_place({"CPU": 1, "GPU": share}, joined, if_unknown=bool(asked)):
            log.info("Trials that can use a GPU ask for %g of one.", share)
            return cls(request, share)
        if share and asked:
            raise InputError(f"--gpus-per-trial {asked:g}: a trial needs a GPU beside a core, but {place}.")
        if not can_place({"CPU": 1}, joined, if_unknown=True):
            raise InputError(f"a trial needs a core, but {place}. Start a worker, or raise its `max_workers`.")
        return cls(request, 0)

    def slots(self) -> int:
        """How many trials to have under way now. On a cluster some wait, for it is they that make it grow."""
        cores = cluster.cores()
        return self.request.parallel or cores + max(cores, LEAST_WAITING) * bool(self.request.address)


def _natural_share() -> float:
    """A trial for each core of a GPU node."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("GPU")]
    if not nodes:
        return UNSEEN_GPU_SHARE
    trials = max(math.ceil(node.get("CPU", 1) / node["GPU"]) for node in nodes)
    return float(math.floor(10_000 / min(trials, MOST_TRIALS_A_GPU)) / 10_000)


def can_place(bundle: dict[str, float], joined: bool, if_unknown: bool) -> bool:
    """Ray does not publish the kinds of node that it can launch. So ask for the bundle, and hear if it is refused."""

    def is_there() -> bool:
        nodes = (node["Resources"] for node in ray.nodes() if node["Alive"])
        return any(all(node.get(name, 0) >= amount for name, amount in bundle.items()) for node in nodes)

    if is_there() or not joined:
        return is_there()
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


def check_nodes(storage: Storage, is_named: bool) -> None:
    """Every node that can run a trial now must have this release, and see the storage that the driver sees."""
    storage.write(marker := f"marker-{secrets.token_hex(8)}", b"")
    looks = {
        node["NodeManagerHostname"] + f" ({node['NodeID'][:8]})": _look.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote(storage.root, marker)
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("CPU")
    }
    try:
        if not (looks or is_named):
            raise InputError(
                "the cluster has no workers yet. Give --storage an S3 URI, or a folder that they will see."
            )
        for node, look in looks.items():
            try:
                version, sees = ray.get(look)
            except RayTaskError as error:
                raise InputError(f"the node {node} lacks Arcsweep, or cannot open --storage: {error.cause}") from None
            except RayError:  # It has just left.
                continue
            if version != arcsweep.__version__:
                raise InputError(f"the node {node} has Arcsweep {version}. Install {arcsweep.__version__} there.")
            if not sees:
                raise InputError(
                    f"the node {node} does not see {storage.root}. Give --storage an S3 URI, or a shared folder."
                )
    finally:
        storage.delete(marker)


@ray.remote(num_cpus=0)
def _look(root: str, marker: str) -> tuple[str, bool]:
    return arcsweep.__version__, Storage(root).holds(marker)
