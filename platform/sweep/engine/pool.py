"""The cluster as a run over several treebanks sees it: what there is to divide, and how it is made to grow."""

from dataclasses import dataclass, field
from typing import Self

import ray
from ray.util.placement_group import PlacementGroup, placement_group, placement_group_table, remove_placement_group

from platform.cluster import connection
from platform.cluster.placement import node_resources
from platform.sweep.engine.capacity import Capacity
from trainables.job import GPU_SHARES

MOST_WAITING = 64  # The most cores that are asked for at a time, since each request is looked up every second.


@dataclass
class Pool:
    """What the sweeps of one run may use together. As a context manager, it ends by asking for no more cores.

    Attributes:
        capacity: The cluster as one of the sweeps alone would have it.
    """

    capacity: Capacity
    _requests: list[PlacementGroup] = field(default_factory=list)  # Each waits for a core, so that the cluster grows.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for request in self._requests:
            remove_placement_group(request)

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
        """Ask a cluster that is full for more cores, which makes an autoscaler launch nodes. Give back any that came.

        A single sweep keeps trials waiting instead. Here those would take, and keep, the cores of another sweep.
        """
        granted = [request for request in self._requests if placement_group_table(request)["state"] == "CREATED"]
        for request in granted:
            remove_placement_group(request)
            self._requests.remove(request)
        if granted or not connection.is_joined() or ray.available_resources().get("CPU", 0) >= 1:
            return
        wanted = min(self.capacity.slots() - connection.cores(), MOST_WAITING)
        self._requests += [placement_group([{"CPU": 1}]) for _ in range(wanted - len(self._requests))]
