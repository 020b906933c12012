"""Takes jobs from a search as they become ready, and packs short ones together by their measured cost."""

import math
from collections import deque
from collections.abc import Callable

from platform.sweep.engine.steps import Pause, Prepare, Steps, Wait
from trainables.job import TrialJob

_NEWEST_WEIGHT = 0.2  # The weight of the latest job in the moving average of its kind's seconds.


class Queue:
    """The jobs that a search has asked for, and that have not ended. It drops those that are not wanted."""

    def __init__(self, steps: Steps, is_wanted: Callable[[TrialJob], bool]) -> None:
        self._steps = steps
        self._is_wanted = is_wanted
        self._pause: Wait | Prepare | None = Wait()  # The step at which the search stands, or None once it has ended.
        self._ready: deque[TrialJob] = deque()
        self._open: set[str] = set()  # The ids of the jobs that are ready or under way.
        self._seconds: dict[object, float] = {}  # The recent cost of each kind of job.
        self._alone: set[str] = set()  # The ids of the jobs that may not share a pack.

    def has_trials(self) -> bool:
        """Return whether a trial is ready or under way. If not, the search has ended, or has reached a `Prepare`."""
        return bool(self._open) or self._pull()

    def prepare(self) -> bool:
        """Carry out each `Prepare` that the search has reached, and return whether a trial follows."""
        while not self.has_trials() and isinstance(self._pause, Prepare):
            self._pause.call()
            self._pause = Wait()
        return self.has_trials()

    def take(self, seconds: float, slots: int) -> list[TrialJob]:
        """Return the next pack: one job, or short ones of one kind. It is empty if no job is ready.

        Args:
            seconds: The longest that a pack of several jobs should take.
            slots: The number of packs that can run at once. A pack takes no more than its share of the ready work.
        """
        if not (self._ready or self._pull()):
            return []
        ready_seconds = self._fill(seconds, slots)
        first = self._ready.popleft()
        pack = [first]
        seconds_left = min(seconds, ready_seconds / slots) - self._cost(first)
        while self._ready and _kind(self._ready[0]) == _kind(first):
            seconds_left -= self._cost(self._ready[0])
            if seconds_left <= 0:
                break
            pack.append(self._ready.popleft())
        return pack

    def end(self, job: TrialJob, seconds: float | None) -> None:
        """Note that a job has ended, and how long it took. `seconds` is None if it failed."""
        self._open.remove(job.id)
        if seconds:
            average = self._seconds.get(_kind(job), seconds)
            self._seconds[_kind(job)] = (1 - _NEWEST_WEIGHT) * average + _NEWEST_WEIGHT * seconds

    def hand_back(self, jobs: list[TrialJob], alone: bool = False) -> None:
        """Put jobs that were taken back at the front. With `alone`, each will get a pack to itself."""
        self._ready.extendleft(reversed(jobs))
        if alone:
            self._alone.update(job.id for job in jobs)

    def abandon(self) -> None:
        """Give up every job that is ready or under way. The search goes on as if they had ended with no result."""
        self._ready.clear()
        self._open.clear()

    def _fill(self, seconds: float, slots: int) -> float:
        """Draw short jobs from the search until every slot could have a full pack. Return the ready work's seconds."""
        total = sum(min(self._cost(job), seconds) for job in self._ready)
        while self._cost(self._ready[-1]) < seconds and total < seconds * slots and self._pull():
            total += min(self._cost(self._ready[-1]), seconds)
        return total

    def _cost(self, job: TrialJob) -> float:
        """Return a job's expected seconds. They are infinite if it must run alone, or its kind is not yet measured."""
        return math.inf if job.id in self._alone else self._seconds.get(_kind(job), math.inf)

    def _pull(self) -> bool:
        """Make one more job ready, unless a wait, a `Prepare` or the end comes first. Return whether it did."""
        while isinstance(self._pause, Wait) and self._is_over(self._pause):
            step = next(self._steps, None)
            if isinstance(step, Pause):
                self._pause = Wait([])
                if self._open:
                    return False
                continue
            if not isinstance(step, TrialJob):
                self._pause = step
                continue
            self._pause = Wait([])  # The search waits for nothing, and may go straight on.
            if step.id not in self._open and self._is_wanted(step):
                self._ready.append(step)
                self._open.add(step.id)
                return True
        return False

    def _is_over(self, wait: Wait) -> bool:
        if wait.jobs is None:
            return not self._open
        return not any(job.id in self._open for job in wait.jobs)


def _kind(job: TrialJob) -> object:
    """Return what a job shares with those that take about as long."""
    return job.stage, job.variant, job.data, job.until
