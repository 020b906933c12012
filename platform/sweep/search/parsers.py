"""Makes the jobs that train parsers, and the searches that choose them."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from arcsweep.mapper.config import THRESHOLDS
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.steps import Steps
from platform.sweep.search.allocation import Allocation
from platform.sweep.search.clock import Clock
from platform.sweep.search.guided import GuidedSearch, Start
from platform.sweep.search.lengths import allowed_lengths, with_length
from platform.sweep.search.searches import GridSearch, Search
from platform.sweep.search.study import Studies
from platform.sweep.spec.costs import trial_seconds, workload_of
from platform.sweep.spec.limits import NO_LIMITS
from platform.sweep.spec.settings import Spec
from search_spaces.portfolio import portfolio
from search_spaces.sections import System
from search_spaces.space import Space
from trainables.dataset import GOLD, Dataset, FreshDataset, Subset, with_encoder
from trainables.job import TrialJob
from trainables.parser import FitParser

LEADING_TRIALS = 3  # About how many long trials a cross-validated sweep fits again on every sentence.
LEAST_MEMBERS = 4  # A time budget is shared among at least so many fits of a family that can vote.
ENCODER_SHARE_OF_ROUND = 0.8  # A fit over an encoder may take this share of its round.


def parser_job(spec: Spec, system: str, dataset: Dataset, config: dict[str, Any]) -> FitParser:
    """Return the job that trains a system with a whole config, at the sweep's seed.

    One search covers all of a system's encoders, so the config's encoder replaces the dataset's.
    """
    if dataset.encoder:
        dataset = with_encoder(dataset, config["encoder"])
    return FitParser(
        system=system,
        family=spec.spaces.systems[system].family,
        dataset=dataset,
        data=spec.data_hash(dataset),
        config=config,
        seed=spec.request.seed,
    )


class Subject(NamedTuple):
    """A system, and what it trains on."""

    system: str
    dataset: Dataset

    def usual_seconds(self, spec: Spec) -> float:
        """Predict the cost of one trial, at the defaults wherever its space does not fix other values."""
        return trial_seconds(spec, self._unhashed_job(spec, {}))

    def least_seconds(self, spec: Spec) -> float:
        """Predict the cost of the cheapest trial that a search would begin with."""
        system = spec.systems[self.system]
        space = system.space
        known = portfolio().configs(self.system, workload_of(spec, self.dataset).gold_words, 0, system.encoders)
        job = self._unhashed_job(spec, space.allowed(known[0]) if known else {})
        lengths = allowed_lengths(space)
        return trial_seconds(spec, with_length(job, lengths[0]) if lengths else job)

    def _unhashed_job(self, spec: Spec, values: dict[str, Any]) -> FitParser:
        """Return a job that is good only for predicting costs. Hashing its data could load an encoder."""
        system = spec.spaces.systems[self.system]
        config = system.space.complete(system.space.usual() | values)
        return FitParser(system=self.system, family=system.family, dataset=self.dataset, data="", config=config, seed=0)


def usual_trial_seconds(spec: Spec) -> float:
    """Predict the cost of one trial of the sweep's first system, which is its dearest."""
    first = next(iter(spec.systems), None)
    return Subject(first, FreshDataset()).usual_seconds(spec) if first else 0


def is_favourite(spec: Spec, system: str) -> bool:
    """Return whether a system is expected to win: it has an encoder, or a portfolio was worth making for it."""
    return bool(spec.systems[system].encoders) or system in portfolio().systems


@dataclass(frozen=True)
class ParserSearches:
    """A search for each subject. A system that takes mappers has one at each τp that the mappers need."""

    spec: Spec
    subjects: list[Subject]
    # Whether Optuna's trials pause at the rungs, where the worse ones stay.
    stops_early: bool

    def trials(self) -> dict[str, int]:
        """Return the most trials of each system, unless a time budget sets their number."""
        counts = Counter[str]()
        for subject, _ in self._searched:
            counts[subject.system] += self.spec.settings.trials[subject.system]
        return dict(counts)

    def cost(self) -> float:
        """Return roughly the CPU seconds of the searches, if no time budget limits them."""
        settings = self.spec.settings
        counted = sum(
            settings.trials[subject.system] * subject.usual_seconds(self.spec) for subject, _ in self._searched
        )
        return min(counted, settings.work * settings.cores) if settings.work else counted

    def steps(self, journal: Journal, clock: Clock, studies: Studies) -> Steps:
        """Yield the jobs and waits of all the searches, and end when every job has."""
        return self.allocation(journal, clock, studies).steps(self.spec.settings.replays)

    def allocation(self, journal: Journal, clock: Clock, studies: Studies) -> Allocation:
        """Return all the searches, ready to share the clock's present round."""
        # A search that goes on from the journal must not draw its first proposals again.
        seed = self.spec.request.seed + (0 if self.spec.settings.replays else len(journal.results))
        searches = [self._search(subject, min_count, studies, seed, clock) for subject, min_count in self._searched]
        if not self.spec.inputs.folds or clock.deadline == math.inf:
            return Allocation(searches, journal, clock)
        clock.longest_allowed = self._longest_fold(clock)
        return Allocation(searches, journal, clock, beside_first=partial(self._fit_for_early_model, journal))

    def _longest_fold(self, clock: Clock) -> float:
        """Return the most seconds that a fold may take, if the best are to be fitted on every sentence in time."""
        folds = len(self.spec.inputs.folds)
        turns = math.ceil(LEADING_TRIALS / clock.workers)
        return (clock.end - clock.deadline) / turns * (folds - 1) / folds

    def _fit_for_early_model(self, journal: Journal, first: TrialJob) -> list[TrialJob]:
        """A cross-validated trial has no model to register until it is fitted on every sentence."""
        is_wanted = self.spec.request.time_budget and first.until == 1 and not journal.results
        return [Folds(self.spec, journal).whole_part(first)] if is_wanted else []

    @cached_property
    def _searched(self) -> list[tuple[Subject, int | None]]:
        return [(subject, min_count) for subject in self.subjects for min_count in self._min_counts(subject.system)]

    def _min_counts(self, system: str) -> list[int | None]:
        """Return each τp of the thresholds. A system that takes no mapper has none to be set."""
        if not self.spec.systems[system].capabilities.takes_mapper:
            return [None]
        return list(dict.fromkeys(THRESHOLDS[name].parser for name in self.spec.spaces.thresholds))

    def _search(self, subject: Subject, min_count: int | None, studies: Studies, seed: int, clock: Clock) -> Search:
        spec = self.spec
        system = spec.systems[subject.system]
        common: dict[str, Any] = {
            "space": system.space,
            "count": spec.most_trials(subject.system),
            "job_for": partial(self._job, subject, min_count),
            "score_of": self._score,
            "is_favourite": is_favourite(spec, subject.system),
        }
        if spec.settings.search == "grid":
            return GridSearch(**common)
        # A teacher may be slow, since it is its students that have to win.
        may_teach = system.capabilities.can_teach and spec.inputs.unlabelled and subject.dataset.trees == GOLD
        return GuidedSearch(
            **common,
            study=studies.start(_study_name(subject, min_count), system.space, seed),
            starts_for=partial(self._starts, subject),
            stops_early=self.stops_early and system.entry.pauses,
            limits=NO_LIMITS if may_teach else spec.request.limits,
            member_seconds=_member_seconds(system, clock),
            speed_up=spec.settings.encoder_speed_up if system.encoders else 1,
        )

    def _starts(self, subject: Subject, seconds: float) -> list[Start]:
        """Return the winners of earlier sweeps, and then the portfolio's configurations or else the defaults.

        With no `seconds`, the cheapest are wanted, and those of earlier sweeps are left out.
        """
        earlier = self.spec.settings.earlier_winners.get(subject.system, []) if seconds else []
        starts = [Start(winner.config, f"won the sweep {winner.sweep}") for winner in earlier]
        workload = workload_of(self.spec, subject.dataset)
        system = self.spec.systems[subject.system]
        words = workload.gold_words + workload.labelled_words
        known = portfolio().configs(subject.system, words, seconds, system.encoders)
        if system.encoders:  # A start is trained to its end, and over an encoder that is too dear to do twice.
            known = _distinct_in(system.space, known)
        return starts + ([Start(config, "portfolio") for config in known] or [Start({}, "defaults")])

    def _job(self, subject: Subject, min_count: int | None, config: dict[str, Any]) -> FitParser:
        if min_count is not None:
            config = config | {"min_count": min_count}
        return parser_job(self.spec, subject.system, subject.dataset, config)

    def _score(self, result: Result) -> float:
        return result.worth(self.spec, self.spec.domains)


def _distinct_in(space: Space, configs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return one config for each set of values that the space allows of them."""
    by_allowed_values = {repr(space.allowed(config)): config for config in configs}
    return list(by_allowed_values.values())


def _member_seconds(system: System, clock: Clock) -> float:
    """Return what a fit may take if a time budget is to end with an ensemble, which gains more than one longer fit.

    Over an encoder, a budget seldom has room for enough members, and so one fit may have most of it.
    """
    if not (clock.is_timed and system.capabilities.can_vote):
        return math.inf
    if system.encoders:
        return ENCODER_SHARE_OF_ROUND * (clock.deadline - clock.now)
    turns = math.ceil(LEAST_MEMBERS / clock.workers)
    return (clock.deadline - clock.now) / turns


def _study_name(subject: Subject, min_count: int | None) -> str:
    dataset = subject.dataset
    parts = ["taught"] if dataset.is_taught else []
    parts += [subject.system, dataset.vectors]
    if isinstance(dataset.trees, Subset):
        parts.append(str(dataset.trees.sentences))
    if dataset.tagger:  # The first tagger goes unnamed.
        parts.append(f"tagger {dataset.tagger}")
    if min_count:
        parts.append(str(min_count))
    return " ".join(parts)
