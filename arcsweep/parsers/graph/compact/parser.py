"""The compact parser as a family."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from arcsweep.config import Config
from arcsweep.family import VECTOR_SOURCES, Arcs, Capabilities, Fit, Training
from arcsweep.files.arrays import Arrays, load_arrays, save_arrays
from arcsweep.files.integrity import check_fit
from arcsweep.mapper import Mapper
from arcsweep.mapper.mapped import MapsWords, load_mapping
from arcsweep.morphology import Morphology
from arcsweep.morphology.prediction import Inflects
from arcsweep.nn.precomputed import WordTable
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.compact.lexicon import CompactLexicon
from arcsweep.parsers.graph.compact.runner import Runner
from arcsweep.treebank import Column, Floats, Ints, Treebank
from arcsweep.vectors import Vectors

NETWORK_FILE = "network.safetensors"


@dataclass(frozen=True)
class CompactParser(MapsWords, Inflects):
    config_type: ClassVar[type[Config]] = CompactConfig
    capabilities: ClassVar[Capabilities] = Capabilities(
        trains_on_gpu=True, needs_tags=False, keeps_arcs=True, takes_mapper=True, can_be_taught=True, can_be_tuned=True
    )

    config: CompactConfig
    lexicon: CompactLexicon
    classes: Classes
    morphology: Morphology
    weights: Arrays
    vectors: Vectors
    mapper: Mapper | None = None
    mapped_below: float = 1

    @classmethod
    def fit(cls, config: CompactConfig, training: Training) -> Iterator[Fit[Self]]:
        from arcsweep.nn.weights import weights_of
        from arcsweep.parsers.graph.compact.training import train  # These import torch.

        for fit in train(config, training):
            network = fit.parser
            parts = network.config, network.lexicon, network.classes, network.known
            yield Fit(cls(*parts, weights_of(network), training.vectors), fit.progress, fit.metrics)

    def parse(self, bank: Treebank) -> Arcs:
        """Words that have heads in `bank` keep them, and their labels unless those are `_`."""
        tables, places, sources = self._words.look_up(bank.forms.values, self._word_rows)
        found, states = self._runner.parse(bank, tables, places[bank.forms.codes])
        arcs = self.classes.arcs(bank, *found, Column(VECTOR_SOURCES, sources[bank.forms.codes]))
        return self.inflected_arcs(bank, arcs, states)

    def _word_rows(self, forms: list[str]) -> tuple[Floats, Ints]:
        trained, sources = self.embed(forms)
        return self._runner.words(trained, self.vectors.of_forms(forms), *self.lexicon.spelt(forms)), sources.codes

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self.config, self.classes, self.weights, bool(self.morphology))

    @cached_property
    def _words(self) -> WordTable:
        return WordTable(self.lexicon.common, self._runner.root)

    def save(self, folder: Path) -> None:
        facts = {"config": self.config.model_dump(), "lexicon": asdict(self.lexicon), "classes": asdict(self.classes)}
        save_arrays(folder / NETWORK_FILE, self.weights, **facts, morphology=asdict(self.morphology))
        self.save_mapping(folder)

    @classmethod
    def load(cls, folder: Path, vectors: Vectors) -> Self:
        weights, facts = load_arrays(folder / NETWORK_FILE)
        parts = CompactConfig(**facts["config"]), CompactLexicon(**facts["lexicon"]), Classes(**facts["classes"])
        vector_dim = len(weights["project"]) - weights["words"].shape[1]
        check_fit(NETWORK_FILE, vector_dim, "the word vectors", vectors.dim)
        return cls(*parts, Morphology.read(facts), weights, vectors, *load_mapping(folder, vectors, weights))
