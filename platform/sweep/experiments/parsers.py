"""Searches each system's space, on every table of vectors, with every tagger, and at every τp that mappers need."""

from collections.abc import Collection
from dataclasses import dataclass

from arcsweep.errors import InputError
from arcsweep.nn.encoders import check_encoder
from platform.sweep.engine.journal import Decision, Journal
from platform.sweep.engine.steps import Steps
from platform.sweep.experiments.base import Experiment, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.search.clock import Clock
from platform.sweep.search.parsers import ParserSearches, Subject, is_favourite
from platform.sweep.search.study import Studies
from platform.sweep.spec.costs import fits_in_a_trial, tagging_seconds
from platform.sweep.spec.encoders import LEAST_GPU_SPEED_UP
from trainables.dataset import GOLD, Dataset, PretrainedEncoder, Subset, Trees, VectorTable, WordSource, dataset_of

# Under a time budget, the first trials of the systems that are not expected to win get at most this share of it.
SHARE_OF_OUTSIDERS = 0.35


@dataclass
class Parsers(Experiment):
    """The search of parsers that start from random weights. Teaching runs it a second time, on other trees."""

    needs = frozenset({"a starting model"})  # It does not use one, but shares the time that making one leaves.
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
            title="the parsers",
            cost=searches.cost(),
            time_share=1,
            least_seconds=min(map(self._least_seconds, self._subjects()), default=0),
            preview=self._preview,
            trials=searches.trials(),
            lines=self._lines_on_subsets() + self._lines_on_time(),
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        return self._searches().steps(sweep.journal, sweep.clock, sweep.studies)

    def unaffordable(self) -> list[str]:
        """Return the systems that a time budget is too short for, since their taggers must be trained before any trial.

        A system that is expected to win is never among them, and without such a one none is.
        """
        spec = self.spec
        if not (spec.request.time_budget and any(is_favourite(spec, name) for name in spec.systems)):
            return []
        allowance = SHARE_OF_OUTSIDERS * spec.seconds_left * spec.settings.cores
        parent = spec.inputs.parent
        afforded: list[Subject] = []
        left_out = []
        for name, system in spec.systems.items():
            if is_favourite(spec, name) or (parent and parent.manifest.family == system.family):
                continue
            subjects = [*afforded, *(Subject(name, dataset) for dataset in self._datasets_of(name))]
            tagging = tagging_seconds(spec, [subject.dataset for subject in subjects])
            if tagging + sum(subject.usual_seconds(spec) for subject in subjects) <= allowance:
                afforded = subjects
            else:
                left_out.append(name)
        return left_out

    def _least_seconds(self, subject: Subject) -> float:
        """Predict the time by the clock to a subject's first model. One with an encoder may well get a GPU."""
        spec = self.spec
        training = subject.least_seconds(spec) / min(spec.settings.cores, fits_in_a_trial(spec))
        if subject.dataset.encoder:
            training /= LEAST_GPU_SPEED_UP
        return tagging_seconds(spec, [subject.dataset]) / spec.settings.cores + training

    def _preview(self, journal: Journal, clock: Clock) -> list[Decision]:
        if any(subject.dataset.encoder for subject in self._subjects()):  # Their jobs would have to download it.
            return []
        return self._searches().allocation(journal, clock, Studies.of(self.spec, storage=None)).preview()

    def _lines_on_time(self) -> list[str]:
        left_out = self.spec.settings.left_out
        return [f"\tThe time budget is too short for these too: {', '.join(left_out)}."] if left_out else []

    def _searches(self) -> ParserSearches:
        """One search covers all of a system's encoders, so only the subjects with its first encoder have one."""
        searched = []
        for subject in self._subjects():
            encoders = self.spec.systems[subject.system].encoders
            if not encoders or subject.dataset.encoder == encoders[0]:
                searched.append(subject)
        return ParserSearches(self.spec, searched, stops_early=self.spec.settings.stops_early)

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
            lines.append(f"\tTo save time, only a subset of {size:,} sentences goes to {systems}.")
        return lines
