"""The tags and labels that a parser chooses among."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from arcsweep.nn.targets import IGNORED, TagPair, tag_classes, tag_pairs
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import NO_HEAD, Column, Floats, Ints, Treebank


@dataclass(frozen=True)
class Classes(PicklesWithoutCaches):
    """A parser's tags and labels, each numbered by its place in a list.

    Attributes:
        upos: The UPOS of each tag. A tag is a pair of a UPOS and an XPOS.
        xpos: The XPOS of each tag.
        labels: The labels of roots, and then those of arcs between words.
        root_labels: How many of `labels` are those of roots.
    """

    upos: list[str]
    xpos: list[str]
    labels: list[str]
    root_labels: int

    @classmethod
    def of(cls, bank: Treebank) -> Self:
        """List the tags and the labels of these training trees."""
        upos, xpos = tag_classes(tag_pairs(bank))
        of_roots = _label_classes(bank.labels.take(np.flatnonzero(bank.heads == 0)).values)
        of_words = _label_classes(bank.labels.take(np.flatnonzero(bank.heads > 0)).values)
        return cls(upos, xpos, of_roots + of_words, len(of_roots))

    @property
    def tag_names(self) -> list[TagPair]:
        """The UPOS and the XPOS of each tag."""
        return list(zip(self.upos, self.xpos, strict=True))

    @property
    def label_names(self) -> list[tuple[bool, str]]:
        """For each label, whether it is a root's, and the label."""
        return [(number < self.root_labels, label) for number, label in enumerate(self.labels)]

    def extended(self, new: "Classes") -> "Classes":
        """Return the classes of both. `_` stays a class only where neither has another."""
        upos, xpos = tag_classes([*self.tag_names, *new.tag_names])
        names = [*self.label_names, *new.label_names]
        of_roots = _label_classes(label for is_root, label in names if is_root)
        of_words = _label_classes(label for is_root, label in names if not is_root)
        return Classes(upos, xpos, of_roots + of_words, len(of_roots))

    def targets(self, bank: Treebank) -> Ints:
        """Return what a network should predict.

        Returns:
            (n_words, 3). Each word's head, label and tag, with `IGNORED` for whichever is not annotated or not a class.
        """
        tag_numbers = {name: number for number, name in enumerate(self.tag_names)}
        tags = [tag_numbers.get(name, IGNORED) for name in tag_pairs(bank)]
        return np.stack([bank.heads, self.label_targets(bank), tags], 1, dtype=np.int32)

    def label_targets(self, bank: Treebank) -> Ints:
        """Return the (n_words,) second column of `targets`."""
        label_numbers = {name: number for number, name in enumerate(self.label_names)}
        as_root = bank.labels.map(lambda label: label_numbers.get((True, label), IGNORED))
        as_word = bank.labels.map(lambda label: label_numbers.get((False, label), IGNORED))
        return np.select([bank.heads == 0, bank.heads > 0], [as_root, as_word], IGNORED)

    def best_labels(self, scores: Floats, heads: Ints) -> Ints:
        """Return the (n_words,) numbers of the best labels. Arcs from the root have their own to choose among.

        Args:
            scores: (n_words, n_labels). Higher is better.
            heads: (n_words,).
        """
        if_root = scores[:, : self.root_labels].argmax(1)
        otherwise = self.root_labels + scores[:, self.root_labels :].argmax(1)
        return np.asarray(np.where(heads == 0, if_root, otherwise), np.int32)

    def named_labels(self, given: Treebank, labels: Ints) -> Column:
        """Name the labels with these (n_words,) numbers. A word with a head and a label in `given` keeps that label."""
        _, _, label_column = self._columns
        return with_kept_labels(given, label_column.take(labels))

    def named_tags(self, tags: Ints) -> tuple[Column, Column]:
        """Return the UPOS and the XPOS of the tags with these (n_words,) numbers."""
        upos_column, xpos_column, _ = self._columns
        return upos_column.take(tags), xpos_column.take(tags)

    @cached_property
    def _columns(self) -> tuple[Column, Column, Column]:
        return Column.of(self.upos), Column.of(self.xpos), Column.of(self.labels)


@runtime_checkable
class Classifying(Protocol):
    """What a parser provides if it can list its labels. One that does not tag lists no tags."""

    @property
    def classes(self) -> Classes: ...


def _label_classes(labels: Iterable[str]) -> list[str]:
    """Return the distinct labels in order. `_` is among them only if there is no other."""
    return sorted(set(labels) - {"_"}) or ["_"]


def with_kept_labels(given: Treebank, predicted: Column) -> Column:
    """Return the predicted labels, except that a word with both a head and a label in `given` keeps that label."""
    has_head = given.heads != NO_HEAD
    if not has_head.any():
        return predicted
    has_label = given.labels.map(lambda label: label != "_", np.bool_)
    return labels_where(has_head & has_label, given.labels, predicted)


def labels_where(condition: NDArray[np.bool_], if_true: Column, if_false: Column) -> Column:
    """Return each word's label from one of two columns, as `np.where` would. `condition` is (n_words,)."""
    words = np.arange(len(condition))
    both = Column.join([if_false, if_true])
    return both.take(np.where(condition, words + len(words), words))
