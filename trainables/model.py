"""The recipe for a finished trial's model, and the tasks that start from one: parsing, packaging and scoring."""

import math
import tempfile
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from arcsweep.annotation.seen import Seen
from arcsweep.annotation.sentence import Sentence
from arcsweep.errors import InputError
from arcsweep.evaluation.fair import fair_tally
from arcsweep.evaluation.raw_text import score_raw_text
from arcsweep.evaluation.scoring import Tally
from arcsweep.evaluation.speed import seconds_a_word
from arcsweep.family import Arcs, Parser, capabilities, load_parser
from arcsweep.files.arrays import Arrays, as_folder, read_folder
from arcsweep.grammar import Grammar
from arcsweep.model import Model
from arcsweep.model.advising import adviser_over, encoder_of
from arcsweep.model.arcs import Annotator
from arcsweep.model.loading import load
from arcsweep.model.manifest import PARSER_FOLDER, Manifest, network_family
from arcsweep.parsers.repertoire import Repertoire
from arcsweep.tagger import Tagger
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.advice import Heads
from arcsweep.treebank import NO_HEAD, Treebank, concatenate
from arcsweep.vectors import Vectors
from trainables.job import TaskJob, parsing_gpu_share
from trainables.shared import Shared
from trainables.storage import Checkpoint

TIMING_SECONDS = 2

T = TypeVar("T")


@dataclass(frozen=True)
class Recipe:
    """The checkpoints and parts that make a model. It is small, and any worker can build the model from it."""

    manifest: Manifest
    checkpoints: tuple[Checkpoint, ...]  # The parser's checkpoint, and then any to lay over it.
    vectors: Shared[Vectors]
    tokeniser: Shared[Tokeniser]
    tagger: Shared[Tagger] | None
    seen: Shared[Seen]
    grammar: Shared[Grammar]
    repertoire: Shared[Repertoire] | None = None  # What the parser is narrowed to, if it learnt from a joint corpus.
    heads: Heads | None = None  # Those with which the parser's encoder advises the tokeniser.

    @property
    def family(self) -> str:
        """The family whose network parses. For an ensemble, it is the most demanding of its members'."""
        return network_family(self.manifest)

    def build(self, device: str) -> Model:
        """Return the model, with its parser on this device."""
        parser = _parser_from(self.manifest.family, self.checkpoints, self.vectors, device)
        if self.repertoire:
            parser = self.repertoire.get().imposed_on(parser)
        tagger = self.tagger.get() if self.tagger else None
        grammar = self.grammar.get()
        tokeniser = self.tokeniser.get().keeping_whole(grammar.lexicon.entries)
        if self.heads:
            tokeniser = tokeniser.advised_by(adviser_over(parser, self.heads, device))
        return Model(self.manifest, self.vectors.get(), tokeniser, tagger, parser, self.seen.get(), grammar)


@lru_cache(1)  # A parser with an encoder takes seconds to load, and is often wanted for task after task.
def _parser_from(family: str, checkpoints: tuple[Checkpoint, ...], vectors: Shared[Vectors], device: str) -> Parser:
    with tempfile.TemporaryDirectory() as scratch:
        for checkpoint in checkpoints:
            checkpoint.fetch(Path(scratch))
        return load_parser(family, Path(scratch, PARSER_FOLDER), vectors.get(), device)


@dataclass(frozen=True)
class Packaged:
    """The files of a model's folder. Like a recipe, it lets any worker build the model."""

    family: str
    files: Shared[Arrays]

    def build(self, device: str) -> Model:
        """Return the model, with its parser on this device."""
        return _model_from(self.files, device)


@lru_cache(1)  # The same model labels shard after shard.
def _model_from(files: Shared[Arrays], device: str) -> Model:
    with as_folder(files.get()) as folder:
        return load(folder, device)


@dataclass(frozen=True)
class _RecipeTask(TaskJob[T]):
    """A task in which a recipe's model parses."""

    recipe: Recipe

    def gpu_share(self) -> float:
        return parsing_gpu_share(self.recipe.family)


@dataclass(frozen=True)
class Parse(_RecipeTask[tuple[Treebank, Arcs]]):
    """A task that tags and parses sentences. With `gold_tags`, the parser gets the sentences' own tags."""

    bank: Treebank
    gold_tags: bool = False

    def run(self, device: str) -> tuple[Treebank, Arcs]:
        model = self.recipe.build(device)
        if not self.gold_tags:
            return model.annotator.annotate(self.bank)
        parsed, arcs = Annotator(model.parser, model.grammar).parse(self.bank.without_morphology())
        if capabilities(self.recipe.family).needs_tags:  # The tags that it was given are no part of its output.
            arcs = replace(arcs, tags=None)
        return parsed, arcs


@dataclass(frozen=True)
class ParseText(_RecipeTask[tuple[str, dict[str, float] | None]]):
    """A task that parses the raw text of some sentences. Its result is the CoNLL-U, and its scores."""

    gold: list[Sentence]

    def run(self, device: str) -> tuple[str, dict[str, float] | None]:
        return score_raw_text(self.recipe.build(device), self.gold)


@dataclass(frozen=True)
class LearnAdvice(_RecipeTask[Heads | None]):
    """A task that returns the heads with which a model's encoder clearly helps its tokeniser, if there are any.

    `learn_advice` describes its attributes.
    """

    train: list[Sentence]
    dev: list[Sentence]
    most_words: int

    def run(self, device: str) -> Heads | None:
        from arcsweep.evaluation.advice import learn_advice  # It imports torch.

        model = self.recipe.build(device)
        encoder = encoder_of(model.parser)
        if not encoder:
            return None
        return learn_advice(model.tokeniser, encoder.on(device), self.train, self.dev, self.most_words)


@dataclass(frozen=True)
class Package(_RecipeTask[tuple[Arrays, Tally]]):
    """A task that calibrates a model on a dev set, and saves it.

    Its result is the files of the model's folder, and its fair tally on that set from words alone.

    Attributes:
        bank: The dev set.
        folds: The parses of that set by the models of each fold. A cross-validated model has learnt from the whole
            set, so they stand in for its own.
        folds_hold_passages: Whether those folds keep each passage whole.
    """

    bank: Treebank
    folds: tuple[Parse, ...] = ()
    folds_hold_passages: bool = True

    def run(self, device: str) -> tuple[Arrays, Tally]:
        from arcsweep.evaluation.calibration import fit_calibration  # It imports SciPy's optimisers, which load slowly.

        parses = [task.run(device) for task in self.folds or [Parse(self.recipe, self.bank)]]
        parsed = concatenate([bank for bank, _ in parses])
        confidence = np.concatenate([arcs.confidence for _, arcs in parses])
        is_annotated = self.bank.heads != NO_HEAD
        is_right = parsed.heads == self.bank.heads
        calibration = fit_calibration(confidence[is_annotated], is_right[is_annotated])

        seen = self.recipe.seen.get()
        if self.folds:
            seen = seen.with_held_out(parsed, self.folds_hold_passages)
        model = self.recipe.build(device)
        model = replace(model, manifest=model.manifest.model_copy(update={"calibration": calibration}), seen=seen)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "new")
            model.save(folder)
            load(folder, device)  # An alias never points to a model that will not load.
            return read_folder(folder), fair_tally(seen, self.bank, parsed)


@dataclass(frozen=True)
class Score(TaskJob[tuple[Tally, float] | InputError]):
    """A task that scores and times a packaged model.

    Its result is the fair tally from words alone and the words a second on the CPU, or else why it does not load.

    Attributes:
        family: The model's family.
        files: The files of its folder.
        bank: The sentences to score it on.
        presumed: What it is taken to have learnt from, if it has no record of that.
        timed: The sentences to time it on. Without them, its speed is given as infinite.
        reads_tags: Whether its tags, lemmas or features are to be scored. A cross-validated model has held-out arcs
            for its training sentences, but nothing else, so those sentences then do not count.
    """

    family: str
    files: Arrays
    bank: Treebank
    presumed: Seen
    timed: Treebank | None = None
    reads_tags: bool = False

    def gpu_share(self) -> float:
        return parsing_gpu_share(self.family)

    def run(self, device: str) -> tuple[Tally, float] | InputError:
        with as_folder(self.files) as folder:
            try:
                return self._measure(folder, device)
            except InputError as error:
                return error

    def _measure(self, folder: Path, device: str) -> tuple[Tally, float]:
        model = load(folder, device)
        parsed, _ = model.analyse(self.bank)
        seen = model.seen or self.presumed
        counts = fair_tally(seen, self.bank, parsed)
        if self.reads_tags:
            counts = counts.only(seen.are_new(self.bank))
        if not self.timed:
            return counts, math.inf
        on_cpu = model if device == "cpu" else load(folder)
        return counts, 1 / seconds_a_word(on_cpu.analyse, self.timed, TIMING_SECONDS)
