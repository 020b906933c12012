"""Decides which parsers and mappers to try."""

import logging
import math
import time
from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from optuna.storages import JournalStorage

from arcsweep.mapper.config import THRESHOLDS
from platform.sweep.choice import Choice, best
from platform.sweep.journal import Journal, Result
from platform.sweep.plan import FIRST_RUNG, Plan, Tuning
from platform.sweep.steps import Steps, Wait, together
from platform.sweep.study import Study
from search_spaces.sections import TRANSITION
from trainables.job import Job

PARSERS_SHARE_OF_TIME = 0.7

log = logging.getLogger(__name__)


@dataclass
class Search:
    plan: Plan
    journal: Journal
    storage: JournalStorage
    started: float = field(default_factory=time.monotonic)
    spent: float = 0  # The seconds that the sweep had taken by then.

    @property
    def domains(self) -> list[str]:
        return self.plan.inputs.corpus.domains

    @property
    def choice(self) -> Choice:
        return Choice(self.plan, self.journal, lambda job: job.portion.teacher == self.plan.teacher)

    def steps(self) -> Steps:
        tune = self._grid if self.plan.settings.search == "grid" else self._optuna
        yield from self._chain(self.plan.refit)
        yield from together(map(tune, self.plan.tunings))
        yield from together(self._curve(system) for system in self.plan.systems if self.plan.curve)
        for vectors, thresholds in self.plan.mappings:
            yield from self._mappers(vectors, thresholds)
        yield Wait()
        if self.plan.is_last_round or not self.plan.refit:  # A refit repeats the pupil, and not its teacher.
            yield from self._repeats()

    def _repeats(self) -> Steps:
        groups = filter(None, [self.choice.candidates, self.choice.untaught.candidates])
        winners = [best(candidates, [domain]) for candidates in groups for domain in self.domains]
        yield from together(self._chain(jobs) for winner in winners for jobs in self.choice.repeats(winner))

    def _chain(self, jobs: list[Job]) -> Steps:
        """Jobs of which each needs the one before."""
        for job in jobs:
            yield job
            yield Wait([job])
            if not self._successes([job]):
                return

    def _grid(self, tuning: Tuning) -> Steps:
        space = self.plan.spaces.systems[tuning.system].space
        for number, point in enumerate(islice(space.grid(), self.plan.settings.trials[tuning.system])):
            if number and self._is_late(PARSERS_SHARE_OF_TIME):
                return
            yield self.plan.job(tuning.system, tuning.portion, space.complete(point) | tuning.fixed)

    def _optuna(self, tuning: Tuning) -> Steps:
        """Train each batch to the first rung, then finish its better half."""
        settings, portion = self.plan.settings, tuning.portion
        name = self._name(tuning.system, portion.vectors, portion.sentences, *tuning.fixed.values())
        study = Study(name, self.plan.spaces.systems[tuning.system].space, settings.request.seed, self.storage)
        count = settings.trials[tuning.system]
        for first in range(0, count, settings.batch):
            if first and self._is_late(PARSERS_SHARE_OF_TIME):
                return
            configs = [study.ask() | tuning.fixed for _ in range(min(settings.batch, count - first))]
            until = FIRST_RUNG if len(configs) > 1 and self.plan.halves else 1.0
            jobs = (self.plan.job(tuning.system, portion, config, until) for config in configs)
            batch = list({job.key: job for job in jobs}.values())
            yield from batch
            yield Wait(batch)
            ranked = sorted(self._successes(batch), key=lambda result: (-result.mean(self.domains), result.job.key))
            better = ranked[: math.ceil(len(batch) / 2)]
            continued = {result.job.key: result.job.but(until=1.0) for result in better if not result.complete}
            yield from continued.values()
            yield Wait(list(continued.values()))
            for result in self._successes([continued.get(result.job.key, result.job) for result in ranked]):
                study.tell(result.job, result.mean(self.domains), stopped_early=not result.complete)

    def _curve(self, system: str) -> Steps:
        """Fit the points between and beside the tuned ones. Transition parsers are offered the default mapper."""
        ends = [tuning.portion for tuning in self.plan.tunings if tuning.system == system]
        tuned = {
            int(end.sentences or 0): self.choice.parser_of(result).job.config
            for end in ends
            if (result := self.choice.on_curve(system, end))
        }
        for portion in self.plan.curve:
            if tuned and portion not in ends:
                yield self.plan.job(system, portion, interpolate(tuned, int(portion.sentences or 0)))
        yield Wait()
        for portion in self.plan.curve if system == TRANSITION else []:
            if result := self.choice.on_curve(system, portion):
                parser = self.choice.parser_of(result).job
                thresholds = next(
                    name for name, counts in THRESHOLDS.items() if counts.parser == parser.config["min_count"]
                )
                yield _mapper(parser, self.plan.spaces.mapper.complete({}), thresholds)

    def _mappers(self, vectors: str, thresholds: str) -> Steps:
        """Mappers are fitted to each domain's best parser."""
        parsers = [
            result
            for result in self.choice.candidates
            if (result.job.stage, result.job.system, result.job.portion.vectors) == ("parser", TRANSITION, vectors)
            and result.job.config["min_count"] == THRESHOLDS[thresholds].parser
        ]
        chosen = {domain: best(parsers, [domain]).job for domain in self.domains if parsers}
        distinct, space = {job.key: job for job in chosen.values()}.values(), self.plan.spaces.mapper
        yield from (_mapper(parser, config, thresholds) for parser in distinct for config in self.plan.spaces.baselines)
        if chosen and self.plan.settings.search == "optuna":
            yield from self._shared_studies(chosen, vectors, thresholds)
        elif chosen:
            for point in islice(space.grid(), self.plan.settings.trials["mapper"]):
                if self._is_late():
                    return
                yield from (_mapper(parser, space.complete(point), thresholds) for parser in distinct)

    def _shared_studies(self, parsers: dict[str, Job], vectors: str, thresholds: str) -> Steps:
        """The domains' studies propose in turn, each for its own best parser, and all hear every result.

        They hear it as the gain over the same parser unmapped, which compares across parsers. One batch is asked for
        ahead of the one being waited for, so that no worker stands idle.
        """
        settings, space = self.plan.settings, self.plan.spaces.mapper
        studies = {
            domain: Study(
                self._name("mapper", domain, vectors, thresholds),
                space,
                settings.request.seed + number,
                self.storage,
                not number,
            )
            for number, domain in enumerate(parsers)
        }

        def hear(batch: list[Job]) -> Steps:
            yield Wait(batch)
            for result in self._successes(batch):
                for domain, study in studies.items():
                    study.tell(result.job, result.mean([domain]) - self.choice.parser_of(result).mean([domain]))

        count, asked = settings.trials["mapper"], deque[list[Job]]()
        for first in range(0, count, settings.batch):
            if len(asked) == 2:
                yield from hear(asked.popleft())
            if self._is_late():
                break
            turns = [self.domains[number % len(studies)] for number in range(first, min(first + settings.batch, count))]
            asked.append([_mapper(parsers[domain], studies[domain].ask(), thresholds) for domain in turns])
            yield from asked[-1]
        for batch in asked:
            yield from hear(batch)

    def _name(self, *parts: object) -> str:
        return " ".join(str(part) for part in (self.plan.teacher and "taught", *parts) if part is not None)

    def _successes(self, jobs: list[Job]) -> list[Result]:
        return [result for job in jobs if not (result := self.journal.results[job.id]).error]

    def _is_late(self, share: float = 1) -> bool:
        """The first of two rounds has half the budget, and the second all that is left."""
        budget, rounds = self.plan.request.time_budget, 1 if self.plan.is_last_round else 2
        if budget is None or time.monotonic() - self.started <= share * (budget - self.spent) / rounds:
            return False
        log.info("To keep to --time-budget, a search of %s is cut short.", "mappers" if share == 1 else "parsers")
        return True


def interpolate(tuned: dict[int, dict[str, Any]], size: int) -> dict[str, Any]:
    """A config for a corpus size, from those tuned at one or two others.

    Positive numbers follow a power of the size, other numbers its logarithm, and the rest the nearer size.
    """
    low, high = min(tuned), max(tuned)
    share = min(max(math.log(size / low) / math.log(high / low), 0), 1) if high > low else 0
    config = dict(tuned[high if share > 0.5 else low])
    for key, first in tuned[low].items():
        if 0 < share < 1 and type(first) in (int, float) and first != (last := tuned[high][key]):
            value = first * (last / first) ** share if min(first, last) > 0 else first + share * (last - first)
            config[key] = round(value) if isinstance(first, int) else value
    return config


def _mapper(parser: Job, config: dict[str, Any], thresholds: str) -> Job:
    return parser.but(stage="mapper", config=config, parser=parser.key, thresholds=thresholds, until=1.0)
