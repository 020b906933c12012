"""Searches each system's space, on every table of vectors, with every tagger, and at every τp that mappers need."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from arcsweep.errors import InputError
from arcsweep.mapper.config import THRESHOLDS
from arcsweep.nn.encoders import check_encoder
from platform.sweep.engine.datasets import weight
from platform.sweep.engine.steps import Steps, together
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from platform.sweep.search.searches import Search
from platform.sweep.spec.settings import Spec
from trainables.dataset import GOLD, Dataset, Gold, Subset, Taught
from trainables.parser import FitParser

SHARE_OF_TIME = 0.7  # Mappers get the rest.


def parser_job(spec: Spec, system: str, dataset: Dataset, fixed: dict[str, Any], config: dict[str, Any]) -> FitParser:
    """One search covers all of a system's encoders, so the config says which one the dataset has."""
    dataset = dataset.model_copy(update={"encoder": config["encoder"]}) if dataset.encoder else dataset
    family, data, seed = spec.spaces.systems[system].family, spec.data_hash(dataset), spec.request.seed
    return FitParser(system=system, family=family, dataset=dataset, data=data, config=config | fixed, seed=seed)


def datasets_of(spec: Spec, system: str, trees: Gold) -> list[Dataset]:
    found = spec.spaces.systems[system]
    words: list[dict[str, Any]]
    words = [{"encoder": name} for name in found.encoders] or [{"vectors": name} for name in spec.inputs.tables]
    taggers = range(len(spec.spaces.taggers)) if found.capabilities.needs_tags else [None]
    return [Dataset(trees=trees, tagger=tagger, **one) for one in words for tagger in taggers]


@dataclass(frozen=True)
class Searches:
    """Searches of parsers that run side by side."""

    spec: Spec
    subjects: list[tuple[str, Dataset]]  # Each a system and what it trains on.
    halves: bool

    @cached_property
    def searches(self) -> list[tuple[str, Dataset, Search]]:
        spec, found = self.spec, []
        counts = dict.fromkeys(THRESHOLDS[name].parser for name in spec.spaces.thresholds)
        for name, dataset in self.subjects:
            system, size = spec.systems[name], dict(dataset.trees).get("sentences")
            for fixed in [{"min_count": count} for count in counts] if system.capabilities.takes_mapper else [{}]:
                tagger = dataset.tagger and f"tagger {dataset.tagger}"
                parts = isinstance(dataset.trees, Taught) and "taught", name, dataset.vectors, size, tagger
                title = " ".join(map(str, filter(None, [*parts, *fixed.values()])))
                job = partial(parser_job, spec, name, dataset, fixed)
                may_teach = system.capabilities.can_teach and spec.inputs.unlabelled and dataset.trees == GOLD
                speed = None if may_teach else spec.request.min_words_per_second
                search = Search(spec, title, system.space, spec.settings.trials[name], job, self.halves, speed)
                found.append((name, dataset, search))
        return found

    def outline(self) -> Outline:
        trials = sum((Counter({name: search.count}) for name, _, search in self.searches), Counter[str]())
        fits = sum(search.fits() * weight(self.spec, dataset) for _, dataset, search in self.searches)
        return Outline(FitParser.cost * fits, trials)

    def steps(self, sweep: Sweep) -> Steps:
        is_late = partial(sweep.is_late, "parsers", SHARE_OF_TIME)
        return together(search.steps(sweep.choice.journal, sweep.studies, is_late) for *_, search in self.searches)


@dataclass
class Parsers(Experiment):
    order = 10

    only: Collection[str] | None = None  # The systems, if not all of the sweep's.

    def is_wanted(self) -> bool:
        return not self.spec.request.sizes

    def check(self) -> None:
        if self.spec.request.gold_tags and len(self.spec.spaces.taggers) > 1:
            raise InputError("with --gold-tags no parser reads a tagger's tags, so the space may have only one tagger.")
        for name in dict.fromkeys(dataset.encoder for dataset in self.datasets() if dataset.encoder):
            check_encoder(self.spec.inputs.encoder_places.get(name, name))

    def _subjects(self) -> list[tuple[str, Dataset]]:
        sizes = self.spec.settings.sentences if self.trees == GOLD else {}
        return [
            (name, dataset)
            for name in (self.spec.systems if self.only is None else self.only)
            for dataset in datasets_of(self.spec, name, Subset(sentences=sizes[name]) if name in sizes else self.trees)
        ]

    @cached_property
    def _searches(self) -> Searches:
        systems = self.spec.systems
        firsts = [(name, one) for name, one in self._subjects() if one.encoder in (None, *systems[name].encoders[:1])]
        return Searches(self.spec, firsts, self.spec.settings.stops_early)

    def datasets(self) -> list[Dataset]:
        return [dataset for _, dataset in self._subjects()]

    def outline(self) -> Outline:
        outline, sizes = self._searches.outline(), self.spec.settings.sentences
        for size in set(sizes.values()):
            systems = ", ".join(name for name in sizes if sizes[name] == size)
            outline.lines.append(
                f"\tThis corpus is not tiny, so only a subset of {size:,} sentences goes to {systems}."
            )
        return outline

    def steps(self, sweep: Sweep) -> Steps:
        return self._searches.steps(sweep)
