"""Chooses among finished trials, by their dev scores, speeds and sizes. No test score plays a part."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from arcsweep.evaluation.metrics import shown_margins, shown_scores, with_attachment
from arcsweep.evaluation.scoring import margins_of_mean
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.steps import Steps, Wait, together
from platform.sweep.results import tradeoffs
from platform.sweep.results.tradeoffs import Pace, Standing
from platform.sweep.spec.settings import Spec
from trainables.dataset import Dataset, Subset, UntouchedDataset
from trainables.ensemble import FitEnsemble
from trainables.job import TrialJob
from trainables.trial_data import PARSER_SIZE

Key = TypeVar("Key")

LEAST_PAUSED_KEPT = 8  # The checkpoints of so many of the best paused trials at each rung are kept, or of an eighth.

# The ways in which a runner-up may differ from the winner, the largest first: its system, its parser, its mapping.
_TRAITS: list[Callable[[TrialJob], str]] = [
    lambda job: job.system,
    lambda job: job.base or job.key,
    lambda job: job.variant,
]


def grouped(results: Iterable[Result], by: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    """Return the results for each value that `by` gives, in their own order."""
    groups = defaultdict(list)
    for result in results:
        groups[by(result)].append(result)
    return groups


def real_mappers(results: Iterable[Result]) -> list[Result]:
    """Return the mappers, less the baseline that leaves unseen words the unknown vector."""
    return [result for result in results if result.job.base and result.job.variant != "unknown"]


def members_of(result: Result) -> int:
    """Return the number of parsers in a trial's model."""
    return len(result.picked) or 1


def _costs_no_more(result: Result, other: Result) -> bool:
    is_as_simple = members_of(result) <= members_of(other)
    is_as_whole = tradeoffs.learns_labels(result.job.config) >= tradeoffs.learns_labels(other.job.config)
    return is_as_simple and is_as_whole and result.speed >= other.speed and result.megabytes <= other.megabytes


@dataclass(frozen=True)
class Choice:
    """Ranks the trials in a sweep's journal, and gives the steps that train chosen ones again."""

    spec: Spec
    journal: Journal

    @property
    def folds(self) -> Folds:
        return Folds(self.spec, self.journal)

    def finished(self, datasets: Iterable[Dataset] | None = None) -> list[Result]:
        """Return the models that were trained to their end, on these datasets or on any.

        Those of --repeats are left out, since they only measure a choice, and so is an ensemble of one parser.
        """
        seeds = {self.spec.request.seed, *(job.seed for job in self.spec.settings.refit)}
        results = [
            result
            for result in self.journal.latest.values()
            if result.complete and result.scores and result.job.seed in seeds and len(result.picked) != 1
        ]
        if datasets is not None:
            wanted = set(datasets)
            results = [result for result in results if result.job.dataset in wanted]
        return [result for result in results if not self._whole_fit_failed(result)]

    def within_limits(self, results: Iterable[Result]) -> list[Result]:
        """Return those that --min-words-per-second and --max-megabytes let win."""
        limits = self.spec.request.limits
        return [result for result in results if result.is_within(limits)]

    def best(self, results: Iterable[Result], domains: list[str]) -> Result:
        """Return the best by the mean of the sweep's metric over these dev sets, and then by LAS and UAS.

        On a tie, a mapper beats its own parser.
        """
        return max(results, key=partial(self._rank, domains))

    def ranked(self, results: Iterable[Result], domains: list[str]) -> list[Result]:
        """Return the results in the order of `best`, the best first."""
        return sorted(results, key=partial(self._rank, domains), reverse=True)

    def winner(self, results: Iterable[Result], domain: str) -> Result:
        """Return the best on a domain, unless it has too small a lead over a faster or simpler one."""
        standings = self._standings(results, domain)
        return standings[tradeoffs.winner_of(list(standings), self.spec.settings.lead)]

    def fastest(self, results: Iterable[Result], domain: str) -> Result:
        """Return the best on a domain of the whole models that are not slower than another."""
        standings = self._standings(results, domain)
        return standings[tradeoffs.fastest_of(list(standings))]

    def front(self, results: Iterable[Result], domain: str) -> list[Result]:
        """Return a domain's winner, and then each model that is worth having for its speed or its size."""
        standings = self._standings(results, domain)
        return [standings[standing] for standing in tradeoffs.front_of(list(standings), self.spec.settings.lead)]

    def has_model(self, result: Result) -> bool:
        """Return whether a trial has a model to use. A cross-validated one must have been fitted on every sentence."""
        fitted = self.journal.furthest.get(self.folds.whole_part(result.job).key)
        return bool(fitted and fitted.complete)

    def has_mapper(self, result: Result) -> bool:
        """Return whether a trial's model gives unseen words vectors. The untouched model of --from keeps its own."""
        parent = self.spec.inputs.parent
        if parent and isinstance(result.job.dataset, UntouchedDataset):
            return tradeoffs.has_mapper(parent.manifest.config)
        return bool(real_mappers([result]))

    def runner_up(self, results: list[Result], domain: str) -> list[Result]:
        """Return the best of another system than the winner's, or else on another parser, or else with another mapping.

        The next best trial would often be the winner's own parser, with trees that hardly differ. The list is empty if
        there is no such trial.
        """
        winner = self.winner(results, domain).job
        for trait in _TRAITS:
            if others := [result for result in results if trait(result.job) != trait(winner)]:
                return [self.best(others, [domain])]
        return []

    def unbeaten(self, results: Iterable[Result], domains: list[str]) -> list[Result]:
        """Return those for which no better trial is also as fast, as small and as simple, the most accurate first.

        No other trial of a league can be chosen by any rule, under any limit, whatever trials are still to come.
        """
        unbeaten: list[Result] = []
        for result in self.ranked(results, domains):
            if not any(_costs_no_more(better, result) for better in unbeaten):
                unbeaten.append(result)
        return unbeaten

    def losers(self, spared: Iterable[Result]) -> set[str]:
        """Return the keys of the jobs whose files are not needed.

        A trial's files are needed if it is `spared`, a runner-up or a mapper's parser, or if it is `unbeaten` in its
        league on some dev set.
        """
        finished = self.finished()
        criteria = [self.spec.domains, *([name] for name in self.spec.inputs.dev)]
        kept = list(spared)
        for league in grouped(finished, lambda result: result.job.league).values():
            for domains in criteria:
                kept += self.unbeaten(league, domains)
        if allowed := self.within_limits(finished):
            for domain in self.spec.domains:
                kept += self.runner_up(allowed, domain)
        needed = {result.job.key for result in kept} | {result.job.base for result in finished}
        unneeded = [result for result in finished if result.job.key not in needed] + self._far_behind()
        return {part.job.key for result in unneeded for part in self.folds.every_fitted(result)}

    def parser_of(self, result: Result) -> Result:
        """Return the same parser without a mapper."""
        return self.journal.latest[result.job.base or result.job.key]

    def dev_scores(self, result: Result, domain: str) -> dict[str, float]:
        """Return those of a trial's scores on a domain that the sweep shows."""
        return shown_scores(result.scores[domain], self.spec.request.metric)

    def on_dev(self, result: Result) -> dict[str, Any]:
        """Return the fields of a `Scored` that hold a trial's mean over the domains."""
        domains = self.spec.domains
        scores = {metric: result.mean(domains, metric) for metric in with_attachment(self.spec.request.metric)}
        if not result.margins:
            return {"dev": scores, "margins": {}}
        margins = margins_of_mean([result.margins[domain] for domain in domains], [1] * len(domains))
        return {"dev": scores, "margins": {"dev": shown_margins(margins, self.spec.request.metric)}}

    def seeds(self, result: Result) -> list[Result]:
        """Return a trial, and those of its repeats with other seeds that finished."""
        repeats = self.journal.successes(jobs[-1] for jobs in self._repeats(result))
        return [result, *(repeat for repeat in repeats if not self._whole_fit_failed(repeat))]

    def in_turn(self, jobs: Iterable[TrialJob]) -> Steps:
        """Run jobs of which some need earlier ones, side by side where possible. Stop if one that is needed fails."""
        started: list[TrialJob] = []
        for job in jobs:
            if started and (job.needs or job.follows):
                yield Wait(started)
                if len(self.journal.successes(started)) < len(started):
                    return
                started = []
            started.append(job)
            yield job
        yield Wait(started)

    def repeat(self, results: Iterable[Result]) -> Steps:
        """Train trials again with each of the new seeds that --repeats asks for."""
        return together(self.in_turn(jobs) for result in results for jobs in self._repeats(result))

    def fit_on_all_sentences(self, wanted: Callable[[], Iterable[Result]]) -> Steps:
        """Fit the `wanted` cross-validated trials on every sentence. If one fails, others may then be wanted."""
        tried: set[str] = set()
        while True:
            whole_fits = {result.job.key: self._whole_fits(result) for result in wanted()}
            new = {key: jobs for key, jobs in whole_fits.items() if jobs and key not in tried}
            if not new:
                return
            tried.update(new)
            yield from together(self.in_turn(jobs) for jobs in new.values())

    def _far_behind(self) -> list[Result]:
        """Return the paused trials that are unlikely ever to go on. If one does, it is trained from its start."""
        paused = [result for result in self.journal.latest.values() if result.scores and not result.complete]
        behind = []
        for rung in grouped(paused, lambda result: (result.job.league, result.job.until)).values():
            behind += self.ranked(rung, self.spec.domains)[max(LEAST_PAUSED_KEPT, len(rung) // 8) :]
        return behind

    def _rank(self, domains: list[str], result: Result) -> tuple[list[float], bool, str]:
        scores = [result.mean(domains, metric) for metric in self.spec.request.metrics]
        return [result.worth(self.spec, domains), *scores], bool(result.job.base), result.job.key

    def _standings(self, results: Iterable[Result], domain: str) -> dict[Standing, Result]:
        """Return the trials by their standings on a domain, the most accurate first."""
        ranked = self.ranked(results, [domain])
        if not self.spec.settings.measures_sizes:  # Nothing then tells that one of a family is slower than another.
            ranked = [family[0] for family in grouped(ranked, lambda result: result.job.family).values()]
        return {self._standing(result, domain): result for result in ranked}

    def _standing(self, result: Result, domain: str) -> Standing:
        """A mapper has the pace of its parser, which was timed for longer. Even a baseline counts as a mapper."""
        job = result.job
        parser = self.parser_of(result)
        return Standing(
            key=job.key,
            score=result.worth(self.spec, [domain]),
            pace=Pace(job.family, parser.speed, parser.metrics.get(PARSER_SIZE, 0)),
            megabytes=result.megabytes,
            members=members_of(parser),
            has_mapper=bool(job.base) or self.has_mapper(result),
            is_whole=not isinstance(job.dataset.trees, Subset) and tradeoffs.learns_labels(parser.job.config),
        )

    def _whole_fits(self, result: Result) -> list[TrialJob]:
        """Return the jobs that fit a cross-validated trial, and those that it needs, on every sentence."""
        if not self.spec.inputs.folds:
            return []
        return [self.folds.whole_part(job) for job in (*self._needed(result), result.job)]

    def _needed(self, result: Result) -> list[TrialJob]:
        return [self.journal.latest[key].job for key in result.job.needs]

    def _whole_fit_failed(self, result: Result) -> bool:
        """Return whether a trial's fit on every sentence has failed, though those of its folds did not."""
        furthest = self.journal.furthest
        return any(job.key in furthest and furthest[job.key].error for job in self._whole_fits(result))

    def _repeats(self, result: Result) -> Iterator[list[TrialJob]]:
        """Yield the jobs that train a trial again with each new seed: those that it needs, and then its own.

        An ensemble keeps the members that it picked.
        """
        request = self.spec.request
        own = result.job
        members = self._needed(result)
        if isinstance(own, FitEnsemble):
            own = own.without_picking()
            members = [members[place] for place in result.picked]
        for seed in range(request.seed + 1, request.seed + 1 + request.repeats):
            needed = [job.but(seed=seed, until=1.0) for job in members]
            yield [*needed, own.but(seed=seed, until=1.0).needing([job.key for job in needed])]
