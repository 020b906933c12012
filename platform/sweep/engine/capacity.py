"""What jobs ask of a Ray cluster, whether its nodes can run them, and sending tasks to it."""

import logging
import math
import secrets
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, cast

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from threadpoolctl import threadpool_limits

import arcsweep
import trainables.device
from arcsweep.errors import InputError
from platform.cluster import connection
from platform.cluster.placement import can_place, node_resources
from platform.sweep.spec.request import Request
from trainables.job import T, TaskJob, TrialJob
from trainables.storage import Storage

RETRIES = 4  # For a job whose process, node or storage failed.
UNSEEN_GPU_SHARE = 0.25  # Before there is a GPU node whose cores could be counted.
LEAST_WAITING = 4

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Capacity:
    request: Request
    gpu_share: float  # The least that a job gets if it can use a GPU. With no GPUs it is 0.

    @classmethod
    def survey(cls, request: Request, wants_gpu: bool) -> "Capacity":
        """Tune would wait forever for resources that the cluster can never have, so they are refused here."""
        joined, asked = bool(request.address), request.gpus_per_trial
        place = "no node of the cluster has one, and its autoscaler can launch none" if joined else "there is none here"
        share = (_natural_share() if asked is None else asked) * wants_gpu
        if share and can_place({"CPU": 1, "GPU": share}, joined, if_unknown=bool(asked)):
            if joined or asked or _has_cuda():
                log.info("Jobs that can use a GPU ask for %s%g of one.", "" if asked else "at least ", share)
                return cls(request, share)
            log.warning("This machine has a GPU, but torch has no CUDA for it. The sweep runs on the CPU.")
        elif share and asked:
            raise InputError(f"--gpus-per-trial {asked:g}: a trial needs a GPU beside a core, but {place}.")
        if not can_place({"CPU": 1}, joined, if_unknown=True):
            raise InputError(f"a trial needs a core, but {place}. Start a worker, or raise its `max_workers`.")
        return cls(request, 0)

    def gpus_for(self, job: TrialJob | TaskJob[Any]) -> float:
        needed = self.gpu_share and job.gpu_share()
        return needed and (self.request.gpus_per_trial or max(needed, self.gpu_share))

    def submit(self, job: TaskJob[T]) -> Future[T]:
        task = _ON_GPU.options(num_gpus=gpus) if (gpus := self.gpus_for(job)) else _ON_CPU
        return cast(Future[T], task.remote(job).future())

    def stream(self, jobs: Iterable[TaskJob[T]]) -> Iterator[T]:
        """Their results in order. Jobs are drawn only as fast as the cluster takes them, so memory is bounded."""
        begun = deque[Future[T]]()
        for job in jobs:
            begun.append(self.submit(job))
            while len(begun) > self.slots():
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()

    def at_once(self, job: TaskJob[Any]) -> int:
        """How many such tasks the cluster can run side by side now. At least one, which makes it grow."""
        gpus, cores = self.gpus_for(job), connection.cores()
        return max(min(int(ray.cluster_resources().get("GPU", 0) / gpus), cores) if gpus else cores, 1)

    def slots(self) -> int:
        """How many trials to have under way now. On a cluster some wait, for it is they that make it grow."""
        cores = connection.cores()
        return self.request.parallel or cores + max(cores, LEAST_WAITING) * bool(self.request.address)


def _run_task(job: TaskJob[Any]) -> Any:
    with threadpool_limits(1):
        return job.run(trainables.device.device())


_ON_CPU = ray.remote(max_retries=RETRIES)(_run_task)
_ON_GPU = ray.remote(max_retries=RETRIES, max_calls=1)(_run_task)  # Only a process that ends frees all its GPU memory.


def _has_cuda() -> bool:
    """Ray also counts GPUs that the installed torch was not built for."""
    import torch

    return torch.cuda.is_available()


def _natural_share() -> float:
    """A trial for each core of a GPU node."""
    nodes = [node for node in node_resources() if node.get("GPU")]
    if not nodes:
        return UNSEEN_GPU_SHARE
    trials = max(math.ceil(node.get("CPU", 1) / node["GPU"]) for node in nodes)
    return float(math.floor(10_000 / max(trials, 1)) / 10_000)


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
