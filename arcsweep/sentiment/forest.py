"""Rated sentences under one set of dependency parses, as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.errors import InputError
from arcsweep.files.hashes import digest
from arcsweep.sentiment.config import Granularity
from arcsweep.sentiment.sst import NEUTRAL, Rated
from arcsweep.treebank import Column, Ints, starts_of

NO_LABEL = -1  # The label of a node whose words nobody rated.


@dataclass(frozen=True)
class Forest:
    """Many dependency trees with ratings. Each word is a *node*, which stands for the word and all that is below it.

    Sentence `i` is the words `starts[i]:starts[i + 1]` of each of the other arrays.
    """

    starts: Ints
    forms: Column
    heads: Ints  # Each word's head, counted from 1 within its sentence. The root's is 0.
    depths: Ints  # Each word's distance from the root of its sentence.
    labels: NDArray[np.int8]  # Each node's rating, or `NO_LABEL`.
    word_labels: NDArray[np.int8]  # The rating of each word on its own, or `NO_LABEL`.

    @classmethod
    def of(cls, sentences: Sequence[Rated], heads: Sequence[Sequence[int]]) -> Self:
        """Lay the sentences' ratings over their parses.

        A node takes the rating of its words in its own sentence, or else of that phrase in any of the sentences.

        Args:
            sentences: The rated sentences.
            heads: For each sentence, the head of each word.
        """
        if len(heads) != len(sentences):
            raise InputError(f"there are {len(heads)} parses for {len(sentences)} sentences. Give one for each.")
        phrase_labels = _phrase_labels(sentences)
        depths = []
        labels = []
        word_labels = []
        for number, (sentence, tree) in enumerate(zip(sentences, heads, strict=True), 1):
            top_down = _top_down(tree)
            if not len(top_down) == len(tree) == len(sentence.words):
                raise InputError(
                    f"the heads of sentence {number} are not one tree over its {len(sentence.words)} words."
                )
            depths += _depths(tree, top_down)
            for start, end in _spans(tree, top_down):
                label_elsewhere = phrase_labels.get(tuple(sentence.words[start:end]), NO_LABEL)
                labels.append(sentence.labels.get((start, end), label_elsewhere))
            word_labels += [sentence.labels.get((word, word + 1), NO_LABEL) for word in range(len(tree))]
        return cls(
            starts=starts_of([len(tree) for tree in heads]),
            forms=Column.of(word for sentence in sentences for word in sentence.words),
            heads=np.fromiter(chain.from_iterable(heads), np.int32),
            depths=np.array(depths, np.int32),
            labels=np.array(labels, np.int8),
            word_labels=np.array(word_labels, np.int8),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def targets(self, classes: Granularity) -> NDArray[np.int8]:
        """Return each node's class, or `NO_LABEL`. The binary task has 0 for negative, 1 for positive, no neutral."""
        if classes == "fine":
            return self.labels
        has_no_class = np.isin(self.labels, (NO_LABEL, NEUTRAL))
        return np.where(has_no_class, NO_LABEL, self.labels > NEUTRAL).astype(np.int8)

    def sentence_targets(self, classes: Granularity) -> NDArray[np.int8]:
        """Return each whole sentence's class, or `NO_LABEL`."""
        of_roots: NDArray[np.int8] = self.targets(classes)[self.heads == 0]
        return of_roots

    def scored(self, classes: Granularity) -> NDArray[np.intp]:
        """Return the indices of the sentences that the task uses. They do not depend on the parses."""
        return np.flatnonzero(self.sentence_targets(classes) != NO_LABEL)

    def head_words(self) -> NDArray[np.bool_]:
        """Return whether each word has a dependent."""
        head_places = np.repeat(self.starts[:-1], np.diff(self.starts)) + self.heads - 1
        dependent_counts = np.bincount(head_places[self.heads > 0], minlength=len(self.heads))
        return dependent_counts > 0

    def words_alone(self) -> "Forest":
        """Return a forest in which every word is a sentence of its own."""
        zeros = np.zeros_like(self.heads)
        return Forest(
            starts=starts_of(np.ones_like(self.heads)),
            forms=self.forms,
            heads=zeros,
            depths=zeros,
            labels=self.word_labels,
            word_labels=self.word_labels,
        )

    def digest(self) -> str:
        """Return a hash of the words, the trees and the ratings."""
        return digest(self.starts, self.forms.values, self.forms.codes, self.heads, self.labels, self.word_labels)


def _phrase_labels(sentences: Sequence[Rated]) -> dict[tuple[str, ...], int]:
    """Return the rating of every phrase that any of the sentences rates, by its words."""
    return {
        tuple(sentence.words[start:end]): label
        for sentence in sentences
        for (start, end), label in sentence.labels.items()
    }


def _top_down(heads: Sequence[int]) -> list[int]:
    """Return the first root and the words that descend from it, each after its head. Words count from 1."""
    children: dict[int, list[int]] = {}
    for word, head in enumerate(heads, 1):
        children.setdefault(head, []).append(word)
    order = children.get(0, [])[:1]
    for word in order:  # The list grows as it is read, which makes this a breadth-first search.
        order.extend(children.get(word, []))
    return order


def _depths(heads: Sequence[int], top_down: list[int]) -> list[int]:
    """Return each word's distance from the root."""
    depths = [0] * len(heads)
    for word in top_down[1:]:
        head = heads[word - 1]
        depths[word - 1] = depths[head - 1] + 1
    return depths


def _spans(heads: Sequence[int], top_down: list[int]) -> list[tuple[int, int]]:
    """Return the slice of the sentence that each node covers. It is empty if the node's words have a gap."""
    starts = list(range(len(heads)))
    ends = [start + 1 for start in starts]
    sizes = [1] * len(heads)
    for word in reversed(top_down[1:]):
        child = word - 1
        head = heads[child] - 1
        starts[head] = min(starts[head], starts[child])
        ends[head] = max(ends[head], ends[child])
        sizes[head] += sizes[child]
    spans = []
    for start, end, size in zip(starts, ends, sizes, strict=True):
        has_gap = end - start != size
        spans.append((start, start if has_gap else end))
    return spans
