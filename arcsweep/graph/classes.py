"""The tags and labels that a graph parser chooses among."""

from dataclasses import dataclass

import numpy as np

from arcsweep.family import Arcs
from arcsweep.treebank import NO_HEAD, Column, Floats, Ints, Treebank


@dataclass(frozen=True)
class Classes:
    """Tag `i` is the pair `upos[i]`, `xpos[i]`. The first `root_labels` labels are the root's, and the rest words'."""

    upos: list[str]
    xpos: list[str]
    labels: list[str]
    root_labels: int

    def targets(self, bank: Treebank) -> Ints:
        """(words, 3): each word's head, label and tag, with `NO_HEAD` for whichever is not annotated or not a class."""
        labels = {(number < self.root_labels, label): number for number, label in enumerate(self.labels)}
        at_root = bank.labels.map(lambda label: labels.get((True, label), NO_HEAD))
        below = bank.labels.map(lambda label: labels.get((False, label), NO_HEAD))
        tags = {pair: number for number, pair in enumerate(zip(self.upos, self.xpos, strict=True))}
        pairs = zip(bank.upos.tolist(), bank.xpos.tolist(), strict=True)
        labelled = np.select([bank.heads == 0, bank.heads > 0], [at_root, below], NO_HEAD)
        return np.stack([bank.heads, labelled, [tags.get(pair, NO_HEAD) for pair in pairs]], 1, dtype=np.int32)

    def arcs(self, given: Treebank, heads: Ints, confidence: Floats, labels: Ints, tags: Ints, sources: Column) -> Arcs:
        """A parse by the classes' numbers. A word that was `given` a head keeps its label too, unless that is `_`."""
        named, is_kept = Column.of(self.labels).take(labels), given.heads != NO_HEAD
        if is_kept.any():
            named = Column.of(np.where(is_kept, given.labels.tolist(), "_").tolist()).filled(named)
        return Arcs(
            heads, named, confidence, sources, (Column.of(self.upos).take(tags), Column.of(self.xpos).take(tags))
        )
