"""Sentences as flat arrays: the one form in which taggers, parsers and scorers see them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, pairwise
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from arcsweep.files.hashes import digest

Ints = NDArray[np.int32]
Floats = NDArray[np.float32]
NO_HEAD = -1
CHUNK_WORDS = 10_000  # Words handled at a time. It bounds the tables that a parser builds for their distinct forms.

T = TypeVar("T")


@dataclass(frozen=True)
class Column:
    """A string for each word. Work is done once for each distinct value, then spread by `codes`."""

    values: list[str]
    codes: Ints

    @classmethod
    def of(cls, items: Iterable[str]) -> Self:
        index: defaultdict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(index.__getitem__, items), np.int32)
        return cls(list(index), codes)

    @classmethod
    def join(cls, columns: Sequence["Column"]) -> Self:
        index: defaultdict[str, int] = defaultdict(count().__next__)
        codes = np.concatenate([column.map(index.__getitem__) for column in columns])
        return cls(list(index), codes)

    def map(self, function: Callable[[str], Any], dtype: type[np.generic] = np.int32) -> NDArray[Any]:
        """`function` of each word's value, as an array."""
        return np.array([function(value) for value in self.values], dtype)[self.codes]

    def take(self, words: NDArray[np.integer]) -> "Column":
        used, codes = renumbered(self.codes[words])
        return Column([self.values[code] for code in used.tolist()], codes)

    def filled(self, other: "Column") -> "Column":
        """With the other column's value wherever this one has `_`."""
        if self.values == ["_"]:
            return other
        words = np.arange(len(self.codes))
        return Column.join([self, other]).take(words + len(words) * self.map("_".__eq__))

    def tolist(self) -> list[str]:
        strings: list[str] = np.array(self.values, object)[self.codes].tolist()
        return strings


@dataclass(frozen=True)
class Treebank:
    """Sentence `i` is words `starts[i]:starts[i + 1]` of every column. No sentence is empty.

    Heads count from 1 within their sentence; 0 is the root and `NO_HEAD` is not annotated. A missing string is `_`.
    """

    starts: Ints
    forms: Column
    upos: Column
    xpos: Column
    heads: Ints
    labels: Column
    morphology: Mapping[str, Column] = field(default_factory=dict)  # Those of `columns.MORPHOLOGY` that it has.
    passages: Ints | None = None  # For each sentence, as `passages_of` numbers them. None if they are not known.

    @classmethod
    def of_words(cls, sentences: Sequence[Sequence[str]]) -> Self:
        forms = Column.of(chain.from_iterable(sentences))
        blank = Column(["_"], np.zeros_like(forms.codes))
        return cls(starts_of(list(map(len, sentences))), forms, blank, blank, np.full_like(forms.codes, NO_HEAD), blank)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def column(self, name: str) -> Column:
        """One of the morphology's, which is `_` throughout if these sentences lack it."""
        return self.morphology.get(name) or Column(["_"], np.zeros_like(self.heads))

    def annotated(self, name: str) -> NDArray[np.bool_]:
        """For each word, whether any word of its sentence has a value in this column of the morphology."""
        filled = starts_of(self.column(name).map("_".__ne__))
        return np.repeat(np.diff(filled[self.starts]) > 0, self.lengths)

    def split(self, values: list[T]) -> list[list[T]]:
        """Cut one value a word into one list a sentence."""
        return [values[start:end] for start, end in pairwise(self.starts.tolist())]

    def select(self, sentences: NDArray[np.integer]) -> "Treebank":
        """The sentences with these indices, in this order."""
        words, starts = spans(self.starts, sentences)
        forms, upos, xpos, labels = (column.take(words) for column in (self.forms, self.upos, self.xpos, self.labels))
        morphology = {name: column.take(words) for name, column in self.morphology.items()}
        passages = None if self.passages is None else self.passages[sentences]
        return Treebank(starts, forms, upos, xpos, self.heads[words], labels, morphology, passages)

    def chunks(self) -> Iterator["Treebank"]:
        """Consecutive runs of sentences, of about `CHUNK_WORDS` words each."""
        if not len(self) or self.starts[-2] < CHUNK_WORDS:
            return iter([self])
        cuts = np.flatnonzero(np.diff(self.starts[:-1] // CHUNK_WORDS)) + 1
        return map(self.select, np.split(np.arange(len(self)), cuts))

    def without_arcs(self) -> "Treebank":
        blank = Column(["_"], np.zeros_like(self.heads))
        return replace(self, heads=np.full_like(self.heads, NO_HEAD), labels=blank)

    def without_morphology(self) -> "Treebank":
        return replace(self, morphology={}) if self.morphology else self

    def words_alone(self) -> "Treebank":
        bare = self.without_arcs()
        return replace(bare, upos=bare.labels, xpos=bare.labels, morphology={})

    def digest(self) -> str:
        """A hash of the words, tags and arcs, whatever file format they were read from."""
        columns = (self.forms, self.upos, self.xpos, self.labels)
        return digest(self.starts, self.heads, *(column.tolist() for column in columns))

    def morphology_digest(self) -> str:
        return digest({name: column.tolist() for name, column in self.morphology.items()})


def renumbered(codes: NDArray[np.integer]) -> tuple[NDArray[np.intp], Ints]:
    """The distinct codes in order, and each code's place among them. Unlike `np.unique`, it does not sort."""
    present = np.bincount(codes) > 0
    return present.nonzero()[0], (present.cumsum(dtype=np.int32) - 1)[codes]


def starts_of(lengths: Sequence[int] | NDArray[np.integer | np.bool_]) -> Ints:
    return np.concatenate([[0], lengths]).cumsum(dtype=np.int32)


def spans(starts: NDArray[np.integer], chosen: NDArray[np.integer]) -> tuple[NDArray[np.intp], Ints]:
    """Of the runs that begin at `starts`: the places that the chosen ones cover, and where each begins among those."""
    lengths = starts[chosen + 1] - starts[chosen]
    packed = starts_of(lengths)
    return (starts[chosen] - packed[:-1]).repeat(lengths) + np.arange(packed[-1]), packed


def concatenate(banks: Sequence[Treebank]) -> Treebank:
    forms, upos, xpos, labels = (
        Column.join([getattr(bank, name) for bank in banks]) for name in ("forms", "upos", "xpos", "labels")
    )
    starts = starts_of(np.concatenate([bank.lengths for bank in banks]))
    names = dict.fromkeys(name for bank in banks for name in bank.morphology)
    morphology = {name: Column.join([bank.column(name) for bank in banks]) for name in names}
    return Treebank(starts, forms, upos, xpos, np.concatenate([bank.heads for bank in banks]), labels, morphology)
