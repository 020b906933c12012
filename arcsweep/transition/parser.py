"""The transition parser as a family: a trained network, and the mapper that gives it vectors for unseen words."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from arcsweep.config import Config
from arcsweep.errors import InputError
from arcsweep.family import VECTOR_SOURCES, Arcs, Capabilities, Fit, Training
from arcsweep.files import Arrays, load_arrays, save_arrays
from arcsweep.mapper import Mapper
from arcsweep.mapper.config import MapperConfig, Thresholds
from arcsweep.tables import WordTable
from arcsweep.transition.config import TransitionConfig
from arcsweep.transition.decoder import decode
from arcsweep.transition.lexicon import RESERVED, UNKNOWN, Lexicon
from arcsweep.transition.tabulated import Tabulated
from arcsweep.treebank import Column, Floats, Ints, Treebank
from arcsweep.vectors import Vectors

if TYPE_CHECKING:
    from arcsweep.lowrank.roots import RootLabeller

ROOTS_FILE = "roots.safetensors"
NETWORK_FILE, MAPPING_FILE, MAPPER_FILE = "network.safetensors", "mapping.safetensors", "mapper.safetensors"
_NUMBER = re.compile(r"[-+.,:/]*\d[-+.,:/\d]*")


@dataclass(frozen=True)
class TransitionParser:
    config_type: ClassVar[type[Config]] = TransitionConfig
    capabilities: ClassVar[Capabilities] = Capabilities(trains_on_gpu=True, takes_mapper=True, can_be_taught=True)
    uses_gpu: ClassVar[bool] = capabilities.trains_on_gpu

    config: TransitionConfig
    lexicon: Lexicon
    weights: Arrays
    vectors: Vectors
    mapper: Mapper | None = None
    mapped_below: float = 1  # τm. Words with no trained vector are always mapped.
    roots: "RootLabeller | None" = None  # The root's arc is no move, so the network does not label it.

    @classmethod
    def fit(cls, config: TransitionConfig, training: Training) -> Iterator[Fit[Self]]:
        from arcsweep.transition.training import train  # It imports torch.

        for epoch in train(config, training):
            parser = cls(config, epoch.lexicon, epoch.weights, training.vectors, roots=epoch.roots)
            yield Fit(parser, epoch.number / config.epochs, epoch.metrics)

    def initial_vectors(self, keys: list[str]) -> Floats:
        """Pretrained vectors, at the scale that training started from."""
        scaled: Floats = self.vectors.lookup(keys) * self.weights["vector_scale"]
        return scaled

    def fit_mapper(self, config: MapperConfig, thresholds: Thresholds, seed: int = 0, device: str = "cpu") -> Self:
        """This parser with a mapper, fitted to how training moved the vectors of its frequent words."""
        if config.method == "unknown":
            return self.unmapped()
        counts = zip(self.lexicon.words, self.lexicon.counts, strict=True)
        keys = [word for word, count in counts if count >= thresholds.training and word in self.vectors.index]
        if not keys:
            raise InputError(f"no word that training saw {thresholds.training} times or more has a pretrained vector.")
        trained = self.weights["words"][self.lexicon.word_rows(keys)]
        mapper = Mapper.fit(config, self.initial_vectors(keys), trained, seed, device)
        return replace(self, mapper=mapper, mapped_below=thresholds.mapping)

    def unmapped(self) -> Self:
        """This parser with the unknown vector for every word that it has no trained vector for."""
        return replace(self, mapper=None, mapped_below=1)

    def vocabulary(self) -> list[str]:
        return self.lexicon.words

    def embed(self, forms: list[str]) -> tuple[Floats, Column]:
        """The (len(forms), dim) vectors in the trained space, and where each came from."""
        keys = [self.vectors.key(form) for form in forms]
        rows, numbers = self.lexicon.word_rows(keys), []
        if (
            self.mapper
            and self.mapper.config.numbers
            and self.vectors.key(self.mapper.config.numbers) in self.vectors.index
        ):
            unknown = np.flatnonzero((rows == UNKNOWN) & (self.vectors.rows(keys) < 0)).tolist()
            numbers = [index for index in unknown if _NUMBER.fullmatch(keys[index])]
            for index in numbers:
                keys[index] = self.vectors.key(self.mapper.config.numbers)
            rows = self.lexicon.word_rows(keys)
        embedded = self.weights["words"][rows]
        sources = np.where(rows == UNKNOWN, VECTOR_SOURCES.index("unknown"), VECTOR_SOURCES.index("trained"))
        if self.mapper:
            rare = np.flatnonzero((self._counts[rows] < self.mapped_below) & (self.vectors.rows(keys) >= 0))
            embedded[rare] = self.mapper(self.initial_vectors([keys[index] for index in rare.tolist()]))
            sources[rare] = sources[numbers] = VECTOR_SOURCES.index("mapped")
        return embedded, Column(VECTOR_SOURCES, sources.astype(np.int32))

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

    def _word_rows(self, forms: list[str]) -> tuple[Floats, Ints]:
        embedded, sources = self.embed(forms)
        return self._network.words(embedded, *self.lexicon.additions(self.config, self.vectors, forms)), sources.codes

    @cached_property
    def _network(self) -> Tabulated:
        return Tabulated(self.config, self.weights)

    @cached_property
    def _words(self) -> WordTable:
        return WordTable(self.lexicon.common, self._network.root)

    @cached_property
    def _counts(self) -> Floats:
        return np.array([0] * RESERVED + self.lexicon.counts, np.float32)

    def save(self, folder: Path) -> None:
        facts: dict[str, object] = {"config": self.config.model_dump(), "lexicon": asdict(self.lexicon)}
        if self.roots:
            self.roots.save(folder / ROOTS_FILE)
            facts["roots"] = True
        save_arrays(folder / NETWORK_FILE, self.weights, **facts)
        self.save_mapping(folder)

    def save_mapping(self, folder: Path) -> None:
        """Write only what differs between the mappers of one parser."""
        save_arrays(folder / MAPPING_FILE, {"below": np.array([self.mapped_below])}, mapped=self.mapper is not None)
        if self.mapper:
            self.mapper.save(folder / MAPPER_FILE)

    @classmethod
    def load(cls, folder: Path, vectors: Vectors) -> Self:
        weights, facts = load_arrays(folder / NETWORK_FILE)
        threshold, mapping = load_arrays(folder / MAPPING_FILE)
        mapper = Mapper.load(folder / MAPPER_FILE) if mapping["mapped"] else None
        config, lexicon = TransitionConfig(**facts["config"]), Lexicon(**facts["lexicon"])
        roots = _load_roots(folder / ROOTS_FILE) if facts.get("roots") else None
        return cls(config, lexicon, weights, vectors, mapper, threshold["below"].item(), roots)


def _load_roots(path: Path) -> "RootLabeller":
    from arcsweep.lowrank.roots import RootLabeller  # It imports SciPy's sparse arrays, which most models never need.

    return RootLabeller.load(path)
