"""Searches each system's space, on every table of vectors, with every tagger, and at every τp that mappers need."""

from collections.abc import Collection
from dataclasses import dataclass

from arcsweep.errors import InputError
from arcsweep.nn.encoders import check_encoder
from platform.sweep.engine.steps import Steps
from platform.sweep.experiments.base import Experiment, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.search.parsers import ParserSearches, Subject
from trainables.dataset import GOLD, Dataset, PretrainedEncoder, Subset, Trees, VectorTable, WordSource, dataset_of


@dataclass
class Parsers(Experiment):
    """The search of parsers that start from random weights. Teaching runs it a second time, on other trees."""

    needs = frozenset()
    gives = frozenset({"parsers"})

    trees: Trees = GOLD
    # The systems to search, if not all of the sweep's.
    only: Collection[str] | None = None

    def is_wanted(self) -> bool:
        return not self.spec.request.sizes

    def check(self) -> None:
        if self.spec.request.gold_tags and len(self.spec.spaces.taggers) > 1:
            raise InputError("with --gold-tags no parser reads a tagger's tags, so the space may have only one tagger.")
        encoders = [subject.dataset.encoder for subject in self._subjects() if subject.dataset.encoder]
        for name in dict.fromkeys(encoders):
            check_encoder(self.spec.inputs.encoder_places.get(name, name))

    def plan(self) -> Plan:
        searches = self._searches()
        return Plan(
            datasets=[subject.dataset for subject in self._subjects()],
            cost=searches.cost(),
            trials=searches.trials(),
            lines=self._lines_on_subsets(),
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        return self._searches().steps(sweep.journal, sweep.studies, sweep.time_budget)

    def _searches(self) -> ParserSearches:
        """One search covers all of a system's encoders, so only the subjects with its first encoder have one."""
        searched = []
        for subject in self._subjects():
            encoders = self.spec.systems[subject.system].encoders
            if not encoders or subject.dataset.encoder == encoders[0]:
                searched.append(subject)
        return ParserSearches(self.spec, searched, halves=self.spec.settings.stops_early)

    def _subjects(self) -> list[Subject]:
        names = self.spec.systems if self.only is None else self.only
        return [Subject(name, dataset) for name in names for dataset in self._datasets_of(name)]

    def _datasets_of(self, name: str) -> list[Dataset]:
        """Return a dataset for each of the system's ways to read words, with each tagger that it may use."""
        spec = self.spec
        system = spec.systems[name]
        trees = self.trees
        if trees == GOLD and name in spec.settings.sentences:
            trees = Subset(sentences=spec.settings.sentences[name])
        sources: list[WordSource] = [PretrainedEncoder(name=encoder) for encoder in system.encoders]
        if not sources:
            sources = [VectorTable(name=table) for table in spec.inputs.tables]
        taggers = range(len(spec.spaces.taggers)) if system.capabilities.needs_tags else [None]
        return [dataset_of(trees, source, tagger) for source in sources for tagger in taggers]

    def _lines_on_subsets(self) -> list[str]:
        sizes = self.spec.settings.sentences
        lines = []
        for size in dict.fromkeys(sizes.values()):
            systems = ", ".join(name for name in sizes if sizes[name] == size)
            lines.append(f"\tThis corpus is not tiny, so only a subset of {size:,} sentences goes to {systems}.")
        return lines
