"""The two clocks by which a sweep spends its budget: real time, and predicted work.

Both keep a timetable of the jobs that are under way, from which they predict when another job would end. A sweep's time
is divided into *rounds*, one for each experiment.
"""

import math
from abc import ABC, abstractmethod
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.steps import Pause, Steps, Wait
from trainables.job import TrialJob

GRACE_SHARE = 0.025  # Trials are given up when their round is over by this share of the whole budget.
_START_UP_MATTERS = 60  # A worker's first fit also imports and compiles, so one of fewer seconds tells little.


def never() -> bool:
    """The `is_stopped` of a sweep that is only predicted or simulated."""
    return False


@dataclass(frozen=True)
class Costs:
    """What a clock knows of jobs."""

    # Returns the fits that make up a job, which are one for each fold in cross-validation.
    parts_of: Callable[[TrialJob], list[TrialJob]]
    # Returns the predicted CPU seconds of one such fit, from start to end, on the reference core.
    seconds_of: Callable[[TrialJob], float]


class _Booking(NamedTuple):
    """One fit in the timetable."""

    ends: float
    part: TrialJob
    job: TrialJob


class Clock(ABC):
    """A sweep's time, in seconds from its start.

    Attributes:
        end: When the last trial must have ended. It is infinite if only the numbers of trials are limited.
        deadline: When the present round ends.
        longest_allowed: The most seconds that one whole fit may take in the present round.
        is_stopped: Says whether the user has asked the sweep to end with what it has.
        is_timed: Whether its end is a time budget, which no job may overrun, and not an amount of work.
    """

    def __init__(self, costs: Costs, end: float, is_stopped: Callable[[], bool], is_timed: bool) -> None:
        self.is_timed = is_timed
        self.longest_allowed = math.inf
        self.end = end
        self.deadline = end
        self.is_stopped = is_stopped
        self._costs = costs
        self._bookings: list[_Booking] = []  # The one that ends first comes first.

    @property
    @abstractmethod
    def now(self) -> float:
        """The seconds since the sweep's start."""

    @property
    @abstractmethod
    def workers(self) -> int:
        """How many fits run at once."""

    @abstractmethod
    def has_room(self) -> bool:
        """Return whether a search should start another job before it waits for a result."""

    @abstractmethod
    def wait(self) -> Steps:
        """Wait until a job has ended, or until there may be room for another."""

    @abstractmethod
    def admit(self, job: TrialJob) -> bool:
        """Return whether a job that an experiment asks for may run."""

    @abstractmethod
    def charge(self) -> None:
        """Count the jobs in the timetable as done, since an experiment has waited for them all."""

    def pace(self, job: TrialJob) -> float:
        """Return how many of this clock's seconds such a job takes for each that is predicted."""
        return 1

    def start_up(self, job: TrialJob) -> float:
        """Return the seconds that such a job takes beyond its predicted ones, however short it is."""
        return 0

    def is_late(self) -> bool:
        """Return whether no further job would be admitted in this round."""
        return self.is_stopped()

    def is_overdue(self) -> bool:
        """Return whether the round is so late that its trials are to be given up."""
        return False

    def begin_round(self, seconds: float) -> None:
        """Start a round that may take so long."""
        self.deadline = self.now + seconds
        self.longest_allowed = math.inf

    def parts_of(self, job: TrialJob) -> list[TrialJob]:
        """Return the fits that make up a job."""
        return self._costs.parts_of(job)

    def seconds(self, job: TrialJob, began: float = 0) -> float:
        """Return the predicted time of one of a job's fits, if this share of its schedule is done already."""
        part = self._costs.parts_of(job)[0]
        return self.start_up(part) + (job.until - began) * self._costs.seconds_of(part) * self.pace(part)

    def longest_fit(self, job: TrialJob) -> float:
        """Return the most seconds that a fit of such a job could have in what is left of the round."""
        turns = math.ceil(len(self._costs.parts_of(job)) / self.workers)
        return min((self.deadline - self.now) / turns, self.longest_allowed)

    def fits(self, job: TrialJob, began: float = 0) -> bool:
        """Return whether a job that is started next would end within the round."""
        if self.deadline == math.inf:
            return True
        return self.seconds(job) <= self.longest_allowed and self._ends(job, began)[-1] <= self.deadline

    def book(self, job: TrialJob, began: float = 0) -> None:
        """Put a job in the timetable, unless it is there."""
        if job.id in self.jobs_under_way():
            return
        for ends, part in zip(self._ends(job, began), self._costs.parts_of(job), strict=True):
            insort(self._bookings, _Booking(ends, part, job), key=lambda booking: booking.ends)

    def jobs_under_way(self) -> set[str]:
        """Return the ids of the jobs in the timetable."""
        return {booking.job.id for booking in self._bookings}

    def _ends(self, job: TrialJob, began: float) -> list[float]:
        """Return when each fit of a job would end, if each goes to the worker that is free first."""
        now = self.now
        workers = self.workers
        seconds = self.seconds(job, began)
        busy_until = [max(booking.ends, now) for booking in self._bookings[-workers:]]
        idle_workers = workers - len(busy_until)
        free_at = [now] * idle_workers + busy_until
        ends = []
        for _ in self._costs.parts_of(job):
            ends.append(free_at.pop(0) + seconds)
            insort(free_at, ends[-1])
        return ends


class WorkClock(Clock):
    """A clock on which every job takes exactly its predicted time.

    A search waits for jobs in the order in which they end on this clock, so its choices are the same on every run.
    """

    def __init__(
        self, costs: Costs, end: float, is_stopped: Callable[[], bool], workers: int, slots: float, is_timed: bool
    ) -> None:
        """`slots` is the number of jobs that a search starts before it waits. Some queue, so that no core is idle."""
        super().__init__(costs, end, is_stopped, is_timed)
        self._now = 0.0
        self._workers = workers
        self._slots = slots

    @property
    def now(self) -> float:
        return self._now

    @property
    def workers(self) -> int:
        return self._workers

    def has_room(self) -> bool:
        return len(self._bookings) < self._slots

    def wait(self) -> Steps:
        ended = self._bookings.pop(0)
        self._now = max(self._now, ended.ends)
        if not any(booking.job is ended.job for booking in self._bookings):
            yield Wait([ended.job])

    def admit(self, job: TrialJob) -> bool:
        """Only searches are limited by work. Whatever else was asked for is run."""
        return not self.is_stopped()

    def charge(self) -> None:
        self._now = max([self._now, *(booking.ends for booking in self._bookings)])
        self._bookings = []


class Machine(Protocol):
    """The real time and the real workers, or a simulation of them."""

    def seconds(self) -> float:
        """Return the seconds since the sweep's start."""

    def cores(self) -> int:
        """Return how many fits can run at once at present."""

    def slots(self) -> int:
        """Return how many to have under way. On a cluster some wait, which makes it grow."""

    def speed_up(self, job: TrialJob) -> float:
        """Return how many times as fast as on the reference core a job is expected to be, by the hardware it gets."""

    def start_up(self, job: TrialJob) -> float:
        """Return the seconds of a job that this hardware does not shorten."""


class WallClock(Clock):
    """The real time. It corrects its predictions by how long the jobs so far have taken."""

    def __init__(
        self, costs: Costs, end: float, is_stopped: Callable[[], bool], machine: Machine, journal: Journal
    ) -> None:
        super().__init__(costs, end, is_stopped, is_timed=True)
        self._machine = machine
        self._journal = journal
        # The predicted and the real seconds of the fits so far, by their kind.
        self._timings: dict[object, _Timings] = {}
        self._of_all_on_cpu = _Timings()
        self._warm_workers: set[tuple[str, int]] = set()

    @property
    def now(self) -> float:
        return self._machine.seconds()

    @property
    def workers(self) -> int:
        return max(self._machine.cores(), 1)

    def has_room(self) -> bool:
        return len(self._bookings) < self._machine.slots()

    def wait(self) -> Steps:
        workers = self.workers
        while self._bookings and not self._note_results() and self.workers == workers:
            if self.is_stopped() or self.is_overdue():
                yield Wait()  # The engine gives up the trials that are under way.
                self.charge()
            yield Pause()

    def admit(self, job: TrialJob) -> bool:
        """Admit a job that a search has booked, and book any other that can end in time."""
        self._note_results()
        if job.id in self.jobs_under_way():
            return True
        if self.is_stopped() or not self.fits(job):
            return False
        self.book(job)
        return True

    def pace(self, job: TrialJob) -> float:
        if timings := self._timings.get(_kind(job)):
            return timings.pace()
        # Another kind may only have been predicted too high. It is worse to make a fit too long than too brief.
        cautious_pace = max(self._of_all_on_cpu.pace(), 1)
        return cautious_pace / self._machine.speed_up(job)

    def start_up(self, job: TrialJob) -> float:
        return self._machine.start_up(job)

    def is_late(self) -> bool:
        return self.is_stopped() or self.now >= self.deadline

    def is_overdue(self) -> bool:
        """A sweep that has no model yet is never overdue."""
        if self.now <= self.deadline + GRACE_SHARE * self.end:
            return False
        return any(result.complete for result in self._journal.latest.values())

    def charge(self) -> None:
        self._note_results()
        self._bookings = []

    def _note_results(self) -> bool:
        """Take the fits that have ended out of the timetable, and return whether there were any."""
        results = self._journal.results
        ended = [results[booking.part.id] for booking in self._bookings if booking.part.id in results]
        self._bookings = [booking for booking in self._bookings if booking.part.id not in results]
        for result in ended:
            self._learn_pace(result)
        return bool(ended)

    def _learn_pace(self, result: Result) -> None:
        predicted = result.share_trained * self._costs.seconds_of(result.job)
        worker = result.node, result.process
        is_mostly_start_up = worker not in self._warm_workers and predicted < _START_UP_MATTERS
        self._warm_workers.add(worker)
        if result.error or predicted <= 0 or is_mostly_start_up:
            return
        seconds = max(result.seconds - self.start_up(result.job), result.seconds / 2)  # A warm worker starts sooner.
        self._timings.setdefault(_kind(result.job), _Timings()).add(predicted, seconds)
        if not result.gpu:
            self._of_all_on_cpu.add(predicted, result.seconds)


@dataclass
class _Timings:
    """Fits real seconds to predicted ones by least squares. So long fits count most, and start-up costs least."""

    # The sums start from one imagined fit of this many seconds that went as predicted.
    _PRIOR_SECONDS = 10

    products: float = _PRIOR_SECONDS**2
    squares: float = _PRIOR_SECONDS**2

    def add(self, predicted: float, real: float) -> None:
        self.products += predicted * real
        self.squares += predicted**2

    def pace(self) -> float:
        return self.products / self.squares


def _kind(job: TrialJob) -> object:
    """Return what a job shares with those whose predictions are wrong by about the same factor.

    A frozen encoder's fit is brief and gains little from a GPU, so it says nothing of one that is tuned.
    """
    return job.stage, job.system, job.dataset.encoder, job.config.get("tuning")
