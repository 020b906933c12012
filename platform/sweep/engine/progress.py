"""Live progress on stderr: a bar in a terminal, and a line now and then in a log."""

import math
import time
from datetime import timedelta
from typing import Protocol, Self

from rich import progress

from platform.cli import stderr

LOG_SECONDS = 10  # The least time between two lines of a log, for each sweep that writes to it.
_LEAST_WORK = 1e-6  # Every job counts for something, so that the share done is never zero.


class Display(Protocol):
    """Where one sweep's progress is shown."""

    def show(self, share: float, text: str) -> None:
        """Show the share of the sweep that is done, from 0 to 1, and a few words on it."""

    def hide(self) -> None:
        """Stop showing it."""


class Bars:
    """The progress of the sweeps that are running, on stderr."""

    def __init__(self) -> None:
        self._bars = progress.Progress(
            progress.SpinnerColumn(),
            progress.BarColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=stderr,
            transient=True,
            disable=not stderr.is_terminal,
        )

    def bar(self, title: str = "") -> Display:
        """Add a bar, whose texts begin with any title."""
        self._bars.start()
        return _Bar(self._bars, f"{title}: " if title else "")


class _Bar:
    def __init__(self, bars: progress.Progress, prefix: str) -> None:
        self._bars = bars
        self._prefix = prefix
        self._task = bars.add_task(prefix, total=1)
        self._last_logged = -math.inf

    def show(self, share: float, text: str) -> None:
        self._bars.update(self._task, completed=share, description=self._prefix + text)
        is_due = time.monotonic() - self._last_logged > LOG_SECONDS * len(self._bars.tasks)
        if share and is_due and not stderr.is_terminal:
            self._last_logged = time.monotonic()
            stderr.print(self._prefix + text)

    def hide(self) -> None:
        self._bars.remove_task(self._task)
        if not self._bars.tasks and stderr.is_terminal:
            self._bars.stop()


class Progress:
    """A context manager that shows how far a sweep is. Work is in predicted CPU seconds.

    Attributes:
        total: The work of this run, without what was done before a resume. Callers add to it as they find more.
    """

    def __init__(
        self, display: Display, total: float, done: dict[str, float], metric: str, ends: float, is_timed: bool
    ) -> None:
        """Start the clock from which the time left is estimated.

        Args:
            display: Where it is shown.
            total: The work of the whole sweep, with any that was done before a resume.
            done: The work done before a resume, by job key. `advance` updates this dictionary in place.
            metric: The name of the score to show, such as `las`.
            ends: When its budget of time or of work should end, as `time.time` counts.
            is_timed: Whether that is a time budget. The share of the time is then shown, and not that of the work.
        """
        self.total = total - sum(done.values())
        self._work_by_job = done
        self._ends = ends
        self._is_timed = is_timed
        self._metric = metric.upper()
        self._work_this_run = 0.0
        self._best_score = 0.0
        self._started = time.monotonic()
        self._display = display

    def __enter__(self) -> Self:
        self._display.show(0, "starting")
        return self

    def __exit__(self, *_: object) -> None:
        self._display.hide()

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
        if self._is_timed:
            elapsed = time.monotonic() - self._started
            share = elapsed / (elapsed + max(self._ends - time.time(), 0))
        self._display.show(share, self._describe(stage, share))

    def _describe(self, stage: str, share: float) -> str:
        facts = [f"{stage} fits", f"{share:.0%} of {'the time' if self._is_timed else 'all work'}"]
        if self._best_score:
            facts.append(f"best mean dev {self._metric} {self._best_score:.2f}")
        seconds_left = (time.monotonic() - self._started) * (1 - share) / share
        if self._ends > time.time():  # The work does not count a long fit until it has ended.
            seconds_left = min(seconds_left, self._ends - time.time())
        facts.append(f"about {timedelta(seconds=round(seconds_left))} left")
        return ", ".join(facts)
