"""What the transition parser knows by name: its words, tags and labels."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from arcsweep.nn.precomputed import common_to_both, common_words
from arcsweep.nn.spelling import Spelling
from arcsweep.nn.vocabulary import NOTHING as NOTHING
from arcsweep.nn.vocabulary import RESERVED as RESERVED
from arcsweep.nn.vocabulary import ROOT as ROOT
from arcsweep.nn.vocabulary import UNKNOWN as UNKNOWN
from arcsweep.nn.vocabulary import Vocabulary, frequent_words
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import Column, Floats, Ints, Treebank
from arcsweep.vectors import Vectors

FALLBACK_LABEL = "dep"
_LEAST_SPELLINGS = 10


@dataclass(frozen=True)
class TransitionLexicon(Vocabulary, PicklesWithoutCaches):
    upos: list[str]
    xpos: list[str]
    labels: list[str]  # Of arcs between words.
    root_label: str
    common: list[str]  # Forms.
    features: list[int]  # Of spelling, if the parser reads it.

    @classmethod
    def of(cls, bank: Treebank, vectors: Vectors, min_count: int, spelling: bool = False) -> Self:
        at_root = bank.labels.take(np.flatnonzero(bank.heads == 0))
        labels = bank.labels.take(np.flatnonzero(bank.heads > 0)).values
        return cls(
            *frequent_words(bank.forms, vectors, min_count),
            sorted(bank.upos.values),
            sorted(bank.xpos.values),
            sorted(labels) or [FALLBACK_LABEL],
            Counter(at_root.tolist()).most_common(1)[0][0],
            common_words(bank.forms),
            Spelling.of(bank.forms, _LEAST_SPELLINGS, whole_words=False).features if spelling else [],
        )

    def extended(self, new: "TransitionLexicon") -> "TransitionLexicon":
        upos, xpos, labels, features = (
            sorted({*getattr(self, name), *getattr(new, name)}) for name in ("upos", "xpos", "labels", "features")
        )
        common = common_to_both(self.common, new.common)
        return TransitionLexicon(*self.words_with(new), upos, xpos, labels, new.root_label, common, features)

    @property
    def moves(self) -> list[tuple[str, str]]:
        """In the order of the network's scores."""
        return [("shift", ""), *((side, label) for side in ("left", "right") for label in self.labels)]

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.features)

    def additions(self, config: TransitionConfig, vectors: Vectors, forms: list[str]) -> tuple[Floats, Ints]:
        """Each word's pretrained vector and its spelling. One that the config does not use is empty, or a 0."""
        fixed, features = np.zeros((len(forms), 0), np.float32), np.zeros((len(forms), 1), np.int32)
        return (
            vectors.of_forms(forms) if config.fixed_vectors else fixed,
            self.spelling.ids(forms) if config.spelling else features,
        )

    def tag_rows(self, bank: Treebank) -> tuple[Ints, Ints]:
        """The UPOS row and the XPOS row of each node: the words, then the root and no node."""
        return _node_rows(bank.upos, self._tag_rows[0]), _node_rows(bank.xpos, self._tag_rows[1])

    @cached_property
    def _tag_rows(self) -> list[dict[str, int]]:
        return [{tag: row for row, tag in enumerate(known, RESERVED)} for known in (self.upos, self.xpos)]


def _node_rows(column: Column, rows: dict[str, int]) -> Ints:
    return np.concatenate([column.map(lambda tag: rows.get(tag, UNKNOWN)), [ROOT, NOTHING]], dtype=np.int32)
