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
from arcsweep.treebank import Column, Floats, Ints
from arcsweep.vectors import Vectors

# This file says whether a parser has a mapper, and which words it maps.
MAPPING_FILE = "mapping.safetensors"
MAPPER_FILE = "mapper.safetensors"
_NUMBER = re.compile(r"[-+.,:/]*\d[-+.,:/\d]*")


class MapsWords(PicklesWithoutCaches):
    """A mixin that makes a dataclass with these fields `Mappable`.

    Attributes:
        lexicon: The words that have trained vectors.
        weights: The network's. They include the trained vectors, `words`, and the pretrained ones' `vector_scale`.
        vectors: The pretrained vectors.
        mapper: It maps a pretrained vector into the trained space.
        mapped_below: τm. Words that training saw less often are mapped. So are all words with no trained vector.
    """

    if TYPE_CHECKING:
        __dataclass_fields__: ClassVar[dict[str, Any]]
    lexicon: Vocabulary
    weights: Arrays
    vectors: Vectors
    mapper: Mapper | None
    mapped_below: float

    def initial_vectors(self, keys: list[str]) -> Floats:
        """Return the (len(keys), vector_dim) pretrained vectors, at the scale that training started from."""
        scaled: Floats = self.vectors.lookup(keys) * self.weights["vector_scale"]
        return scaled

    def fit_mapper(self, config: MapperConfig, thresholds: Thresholds, seed: int = 0, device: str = "cpu") -> Self:
        """Return this parser with a mapper, fitted to how training moved the vectors of its frequent words."""
        if config.method == "unknown":
            return self.unmapped()
        counts = zip(self.lexicon.words, self.lexicon.counts, strict=True)
        keys = [word for word, count in counts if count >= thresholds.training and word in self.vectors]
        if not keys:
            raise InputError(f"no word that training saw {thresholds.training} times or more has a pretrained vector.")
        trained = self.weights["words"][self.lexicon.word_rows(keys)]
        mapper = Mapper.fit(config, self.initial_vectors(keys), trained, seed, device)
        return replace(self, mapper=mapper, mapped_below=thresholds.mapping)

    def unmapped(self) -> Self:
        """Return this parser with the unknown vector for every word that it has no trained vector for."""
        return replace(self, mapper=None, mapped_below=1)

    def vocabulary(self) -> list[str]:
        """Return the words that have trained vectors."""
        return self.lexicon.words

    def embed(self, forms: list[str]) -> tuple[Floats, Column]:
        """Return the (len(forms), dim) vectors in the trained space, and one of `VECTOR_SOURCES` for each."""
        keys = [self.vectors.key(form) for form in forms]
        rows = self.lexicon.word_rows(keys)
        numbers = self._replace_unknown_numbers(keys, rows)
        embedded = self.weights["words"][rows]
        sources = np.where(rows == UNKNOWN, VECTOR_SOURCES.index("unknown"), VECTOR_SOURCES.index("trained"))
        if self.mapper:
            has_vector = self.vectors.covers(keys)
            rare = np.flatnonzero((self._counts[rows] < self.mapped_below) & has_vector)
            embedded[rare] = self.mapper(self.initial_vectors([keys[index] for index in rare.tolist()]))
            sources[rare] = sources[numbers] = VECTOR_SOURCES.index("mapped")
        return embedded, Column(VECTOR_SOURCES, sources.astype(np.int32))

    def _replace_unknown_numbers(self, keys: list[str], rows: Ints) -> list[int]:
        """Put the mapper's word for numbers, if it has one, in place of each number that has no vector of either kind.

        Args:
            keys: The words' keys. They are changed in place.
            rows: (len(keys),). Their rows among the trained vectors. They are changed in place.

        Returns:
            The indices of the words that were replaced.
        """
        if not self.mapper or not self.mapper.config.numbers:
            return []
        stand_in = self.vectors.key(self.mapper.config.numbers)
        if stand_in not in self.vectors:
            return []
        unknown = np.flatnonzero((rows == UNKNOWN) & ~self.vectors.covers(keys))
        numbers = [index for index in unknown.tolist() if _NUMBER.fullmatch(keys[index])]
        for index in numbers:
            keys[index] = stand_in
        rows[numbers] = self.lexicon.word_rows([stand_in])
        return numbers

    @cached_property
    def _counts(self) -> Floats:
        """How often training saw the word of each row of the trained vectors."""
        return np.array([0] * RESERVED + self.lexicon.counts, np.float32)

    def save_mapping(self, folder: Path) -> None:
        """Write only what differs between the mappers of one parser."""
        save_arrays(folder / MAPPING_FILE, {"below": np.array([self.mapped_below])}, mapped=self.mapper is not None)
        if self.mapper:
            self.mapper.save(folder / MAPPER_FILE)


def load_mapping(folder: Path, vectors: Vectors, weights: Arrays) -> tuple[Mapper | None, float]:
    """Read the fields `mapper` and `mapped_below`, and check that the mapper fits these vectors and weights."""
    arrays, facts = load_arrays(folder / MAPPING_FILE)
    mapper = Mapper.load(folder / MAPPER_FILE) if facts["mapped"] else None
    if mapper:
        check_fit(MAPPER_FILE, mapper.source_dim, "the word vectors", vectors.dim)
        check_fit(MAPPER_FILE, mapper.target_dim, "the parser's network", weights["words"].shape[1])
    return mapper, arrays["below"].item()
