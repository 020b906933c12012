"""Searches the mapper's space for each domain's best parser, at one setting of the thresholds."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from optuna.storages import JournalStorage

from platform.sweep.engine.journal import Journal
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.search.study import Study
from platform.sweep.search.time_budget import TimeBudget
from platform.sweep.spec.settings import Spec
from trainables.job import TrialJob
from trainables.mapper import FitMapper

# One batch is asked for ahead of the one that is waited for, so that no worker stands idle.
BATCHES_UNDER_WAY = 2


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
    count: int

    def steps(self, journal: Journal, storage: JournalStorage, time_budget: TimeBudget) -> Steps:
        """Yield the search's jobs and waits. The baselines are run however late it is."""
        for parser in self._distinct_parsers():
            for baseline in self.spec.spaces.baselines:
                yield FitMapper.on(parser, baseline, self.thresholds)
        if self.spec.settings.search == "grid":
            yield from self._grid_steps(time_budget)
        else:
            yield from self._optuna_steps(journal, storage, time_budget)

    def _distinct_parsers(self) -> list[TrialJob]:
        return list({job.key: job for job in self.parsers.values()}.values())

    def _grid_steps(self, time_budget: TimeBudget) -> Steps:
        space = self.spec.spaces.mapper
        for point in islice(space.grid(), self.count):
            if time_budget.is_late("mappers"):
                return
            for parser in self._distinct_parsers():
                yield FitMapper.on(parser, space.complete(point), self.thresholds)

    def _optuna_steps(self, journal: Journal, storage: JournalStorage, time_budget: TimeBudget) -> Steps:
        """Each domain has a study. They propose in turn, each for its own parser, and all are told every result."""
        studies = self._studies(storage)
        batch_size = self.spec.settings.batch
        under_way = deque[list[TrialJob]]()
        for first in range(0, self.count, batch_size):
            if len(under_way) == BATCHES_UNDER_WAY:
                yield from self._learn_from(under_way.popleft(), studies, journal)
            if time_budget.is_late("mappers"):
                break
            turns = range(first, min(first + batch_size, self.count))
            batch = [self._proposal(turn, studies) for turn in turns]
            under_way.append(batch)
            yield from batch
        for batch in under_way:
            yield from self._learn_from(batch, studies, journal)

    def _studies(self, storage: JournalStorage) -> dict[str, Study]:
        studies = {}
        for number, (domain, parser) in enumerate(self.parsers.items()):
            name = f"{self.title} {domain} {parser.dataset.vectors} {self.thresholds}"
            seed = self.spec.request.seed + number
            studies[domain] = Study(name, self.spec.spaces.mapper, seed, storage, from_defaults=number == 0)
        return studies

    def _proposal(self, turn: int, studies: dict[str, Study]) -> TrialJob:
        domain = self.spec.domains[turn % len(self.spec.domains)]
        return FitMapper.on(self.parsers[domain], studies[domain].ask(), self.thresholds)

    def _learn_from(self, batch: list[TrialJob], studies: dict[str, Study], journal: Journal) -> Steps:
        """Wait for a batch, and tell each study every mapper's gain over the same parser unmapped.

        Gains can be compared among mappers of different parsers, and scores cannot.
        """
        yield Wait(batch)
        metric = self.spec.request.metric
        for mapped in journal.successes(batch):
            unmapped = journal.latest[str(mapped.job.base)]
            for domain, study in studies.items():
                study.tell(mapped.job, mapped.mean([domain], metric) - unmapped.mean([domain], metric))
