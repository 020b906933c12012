"""Live progress on stderr: a bar in a terminal, and a line now and then in a log."""

import math
import time
from datetime import timedelta
from typing import Self

from rich import progress

from platform.cli import stderr

LOG_SECONDS = 10


class Progress:
    """Work is counted in the units of `TrialJob.cost`. `done` is what a resumed sweep has behind it, by job key."""

    def __init__(self, total: float, done: dict[str, float], metric: str) -> None:
        self.total, self._done, self._metric = total - sum(done.values()), done, metric.upper()
        self._spent = self._best = 0.0
        self._started, self._logged = time.monotonic(), -math.inf
        columns = progress.BarColumn(), progress.TextColumn("{task.description}", markup=False)
        self._bar = progress.Progress(
            progress.SpinnerColumn(), *columns, console=stderr, transient=True, disable=not stderr.is_terminal
        )
        self._task = self._bar.add_task("starting", total=1)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def advance(self, stage: str, job: str, cost: float, score: float = 0) -> None:
        """`cost` is that of the job's work so far, with any that was counted before."""
        now, self._best = time.monotonic(), max(self._best, score)
        self._spent, self._done[job] = self._spent + max(cost - self._done.get(job, 0), 1e-6), cost
        share = self._spent / max(self.total, self._spent)
        remaining = timedelta(seconds=round((now - self._started) * (1 - share) / share))
        note = f"best mean dev {self._metric} {self._best:.2f}" if self._best else ""
        text = ", ".join(filter(None, [f"{stage} fits", f"{share:.0%} of all work", note, f"about {remaining} left"]))
        self._bar.update(self._task, completed=share, description=text)
        if not stderr.is_terminal and now - self._logged > LOG_SECONDS:
            self._logged = now
            stderr.print(text)
