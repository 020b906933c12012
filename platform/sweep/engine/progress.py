"""Live progress on stderr: a bar in a terminal, and a line now and then in a log."""

import math
import time
from datetime import timedelta
from typing import Self

from rich import progress

from platform.cli import stderr

LOG_SECONDS = 10  # The least time between two lines of a log.
_LEAST_WORK = 1e-6  # Every job counts for something, so that the share done is never zero.


class Progress:
    """A context manager that shows how far a sweep is. Work is in the units of `TrialJob.cost`: rough CPU seconds.

    Attributes:
        total: The work of this run, without what was done before a resume. Callers add to it as they find more.
    """

    def __init__(self, total: float, done: dict[str, float], metric: str) -> None:
        """Start the clock from which the time left is estimated.

        Args:
            total: The work of the whole sweep, with any that was done before a resume.
            done: The work done before a resume, by job key. `advance` updates this dictionary in place.
            metric: The name of the score to show, such as `las`.
        """
        self.total = total - sum(done.values())
        self._work_by_job = done
        self._metric = metric.upper()
        self._work_this_run = 0.0
        self._best_score = 0.0
        self._started = time.monotonic()
        self._last_logged = -math.inf
        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.BarColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=stderr,
            transient=True,
            disable=not stderr.is_terminal,
        )
        self._task = self._bar.add_task("starting", total=1)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def advance(self, stage: str, job: str, cost: float, score: float = 0) -> None:
        """Count a job that has ended.

        Args:
            stage: The kind of job.
            job: Its key.
            cost: All its work so far. If it was stopped early and then continued, only the increase is counted.
            score: Its mean dev score, if it has one.
        """
        self._work_this_run += max(cost - self._work_by_job.get(job, 0), _LEAST_WORK)
        self._work_by_job[job] = cost
        self._best_score = max(self._best_score, score)
        share = self._work_this_run / max(self.total, self._work_this_run)
        text = self._describe(stage, share)
        self._bar.update(self._task, completed=share, description=text)
        if not stderr.is_terminal and time.monotonic() - self._last_logged > LOG_SECONDS:
            self._last_logged = time.monotonic()
            stderr.print(text)

    def _describe(self, stage: str, share: float) -> str:
        facts = [f"{stage} fits", f"{share:.0%} of all work"]
        if self._best_score:
            facts.append(f"best mean dev {self._metric} {self._best_score:.2f}")
        seconds_left = (time.monotonic() - self._started) * (1 - share) / share
        facts.append(f"about {timedelta(seconds=round(seconds_left))} left")
        return ", ".join(facts)
