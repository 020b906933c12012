"""The search of one space: what every kind keeps track of, and the search of a grid."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from platform.sweep.engine.journal import Decision, Result
from platform.sweep.search.clock import Clock
from search_spaces.space import Space
from trainables.job import TrialJob


@dataclass
class Search(ABC):
    """Chooses the trials of one space, and learns from their results.

    Attributes:
        space: What it searches.
        count: The most configurations that it tries. With 0 it is closed, and only tells of its earlier trials.
        job_for: Makes the job that trains a whole config.
        score_of: Returns what a result is worth. Higher is better.
        is_favourite: Whether it is expected to give the best model, until results show otherwise.
        spent: The predicted seconds of the jobs that it has started.
        best: Its best whole trial so far.
    """

    space: Space
    count: float
    job_for: Callable[[dict[str, Any]], TrialJob]
    score_of: Callable[[Result], float]
    is_favourite: bool = False
    spent: float = field(default=0, init=False)
    best: Result | None = field(default=None, init=False)
    _tried: set[str] = field(default_factory=set, init=False)  # The keys of its trials.
    _whole_trials: int = field(default=0, init=False)

    @property
    def has_begun(self) -> bool:
        return bool(self._tried)

    @property
    def has_shown_its_worth(self) -> bool:
        """Whether it has a whole trial beside its first, which may have been a brief one."""
        return self._whole_trials > 1

    def owns(self, job: TrialJob) -> bool:
        """Return whether a job is one that this search could have made, in this space or in an earlier one."""
        own = self._at_defaults()
        is_alike = job.stage == own.stage and job.system == own.system
        return is_alike and self.job_for(job.config).key == job.key

    @abstractmethod
    def decide(self, clock: Clock, insists: bool = False) -> Decision | None:
        """Return what to run next, or None if nothing is due or can end in time.

        Args:
            clock: The sweep's clock.
            insists: Whether to start a new trial even if it cannot end in time.
        """

    def note_start(self, job: TrialJob, seconds: float) -> None:
        """Record that a job was started, which is predicted to take so many seconds."""
        self._tried.add(job.key)
        self.spent += seconds

    def note_result(self, result: Result) -> None:
        """Learn from one of its jobs that has ended."""
        self._whole_trials += result.complete
        if result.complete and (not self.best or self.score_of(result) > self.score_of(self.best)):
            self.best = result

    def close(self) -> None:  # noqa: B027 (a search need have nothing to close)
        """End the search."""

    def _at_defaults(self) -> TrialJob:
        return self.job_for(self.space.complete(self.space.usual()))


@dataclass
class GridSearch(Search):
    """Tries the points of a grid in turn."""

    _points: Iterator[dict[str, Any]] | None = field(default=None, init=False)

    def decide(self, clock: Clock, insists: bool = False) -> Decision | None:
        if not self._points or (insists and not self.has_begun):
            self._points = self.space.grid()
        while len(self._tried) < self.count and (point := next(self._points, None)) is not None:
            job = self.job_for(self.space.complete(point))
            if job.key not in self._tried and (insists or clock.fits(job)):
                return Decision.of(job, "grid")
            if clock.is_late():
                break
        return None
