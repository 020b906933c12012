"""Divides a sweep's time among its experiments, and makes the clock that keeps it."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from arcsweep.family import capabilities
from platform.cluster import connection
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import Journal
from platform.sweep.search.clock import Costs, WallClock, WorkClock, never
from platform.sweep.spec.costs import finishing_time, fit_seconds
from platform.sweep.spec.encoders import LEAST_GPU_SPEED_UP
from platform.sweep.spec.settings import Spec
from trainables.job import TrialJob
from trainables.parser import FitParser

if TYPE_CHECKING:  # It imports Ray.
    from platform.sweep.engine.capacity import Capacity

MOST_RESERVED = 0.12  # No experiment of a known cost has more than this share of the time kept for it.
LEAST_WORK = 60  # However dear its other parts, a plan that is counted in work gives its trials so many seconds.
SMALL_NETWORK_SPEED_UP = 2  # How much faster a fit with no encoder is taken to be on a GPU, until one has been timed.
ENCODER_START_UP = 40  # The seconds in which a fit on a GPU loads, exports and packs its encoder, on the CPU.
_CORES_SECONDS = 2  # How often the cluster's size is looked up.


class Claim(NamedTuple):
    """What an experiment asks of the time."""

    share: float  # Its weight among the experiments that can use any amount of time, or 0 if it is not one of them.
    seconds: float  # What it is predicted to take by the clock, if it has no share.


def round_seconds(claims: Sequence[Claim], seconds_left: float) -> float:
    """Return how long the first of some experiments may take, so that enough is left for the others."""
    if seconds_left == math.inf:
        return math.inf
    own, *later = claims
    reserved = sum(min(claim.seconds, MOST_RESERVED * seconds_left) for claim in later if not claim.share)
    free = seconds_left - reserved
    return free * own.share / sum(claim.share for claim in claims) if own.share else free


@dataclass
class RealMachine:
    """The time since a sweep was asked for, and the cluster that it runs on."""

    capacity: "Capacity"
    began: float  # As `time.time` counts.
    encoder_speed_up: float = 1
    _size: tuple[int, int] = (0, 0)  # The cores and the slots.
    _size_known_until: float = 0

    def seconds(self) -> float:
        return time.time() - self.began

    def cores(self) -> int:
        cores, slots = self._present_size()
        return min(cores, slots)

    def slots(self) -> int:
        return self._present_size()[1]

    def speed_up(self, job: TrialJob) -> float:
        has_gpu = self.capacity.gpus_for(job) > 0
        if _trains_encoder(job):
            return max(LEAST_GPU_SPEED_UP if has_gpu else 1, self.encoder_speed_up)
        return SMALL_NETWORK_SPEED_UP if has_gpu else 1

    def start_up(self, job: TrialJob) -> float:
        return ENCODER_START_UP if self.capacity.gpus_for(job) and _trains_encoder(job) else 0

    def _present_size(self) -> tuple[int, int]:
        if time.monotonic() > self._size_known_until:
            self._size = connection.cores(), self.capacity.slots()
            self._size_known_until = time.monotonic() + _CORES_SECONDS
        return self._size


def _trains_encoder(job: TrialJob) -> bool:
    return isinstance(job, FitParser) and capabilities(job.family).has_encoder


def wall_clock(spec: Spec, journal: Journal, capacity: "Capacity", is_stopped: Callable[[], bool]) -> WallClock:
    """Return the clock of a sweep that has a time budget."""
    machine = RealMachine(capacity, spec.settings.resumed, spec.settings.encoder_speed_up)
    return WallClock(_costs(spec, journal), spec.seconds_left - finishing_time(spec), is_stopped, machine, journal)


def work_clock(spec: Spec, journal: Journal, preparing: float, is_stopped: Callable[[], bool] = never) -> WorkClock:
    """Return the clock of a plan that is counted in work. It starts after the predicted time of `preparing`.

    For a sweep with a time budget it is the clock on which that sweep is expected to run.
    """
    settings = spec.settings
    is_timed = bool(spec.request.time_budget)
    budget = spec.seconds_left if is_timed else settings.work or math.inf
    end = budget - preparing - finishing_time(spec)
    slots: float = max(settings.batch, 2 * settings.cores)
    if settings.search == "grid":  # It reads no result, and so need wait for none.
        slots = math.inf
    elif end == math.inf:
        slots *= len(spec.systems)
    least = 0 if is_timed else LEAST_WORK
    return WorkClock(_costs(spec, journal), max(end, least), is_stopped, settings.cores, slots, is_timed)


def _costs(spec: Spec, journal: Journal) -> Costs:
    return Costs(Folds(spec, journal).parts, partial(fit_seconds, spec))
