"""The biaffine parser as a family. Importing it imports neither torch nor ONNX Runtime, which load slowly."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from safetensors.numpy import load_file, save_file

from arcsweep.config import Config
from arcsweep.decoders import Decoder
from arcsweep.errors import InputError
from arcsweep.family import Arcs, Capabilities, Fit, Training
from arcsweep.files.arrays import Arrays
from arcsweep.files.integrity import REMEDY
from arcsweep.morphology import Morphology
from arcsweep.morphology.prediction import Inflects
from arcsweep.nn.stored_encoders import ENCODER_FOLDER, StoredEncoder, load_encoder
from arcsweep.nn.targets import TagPair
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.biaffine.runner import BiaffineRunner
from arcsweep.parsers.graph.narrowing import NarrowsLayers
from arcsweep.parsers.graph.prediction import best_parse
from arcsweep.parsers.graph.voting import Reading
from arcsweep.treebank import Floats, Treebank
from arcsweep.vectors import Vectors

LAYERS_FILE = "layers.safetensors"
FACTS_FILE = "biaffine.json"


@dataclass(frozen=True)
class BiaffineParser(Inflects, NarrowsLayers):
    """A graph parser that tags and parses over a pretrained encoder. It trains with torch, and on a CPU parses without.

    Attributes:
        weights: Those of the layers above the encoder.
        device: Where the encoder runs. The layers above it always run on the CPU.
    """

    config_type: ClassVar[type[Config]] = BiaffineConfig
    capabilities: ClassVar[Capabilities] = Capabilities(
        trains_on_gpu=True,
        parses_on_gpu=True,
        needs_tags=False,
        has_encoder=True,
        keeps_arcs=True,
        can_teach=True,
        can_be_tuned=True,
        can_be_narrowed=True,
        can_vote=True,
    )

    config: BiaffineConfig
    classes: Classes
    morphology: Morphology
    weights: Arrays
    encoder: StoredEncoder
    device: str = "cpu"

    @property
    def tag_names(self) -> list[TagPair]:
        return self.classes.tag_names

    @property
    def decoder(self) -> Decoder:
        assert self.config.decoder, "training chooses a decoder if the config names none"
        return self.config.decoder

    @property
    def vectors(self) -> Vectors:
        """The empty table, since the encoder takes the place of word vectors."""
        return Vectors.none()

    @classmethod
    def fit(cls, config: BiaffineConfig, training: Training) -> Iterator[Fit[Self]]:
        """Train, and yield the parser after each stage. The last is the one that ships, with its encoder packed.

        Until then its encoder may change as training goes on, so save a parser to keep it.
        """
        from arcsweep.parsers.graph.biaffine.training import BiaffineTraining  # It imports torch.

        run = BiaffineTraining(config, training)
        for epoch in run.stages():
            encoder = run.encoder.finished() if epoch.progress >= 1 else run.encoder
            parser = cls(run.config, run.classes, run.morphology, run.weights(), encoder, training.device)
            yield Fit(parser, epoch.progress, epoch.metrics)

    def parse(self, bank: Treebank) -> Arcs:
        """Tag and parse sentences. Any heads that they have are ignored."""
        return self.parse_around_arcs(bank.without_arcs())

    def parse_around_arcs(self, bank: Treebank) -> Arcs:
        """Tag and parse sentences. Words that have heads in `bank` keep them, and their labels unless those are `_`."""
        reading = self.read(bank)
        return best_parse(self, bank, self._runner.project(bank, reading), reading.sources)

    def read(self, bank: Treebank) -> Reading:
        return self._runner.read(bank)

    def score_labels(self, word_states: Floats, head_states: Floats) -> Floats:
        return self._runner.scorer.score_labels(word_states, head_states)

    def score_tags(self, word_states: Floats) -> Floats:
        return self._runner.scorer.score_tags(word_states)

    def inflections(self, word_states: Floats) -> Floats:
        return self._runner.scorer.inflections(word_states)

    @cached_property
    def _runner(self) -> BiaffineRunner:
        encoder = self.encoder.on(self.device)
        return BiaffineRunner(self.config, encoder, self.weights, inflects=bool(self.morphology))

    def save(self, folder: Path) -> None:
        shutil.rmtree(folder / ENCODER_FOLDER, ignore_errors=True)  # A fit that goes on saves over its earlier self.
        self.encoder.save(folder / ENCODER_FOLDER)
        save_file(self.weights, folder / LAYERS_FILE)
        facts = {
            "config": self.config.model_dump(),
            "classes": asdict(self.classes),
            "morphology": asdict(self.morphology),
        }
        (folder / FACTS_FILE).write_text(json.dumps(facts), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, vectors: Vectors, device: str = "cpu") -> Self:
        """Read a saved parser. Files of different models are refused."""
        facts = json.loads((folder / FACTS_FILE).read_bytes())
        config = BiaffineConfig(**BiaffineConfig.upgraded(facts["config"]))
        classes = Classes(**facts["classes"])
        encoder = load_encoder(folder / ENCODER_FOLDER, config.mixed_layers, device)
        weights = load_file(folder / LAYERS_FILE)
        parser = cls(config, classes, Morphology.read(facts), weights, encoder, device)
        if not parser._has_fitting_weights():
            raise InputError(
                f"{LAYERS_FILE} does not fit {FACTS_FILE} and the encoder. One belongs to another model. {REMEDY}"
            )
        return parser

    def _has_fitting_weights(self) -> bool:
        shapes = {
            "merge.weight": (self.encoder.width, 2 * self.config.lstm),
            "tagger.bias": (len(self.classes.upos),),
            "labeller.2.bias": (len(self.classes.labels),),
        }
        has_all_layers = "inflection.0.weight" in self.weights or not self.morphology
        return has_all_layers and all(self.weights[name].shape == shape for name, shape in shapes.items())
