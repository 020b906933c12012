"""Takes jobs from a search as they become ready, and packs short ones together by their measured cost."""

import math
from collections import deque
from collections.abc import Callable

from platform.sweep.engine.steps import Prepare, Steps, Wait
from trainables.job import TrialJob


class Queue:
    def __init__(self, steps: Steps, is_wanted: Callable[[TrialJob], bool]) -> None:
        self._steps, self._is_wanted = steps, is_wanted
        self._step: Wait | Prepare | None = Wait()  # Where the search has paused, or None once it has ended.
        self._ready, self._open = deque[TrialJob](), set[str]()  # The ids of jobs that are ready or running.
        self._seconds: dict[object, float] = {}  # The recent cost of each kind of job.
        self._alone: set[str] = set()

    def has_trials(self) -> bool:
        """Whether a trial is ready or running. If not, the search has ended, or has reached a `Prepare`."""
        return bool(self._open) or self._pull()

    def prepare(self) -> bool:
        """Carry out each `Prepare` that the search has reached, and say whether a trial follows."""
        while not self.has_trials() and isinstance(self._step, Prepare):
            self._step.call()
            self._step = Wait()
        return self.has_trials()

    def take(self, seconds: float, slots: int) -> list[TrialJob]:
        """The next pack: one job, or short ones of one kind, for at most `seconds` and a slot's fair share."""
        if not (self._ready or self._pull()):
            return []
        total = sum(min(self._cost(job), seconds) for job in self._ready)
        while self._cost(self._ready[-1]) < seconds and total < seconds * slots and self._pull():
            total += min(self._cost(self._ready[-1]), seconds)
        pack = [first := self._ready.popleft()]
        left = min(seconds, total / slots) - self._cost(first)
        while self._ready and _kind(self._ready[0]) == _kind(first) and (left := left - self._cost(self._ready[0])) > 0:
            pack.append(self._ready.popleft())
        return pack

    def end(self, job: TrialJob, seconds: float | None) -> None:
        """`seconds` is None if the job failed."""
        self._open.remove(job.id)
        if seconds:
            self._seconds[_kind(job)] = 0.8 * self._seconds.get(_kind(job), seconds) + 0.2 * seconds

    def hand_back(self, jobs: list[TrialJob], alone: bool = False) -> None:
        self._ready.extendleft(reversed(jobs))
        self._alone.update(job.id for job in jobs if alone)

    def _cost(self, job: TrialJob) -> float:
        return math.inf if job.id in self._alone else self._seconds.get(_kind(job), math.inf)

    def _pull(self) -> bool:
        """Make one more job ready, unless a wait, a `Prepare` or the end comes first."""
        while isinstance(wait := self._step, Wait):
            if self._open if wait.jobs is None else any(job.id in self._open for job in wait.jobs):
                break
            step = next(self._steps, None)
            self._step = Wait([]) if isinstance(step, TrialJob) else step
            if isinstance(step, TrialJob) and step.id not in self._open and self._is_wanted(step):
                self._ready.append(step)
                self._open.add(step.id)
                return True
        return False


def _kind(job: TrialJob) -> object:
    return job.stage, job.variant, job.data, job.until
