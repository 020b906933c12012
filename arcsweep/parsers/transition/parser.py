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
from arcsweep.mapper.mapped import MapsWords, load_mapping
from arcsweep.nn.precomputed import WordTable
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.roots import RootLabeller
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.decoder import decode
from arcsweep.parsers.transition.lexicon import TransitionLexicon
from arcsweep.parsers.transition.replay import ReplayedLabels
from arcsweep.parsers.transition.slots import NodeRows, SlotTables
from arcsweep.parsers.transition.tabulated import TabulatedNetwork
from arcsweep.treebank import Column, Floats, Ints, Treebank
from arcsweep.vectors import Vectors

NETWORK_FILE = "network.safetensors"


@dataclass(frozen=True)
class TransitionParser(MapsWords):
    """An arc-standard parser. It trains with torch and parses without.

    Attributes:
        weights: The network's weights, by name.
        roots: It labels roots, if training gave them several labels. No transition makes the root's arc.
    """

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
    roots: RootLabeller | None = None

    @classmethod
    def fit(cls, config: TransitionConfig, training: Training) -> Iterator[Fit[Self]]:
        """Train, and yield the parser after each epoch."""
        from arcsweep.parsers.transition.training import train  # It imports torch.

        for epoch in train(config, training):
            parser = cls(config, epoch.lexicon, epoch.weights, training.vectors, roots=epoch.roots)
            yield Fit(parser, epoch.number / config.epochs, epoch.metrics)

    def parse(self, bank: Treebank) -> Arcs:
        """Parse tagged sentences. Any heads that they have are ignored."""
        network = self._network
        word_tables, form_places, form_sources = self._words.look_up(bank.forms.values, self._word_rows)
        word_places = np.append(form_places[bank.forms.codes], np.int32(0))  # The root has the table's first row.
        tag_table, tag_rows = network.tags(*self.lexicon.tag_rows(bank))
        rows = NodeRows(word_places, tag_rows, network.word_slots)
        tables = SlotTables(word_tables, tag_table, network.label_table)
        is_cube = self.config.activation == "cube"
        network_and_words = (bank.starts, rows, tables, network.layers, is_cube)
        heads, label_numbers, confidence = decode(*network_and_words, self.config.beam)

        labels = Column([*self.lexicon.labels, self.lexicon.root_label], label_numbers)
        if self.roots:
            labels = self.roots.relabel(bank, heads, labels)
        sources = Column(VECTOR_SOURCES, form_sources[bank.forms.codes])
        replayed = ReplayedLabels(self.lexicon.labels, *network_and_words, heads, label_numbers)
        return Arcs(heads, labels, confidence, sources, label_scores=replayed)

    @property
    def classes(self) -> Classes:
        """The labels that it chooses among. It predicts no tags."""
        root_labels = self.roots.labels if self.roots else [self.lexicon.root_label]
        return Classes([], [], [*root_labels, *self.lexicon.labels], len(root_labels))

    def _word_rows(self, forms: list[str]) -> tuple[Floats, Ints]:
        """Return the forms' (n_forms, n_word_slots, hidden) rows, and the index of each one's vector's source."""
        trained, sources = self.embed(forms)
        fixed, features = self.lexicon.additions(self.config, self.vectors, forms)
        return self._network.words(trained, fixed, features), sources.codes

    @cached_property
    def _network(self) -> TabulatedNetwork:
        return TabulatedNetwork(self.config, self.weights)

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
        config = TransitionConfig(**facts["config"])
        lexicon = TransitionLexicon(**facts["lexicon"])
        roots = RootLabeller.load(folder) if facts.get("roots") else None
        if config.fixed_vectors:
            check_fit(NETWORK_FILE, len(weights["project_fixed"]), "the word vectors", vectors.dim)
        mapper, mapped_below = load_mapping(folder, vectors, weights)
        return cls(config, lexicon, weights, vectors, mapper, mapped_below, roots)
