"""Searches one space, by a grid or by Optuna with successive halving."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from optuna.storages import JournalStorage

from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.search.study import Study
from platform.sweep.spec.limits import NO_LIMITS, Limits
from platform.sweep.spec.settings import Spec
from search_spaces.space import Space
from trainables.job import TrialJob

# The share of its training after which the worse half of a batch stops.
FIRST_RUNG = 1 / 3


@dataclass(frozen=True)
class SpaceSearch:
    """One search of one space, by the sweep's method."""

    spec: Spec
    # The name of its Optuna study.
    name: str
    space: Space
    # The most configurations that it tries.
    count: int
    # Makes the job that trains a whole config.
    job_for: Callable[[dict[str, Any]], TrialJob]
    # Whether the worse half of each of Optuna's batches stops at `FIRST_RUNG`.
    halves: bool
    # Trials that are outside them are not trained further, and Optuna is steered away from those.
    limits: Limits = NO_LIMITS

    def whole_fits(self) -> float:
        """Return how many whole fits the search amounts to."""
        if not self.halves or self.spec.settings.search == "grid":
            return self.count
        return self.count - self.count // 2 * (1 - FIRST_RUNG)

    def steps(self, journal: Journal, storage: JournalStorage, is_late: Callable[[], bool]) -> Steps:
        """Yield the search's jobs and waits.

        Args:
            journal: Where the results of the jobs appear.
            storage: Where Optuna's study is shown.
            is_late: Says whether to stop. The grid's first point, or Optuna's first batch, runs however late it is.
        """
        if self.spec.settings.search == "grid":
            return self._grid_steps(is_late)
        return self._optuna_steps(journal, storage, is_late)

    def _grid_steps(self, is_late: Callable[[], bool]) -> Steps:
        for number, point in enumerate(islice(self.space.grid(), self.count)):
            if number > 0 and is_late():
                return
            yield self.job_for(self.space.complete(point))

    def _optuna_steps(self, journal: Journal, storage: JournalStorage, is_late: Callable[[], bool]) -> Steps:
        study = Study(self.name, self.space, self.spec.request.seed, storage)
        batch_size = self.spec.settings.batch
        for asked in range(0, self.count, batch_size):
            if asked > 0 and is_late():
                return
            proposed = [self.job_for(study.ask()) for _ in range(min(batch_size, self.count - asked))]
            until = FIRST_RUNG if self._may_stop_early(proposed, journal) else 1.0
            distinct = {job.key: job.but(until=until) for job in proposed}
            yield from self._run_batch(list(distinct.values()), study, journal)

    def _may_stop_early(self, proposed: list[TrialJob], journal: Journal) -> bool:
        """Return whether a batch pauses at `FIRST_RUNG`.

        A batch of one has no worse half to stop. It pauses only under a limit, to be measured, and only if the
        journal does not have its whole fit already.
        """
        if not self.halves:
            return False
        return len(proposed) > 1 or bool(self.limits and proposed[0].id not in journal.results)

    def _run_batch(self, batch: list[TrialJob], study: Study, journal: Journal) -> Steps:
        """Run a batch, train its better half to the end, and tell the study how far each trial got."""
        yield from batch
        yield Wait(batch)
        ranked = sorted(journal.successes(batch), key=lambda result: (-self._score(result), result.job.key))
        allowed = [result for result in ranked if result.is_within(self.limits)]
        better_half = allowed[: math.ceil(len(batch) / 2)]
        continued = {result.job.key: result.job.but(until=1.0) for result in better_half if not result.complete}
        yield from continued.values()
        yield Wait(list(continued.values()))
        furthest = [continued.get(result.job.key, result.job) for result in ranked]
        for result in journal.successes(furthest):
            # A trial that is too slow or too large has its score scaled down by how far it falls short.
            shortfall = result.shortfall(self.limits)
            stopped_early = shortfall > 0 or not result.complete
            study.tell(result.job, (1 - shortfall) * self._score(result), stopped_early)

    def _score(self, result: Result) -> float:
        return result.mean(self.spec.domains, self.spec.request.metric)
