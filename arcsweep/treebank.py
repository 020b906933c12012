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
# The number of words that are handled at a time. It bounds the tables that a parser builds for their distinct forms.
CHUNK_WORDS = 10_000

Value = TypeVar("Value")


@dataclass(frozen=True)
class Column:
    """A string for each word. Work is done once for each distinct value, and then spread over the words.

    Attributes:
        values: The distinct strings.
        codes: (n_words,) the index in `values` of each word's string.
    """

    values: list[str]
    codes: Ints

    @classmethod
    def of(cls, items: Iterable[str]) -> Self:
        """Make a column from each word's string."""
        code_of = _numbering()
        # Every word that is parsed passes through here, and this way no Python code runs for it.
        codes = np.fromiter(map(code_of.__getitem__, items), np.int32)
        return cls(list(code_of), codes)

    @classmethod
    def blank(cls, n_words: int) -> Self:
        """Make a column that is `_` throughout."""
        return cls(["_"], np.zeros(n_words, np.int32))

    @classmethod
    def join(cls, columns: Sequence["Column"]) -> Self:
        """Make one column of the words of several, one after another."""
        code_of = _numbering()
        codes = np.concatenate([column.map(lambda value: code_of[value]) for column in columns])
        return cls(list(code_of), codes)

    def map(self, function: Callable[[str], Any], dtype: type[np.generic] = np.int32) -> NDArray[Any]:
        """Return (n_words, ...): `function` of each word's string. It is called once for each distinct one."""
        return np.array([function(value) for value in self.values], dtype)[self.codes]

    def take(self, words: NDArray[np.integer]) -> "Column":
        """Return the column of the words with these (n,) indices. It lists only the values that they have."""
        used, codes = renumbered(self.codes[words])
        return Column([self.values[code] for code in used.tolist()], codes)

    def at(self, words: NDArray[np.integer]) -> list[str]:
        """Return the strings of the words with these (n,) indices."""
        return list(map(self.values.__getitem__, self.codes[words].tolist()))

    def changed(self, words: NDArray[np.integer], strings: Sequence[str]) -> "Column":
        """Return this column with a new string for each of the words with these (n,) indices."""
        if not len(words):
            return self
        code_of = dict(zip(self.values, count(), strict=False))
        codes = self.codes.copy()
        codes[words] = [code_of.setdefault(string, len(code_of)) for string in strings]
        return Column(list(code_of), codes)

    def filled(self, other: "Column") -> "Column":
        """Return this column with the other's value wherever it has `_`."""
        if self.values == ["_"]:
            return other
        words = np.arange(len(self.codes))
        is_blank = self.map(lambda value: value == "_", np.bool_)
        both = Column.join([self, other])
        return both.take(np.where(is_blank, words + len(words), words))

    def tolist(self) -> list[str]:
        """Return each word's string."""
        strings: list[str] = np.array(self.values, object)[self.codes].tolist()
        return strings


def _numbering() -> defaultdict[str, int]:
    """Return a dictionary that gives each new key the next number, from 0."""
    return defaultdict(count().__next__)


@dataclass(frozen=True)
class Treebank:
    """Some sentences, with the words of all of them in one run. No sentence is empty, and a missing string is `_`.

    Attributes:
        starts: (n_sentences + 1,). Sentence `i` is words `starts[i]:starts[i + 1]` of every column.
        forms: Each word as it is written.
        upos: Each word's universal tag.
        xpos: Each word's tag in the treebank's own set.
        heads: (n_words,). Heads count from 1 within their sentence. 0 is the root, and `NO_HEAD` is not annotated.
        labels: The label of the arc to each word.
        morphology: Those of the columns in `columns.MORPHOLOGY` that the sentences have, by name.
        passages: (n_sentences,) each sentence's passage, as `passages_of` numbers them, or None if they are not known.
    """

    starts: Ints
    forms: Column
    upos: Column
    xpos: Column
    heads: Ints
    labels: Column
    morphology: Mapping[str, Column] = field(default_factory=dict)
    passages: Ints | None = None

    @classmethod
    def of_words(cls, sentences: Sequence[Sequence[str]]) -> Self:
        """Make sentences that have words and no annotation."""
        starts = starts_of([len(sentence) for sentence in sentences])
        forms = Column.of(chain.from_iterable(sentences))
        blank = Column.blank(len(forms.codes))
        return cls(starts, forms, upos=blank, xpos=blank, heads=np.full_like(forms.codes, NO_HEAD), labels=blank)

    def __len__(self) -> int:
        """Return the number of sentences."""
        return len(self.starts) - 1

    @property
    def lengths(self) -> Ints:
        """The (n_sentences,) numbers of words in the sentences."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def positions(self) -> Ints:
        """The (n_words,) place of each word in its sentence, counted from 1 as heads are."""
        return np.arange(1, len(self.heads) + 1, dtype=np.int32) - self.starts[:-1].repeat(self.lengths)

    @property
    def head_words(self) -> NDArray[np.intp]:
        """The (n_words,) index of each word's head among all the words. It is -1 for a root and an unknown head."""
        first_words = self.starts[:-1].repeat(self.lengths)
        return np.where(self.heads > 0, first_words + self.heads - 1, -1).astype(np.intp)

    def column(self, name: str) -> Column:
        """Return a column of the morphology, which is `_` throughout if these sentences lack it."""
        return self.morphology.get(name) or Column.blank(len(self.heads))

    def annotated(self, name: str) -> NDArray[np.bool_]:
        """Return (n_words,) flags for the words whose sentence has any value in this column of the morphology."""
        values_before_word = starts_of(self.column(name).map(lambda value: value != "_"))
        values_in_sentence = np.diff(values_before_word[self.starts])
        return np.repeat(values_in_sentence > 0, self.lengths)

    def split(self, values: list[Value]) -> list[list[Value]]:
        """Cut a list with one value for each word into a list for each sentence."""
        return [values[start:end] for start, end in pairwise(self.starts.tolist())]

    def select(self, sentences: NDArray[np.integer]) -> "Treebank":
        """Return the sentences with these (n,) indices, in this order."""
        words, starts = spans(self.starts, sentences)
        passages = None if self.passages is None else self.passages[sentences]
        return replace(self.rearranged(starts, words, self.heads[words]), passages=passages)

    def only(self, is_kept: NDArray[np.bool_]) -> "Treebank":
        """Keep the words that (n_words,) flags mark, and the sentences that have any. Their heads must be marked."""
        kept_before = starts_of(is_kept)
        starts = kept_before[self.starts]
        new_heads = kept_before[self.head_words] + 1 - starts[:-1].repeat(self.lengths)
        heads = np.where(self.heads > 0, new_heads, self.heads)
        return self.rearranged(np.unique(starts), np.flatnonzero(is_kept), heads[is_kept])

    def rearranged(self, starts: Ints, words: NDArray[np.integer], heads: NDArray[np.integer]) -> "Treebank":
        """Return new sentences that are made of these ones' words.

        Args:
            starts: (n_new_sentences + 1,). Where each starts.
            words: (n_new_words,). The index here of each of their words.
            heads: (n_new_words,). Their heads.
        """
        return Treebank(
            starts=starts,
            forms=self.forms.take(words),
            upos=self.upos.take(words),
            xpos=self.xpos.take(words),
            heads=heads.astype(np.int32, copy=False),
            labels=self.labels.take(words),
            morphology={name: column.take(words) for name, column in self.morphology.items()},
        )

    def chunks(self) -> Iterator["Treebank"]:
        """Stream consecutive runs of sentences, of about `CHUNK_WORDS` words each."""
        if not len(self) or self.starts[-2] < CHUNK_WORDS:
            return iter([self])
        chunk_numbers = self.starts[:-1] // CHUNK_WORDS
        cuts = np.flatnonzero(np.diff(chunk_numbers)) + 1
        return map(self.select, np.split(np.arange(len(self)), cuts))

    def without_arcs(self) -> "Treebank":
        """Return the sentences with no heads or labels."""
        return replace(self, heads=np.full_like(self.heads, NO_HEAD), labels=Column.blank(len(self.heads)))

    def without_morphology(self) -> "Treebank":
        """Return the sentences with no lemmas or features."""
        return replace(self, morphology={}) if self.morphology else self

    def words_alone(self) -> "Treebank":
        """Return the sentences with no annotation at all."""
        blank = Column.blank(len(self.heads))
        return replace(self.without_arcs(), upos=blank, xpos=blank, morphology={})

    def digest(self) -> str:
        """Return a hash of the words, tags and arcs, whatever file format they were read from."""
        columns = (self.forms, self.upos, self.xpos, self.labels)
        return digest(self.starts, self.heads, *(column.tolist() for column in columns))

    def morphology_digest(self) -> str:
        """Return a hash of the lemmas and features, which `digest` leaves out."""
        return digest({name: column.tolist() for name, column in self.morphology.items()})


def renumbered(codes: NDArray[np.integer]) -> tuple[NDArray[np.intp], Ints]:
    """Number the distinct values of (n,) small codes from 0, as `np.unique` would, but with no sorting.

    Returns:
        The (n_distinct,) codes in ascending order, and the (n,) place of each given code among them.
    """
    is_present = np.bincount(codes) > 0
    new_numbers = is_present.cumsum(dtype=np.int32) - 1
    return is_present.nonzero()[0], new_numbers[codes]


def starts_of(lengths: Sequence[int] | NDArray[np.integer | np.bool_]) -> Ints:
    """Return (n + 1,): where each of n runs with these lengths starts, and then where the last one ends."""
    return np.concatenate([[0], lengths]).cumsum(dtype=np.int32)


def spans(starts: NDArray[np.integer], chosen: NDArray[np.integer]) -> tuple[NDArray[np.intp], Ints]:
    """Gather some of the runs of a flat array, such as some sentences of a treebank.

    Args:
        starts: (n_runs + 1,) where each run starts, and then where the last one ends.
        chosen: (n_chosen,) the indices of some runs, in any order.

    Returns:
        The (n_items,) places that the chosen runs cover, and the (n_chosen + 1,) starts of the runs among those.
    """
    lengths = starts[chosen + 1] - starts[chosen]
    new_starts = starts_of(lengths)
    shifts = starts[chosen] - new_starts[:-1]
    return shifts.repeat(lengths) + np.arange(new_starts[-1]), new_starts


def concatenate(banks: Sequence[Treebank]) -> Treebank:
    """Return the sentences of several treebanks as one. Their passages are not kept."""
    morphology_names = dict.fromkeys(name for bank in banks for name in bank.morphology)
    return Treebank(
        starts=starts_of(np.concatenate([bank.lengths for bank in banks])),
        forms=Column.join([bank.forms for bank in banks]),
        upos=Column.join([bank.upos for bank in banks]),
        xpos=Column.join([bank.xpos for bank in banks]),
        heads=np.concatenate([bank.heads for bank in banks]),
        labels=Column.join([bank.labels for bank in banks]),
        morphology={name: Column.join([bank.column(name) for bank in banks]) for name in morphology_names},
    )
