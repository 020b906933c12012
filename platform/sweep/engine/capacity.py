"""What jobs ask of a Ray cluster, and how tasks are sent to it."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Self, cast

import ray
from threadpoolctl import threadpool_limits

import trainables.device
from arcsweep.errors import InputError
from platform.cluster import connection
from platform.cluster.placement import can_place, node_resources
from platform.sweep.engine.share import ClusterShare
from platform.sweep.spec.request import Request
from trainables.job import T, TaskJob, TrialJob

RETRIES = 4  # How often a job is tried again if its process, its node or the storage fails.
UNSEEN_GPU_SHARE = 0.25  # The share that a job asks for before there is a GPU node whose cores could be counted.
LEAST_WAITING = 4  # The fewest trials that are kept waiting on a cluster, so that it grows.
_POLL_SECONDS = 1
_SHARE_RESOLUTION = 10_000  # Ray counts resources to four decimals.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Capacity:
    """The cluster that is connected, as one sweep uses it."""

    request: Request
    gpu_share: float  # The least share that a job gets if it can use a GPU. With no GPUs it is 0.
    share: ClusterShare | None = None  # The sweep's part of the cluster, if it does not have the whole.
    _tasks: set[Future[Any]] = field(default_factory=set)  # Those that may be unfinished, if it has a share.

    @classmethod
    def survey(cls, request: Request, wants_gpu: bool, share: ClusterShare | None = None) -> Self:
        """Find what the cluster can give a sweep, some of whose jobs may be able to use a GPU.

        Raises:
            InputError: A trial needs what the cluster can never have. Tune would wait for that forever.
        """
        if wants_gpu and (gpu_share := _usable_gpu_share(request)):
            return cls(request, gpu_share, share)
        if not can_place({"CPU": 1}, _is_joined(request), if_unknown=True):
            raise InputError(
                f"a trial needs a core, but {_there_is_none(request)}. Start a worker, or raise its `max_workers`."
            )
        return cls(request, 0, share)

    def gpus_for(self, job: TrialJob | TaskJob[Any]) -> float:
        """Return the share of a GPU to ask Ray for."""
        if not self.gpu_share or not job.gpu_share():
            return 0
        return self.request.gpus_per_trial or max(job.gpu_share(), self.gpu_share)

    def submit(self, job: TaskJob[T]) -> Future[T]:
        """Start a task on the cluster. A sweep that has a share first waits until one of its own cores is free."""
        if not self.share:
            return self._send(job)
        self.share.wait_for_core(self._tasks)
        self._tasks.difference_update([task for task in self._tasks if task.done()])
        future = self._send(job)
        self._tasks.add(future)
        return future

    def _send(self, job: TaskJob[T]) -> Future[T]:
        gpus = self.gpus_for(job)
        task = _ON_GPU.options(num_gpus=gpus) if gpus else _ON_CPU
        return cast(Future[T], task.remote(job).future())

    def stream(self, jobs: Iterable[TaskJob[T]]) -> Iterator[T]:
        """Yield tasks' results in order. Jobs are drawn only as fast as the cluster takes them, to bound memory."""
        begun: deque[Future[T]] = deque()
        for job in jobs:
            begun.append(self.submit(job))
            while len(begun) > self.slots():
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()

    def follow(self, job: TaskJob[Iterator[T]], must_halt: Callable[[], bool]) -> Iterator[T]:
        """Run a long task, and yield what it yields. It is killed, and nothing more comes, once it `must_halt`."""
        task = _YIELDING.options(num_gpus=self.gpus_for(job)).remote(job)
        try:
            while not must_halt():
                is_ready, _ = ray.wait([task], timeout=_POLL_SECONDS)
                if is_ready:
                    reference = next(task, None)
                    if reference is None:
                        return
                    yield ray.get(reference)
        finally:
            ray.cancel(task, force=True)

    def at_once(self, job: TaskJob[Any]) -> int:
        """Return how many such tasks the cluster can run side by side. It is at least one, which makes it grow."""
        usable = self.share or ClusterShare(connection.cores(), ray.cluster_resources().get("GPU", 0))
        count = usable.cores
        if gpus := self.gpus_for(job):
            count = min(count, int(usable.gpus / gpus))
        return max(count, 1)

    def slots(self) -> int:
        """Return how many trials to have under way. On a cluster some wait, for it is they that make it grow."""
        if self.share:
            return self.share.cores
        if self.request.parallel:
            return self.request.parallel
        cores = connection.cores()
        waiting = max(cores, LEAST_WAITING) if _is_joined(self.request) else 0
        return cores + waiting

    def has_gpu_for(self, job: TrialJob, under_way: Iterable[TrialJob]) -> bool:
        """Return whether a trial may start beside those that are under way, as far as a share of the GPUs goes."""
        return not self.share or self.share.allows_gpus(sum(map(self.gpus_for, under_way)), self.gpus_for(job))


def _run_task(job: TaskJob[Any]) -> Any:
    with threadpool_limits(1):
        return job.run(trainables.device.device())


def _run_yielding_task(job: TaskJob[Iterator[T]]) -> Iterator[T]:
    with threadpool_limits(1):
        yield from job.run(trainables.device.device())


_YIELDING: Any = ray.remote(max_retries=RETRIES, max_calls=1)(_run_yielding_task)
_ON_CPU = ray.remote(max_retries=RETRIES)(_run_task)
_ON_GPU = ray.remote(max_retries=RETRIES, max_calls=1)(_run_task)  # Only a process that ends frees all its GPU memory.


def _usable_gpu_share(request: Request) -> float:
    """Return the least share of a GPU that a job is to get, or 0 if the sweep must do without."""
    asked = request.gpus_per_trial
    is_joined = _is_joined(request)
    share = _share_for_each_core() if asked is None else asked
    if not share:
        return 0
    if not can_place({"CPU": 1, "GPU": share}, is_joined, if_unknown=bool(asked)):
        if asked:
            raise InputError(
                f"--gpus-per-trial {asked:g}: a trial needs a GPU beside a core, but {_there_is_none(request)}."
            )
        return 0
    if not (is_joined or asked or _has_cuda()):
        log.warning("This machine has a GPU, but torch has no CUDA for it. The sweep runs on the CPU.")
        return 0
    log.info("Jobs that can use a GPU ask for %s%g of one.", "" if asked else "at least ", share)
    return share


def _share_for_each_core() -> float:
    """Return the share of a GPU that lets every core of a GPU node run a trial."""
    nodes = [node for node in node_resources() if node.get("GPU")]
    if not nodes:
        return UNSEEN_GPU_SHARE
    cores_for_a_gpu = max(math.ceil(node.get("CPU", 1) / node["GPU"]) for node in nodes)
    return float(math.floor(_SHARE_RESOLUTION / max(cores_for_a_gpu, 1)) / _SHARE_RESOLUTION)


def _has_cuda() -> bool:
    """Return whether torch can use a GPU here. Ray also counts those that the installed torch was not built for."""
    import torch

    return torch.cuda.is_available()


def _is_joined(request: Request) -> bool:
    """Return whether the sweep may be on a cluster, which a program may have joined before it asked for the sweep."""
    return bool(request.address) or connection.is_joined()


def _there_is_none(request: Request) -> str:
    if _is_joined(request):
        return "no node of the cluster has one, and its autoscaler can launch none"
    return "there is none here"
