"""Makes the jobs that train parsers, and runs several searches of parsers side by side."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from optuna.storages import JournalStorage

from arcsweep.mapper.config import THRESHOLDS
from platform.sweep.engine.costs import relative_cost
from platform.sweep.engine.journal import Journal
from platform.sweep.engine.steps import Steps, together
from platform.sweep.search.searches import SpaceSearch
from platform.sweep.search.time_budget import PARSERS_SHARE, TimeBudget
from platform.sweep.spec.limits import NO_LIMITS
from platform.sweep.spec.settings import Spec
from trainables.dataset import GOLD, Dataset, Subset, with_encoder
from trainables.parser import FitParser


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


@dataclass(frozen=True)
class ParserSearches:
    """A search for each subject. A system that takes mappers has one at each τp that the mappers need."""

    spec: Spec
    subjects: list[Subject]
    # Whether the worse half of each of Optuna's batches stops early.
    halves: bool

    def trials(self) -> dict[str, int]:
        """Return the most trials of each system."""
        counts = Counter[str]()
        for subject, search in self._searches:
            counts[subject.system] += search.count
        return dict(counts)

    def cost(self) -> float:
        """Return roughly the CPU seconds that the searches would take on a large treebank."""
        fits = sum(
            search.whole_fits() * relative_cost(self.spec, subject.dataset) for subject, search in self._searches
        )
        return FitParser.cost * fits

    def steps(self, journal: Journal, studies: JournalStorage, time_budget: TimeBudget) -> Steps:
        """Yield the jobs and waits of all the searches, and end when every job has."""
        is_late = partial(time_budget.is_late, "parsers", PARSERS_SHARE)
        return together(search.steps(journal, studies, is_late) for _, search in self._searches)

    @cached_property
    def _searches(self) -> list[tuple[Subject, SpaceSearch]]:
        return [
            (subject, self._search(subject, min_count))
            for subject in self.subjects
            for min_count in self._min_counts(subject.system)
        ]

    def _min_counts(self, system: str) -> list[int | None]:
        """Return each τp of the thresholds. A system that takes no mapper has none to be set."""
        if not self.spec.systems[system].capabilities.takes_mapper:
            return [None]
        return list(dict.fromkeys(THRESHOLDS[name].parser for name in self.spec.spaces.thresholds))

    def _search(self, subject: Subject, min_count: int | None) -> SpaceSearch:
        spec = self.spec
        system = spec.systems[subject.system]
        # A teacher may be slow, since it is its students that have to win.
        may_teach = system.capabilities.can_teach and spec.inputs.unlabelled and subject.dataset.trees == GOLD
        return SpaceSearch(
            spec=spec,
            name=_study_name(subject, min_count),
            space=system.space,
            count=spec.settings.trials[subject.system],
            job_for=partial(self._job, subject, min_count),
            halves=self.halves,
            limits=NO_LIMITS if may_teach else spec.request.limits,
        )

    def _job(self, subject: Subject, min_count: int | None, config: dict[str, Any]) -> FitParser:
        if min_count is not None:
            config = config | {"min_count": min_count}
        return parser_job(self.spec, subject.system, subject.dataset, config)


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
