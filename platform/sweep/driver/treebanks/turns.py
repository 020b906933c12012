"""Works out how many treebanks are swept at once, and how they divide the cluster and the time."""

import math
from dataclasses import dataclass

from platform.cluster.connection import local_memory
from platform.sweep.engine.share import ClusterShare

MOST_AT_ONCE = 8  # Each has a driver on this machine, which also writes to MLflow.
BYTES_A_DRIVER = 2 * 2**30  # This machine must have so much memory for each driver.
HANDOVER_SECONDS = 5  # A sweep ends so long before its turn does, for its process to exit.


@dataclass(frozen=True)
class TreebankTurns:
    """Treebanks are swept a few at a time, and each such group has an equal part of any time budget.

    Attributes:
        count: The number of turns.
        at_once: The most treebanks in a turn.
    """

    count: int
    at_once: int

    @classmethod
    def of(cls, treebanks: int, places: int) -> "TreebankTurns":
        """Return the fewest turns for some treebanks, on a cluster that could run a trial for each of `places`."""
        most = max(min(places, MOST_AT_ONCE, local_memory() // BYTES_A_DRIVER), 1)
        count = max(math.ceil(treebanks / most), 1)
        return cls(count, at_once=max(math.ceil(treebanks / count), 1))

    def deadline(self, position: int, begins: float, ends: float) -> float:
        """Return when the treebank at a position, counted from 0, must end, if all the turns lie between two times.

        A treebank starts as soon as there is room for it, so it gains the time that an earlier one leaves.
        """
        turn = position // self.at_once
        return begins + (ends - begins) * (turn + 1) / self.count - HANDOVER_SECONDS


def divide(cores: int, gpus: float, sweeps: int) -> list[ClusterShare]:
    """Divide a cluster among sweeps. Each gets at least one core, and the first get any that are left over.

    The oldest sweep must come first. Then no share shrinks when a sweep ends, whether or not another takes its place.
    """
    each, left_over = divmod(max(cores, sweeps), sweeps)
    return [ClusterShare(cores=each + (position < left_over), gpus=gpus / sweeps) for position in range(sweeps)]
