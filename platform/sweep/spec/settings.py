"""The settings that a sweep records in order to be repeated, and what follows from them and its input."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

import arcsweep
from arcsweep.config import Config
from arcsweep.corpora.splits import Unit
from arcsweep.family import capabilities
from arcsweep.files.hashes import digest
from arcsweep.mapper.config import THRESHOLDS
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.licences import Licences
from platform.sweep.spec.request import Request
from platform.sweep.spec.starts import StartingModel, StartRecipe
from platform.sweep.spec.steering import NO_STEERING, Steering
from search_spaces.catalogue import SearchMethod
from search_spaces.presets import USUAL_LEAD
from search_spaces.sections import Sections, Spaces, System
from trainables.dataset import GOLD, Dataset, Subset, Taught
from trainables.ensemble import FitEnsemble
from trainables.mapper import FitMapper
from trainables.parser import FitParser
from trainables.sentiment import FitSentiment

StoredJob = Annotated[FitParser | FitMapper | FitEnsemble | FitSentiment, Field(discriminator="stage")]


def compares_trials(request: Request, method: SearchMethod, systems: Iterable[System]) -> bool:
    """Return whether a sweep's trials are to be compared fairly, as in a grid, arms, learning curves or baselines."""
    has_baselines = any(system.entry.is_baseline for system in systems)
    return method == "grid" or bool(request.arms or request.sizes) or has_baselines


class EarlierWinner(Config):
    """A system's best configuration in another sweep."""

    sweep: str
    config: dict[str, Any]


class Settings(Config):
    """A request, with all that would otherwise depend on the machine, the day or a file that can change."""

    request: Request
    name: str
    version: str = arcsweep.__version__
    started: float = Field(default_factory=time.time)
    search: SearchMethod
    # The search space.
    sections: Sections
    # The most trials of each system's search, and under `mapper` those of a search of mappers.
    trials: dict[str, int]
    # The number of training sentences, for each system that gets only a subset of the corpus.
    sentences: dict[str, int] = {}
    # The jobs to run in place of any search. The last is the one that the user named.
    refit: list[StoredJob] = []
    # The number of mappers that Optuna is asked for at a time.
    batch: int
    # Whether Optuna may stop a poor parser.
    stops_early: bool = True
    # The hash of each part of the data.
    data: dict[str, str]
    # The licences of the data. If none are recorded, they are looked up whenever the sweep runs.
    licences: Licences | None = None
    # Whether the hash of the unlabelled text is of the text as it was read. Only such a hash can be checked again.
    hashes_text_as_read: bool = True
    # Whether the sweep keeps the files of the best trial at every speed, and not only those of the most accurate.
    keeps_fast_trials: bool = True
    # Whether all its trials have their sizes, and their scores by every metric that the corpus allows.
    measures_sizes: bool = True
    # Whether its taggers restyle their training sentences as their configs say. If not, they restyle none.
    taggers_restyle: bool = True
    # The dev points by which a slower or more complex model must lead in order to win.
    lead: float = USUAL_LEAD
    # The number of cores that it was planned for.
    cores: int
    # How many times as fast as predicted a fit with an encoder was expected to be, on its hardware.
    encoder_speed_up: float = 1
    # The predicted seconds on those cores that the sweep may take if it has no time budget. None sets no such limit.
    work: float | None
    # Whether the best parsers are combined into an ensemble, even with no time budget.
    combines: bool
    # Whether a resumed search decides everything again from its start. If not, it goes on from the journal's results.
    replays: bool
    # The configurations that each system's search begins with.
    earlier_winners: dict[str, list[EarlierWinner]] = {}
    # The starting model that it borrows, if any.
    start: StartRecipe | None = None
    # The systems that the time budget is too short for.
    left_out: list[str] = []
    # When the present run of the sweep was asked for, and how much of the time budget earlier runs had spent by then.
    resumed: float = 0
    spent: float = 0
    # The parts of `Steering` that a program gave it.
    steered_by: list[str] = []


@dataclass(frozen=True)
class Spec:
    """All that defines one sweep: its settings, and the data that they name."""

    settings: Settings
    inputs: Inputs
    steering: Steering = NO_STEERING

    def with_settings(self, **changes: Any) -> "Spec":
        """Return the spec with some fields of its settings replaced."""
        return replace(self, settings=self.settings.model_copy(update=changes))

    def starting_from(self, start: StartingModel) -> "Spec":
        """Return the spec of the same sweep, which also borrows this model."""
        return replace(self.with_settings(start=start.recipe), inputs=replace(self.inputs, start=start))

    @property
    def request(self) -> Request:
        return self.settings.request

    @property
    def domains(self) -> list[str]:
        """The domains that winners are chosen for."""
        return self.inputs.corpus.domains

    @cached_property
    def licences(self) -> Licences:
        return self.settings.licences or Licences.of(self.request, self.inputs)

    @cached_property
    def spaces(self) -> Spaces:
        spaces = Spaces.check(self.settings.sections, "the search space")
        if self.settings.taggers_restyle:
            return spaces
        return replace(spaces, taggers=[tagger.model_copy(update=tagger.earlier_values) for tagger in spaces.taggers])

    @property
    def systems(self) -> dict[str, System]:
        """The systems that are searched, in the order in which they start."""
        names = [name for name in self.settings.trials if name not in self.settings.left_out]
        return {name: self.spaces.systems[name] for name in names if name in self.spaces.systems}

    @property
    def seconds_left(self) -> float:
        """What this run has of the time budget. Without one it is infinite."""
        budget = self.request.time_budget
        return max(budget - self.settings.spent, 0) if budget else math.inf

    def most_trials(self, name: str) -> float:
        """Return the most trials of a system's search, or with `mapper` those of a search of mappers.

        Under a time budget, what the task is about has no such limit. It keeps one if `--trials` was given, or if
        the sweep `compares_trials`.
        """
        request = self.request
        is_compared = compares_trials(request, self.settings.search, self.systems.values())
        is_subject = (name == "mapper") == (request.task == "mapper")
        if request.time_budget and is_subject and not (request.trials or is_compared):
            return math.inf
        return self.settings.trials.get(name, 0)

    @property
    def uses_gpu(self) -> bool:
        """Whether any of the sweep's jobs can use a GPU."""
        searched = [system.capabilities for system in self.systems.values()]
        if any(able.trains_on_gpu or able.parses_on_gpu for able in searched):
            return True
        teacher = self.inputs.teacher
        if teacher and capabilities(teacher.network_family).parses_on_gpu:
            return True
        return any(job.gpu_share() for job in self.settings.refit)

    @property
    def folds_hold_passages(self) -> bool:
        """Whether it is cross-validated by passages. Its taggers and teachers then hold out the same sentences."""
        return bool(self.inputs.folds) and self.request.holds_out == Unit.PASSAGE

    @cached_property
    def mappings(self) -> list[tuple[str, str]]:
        """The name of a table of vectors and that of a setting of the thresholds, for each search of mappers."""
        if "mapper" not in self.settings.trials:
            return []
        return [
            (vectors, thresholds)
            for vectors in self.inputs.tables
            for thresholds in self.spaces.thresholds
            if self.inputs.has_pairs(vectors, THRESHOLDS[thresholds].training)
        ]

    def data_hash(self, dataset: Dataset) -> str:
        """Return a hash of all that a trial on this dataset is given.

        It is part of the job's key, so what goes into it must never change, and neither must the order.
        """
        hashes = self.settings.data
        extras: list[object] = []
        if dataset.parent:
            extras.append((hashes["parent"], dataset.parent))
        if dataset.has_start and self.settings.start:
            extras.append(("start", self.settings.start.key))
        if dataset.also:
            extras.append((hashes["related"], dataset.also, self.request.seed))
        if self.inputs.folds:
            extras.append((self.request.folds, dataset.fold))
        if "folds" in hashes:
            extras.append(hashes["folds"])
        if "lexicon" in hashes:
            extras.append(hashes["lexicon"])
        if self.inputs.irregular_forms:
            extras.append("irregular forms")
        own = self._hash_of_trees_words_and_tags(dataset)
        return digest(own, extras) if extras else own

    def _hash_of_trees_words_and_tags(self, dataset: Dataset) -> str:
        hashes = self.settings.data
        trees = dataset.trees
        parts: list[object] = [hashes["train"], hashes["dev"]]
        if "morphology" in hashes:
            parts.append(hashes["morphology"])
        words = self.inputs.encoder(dataset.encoder) if dataset.encoder else self.inputs.vectors(dataset)
        parts.append(words.digest)
        if trees == GOLD and dataset.tagger is None:  # The seed neither draws its sentences nor trains its tagger.
            return digest(*parts)
        sample = (trees.sentences, trees.subset) if isinstance(trees, Subset) else (None, 0)
        parts.append((*sample, bool(self.request.sizes)))
        parts.append(self.request.seed)
        tagger = self.spaces.taggers[dataset.tagger or 0]
        parts.append(self.request.gold_tags or tagger.identity(dict(tagger)))
        if isinstance(trees, Taught):
            parts += [trees.teacher, hashes["unlabelled"]]
        return digest(*parts)
