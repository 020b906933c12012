"""The tags and labels that a graph parser chooses among."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arcsweep.family import Arcs
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import NO_HEAD, Column, Floats, Ints, Treebank


@dataclass(frozen=True)
class Classes(PicklesWithoutCaches):
    """Tag `i` is the pair `upos[i]`, `xpos[i]`. The first `root_labels` labels are the root's, and the rest words'."""

    upos: list[str]
    xpos: list[str]
    labels: list[str]
    root_labels: int

    @property
    def tag_names(self) -> list[tuple[str, str]]:
        return list(zip(self.upos, self.xpos, strict=True))

    @property
    def label_names(self) -> list[tuple[bool, str]]:
        """Whether each label is the root's, and the label."""
        return [(number < self.root_labels, label) for number, label in enumerate(self.labels)]

    def extended(self, new: "Classes") -> "Classes":
        """Those of both. `_` stays a class only where neither has another."""
        tags = sorted({*self.tag_names, *new.tag_names} - {("_", "_")}) or [("_", "_")]
        named = {*self.label_names, *new.label_names}
        at_root, others = (
            sorted({label for is_root, label in named if is_root == wanted} - {"_"}) or ["_"]
            for wanted in (True, False)
        )
        return Classes([upos for upos, _ in tags], [xpos for _, xpos in tags], at_root + others, len(at_root))

    def targets(self, bank: Treebank) -> Ints:
        """(words, 3): each word's head, label and tag, with `NO_HEAD` for whichever is not annotated or not a class."""
        labels = {name: number for number, name in enumerate(self.label_names)}
        at_root = bank.labels.map(lambda label: labels.get((True, label), NO_HEAD))
        below = bank.labels.map(lambda label: labels.get((False, label), NO_HEAD))
        tags = {pair: number for number, pair in enumerate(self.tag_names)}
        pairs = zip(bank.upos.tolist(), bank.xpos.tolist(), strict=True)
        labelled = np.select([bank.heads == 0, bank.heads > 0], [at_root, below], NO_HEAD)
        return np.stack([bank.heads, labelled, [tags.get(pair, NO_HEAD) for pair in pairs]], 1, dtype=np.int32)

    def arcs(self, given: Treebank, heads: Ints, confidence: Floats, labels: Ints, tags: Ints, sources: Column) -> Arcs:
        """A parse by the classes' numbers. A word that was `given` a head keeps its label too, unless that is `_`."""
        named, is_kept = self._columns[2].take(labels), given.heads != NO_HEAD
        if is_kept.any():
            named = Column.of(np.where(is_kept, given.labels.tolist(), "_").tolist()).filled(named)
        return Arcs(heads, named, confidence, sources, (self._columns[0].take(tags), self._columns[1].take(tags)))

    @cached_property
    def _columns(self) -> list[Column]:
        return [Column.of(names) for names in (self.upos, self.xpos, self.labels)]
