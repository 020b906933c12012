"""Decides which paused trials are trained further, by asynchronous successive halving (Li et al. 2020)."""

import math
from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from trainables.job import TrialJob

# The shares of its training at which a trial pauses and is compared with others. The last is its end.
RUNGS = (1 / 3, 2 / 3, 1.0)
PROMOTED_SHARE = 1 / 3  # The share of the trials at a rung that go on to the next.


class Promotable(NamedTuple):
    """A trial that has earned further training."""

    job: TrialJob  # The job that takes it to the next rung.
    began: float  # The share of its training that is done.


class _Entrant(NamedTuple):
    score: float
    job: TrialJob
    progress: float  # It can be past the rung, since a fit pauses only between epochs.


@dataclass
class Rungs:
    """The trials of one search that have paused, at each rung."""

    _entrants: dict[float, list[_Entrant]] = field(default_factory=dict)  # The best comes first.
    _exempt: dict[str, _Entrant | None] = field(default_factory=dict)  # By their keys. They are None until they pause.
    _furthest: dict[str, float] = field(default_factory=dict)  # The highest rung of each trial, by its key.
    _under_way: dict[str, float] = field(default_factory=dict)  # The rung that each such job trains to, by its id.

    def exempt(self, job: TrialJob) -> None:
        """Let a trial go on to its end once it has entered, without being compared."""
        self._exempt[job.key] = None

    def note_start(self, job: TrialJob) -> None:
        """Record that a trial is being trained up to a rung."""
        self._furthest[job.key] = max(job.until, self._furthest.get(job.key, 0))
        self._under_way[job.id] = job.until

    def note_end(self, job: TrialJob) -> None:
        """Record that such a job has ended, whether or not it then enters its rung."""
        del self._under_way[job.id]

    def enter(self, job: TrialJob, score: float, progress: float) -> None:
        """Record the score of a trial that has paused."""
        entrant = _Entrant(score, job, progress)
        if job.key in self._exempt:
            self._exempt[job.key] = entrant
        else:
            insort(self._entrants.setdefault(job.until, []), entrant, key=lambda other: (-other.score, other.job.key))

    def promotable(self, is_closing: bool = False) -> Iterator[Promotable]:
        """Yield the exempt trials that wait, and then the leaders that wait at each rung, from the highest rung down.

        Args:
            is_closing: Whether no new trial will start. The leaders of a rung that no job can still reach are then
                counted by rounding up, so that a search of any size ends with a whole model.
        """
        for entrant in self._exempt.values():
            if entrant and self._waits(entrant):
                yield Promotable(entrant.job.but(until=1.0), entrant.progress)
        full_below = min(self._under_way.values(), default=1) if is_closing else 0
        for rung, entrants in sorted(self._entrants.items(), reverse=True):
            rounded = math.ceil if rung < full_below else math.floor
            next_rung = next(share for share in RUNGS if share > rung)
            for leader in filter(self._waits, entrants[: rounded(PROMOTED_SHARE * len(entrants))]):
                yield Promotable(leader.job.but(until=next_rung), leader.progress)

    def _waits(self, entrant: _Entrant) -> bool:
        return self._furthest.get(entrant.job.key, 0) <= entrant.job.until
