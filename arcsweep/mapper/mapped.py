"""What a parser with trained word vectors does with a mapper."""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from arcsweep.errors import InputError
from arcsweep.family import VECTOR_SOURCES
from arcsweep.files.arrays import Arrays, load_arrays, save_arrays
from arcsweep.files.integrity import check_fit
from arcsweep.mapper import Mapper
from arcsweep.mapper.config import MapperConfig, Thresholds
from arcsweep.nn.vocabulary import RESERVED, UNKNOWN, Vocabulary
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import Column, Floats
from arcsweep.vectors import Vectors

MAPPING_FILE, MAPPER_FILE = "mapping.safetensors", "mapper.safetensors"
_NUMBER = re.compile(r"[-+.,:/]*\d[-+.,:/\d]*")


class MapsWords(PicklesWithoutCaches):
    """Makes a dataclass with these fields `Mappable`. Its weights include `words` and `vector_scale`."""

    if TYPE_CHECKING:
        __dataclass_fields__: ClassVar[dict[str, Any]]
    lexicon: Vocabulary
    weights: Arrays
    vectors: Vectors
    mapper: Mapper | None
    mapped_below: float  # τm. Words with no trained vector are always mapped.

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

    @cached_property
    def _counts(self) -> Floats:
        return np.array([0] * RESERVED + self.lexicon.counts, np.float32)

    def save_mapping(self, folder: Path) -> None:
        """Write only what differs between the mappers of one parser."""
        save_arrays(folder / MAPPING_FILE, {"below": np.array([self.mapped_below])}, mapped=self.mapper is not None)
        if self.mapper:
            self.mapper.save(folder / MAPPER_FILE)


def load_mapping(folder: Path, vectors: Vectors, weights: Arrays) -> tuple[Mapper | None, float]:
    """The mapper, if there is one, and τm, for a network with these weights."""
    threshold, facts = load_arrays(folder / MAPPING_FILE)
    mapper = Mapper.load(folder / MAPPER_FILE) if facts["mapped"] else None
    if mapper:
        check_fit(MAPPER_FILE, mapper.source_dim, "the word vectors", vectors.dim)
        check_fit(MAPPER_FILE, mapper.target_dim, "the parser's network", weights["words"].shape[1])
    return mapper, threshold["below"].item()
