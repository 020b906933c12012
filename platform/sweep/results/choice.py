"""Chooses among finished trials, on their dev scores alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from arcsweep.corpora.folds import WHOLE
from arcsweep.evaluation.scoring import margins_of_mean
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.steps import Steps, Wait, together
from platform.sweep.spec.settings import Spec
from trainables.dataset import Dataset
from trainables.job import TrialJob

K = TypeVar("K")
_TRAITS: list[Callable[[TrialJob], str]] = [
    lambda job: job.system,
    lambda job: job.base or job.key,
    lambda job: job.variant,
]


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

    @property
    def folds(self) -> Folds:
        return Folds(self.spec, self.journal)

    def finished(self, datasets: Iterable[Dataset] | None = None) -> list[Result]:
        """Parsers and mappers, but for those of --repeats, which only measure a choice."""
        seeds = {self.spec.request.seed, *(job.seed for job in self.spec.settings.refit)}
        wanted = None if datasets is None else set(datasets)
        found = (one for one in self.journal.latest.values() if one.complete and one.scores and one.job.seed in seeds)
        return [one for one in found if (wanted is None or one.job.dataset in wanted) and not self._is_lost(one)]

    def _is_lost(self, result: Result) -> bool:
        """Whether its fit on every sentence has failed, though those of its folds did not."""
        return any(self.journal.furthest.get(job.key, result).error for job in self._whole(result))

    def _whole(self, result: Result) -> list[TrialJob]:
        """The jobs that fit a cross-validated trial on every sentence."""
        chain = [self.parser_of(result), result] if self.spec.inputs.folds else []
        return [self.folds.part(one.job, WHOLE) for one in chain]

    def refit(self, wanted: Callable[[], Iterable[Result]]) -> Steps:
        """Fit the `wanted` cross-validated trials on every sentence. If one fails, others may then be wanted."""
        tried = set[str]()
        while new := {one.job.key: one for one in wanted() if one.job.key not in tried and self._whole(one)}:
            tried |= new.keys()
            yield from together(self.in_turn(self._whole(one)) for one in new.values())

    def on_dev(self, result: Result) -> dict[str, Any]:
        """The fields of a `Scored` that hold its mean over the domains."""
        domains = self.spec.domains
        margins = [result.margins[domain] for domain in domains if result.margins]
        scores = {metric: result.mean(domains, metric) for metric in ("uas", "las")}
        return {"dev": scores, "margins": {"dev": margins_of_mean(margins, [1] * len(margins))} if margins else {}}

    def best(self, results: Iterable[Result], domains: list[str]) -> Result:
        """By the mean on dev of the sweep's metric, then of the other. On a tie a mapper beats its own parser."""
        return max(results, key=partial(self._rank, domains))

    def runner_up(self, results: list[Result], domain: str) -> list[Result]:
        """The best of another system than the winner's, or else on another parser, or else with another mapping.

        The next best trial would often be the winner's own parser, with trees that hardly differ. There may be none.
        """
        winner = self.best(results, [domain]).job
        for trait in _TRAITS:
            if others := [one for one in results if trait(one.job) != trait(winner)]:
                return [self.best(others, [domain])]
        return []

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
        refits = self.journal.successes(jobs[-1] for jobs in self._refits(result))
        return [result, *(one for one in refits if not self._is_lost(one))]

    def _refits(self, result: Result) -> Iterable[list[TrialJob]]:
        request = self.spec.request
        for seed in range(request.seed + 1, request.seed + 1 + request.repeats):
            parser = self.parser_of(result).job.but(seed=seed, until=1.0)
            yield [parser, result.job.but(seed=seed).on_base(parser.key)] if result.job.base else [parser]

    def losers(self, spared: Iterable[Result]) -> set[str]:
        """The keys of trials that are the best of their league on no dev set at any speed, and no runner-up."""
        finished, criteria = self.finished(), [self.spec.domains, *([name] for name in self.spec.inputs.dev)]
        leagues = grouped(finished, lambda result: result.job.league).values()
        kept = [*spared, *(one for league in leagues for names in criteria for one in self.unbeaten(league, names))]
        if fast := self.fast(finished):
            kept += [one for domain in self.spec.domains for one in self.runner_up(fast, domain)]
        needed = {one.job.key for one in kept} | {one.job.base for one in finished}
        return {part.job.key for one in finished if one.job.key not in needed for part in self.folds.every_fitted(one)}
