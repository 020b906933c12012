"""What the transition parser knows by name: its words, tags and labels."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from arcsweep.nn.precomputed import common_to_both, common_words
from arcsweep.nn.spelling import Spelling
from arcsweep.nn.vocabulary import NOTHING, RESERVED, ROOT, UNKNOWN, Vocabulary, frequent_words
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import Column, Floats, Ints, Treebank
from arcsweep.vectors import Vectors

FALLBACK_LABEL = "dep"
# A feature of spelling is kept if the training words have it this many times.
_MIN_SPELLING_COUNT = 10


@dataclass(frozen=True)
class TransitionLexicon(Vocabulary, PicklesWithoutCaches):
    """The words with trained vectors, and the other things that the network has rows for.

    Attributes:
        labels: The labels of arcs between words.
        root_label: The commonest label of roots.
        common: The commonest forms, for which parsing keeps its precomputed rows.
        features: The hashes of the features of spelling. It is empty unless the parser reads spelling.
    """

    upos: list[str]
    xpos: list[str]
    labels: list[str]
    root_label: str
    common: list[str]
    features: list[int]

    @classmethod
    def of(cls, bank: Treebank, vectors: Vectors, min_count: int, spelling: bool = False) -> Self:
        """List what these training trees have. A word must come `min_count` times to get a trained vector."""
        words, counts = frequent_words(bank.forms, vectors, min_count)
        root_labels = Counter(bank.labels.take(np.flatnonzero(bank.heads == 0)).tolist())
        other_labels = bank.labels.take(np.flatnonzero(bank.heads > 0)).values
        return cls(
            words=words,
            counts=counts,
            upos=sorted(bank.upos.values),
            xpos=sorted(bank.xpos.values),
            labels=sorted(other_labels) or [FALLBACK_LABEL],
            root_label=root_labels.most_common(1)[0][0],
            common=common_words(bank.forms),
            features=Spelling.of(bank.forms, _MIN_SPELLING_COUNT, whole_words=False).features if spelling else [],
        )

    def extended(self, new: "TransitionLexicon") -> "TransitionLexicon":
        """Return a lexicon with all that either has, and with the new one's label for roots."""
        words, counts = self.words_with(new)
        return TransitionLexicon(
            words=words,
            counts=counts,
            upos=sorted({*self.upos, *new.upos}),
            xpos=sorted({*self.xpos, *new.xpos}),
            labels=sorted({*self.labels, *new.labels}),
            root_label=new.root_label,
            common=common_to_both(self.common, new.common),
            features=sorted({*self.features, *new.features}),
        )

    @property
    def moves(self) -> list[tuple[str, str]]:
        """The kind and the label of each move, in the order of the network's scores."""
        arcs = [(side, label) for side in ("left", "right") for label in self.labels]
        return [("shift", ""), *arcs]

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.features)

    def additions(self, config: TransitionConfig, vectors: Vectors, forms: list[str]) -> tuple[Floats, Ints]:
        """Return what the network reads of each form beside its trained vector.

        Returns:
            The (n_forms, vector_dim) pretrained vectors, which are (n_forms, 0) unless the config uses them.
            The (n_forms, KINDS) features of spelling, which are (n_forms, 1) zeros unless the config uses them.
        """
        fixed = vectors.of_forms(forms) if config.fixed_vectors else np.zeros((len(forms), 0), np.float32)
        features = self.spelling.ids(forms) if config.spelling else np.zeros((len(forms), 1), np.int32)
        return fixed, features

    def tag_rows(self, bank: Treebank) -> tuple[Ints, Ints]:
        """Return the UPOS rows and the XPOS rows. Each is (n_words + 2,), for the words, the root and no node."""
        upos_rows, xpos_rows = self._tag_rows
        return _node_rows(bank.upos, upos_rows), _node_rows(bank.xpos, xpos_rows)

    @cached_property
    def _tag_rows(self) -> list[dict[str, int]]:
        return [{tag: row for row, tag in enumerate(tags, RESERVED)} for tags in (self.upos, self.xpos)]


def _node_rows(tags: Column, rows: dict[str, int]) -> Ints:
    word_rows = tags.map(lambda tag: rows.get(tag, UNKNOWN))
    return np.concatenate([word_rows, [ROOT, NOTHING]], dtype=np.int32)
