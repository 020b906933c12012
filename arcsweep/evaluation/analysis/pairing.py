"""Lays a parse over the gold words, which it may have cut otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import to_treebank
from arcsweep.evaluation.alignment import Text, align
from arcsweep.treebank import NO_HEAD, Column, Treebank

UNPAIRED = "cut otherwise"  # In every column of a gold word that the parse lacks. No label or tag has a space.


@dataclass(frozen=True)
class Paired:
    bank: Treebank  # Of the gold words. A head that is none of its sentence's gold words is `NO_HEAD`.
    spare: Sequence[str] = ()  # The labels of the parse's words that pair with no gold word.

    @classmethod
    def of(cls, gold: Sequence[Sentence], system: Sequence[Sentence]) -> Self:
        """Both must spell the same `Text`. Words pair as they do in the CoNLL 2018 shared task."""
        ours, theirs = to_treebank(gold), to_treebank(system)
        pairs = np.array(list(align(Text.of(gold).words, Text.of(system).words)), np.intp).reshape(-1, 2)
        # Each side has one place more than its words. That last place stands for no word.
        partners, names = np.full(len(ours.heads), len(theirs.heads)), np.full(len(theirs.heads) + 1, -1)
        partners[pairs[:, 0]], names[pairs[:, 1]] = pairs[:, 1], pairs[:, 0]
        own = np.append(theirs.heads, NO_HEAD)[partners]
        above = np.append(np.repeat(theirs.starts[:-1], theirs.lengths), 0)[partners] + own - 1
        heads = names[np.where(own > 0, above, -1)] + 1 - np.repeat(ours.starts[:-1], ours.lengths)
        is_inside = (heads > 0) & (heads <= np.repeat(ours.lengths, ours.lengths))
        heads = np.where(own == 0, 0, np.where(is_inside, heads, NO_HEAD)).astype(np.int32)

        def laid(column: Column) -> Column:
            return Column.join([column, Column.of([UNPAIRED])]).take(partners)

        forms = Column.of(np.where(partners < len(theirs.heads), ours.forms.map(str, np.object_), UNPAIRED))
        morphology = {name: laid(column) for name, column in theirs.morphology.items()}
        tags = laid(theirs.upos), laid(theirs.xpos)
        bank = Treebank(ours.starts, forms, *tags, heads, laid(theirs.labels), morphology)
        return cls(bank, theirs.labels.take(np.flatnonzero(names[:-1] < 0)).tolist())
