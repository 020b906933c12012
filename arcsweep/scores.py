"""What a network thinks of the choices that it did not make. A parse is corrected by these scores.

Each kind is about one chunk of sentences, and scores only the words that it is asked for. `words` is always
(n,), and indexes the chunk's words.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from arcsweep.lexicon import Analysis
from arcsweep.treebank import Column, Floats, Ints

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


class KnownAnalyses:
    """Each UPOS, XPOS and features that training saw together. They have no lemmas."""

    def __init__(self, analyses: Sequence[Analysis]) -> None:
        self.listed = analyses
        self.upos = frozenset(analysis.upos for analysis in analyses)
        self._allowed: dict[Analysis, Flags] = {}

    def allowed_by(self, wanted: Analysis) -> Flags:
        """Return (n_analyses,) flags for those that have all the tags and features that `wanted` states."""
        key = Analysis(upos=wanted.upos, xpos=wanted.xpos, feats=wanted.feats)
        if key not in self._allowed:
            self._allowed[key] = np.array([key.allows(analysis) for analysis in self.listed])
        return self._allowed[key]


class AnalysisScores(Protocol):
    """The scores of words' tags and features."""

    @property
    def known(self) -> KnownAnalyses: ...

    def scores(self, words: Indices) -> Floats:
        """Return (n, n_analyses) logits."""

    def lemmas(self, words: Indices, upos: Column) -> list[str]:
        """Return the lemma that each word would have with its tag in `upos`. All are `_` if none are predicted."""


class ArcScores(Protocol):
    """The scores of words' heads and labels."""

    @property
    def labels(self) -> list[str]: ...

    def best_heads(self, words: Indices, count: int) -> tuple[Ints, Floats]:
        """Return each word's likeliest heads and their log probabilities, each (n, count). Padding has -inf."""

    def label_scores(self, words: Indices, heads: Ints) -> Floats:
        """Return (n, n_labels): the log probability of each label, for each word under its head in (n,) `heads`."""


class LabelScores(Protocol):
    """The scores of other labels for the arcs of a parse, from a parser that cannot score other heads."""

    @property
    def labels(self) -> list[str]:
        """The labels of arcs between words."""

    def scores(self, words: Indices) -> Floats:
        """Return (n, n_labels) log probabilities. Those of a root mean nothing."""


def log_softmax(logits: Floats) -> Floats:
    """Turn (n, n_classes) logits into log probabilities."""
    shifted = logits - logits.max(1, keepdims=True)
    log_probabilities: Floats = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    return log_probabilities


def highest(scores: Floats, count: int) -> Indices:
    """Return the (n, count) columns of each row's highest scores, best first, or all columns if there are fewer."""
    if count >= scores.shape[1]:
        return np.argsort(-scores, 1, kind="stable")
    columns = np.argpartition(-scores, count, 1)[:, :count]
    order = np.argsort(-np.take_along_axis(scores, columns, 1), 1, kind="stable")
    return np.take_along_axis(columns, order, 1)
