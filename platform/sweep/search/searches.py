"""Searches one space, by a grid or by Optuna with successive halving."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from optuna.storages import JournalStorage

from platform.sweep.engine.journal import Journal
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.search.study import Study
from platform.sweep.spec.settings import Spec
from search_spaces.space import Space
from trainables.job import TrialJob

FIRST_RUNG = 1 / 3  # The share of its training after which the worse half of a batch stops.


@dataclass(frozen=True)
class Search:
    spec: Spec
    name: str  # Of its Optuna study.
    space: Space
    count: int
    job: Callable[[dict[str, Any]], TrialJob]  # For a config.
    halves: bool
    least_speed: float | None = None  # Slower trials are not trained on, and Optuna is steered away from them.

    def fits(self) -> float:
        """How many whole fits it amounts to."""
        return self.count - self.count // 2 * (1 - FIRST_RUNG) * (self.halves and self.spec.settings.search != "grid")

    def steps(self, journal: Journal, storage: JournalStorage, is_late: Callable[[], bool]) -> Steps:
        """The grid's first point, or Optuna's first batch, is run however late it is."""
        if self.spec.settings.search == "grid":
            for number, point in enumerate(islice(self.space.grid(), self.count)):
                if number and is_late():
                    return
                yield self.job(self.space.complete(point))
            return
        study, size = Study(self.name, self.space, self.spec.request.seed, storage), self.spec.settings.batch
        for first in range(0, self.count, size):
            if first and is_late():
                return
            jobs = [self.job(study.ask()) for _ in range(min(size, self.count - first))]
            may_stop = len(jobs) > 1 or (self.least_speed and jobs[0].id not in journal.results)
            until = FIRST_RUNG if may_stop and self.halves else 1.0
            yield from self._batch(list({job.key: job.but(until=until) for job in jobs}.values()), study, journal)

    def _batch(self, batch: list[TrialJob], study: Study, journal: Journal) -> Steps:
        yield from batch
        yield Wait(batch)
        goal = self.spec.domains, self.spec.request.metric
        ranked = sorted(journal.successes(batch), key=lambda result: (-result.mean(*goal), result.job.key))
        better = [result for result in ranked if result.reaches(self.least_speed)][: math.ceil(len(batch) / 2)]
        continued = {result.job.key: result.job.but(until=1.0) for result in better if not result.complete}
        yield from continued.values()
        yield Wait(list(continued.values()))
        for result in journal.successes(continued.get(result.job.key, result.job) for result in ranked):
            share = min(result.speed / self.least_speed, 1) if self.least_speed else 1
            study.tell(result.job, share * result.mean(*goal), stopped_early=share < 1 or not result.complete)
