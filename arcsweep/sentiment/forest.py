"""Rated sentences under one set of parses, as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.errors import InputError
from arcsweep.files.hashes import digest
from arcsweep.sentiment.config import Classes
from arcsweep.sentiment.sst import NEUTRAL, Rated
from arcsweep.treebank import Column, Ints, starts_of

NO_LABEL = -1


@dataclass(frozen=True)
class Forest:
    """Sentence `i` is words `starts[i]:starts[i + 1]` of every array. Each word is a node: itself and all below it."""

    starts: Ints
    forms: Column
    heads: Ints  # From 1 within the sentence; 0 for the root.
    depths: Ints  # 0 for the root.
    labels: NDArray[np.int8]  # Each node's rating, or `NO_LABEL`.
    word_labels: NDArray[np.int8]  # The same for each word on its own.

    @classmethod
    def of(cls, sentences: Sequence[Rated], heads: Sequence[Sequence[int]]) -> Self:
        """A node takes its span's label: from its own sentence, or else from any of `sentences` with that phrase."""
        if len(heads) != len(sentences):
            raise InputError(f"there are {len(heads)} parses for {len(sentences)} sentences. Give one for each.")
        phrases = {
            tuple(sentence.words[start:end]): label
            for sentence in sentences
            for (start, end), label in sentence.labels.items()
        }
        depths, labels, word_labels = [], [], []
        for number, (sentence, tree) in enumerate(zip(sentences, heads, strict=True), 1):
            order = _top_down(tree)
            if not len(order) == len(tree) == len(sentence.words):
                raise InputError(
                    f"the heads of sentence {number} are not one tree over its {len(sentence.words)} words."
                )
            depth = {0: -1}
            for word in order:
                depth[word] = depth[tree[word - 1]] + 1
            depths += [depth[word] for word in range(1, len(tree) + 1)]
            labels += [
                sentence.labels.get(span, phrases.get(tuple(sentence.words[slice(*span)]), NO_LABEL))
                for span in _spans(tree, order)
            ]
            word_labels += [sentence.labels.get((word, word + 1), NO_LABEL) for word in range(len(tree))]
        return cls(
            starts_of(list(map(len, heads))),
            Column.of(word for sentence in sentences for word in sentence.words),
            np.fromiter(chain.from_iterable(heads), np.int32),
            np.array(depths, np.int32),
            np.array(labels, np.int8),
            np.array(word_labels, np.int8),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def targets(self, classes: Classes) -> NDArray[np.int8]:
        """Each node's class, or `NO_LABEL`. The binary task has 0 for negative, 1 for positive and no neutral."""
        if classes == "fine":
            return self.labels
        return np.where(np.isin(self.labels, (NO_LABEL, NEUTRAL)), NO_LABEL, self.labels > NEUTRAL).astype(np.int8)

    def scored(self, classes: Classes) -> NDArray[np.intp]:
        """The indices of the sentences that the task uses. They do not depend on the parses."""
        return np.flatnonzero(self.targets(classes)[self.heads == 0] != NO_LABEL)

    def head_words(self) -> NDArray[np.bool_]:
        """Whether each word has a dependent."""
        heads = np.repeat(self.starts[:-1], np.diff(self.starts)) + self.heads - 1
        return np.bincount(heads[self.heads > 0], minlength=len(heads)) > 0

    def words_alone(self) -> "Forest":
        """Every word as a sentence of its own."""
        roots = np.zeros_like(self.heads)
        return Forest(starts_of(roots + 1), self.forms, roots, roots, self.word_labels, self.word_labels)

    def digest(self) -> str:
        return digest(self.starts, self.forms.values, self.forms.codes, self.heads, self.labels, self.word_labels)


def _top_down(heads: Sequence[int]) -> list[int]:
    """The words that descend from the first root, each after its head."""
    children: dict[int, list[int]] = {}
    for word, head in enumerate(heads, 1):
        children.setdefault(head, []).append(word)
    order = children.get(0, [])[:1]
    for word in order:
        order.extend(children.get(word, []))
    return order


def _spans(heads: Sequence[int], top_down: list[int]) -> list[tuple[int, int]]:
    """The slice of the sentence that each node covers. It is empty if the node's words have a gap."""
    starts, ends, sizes = list(range(len(heads))), list(range(1, len(heads) + 1)), [1] * len(heads)
    for word in reversed(top_down[1:]):
        child, head = word - 1, heads[word - 1] - 1
        starts[head], ends[head] = min(starts[head], starts[child]), max(ends[head], ends[child])
        sizes[head] += sizes[child]
    return [
        (start, end if end - start == size else start) for start, end, size in zip(starts, ends, sizes, strict=True)
    ]
