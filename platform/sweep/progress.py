"""Live progress on stderr: a bar in a terminal, and a line now and then in a log."""

import math
import time
from collections import defaultdict
from datetime import timedelta
from typing import Self

from rich import progress

from platform.cli import stderr

# The rough cost of one fit of each stage, relative to the others, for estimating the time left.
COSTS = {"tagger": 7.0, "parser": 30.0, "mapper": 1.0, "sentiment": 25.0}
LOG_SECONDS = 10


class Progress:
    """Work is counted in fits, so a parser that stops at its first rung is a fraction."""

    def __init__(self) -> None:
        self._total: dict[str, float] = {}
        self._done: defaultdict[str, float] = defaultdict(float)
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

    def expect(self, stage: str, fits: float) -> None:
        """Say how much is left of a stage."""
        self._total[stage] = self._done[stage] + max(fits, 0)

    def advance(self, stage: str, fits: float, dev_uas: float = 0) -> None:
        now, self._best = time.monotonic(), max(self._best, dev_uas)
        self._done[stage] += fits
        self._spent += fits * COSTS[stage]
        left = sum(max(total - self._done[name], 0) * COSTS[name] for name, total in self._total.items())
        remaining = timedelta(seconds=round((now - self._started) * left / self._spent))
        share = self._done[stage] / max(self._total[stage], self._done[stage])
        note = f"best mean dev UAS {self._best:.2f}" if self._best else ""
        text = ", ".join(filter(None, [f"{stage} fits {share:.0%}", note, f"about {remaining} left"]))
        self._bar.update(self._task, completed=self._spent / (self._spent + left), description=text)
        if not stderr.is_terminal and now - self._logged > LOG_SECONDS:
            self._logged = now
            stderr.print(text)
