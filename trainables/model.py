"""The recipe for a finished trial's model, and the tasks that start from one: parsing, packaging and scoring."""

import tempfile
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from arcsweep.annotation.seen import Seen
from arcsweep.annotation.sentence import Sentence
from arcsweep.errors import InputError
from arcsweep.evaluation.calibration import fit_calibration
from arcsweep.evaluation.fair import fair_tally
from arcsweep.evaluation.raw_text import score_raw_text
from arcsweep.evaluation.scoring import Tally
from arcsweep.evaluation.speed import seconds_a_word
from arcsweep.family import Arcs, Parser, capabilities, load_parser
from arcsweep.files.arrays import Arrays, as_folder, read_folder
from arcsweep.model import Model
from arcsweep.model.arcs import parse_tagged
from arcsweep.model.loading import load
from arcsweep.model.manifest import Manifest
from arcsweep.tagger import Tagger
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import NO_HEAD, Treebank, concatenate
from arcsweep.vectors import Vectors
from trainables.job import GPU_SHARES, TaskJob
from trainables.parser import PARSER_FOLDER
from trainables.shared import Shared
from trainables.storage import Checkpoint

TIMING_SECONDS = 2

T = TypeVar("T")


@dataclass(frozen=True)
class Recipe:
    """Which checkpoints and parts make a model. It is small, and any worker can build the model from it."""

    manifest: Manifest
    checkpoints: tuple[Checkpoint, ...]  # The parser's, then any to lay over it.
    vectors: Shared[Vectors]
    tokeniser: Shared[Tokeniser]
    tagger: Shared[Tagger] | None
    seen: Shared[Seen]

    @property
    def family(self) -> str:
        return self.manifest.family

    def build(self, device: str) -> Model:
        parser = _parser(self.manifest.family, self.checkpoints, self.vectors, device)
        tagger = self.tagger.get() if self.tagger else None
        return Model(self.manifest, self.vectors.get(), self.tokeniser.get(), tagger, parser, self.seen.get())


@lru_cache(1)  # One with an encoder takes seconds to load, and is often wanted for task after task.
def _parser(family: str, checkpoints: tuple[Checkpoint, ...], vectors: Shared[Vectors], device: str) -> Parser:
    with tempfile.TemporaryDirectory() as scratch:
        for checkpoint in checkpoints:
            checkpoint.fetch(Path(scratch))
        return load_parser(family, Path(scratch, PARSER_FOLDER), vectors.get(), device)


@dataclass(frozen=True)
class Packaged:
    """The files of a model's folder. Like a recipe, it lets any worker build the model."""

    family: str
    files: Shared[Arrays]

    @lru_cache(1)  # noqa: B019 (the latest is meant to stay)
    def build(self, device: str) -> Model:
        with as_folder(self.files.get()) as folder:
            return load(folder, device)


def _parsing_share(family: str) -> float:
    return GPU_SHARES["parse"] * capabilities(family).parses_on_gpu


@dataclass(frozen=True)
class ModelTask(TaskJob[T]):
    recipe: Recipe
    bank: Treebank

    def gpu_share(self) -> float:
        return _parsing_share(self.recipe.family)


@dataclass(frozen=True)
class Parse(ModelTask[tuple[Treebank, Arcs]]):
    """Tags and parses sentences. With `gold_tags`, the parser gets the sentences' own tags."""

    gold_tags: bool = False

    def run(self, device: str) -> tuple[Treebank, Arcs]:
        model = self.recipe.build(device)
        return parse_tagged(model.parser, self.bank.without_morphology() if self.gold_tags else model.tag(self.bank))


@dataclass(frozen=True)
class ParseText(TaskJob[tuple[str, dict[str, float] | None]]):
    """Parses the raw text of some sentences. Returns the CoNLL-U, and its scores."""

    recipe: Recipe
    gold: list[Sentence]

    def gpu_share(self) -> float:
        return _parsing_share(self.recipe.family)

    def run(self, device: str) -> tuple[str, dict[str, float] | None]:
        return score_raw_text(self.recipe.build(device), self.gold)


@dataclass(frozen=True)
class Package(ModelTask[tuple[Arrays, Tally]]):
    """Calibrates a model on a dev set. Returns the files of its folder, and its fair tally there from words alone.

    A cross-validated model has learnt from that set, so the models of its `folds` parse it instead.
    """

    folds: tuple[Parse, ...] = ()
    folds_hold_passages: bool = True

    def run(self, device: str) -> tuple[Arrays, Tally]:
        parts = [task.run(device) for task in self.folds or [Parse(self.recipe, self.bank)]]
        parsed, confidence = concatenate([bank for bank, _ in parts]), np.concatenate([a.confidence for _, a in parts])
        model, seen, annotated = self.recipe.build(device), self.recipe.seen.get(), self.bank.heads != NO_HEAD
        line = fit_calibration(confidence[annotated], (parsed.heads == self.bank.heads)[annotated])
        seen = seen.with_held_out(parsed, self.folds_hold_passages) if self.folds else seen
        model = replace(model, manifest=model.manifest.model_copy(update={"calibration": line}), seen=seen)
        with tempfile.TemporaryDirectory() as scratch:
            model.save(Path(scratch, "new"))
            load(Path(scratch, "new"), device)  # An alias never points to a model that will not load.
            return read_folder(Path(scratch, "new")), fair_tally(seen, self.bank, parsed)


@dataclass(frozen=True)
class Score(TaskJob[tuple[Tally, float] | InputError]):
    """A packaged model's fair tally from words alone and its speed on the CPU, or else why it does not load."""

    family: str
    files: Arrays
    bank: Treebank
    presumed: Seen  # For a model that does not record what it learnt from.
    timed: Treebank | None = None  # Without it, the speed is infinite.

    def gpu_share(self) -> float:
        return _parsing_share(self.family)

    def run(self, device: str) -> tuple[Tally, float] | InputError:
        with as_folder(self.files) as folder:
            try:
                model = load(folder, device)
                counts = fair_tally(model.seen or self.presumed, self.bank, model.analyse(self.bank)[0])
                if not self.timed:
                    return counts, np.inf
                analyse = (model if device == "cpu" else load(folder)).analyse
                return counts, 1 / seconds_a_word(analyse, self.timed, TIMING_SECONDS)
            except InputError as error:
                return error
