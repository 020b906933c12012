"""Chooses among finished trials, on their dev scores alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.steps import Steps, Wait, together
from platform.sweep.spec.settings import Spec
from trainables.dataset import Dataset
from trainables.job import TrialJob

K = TypeVar("K")


def grouped(results: Iterable[Result], by: Callable[[Result], K]) -> dict[K, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[by(result)].append(result)
    return groups


def mapping(results: Iterable[Result]) -> list[Result]:
    """The mappers, less the baseline that leaves unseen words the unknown vector."""
    return [result for result in results if result.job.base and result.job.variant != "unknown"]


@dataclass(frozen=True)
class Choice:
    spec: Spec
    journal: Journal

    def finished(self, datasets: Iterable[Dataset] | None = None) -> list[Result]:
        """Parsers and mappers, but for those of --repeats, which only measure a choice."""
        seeds = {self.spec.request.seed, *(job.seed for job in self.spec.settings.refit)}
        wanted = None if datasets is None else set(datasets)
        found = (one for one in self.journal.latest.values() if one.complete and one.scores and one.job.seed in seeds)
        return [one for one in found if wanted is None or one.job.dataset in wanted]

    def best(self, results: Iterable[Result], domains: list[str]) -> Result:
        """By the mean on dev of the sweep's metric, then of the other. On a tie a mapper beats its own parser."""
        return max(results, key=partial(self._rank, domains))

    def unbeaten(self, results: Iterable[Result], domains: list[str]) -> list[Result]:
        """Those that are the best under some limit on speed."""
        found: list[Result] = []
        for result in sorted(results, key=partial(self._rank, domains), reverse=True):
            if not found or result.speed > found[-1].speed:
                found.append(result)
        return found

    def _rank(self, domains: list[str], result: Result) -> tuple[list[float], bool, str]:
        return [result.mean(domains, name) for name in self.spec.request.metrics], bool(result.job.base), result.job.key

    def fast(self, results: Iterable[Result]) -> list[Result]:
        """Those that --min-words-per-second lets win."""
        return [result for result in results if result.reaches(self.spec.request.min_words_per_second)]

    def parser_of(self, result: Result) -> Result:
        """The same parser without a mapper."""
        return self.journal.latest[result.job.base or result.job.key]

    def in_turn(self, jobs: Iterable[TrialJob]) -> Steps:
        """Run jobs of which each needs the one before."""
        for job in jobs:
            yield job
            yield Wait([job])
            if not self.journal.successes([job]):
                return

    def repeat(self, results: Iterable[Result]) -> Steps:
        """Refit trials with each of the new seeds that --repeats asks for."""
        return together(self.in_turn(jobs) for result in results for jobs in self._refits(result))

    def seeds(self, result: Result) -> list[Result]:
        """A trial, and those of its refits that finished."""
        return [result, *self.journal.successes(jobs[-1] for jobs in self._refits(result))]

    def _refits(self, result: Result) -> Iterable[list[TrialJob]]:
        request = self.spec.request
        for seed in range(request.seed + 1, request.seed + 1 + request.repeats):
            parser = self.parser_of(result).job.but(seed=seed, until=1.0)
            yield [parser, result.job.but(seed=seed, parser=parser.key)] if result.job.base else [parser]

    def losers(self, spared: Iterable[Result]) -> set[str]:
        """The keys of trials that are the best of their league on no dev set at any speed, and so can never win."""
        finished, criteria = self.finished(), [self.spec.domains, *([name] for name in self.spec.inputs.dev)]
        leagues = grouped(finished, lambda result: result.job.league).values()
        kept = [*spared, *(one for league in leagues for names in criteria for one in self.unbeaten(league, names))]
        return {one.job.key for one in finished} - {one.job.key for one in kept} - {one.job.base for one in finished}
