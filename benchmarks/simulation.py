"""Runs the product's searches on a simulated clock. A function stands in for training."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.queue import Queue
from platform.sweep.engine.steps import Steps
from trainables.job import TrialJob

DOMAIN = "custom"  # The name that a corpus of `--train` gives its one domain.


class Trained(NamedTuple):
    """What training a job up to its `until` gives."""

    las: float
    seconds: float  # From the start of its schedule.


class UnwrittenJournal(Journal):
    """A journal that is kept only in memory."""

    def __init__(self) -> None:
        super().__init__(Path("/nonexistent"))

    def _append(self, contents: list[dict[str, Any]]) -> None:
        for content in contents:
            self._replay(content)


@dataclass
class SimulatedMachine:
    """Some workers, which run the jobs of a queue as the engine does. It is a `Machine`.

    Attributes:
        workers: Their number. It may be changed while jobs run, as a cluster's is.
        train: Says what a job scores, and how long it takes.
        journal: Where the results go.
        now: The simulated time.
        busy_spans: When each job began, and when it ended or was given up.
    """

    workers: int
    train: Callable[[TrialJob], Trained]
    journal: Journal = field(default_factory=UnwrittenJournal)
    now: float = 0
    busy_spans: list[tuple[float, float]] = field(default_factory=list)

    @property
    def busy_seconds(self) -> float:
        """The time that all the workers together have spent on jobs."""
        return sum(ends - begins for begins, ends in self.busy_spans)

    def seconds(self) -> float:
        return self.now

    def cores(self) -> int:
        return self.workers

    def slots(self) -> int:
        return self.workers

    def speed_up(self, job: TrialJob) -> float:
        return 1

    def start_up(self, job: TrialJob) -> float:
        return 0

    def run(self, steps: Steps, halts_at: float = float("inf")) -> None:
        """Run all the steps. Jobs that would end after `halts_at` are given up then."""
        queue = Queue(steps, is_wanted=lambda job: job.id not in self.journal.results)
        running: list[tuple[float, str, Result]] = []
        while queue.prepare():
            while len(running) < self.workers and (pack := queue.take(0, self.workers)):
                (job,) = pack
                result = self._result_of(job)
                heapq.heappush(running, (result.ended, job.id, result))
            if running[0][0] > halts_at:
                self.now = max(self.now, halts_at)
                self.busy_spans += [(ends - result.seconds, self.now) for ends, _, result in running]
                running = []
                queue.abandon()
                continue
            self.now, _, result = heapq.heappop(running)
            self.busy_spans.append((self.now - result.seconds, self.now))
            self.journal.add(result)
            queue.end(result.job, result.seconds)

    def _result_of(self, job: TrialJob) -> Result:
        trained = self.train(job)
        earlier = self.journal.furthest.get(job.key)
        seconds = trained.seconds - (self.train(earlier.job).seconds if earlier else 0)
        fields = {
            "job": job,
            "began": earlier.progress if earlier else 0,
            "progress": job.until,
            "scores": {DOMAIN: {"las": trained.las, "uas": trained.las}},
            "seconds": seconds,
            "ended": self.now + seconds,
            "picked": list(range(len(job.needs))) if job.stage == "ensemble" else [],
        }
        return Result.model_validate(fields)
