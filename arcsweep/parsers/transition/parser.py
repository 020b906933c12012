"""The transition parser as a family: a trained network, and the mapper that gives it vectors for unseen words."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from arcsweep.config import Config
from arcsweep.family import VECTOR_SOURCES, Arcs, Capabilities, Fit, Training
from arcsweep.files.arrays import Arrays, load_arrays, save_arrays
from arcsweep.files.integrity import check_fit
from arcsweep.mapper import Mapper
from arcsweep.mapper.mapped import MAPPER_FILE as MAPPER_FILE
from arcsweep.mapper.mapped import MAPPING_FILE as MAPPING_FILE
from arcsweep.mapper.mapped import MapsWords, load_mapping
from arcsweep.nn.precomputed import WordTable
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.roots import RootLabeller
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.decoder import decode
from arcsweep.parsers.transition.lexicon import TransitionLexicon
from arcsweep.parsers.transition.tabulated import Tabulated
from arcsweep.treebank import Column, Floats, Ints, Treebank
from arcsweep.vectors import Vectors

NETWORK_FILE, ROOTS_FILE = "network.safetensors", "roots.safetensors"


@dataclass(frozen=True)
class TransitionParser(MapsWords):
    config_type: ClassVar[type[Config]] = TransitionConfig
    capabilities: ClassVar[Capabilities] = Capabilities(
        trains_on_gpu=True, takes_mapper=True, can_be_taught=True, can_be_tuned=True
    )

    config: TransitionConfig
    lexicon: TransitionLexicon
    weights: Arrays
    vectors: Vectors
    mapper: Mapper | None = None
    mapped_below: float = 1
    roots: RootLabeller | None = None  # The root's arc is no move, so the network does not label it.

    @classmethod
    def fit(cls, config: TransitionConfig, training: Training) -> Iterator[Fit[Self]]:
        from arcsweep.parsers.transition.training import train  # It imports torch.

        for epoch in train(config, training):
            parser = cls(config, epoch.lexicon, epoch.weights, training.vectors, roots=epoch.roots)
            yield Fit(parser, epoch.number / config.epochs, epoch.metrics)

    def parse(self, bank: Treebank) -> Arcs:
        network = self._network
        word_tables, places, sources = self._words.look_up(bank.forms.values, self._word_rows)
        tag_table, tags = network.tags(*self.lexicon.tag_rows(bank))
        inputs = np.append(places[bank.forms.codes], np.int32(0)), tags, network.word_slots
        cube, tables = self.config.activation == "cube", (word_tables, tag_table, network.label_table)
        heads, labels, confidence = decode(bank.starts, inputs, tables, network.layers, cube, self.config.beam)
        named = Column([*self.lexicon.labels, self.lexicon.root_label], labels)
        if self.roots:
            named = self.roots.relabel(bank, heads, named)
        return Arcs(heads, named, confidence, Column(VECTOR_SOURCES, sources[bank.forms.codes]))

    @property
    def classes(self) -> Classes:
        roots = self.roots.labels if self.roots else [self.lexicon.root_label]
        return Classes([], [], [*roots, *self.lexicon.labels], len(roots))

    def _word_rows(self, forms: list[str]) -> tuple[Floats, Ints]:
        embedded, sources = self.embed(forms)
        return self._network.words(embedded, *self.lexicon.additions(self.config, self.vectors, forms)), sources.codes

    @cached_property
    def _network(self) -> Tabulated:
        return Tabulated(self.config, self.weights)

    @cached_property
    def _words(self) -> WordTable:
        return WordTable(self.lexicon.common, self._network.root)

    def save(self, folder: Path) -> None:
        facts: dict[str, object] = {"config": self.config.model_dump(), "lexicon": asdict(self.lexicon)}
        if self.roots:
            self.roots.save(folder)
            facts["roots"] = True
        save_arrays(folder / NETWORK_FILE, self.weights, **facts)
        self.save_mapping(folder)

    @classmethod
    def load(cls, folder: Path, vectors: Vectors) -> Self:
        weights, facts = load_arrays(folder / NETWORK_FILE)
        config, lexicon = TransitionConfig(**facts["config"]), TransitionLexicon(**facts["lexicon"])
        roots = RootLabeller.load(folder) if facts.get("roots") else None
        if config.fixed_vectors:
            check_fit(NETWORK_FILE, len(weights["project_fixed"]), "the word vectors", vectors.dim)
        return cls(config, lexicon, weights, vectors, *load_mapping(folder, vectors, weights), roots)
