"""The settings that a sweep records in order to be repeated, and what follows from them and its input."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

import arcsweep
from arcsweep.config import Config
from arcsweep.corpora.splits import Unit
from arcsweep.family import capabilities
from arcsweep.files import digest
from arcsweep.mapper.config import THRESHOLDS
from platform.store.formats import upgraded_job, upgraded_request
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.licences import Licences
from platform.sweep.spec.request import Request
from search_spaces.presets import Search
from search_spaces.sections import Spaces, System
from trainables.dataset import GOLD, Dataset, Taught
from trainables.mapper import FitMapper
from trainables.parser import FitParser
from trainables.sentiment import FitSentiment

StoredJob = Annotated[FitParser | FitMapper | FitSentiment, Field(discriminator="stage"), BeforeValidator(upgraded_job)]


class Settings(Config):
    """A request, with all that would otherwise depend on the machine, the day or a file that can change."""

    request: Annotated[Request, BeforeValidator(upgraded_request)]
    name: str
    version: str = arcsweep.__version__
    started: float = Field(default_factory=time.time)
    search: Search
    sections: dict[str, Any]  # The search space.
    trials: dict[str, int]  # The most that each search tries: each system's, and the mappers'.
    sentences: dict[str, int] = {}  # For the systems that train on a subset of the corpus.
    refit: list[StoredJob] = []  # Jobs to run in place of any search. The last is the one that the user named.
    batch: int  # Optuna is asked for this many configurations at a time.
    stops_early: bool = True  # Whether Optuna may stop a poor parser.
    data: dict[str, str]  # Hashes.
    licences: Licences | None = None  # They are recorded from format 6 on.
    hashes_text_as_read: bool = False  # Earlier releases hashed the unlabelled text after tokenising it,
    keeps_fast_trials: bool = False  # and kept the files of only the most accurate trials.


@dataclass(frozen=True)
class Spec:
    settings: Settings
    inputs: Inputs

    @property
    def request(self) -> Request:
        return self.settings.request

    @property
    def domains(self) -> list[str]:
        return self.inputs.corpus.domains

    @cached_property
    def licences(self) -> Licences:
        return self.settings.licences or Licences.of(self.request, self.inputs)

    @cached_property
    def spaces(self) -> Spaces:
        return Spaces.check(self.settings.sections, "the search space")

    @property
    def systems(self) -> dict[str, System]:
        """Those that are searched."""
        return {name: self.spaces.systems[name] for name in self.settings.trials if name in self.spaces.systems}

    @property
    def uses_gpu(self) -> bool:
        able = [system.capabilities for system in self.systems.values()]
        uses = [one.trains_on_gpu or one.parses_on_gpu for one in able]
        uses += [capabilities(teacher.manifest.family).parses_on_gpu] if (teacher := self.inputs.teacher) else []
        return any(uses) or any(job.gpu_share() for job in self.settings.refit)

    @property
    def folds_hold_passages(self) -> bool:
        """Whether it is cross-validated by passages. Its taggers and teachers then hold out the same sentences."""
        return bool(self.inputs.folds) and self.request.holds_out == Unit.PASSAGE

    @cached_property
    def mappings(self) -> list[tuple[str, str]]:
        """The tables of vectors and the settings of the thresholds that mappers are searched at."""
        return [
            (vectors, name)
            for vectors in self.inputs.tables
            for name in self.spaces.thresholds
            if "mapper" in self.settings.trials and self.inputs.has_pairs(vectors, THRESHOLDS[name].training)
        ]

    def data_hash(self, dataset: Dataset) -> str:
        """A hash of all that a trial on this dataset is given. It is part of the job's key, so it must never change."""
        hashes, request = self.settings.data, self.request
        added: list[object] = [(hashes["parent"], dataset.parent)] if dataset.parent else []
        added += [(hashes["related"], dataset.also, request.seed)] if dataset.also else []
        added += [(request.folds, dataset.fold)] if self.inputs.folds else []
        added += [hashes["folds"]] if "folds" in hashes else []
        return digest(self._gold_hash(dataset), added) if added else self._gold_hash(dataset)

    def _gold_hash(self, dataset: Dataset) -> str:
        hashes, request, trees = self.settings.data, self.request, dataset.trees
        words = self.inputs.encoder(dataset.encoder) if dataset.encoder else self.inputs.vectors(dataset)
        common = hashes["train"], hashes["dev"], *filter(None, [hashes.get("morphology")]), words.digest
        if trees == GOLD and dataset.tagger is None:  # The seed neither draws its sentences nor trains its tagger.
            return digest(*common)
        subset = dict(trees).get("sentences"), dict(trees).get("subset", 0), bool(request.sizes)
        tagger = self.spaces.taggers[dataset.tagger or 0]
        tags = request.gold_tags or tagger.identity(dict(tagger))
        taught = (trees.teacher, hashes["unlabelled"]) if isinstance(trees, Taught) else ()
        return digest(*common, subset, request.seed, tags, *taught)
