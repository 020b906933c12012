"""Decides which jobs to run.

A search is a generator of jobs and waits. It reads only results that it has waited for, so its choices do not depend on
the order in which trials end, and replaying it over a journal asks for the same jobs again.
"""

import math
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import optuna
from optuna.trial import TrialState, create_trial

from arcsweep.files import digest
from arcsweep.mapper.config import THRESHOLDS
from platform.sweep.journal import Journal, Result
from platform.sweep.plan import Plan
from search_spaces.space import Space
from trainables.job import Job

FIRST_RUNG = 1 / 3  # The share of its training after which the worse half of a batch of parsers stops.
PARSERS_SHARE_OF_TIME = 0.7

optuna.logging.set_verbosity(optuna.logging.ERROR)


@dataclass(frozen=True)
class Wait:
    jobs: list[Job]


Steps = Iterator[Job | Wait]


class Study:
    """An Optuna study that can be told of any point in its space. Its first proposal is the config's defaults."""

    def __init__(self, space: Space, seed: int, starts_at_defaults: bool = True) -> None:
        self._distributions = space.distributions()
        self._study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
        if starts_at_defaults:
            self._study.enqueue_trial(space.defaults())

    def ask(self) -> dict[str, Any]:
        trial = self._study.ask(self._distributions)
        self._study.tell(trial, state=TrialState.FAIL)  # The sampler ignores it. Its result comes through `tell`.
        return trial.params

    def tell(self, job: Job, value: float, stopped_early: bool = False) -> None:
        params = {key: job.config[key] for key in self._distributions}
        state = TrialState.PRUNED if stopped_early else TrialState.COMPLETE
        trial = create_trial(
            state=state, value=value, params=params, distributions=self._distributions, intermediate_values={0: value}
        )
        self._study.add_trial(trial)


def best(results: list[Result], domain: str) -> Result:
    """By dev UAS, then LAS. A mapper beats its own parser on a tie, and the key settles the rest."""
    return max(
        results, key=lambda r: (r.scores[domain]["uas"], r.scores[domain]["las"], r.job.stage == "mapper", r.job.key)
    )


@dataclass
class Search:
    plan: Plan
    journal: Journal
    started: float = field(default_factory=time.monotonic)

    @property
    def domains(self) -> list[str]:
        return self.plan.inputs.corpus.domains

    def parser_fits(self) -> float:
        """How many whole fits the parser stage amounts to."""
        count = self.plan.counts()["parser"]
        return (
            count
            if self.plan.settings.search == "grid"
            else count * FIRST_RUNG + math.ceil(count / 2) * (1 - FIRST_RUNG)
        )

    def parsers(self) -> Steps:
        space, count = self.plan.spaces.parser, self.plan.settings.trials["parser"]
        for min_count in self.plan.parser_thresholds:
            if self.plan.settings.search == "optuna":
                yield from self._halving(space, count, min_count)
                continue
            for number, point in enumerate(islice(space.grid(), count)):
                if number and self._is_late(PARSERS_SHARE_OF_TIME):
                    break
                yield self._job("parser", space.complete(point | {"min_count": min_count}))

    def _halving(self, space: Space, count: int, min_count: int) -> Steps:
        """Train each batch to the first rung, then finish its better half."""
        study, size = Study(space, self.plan.settings.request.seed), self.plan.settings.batch
        for first in range(0, count, size):
            if first and self._is_late(PARSERS_SHARE_OF_TIME):
                return
            configs = [space.complete(study.ask() | {"min_count": min_count}) for _ in range(min(size, count - first))]
            until = FIRST_RUNG if len(configs) > 1 else 1.0
            batch = list(
                {job.key: job for job in (self._job("parser", config, until=until) for config in configs)}.values()
            )
            yield from batch
            yield Wait(batch)
            ranked = sorted(self._successes(batch), key=lambda result: (-result.mean(self.domains), result.job.key))
            kept = ranked[: math.ceil(len(batch) / 2)]
            continued = [result.job.model_copy(update={"until": 1.0}) for result in kept if not result.complete]
            yield from continued
            yield Wait(continued)
            for result in [
                *(result for result in ranked if result not in kept or result.complete),
                *self._successes(continued),
            ]:
                study.tell(result.job, result.mean(self.domains), stopped_early=not result.complete)

    def mappers(self) -> Steps:
        for thresholds in self.plan.mapped_thresholds:
            parsers = [
                result
                for result in self.journal.latest.values()
                if result.complete
                and result.job.stage == "parser"
                and result.job.config.get("min_count") == THRESHOLDS[thresholds].parser
            ]
            if not parsers:
                continue
            chosen = {domain: best(parsers, domain).job.key for domain in self.domains}
            distinct = list(dict.fromkeys(chosen.values()))
            for parser in distinct:
                yield from (
                    self._job("mapper", config, parser=parser, thresholds=thresholds)
                    for config in self.plan.spaces.baselines
                )
            if self.plan.settings.search == "optuna":
                yield from self._shared_studies(chosen, thresholds)
                continue
            space = self.plan.spaces.mapper
            for point in islice(space.grid(), self.plan.settings.trials["mapper"]):
                if self._is_late():
                    break
                yield from (
                    self._job("mapper", space.complete(point), parser=parser, thresholds=thresholds)
                    for parser in distinct
                )

    def _shared_studies(self, parsers: dict[str, str], thresholds: str) -> Steps:
        """The domains' studies propose in turn, each for its own best parser, and all hear every result.

        They hear it as the gain over the same parser unmapped, which compares across parsers. One batch is asked for
        ahead of the one being waited for, so that no worker stands idle.
        """
        settings, space = self.plan.settings, self.plan.spaces.mapper
        studies = {
            domain: Study(space, settings.request.seed + number, starts_at_defaults=not number)
            for number, domain in enumerate(parsers)
        }
        count = settings.trials["mapper"]
        asked: deque[list[Job]] = deque()
        for first in range(0, count, settings.batch):
            if len(asked) == 2:
                yield Wait(asked[0])
                for result in self._successes(asked.popleft()):
                    unmapped = self.journal.latest[str(result.job.parser)]
                    for domain, study in studies.items():
                        study.tell(result.job, result.scores[domain]["uas"] - unmapped.scores[domain]["uas"])
            if self._is_late():
                return
            domains = [
                self.domains[number % len(studies)] for number in range(first, min(first + settings.batch, count))
            ]
            asked.append(
                [
                    self._job("mapper", space.complete(studies[d].ask()), parser=parsers[d], thresholds=thresholds)
                    for d in domains
                ]
            )
            yield from asked[-1]

    def _job(self, stage: str, config: dict[str, Any], **details: Any) -> Job:
        settings = self.plan.settings
        data = digest(settings.data, settings.request.gold_tags)
        return Job(stage=stage, family="transition", config=config, data=data, seed=settings.request.seed, **details)

    def _successes(self, jobs: list[Job]) -> list[Result]:
        return [result for job in jobs if not (result := self.journal.results[job.id]).error]

    def _is_late(self, share: float = 1) -> bool:
        budget = self.plan.settings.request.time_budget
        return budget is not None and time.monotonic() - self.started > share * budget
