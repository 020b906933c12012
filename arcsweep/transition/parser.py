"""The transition parser as a family: a trained network, and the mapper that gives it vectors for unseen words."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from arcsweep.config import Config
from arcsweep.errors import InputError
from arcsweep.family import VECTOR_SOURCES, Arcs, Fit, Training
from arcsweep.files import Arrays, load_arrays, save_arrays
from arcsweep.mapper import Mapper
from arcsweep.mapper.config import MapperConfig, Thresholds
from arcsweep.transition.config import TransitionConfig
from arcsweep.transition.lexicon import NOTHING, RESERVED, ROOT, UNKNOWN, Lexicon
from arcsweep.transition.system import decode
from arcsweep.treebank import Column, Floats, Treebank
from arcsweep.vectors import Vectors

NETWORK_FILE, MAPPING_FILE, MAPPER_FILE = "network.safetensors", "mapping.safetensors", "mapper.safetensors"
_NUMBER = re.compile(r"[-+.,:/]*\d[-+.,:/\d]*")


@dataclass(frozen=True)
class TransitionParser:
    config_type: ClassVar[type[Config]] = TransitionConfig
    uses_gpu: ClassVar[bool] = True

    config: TransitionConfig
    lexicon: Lexicon
    weights: Arrays
    vectors: Vectors
    mapper: Mapper | None = None
    mapped_below: float = 1  # τm. Words with no trained vector are always mapped.

    @classmethod
    def fit(cls, config: TransitionConfig, training: Training) -> Iterator[Fit[Self]]:
        from arcsweep.transition.training import train  # It imports torch.

        for epoch in train(config, training):
            parser = cls(config, epoch.lexicon, epoch.weights, training.vectors)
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
        """The (len(forms), dim) vectors that the network sees, and where each came from."""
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
        """Tables are built for the distinct words and tags of these sentences, so memory does not grow with use."""
        weights, distinct = self.weights, len(bank.forms.values)
        embedded, sources = self.embed(bank.forms.values)
        words = np.append(bank.forms.codes, [distinct, distinct + 1]).astype(np.int32)
        upos, xpos = self.lexicon.tag_rows(bank)
        _, first, tags = np.unique(upos * len(weights["xpos"]) + xpos, return_index=True, return_inverse=True)
        tables = (
            _project(np.vstack([embedded, weights["words"][[ROOT, NOTHING]]]), weights["from_words"]),
            _project(weights["upos"][upos[first]] + weights["xpos"][xpos[first]], weights["from_tags"]),
            self._label_table,
        )
        layers = (weights["hidden_bias"], weights["output"], weights["output_bias"])
        cube = self.config.activation == "cube"
        heads, labels, confidence = decode(bank.starts, words, tags.astype(np.int32), tables, layers, cube)
        names = [*self.lexicon.labels, self.lexicon.root_label]
        return Arcs(heads, Column(names, labels), confidence, Column(sources.values, sources.codes[bank.forms.codes]))

    @cached_property
    def _counts(self) -> Floats:
        return np.array([0] * RESERVED + self.lexicon.counts, np.float32)

    @cached_property
    def _label_table(self) -> Floats:
        return _project(self.weights["labels"], self.weights["from_labels"])

    def save(self, folder: Path) -> None:
        save_arrays(folder / NETWORK_FILE, self.weights, config=self.config.model_dump(), lexicon=asdict(self.lexicon))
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
        return cls(config, lexicon, weights, vectors, mapper, threshold["below"].item())


def _project(embedded: Floats, weights: Floats) -> Floats:
    """(items, dim) and (dim, slots, hidden) give what each item adds from each slot: (items, slots, hidden)."""
    return (embedded @ weights.reshape(len(weights), -1)).reshape(len(embedded), *weights.shape[1:])
