"""Searches the mapper's space for each domain's best parser, at one setting of the thresholds."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, islice
from statistics import fmean

from platform.sweep.engine.journal import Journal
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.search.clock import Clock
from platform.sweep.search.guided import ATTEMPTS
from platform.sweep.search.study import Studies, Study
from platform.sweep.spec.settings import Spec
from trainables.job import TrialJob
from trainables.mapper import FitMapper

# One batch is asked for ahead of the one that is waited for, so that no worker stands idle.
BATCHES_UNDER_WAY = 2
# A search that has a budget ends when its last `PATIENCE` batches have raised the domains' mean best gain by less.
LEAST_GAIN = 0.05
PATIENCE = 2


@dataclass(frozen=True)
class MapperSearch:
    """One search of mappers, with the baselines that they are compared with."""

    spec: Spec
    # What the names of its Optuna studies begin with.
    title: str
    # The job of each domain's best parser. All have the same system, vectors and τp.
    parsers: Mapping[str, TrialJob]
    # The name of the setting of the thresholds, such as `t3`.
    thresholds: str
    # The most configurations that it tries.
    count: float
    # Whether it ends once it has stopped gaining.
    is_impatient: bool

    def steps(self, journal: Journal, studies: Studies, clock: Clock) -> Steps:
        """Yield the search's jobs and waits."""
        for parser in self._distinct_parsers():
            for baseline in self.spec.spaces.baselines:
                yield FitMapper.on(parser, baseline, self.thresholds)
        if self.spec.settings.search == "grid":
            yield from self._grid_steps(clock)
        else:
            yield from self._optuna_steps(journal, self._studies(studies), clock)

    def _distinct_parsers(self) -> list[TrialJob]:
        return list({job.key: job for job in self.parsers.values()}.values())

    def _grid_steps(self, clock: Clock) -> Steps:
        space = self.spec.spaces.mapper
        for point in islice(space.grid(), int(self.count)):
            if clock.is_late():
                return
            for parser in self._distinct_parsers():
                yield FitMapper.on(parser, space.complete(point), self.thresholds)

    def _optuna_steps(self, journal: Journal, studies: dict[str, Study], clock: Clock) -> Steps:
        """Each domain has a study. They propose in turn, each for its own parser, and all are told every result."""
        batch_size = self.spec.settings.batch
        under_way = deque[list[TrialJob]]()
        best_gains = dict.fromkeys(studies, 0.0)
        mean_gains = [0.0]  # The mean of `best_gains` after each batch.
        proposed: set[str] = set()
        repeats = 0  # The number of proposals since the last that was new.
        for first in count(0, batch_size):
            if len(under_way) == BATCHES_UNDER_WAY:
                yield from self._learn_from(under_way.popleft(), studies, journal, best_gains)
                mean_gains.append(fmean(best_gains.values()))
            recent_gain = mean_gains[-1] - mean_gains[-1 - PATIENCE] if len(mean_gains) > PATIENCE else math.inf
            has_stopped_gaining = self.is_impatient and recent_gain < LEAST_GAIN
            has_run_out = first >= self.count or (self.count == math.inf and repeats >= ATTEMPTS)
            if has_run_out or has_stopped_gaining or clock.is_late():
                break
            turns = [turn for turn in range(first, first + batch_size) if turn < self.count]
            batch = [self._proposal(turn, studies) for turn in turns]
            under_way.append(batch)
            repeats = repeats + len(batch) if proposed >= {job.key for job in batch} else 0
            proposed.update(job.key for job in batch)
            yield from batch
        for batch in under_way:
            yield from self._learn_from(batch, studies, journal, best_gains)

    def _studies(self, studies: Studies) -> dict[str, Study]:
        by_domain = {}
        for number, (domain, parser) in enumerate(self.parsers.items()):
            name = f"{self.title} {domain} {parser.dataset.vectors} {self.thresholds}"
            by_domain[domain] = studies.start(name, self.spec.spaces.mapper, self.spec.request.seed + number)
        return by_domain

    def _proposal(self, turn: int, studies: dict[str, Study]) -> TrialJob:
        """The first proposal takes the config's defaults, wherever the space allows them."""
        domain = self.spec.domains[turn % len(self.spec.domains)]
        config = studies[domain].ask(self.spec.spaces.mapper.defaults() if turn == 0 else None)
        return FitMapper.on(self.parsers[domain], config, self.thresholds)

    def _learn_from(
        self, batch: list[TrialJob], studies: dict[str, Study], journal: Journal, best_gains: dict[str, float]
    ) -> Steps:
        """Wait for a batch, tell each study every mapper's gain over the same parser unmapped, and keep the best gains.

        Gains can be compared among mappers of different parsers, and scores cannot.
        """
        yield Wait(batch)
        for mapped in journal.successes(batch):
            unmapped = journal.latest[str(mapped.job.base)]
            for domain, study in studies.items():
                gain = mapped.worth(self.spec, [domain]) - unmapped.worth(self.spec, [domain])
                study.tell(mapped.job, gain)
                best_gains[domain] = max(best_gains[domain], gain)
