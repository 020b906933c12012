"""The part of a cluster that one sweep may use, while other sweeps of its run have the rest."""

from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any

_LOOK_SECONDS = 1  # How often a sweep that waits looks whether its share has grown.
_GPU_TOLERANCE = 1e-6  # Shares of a GPU are fractions such as a third, which floats hold inexactly.


@dataclass
class ClusterShare:
    """It changes while the sweep runs, as other sweeps end and as the cluster grows.

    Ray never runs more jobs than there are cores, but it gives a free core to whoever asks first, and a worker keeps
    its core from trial to trial. So each sweep must ask for no more than its share, or another would starve.
    """

    cores: int
    gpus: float

    def wait_for_core(self, tasks: Collection[Future[Any]]) -> None:
        """Return once so few of a sweep's tasks are unfinished that it may start another."""
        while len(unfinished := [task for task in tasks if not task.done()]) >= self.cores:
            wait(unfinished, _LOOK_SECONDS, FIRST_COMPLETED)

    def allows_gpus(self, in_use: float, wanted: float) -> bool:
        """Return whether a sweep may start a trial that wants some GPU. It may always have one such trial."""
        return not (in_use and wanted) or in_use + wanted <= self.gpus + _GPU_TOLERANCE
