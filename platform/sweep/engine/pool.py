"""The cluster as a run over several treebanks sees it: what there is to divide, and how it is made to grow."""

from dataclasses import dataclass, field
from typing import Any

import ray

from platform.cluster import connection
from platform.cluster.placement import node_resources
from platform.sweep.engine.capacity import Capacity
from trainables.job import GPU_SHARES


@dataclass
class Pool:
    """What the sweeps of one run may use together. `capacity` is the cluster as one of them alone would have it."""

    capacity: Capacity
    _demand: list[Any] = field(default_factory=list)  # The tasks that wait for a core, so that the cluster grows.

    def cores(self) -> int:
        """Return the cluster's present cores, or as many of them as --parallel allows."""
        present = connection.cores()
        return min(present, self.capacity.request.parallel or present)

    def gpus(self) -> float:
        """Return the cluster's present GPUs, or 0 if the sweeps use none."""
        return sum(node.get("GPU", 0) for node in node_resources()) if self.capacity.gpu_share else 0

    def places(self) -> int:
        """Return how many sweeps could each run a trial of any kind at the same time."""
        gpus = self.gpus()
        if not gpus:
            return self.cores()
        largest = self.capacity.request.gpus_per_trial or max(*GPU_SHARES.values(), self.capacity.gpu_share)
        return min(self.cores(), int(gpus / largest))

    def grow_if_full(self) -> None:
        """Have some empty tasks wait on a cluster that is full, for an autoscaler launches nodes for what waits.

        A single sweep keeps trials waiting instead. Here those would take the cores of another sweep.
        """
        cores = connection.cores()
        wanted = self.capacity.slots() - cores
        if not connection.is_joined() or wanted <= 0 or ray.available_resources().get("CPU", 0) >= 1:
            return
        if self._demand:
            _, self._demand = ray.wait(self._demand, num_returns=len(self._demand), timeout=0)
        self._demand += [_take_a_core.remote() for _ in range(wanted - len(self._demand))]


@ray.remote(num_cpus=1)
def _take_a_core() -> None:
    """End at once."""
