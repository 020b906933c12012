"""Turns a treebank's sentences into the padded arrays that the compact parser's torch network reads."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.nn.batching import SentenceIndices
from arcsweep.nn.vocabulary import UNKNOWN
from arcsweep.parsers.graph.compact.lexicon import CompactLexicon
from arcsweep.treebank import Floats, Ints, Treebank, spans, starts_of
from arcsweep.vectors import Vectors


class InputDropout(NamedTuple):
    """How training hides parts of a word at random."""

    rng: np.random.Generator
    word_rate: float  # The chance that a word's trained vector is replaced by the unknown word's.
    feature_rate: float  # The chance that each feature of its spelling is left out.


class CompactBatch(NamedTuple):
    """The places of a batch's words in their treebank, and then the arguments of `CompactNetwork.embed`."""

    words: NDArray[np.intp]  # (words,)
    is_word: NDArray[np.bool_]  # (sentences, padded length). It is false for padding.
    rows: Ints  # (words,): each word's row in the table of trained vectors.
    fixed: Floats  # (words, dim): each word's pretrained vector.
    features: Ints  # The ids of all the words' spelling features, in one run.
    feature_starts: Ints  # (words,): where each word's start in `features`.


@dataclass(frozen=True)
class CompactInputs:
    """Some sentences, with what the network reads of each of their distinct forms."""

    starts: Ints  # (sentences + 1,), as in a `Treebank`.
    forms: Ints  # (words,): the number of each word's form.
    rows: Ints  # (forms,): each form's row in the table of trained vectors.
    fixed: Floats  # (forms, dim): each form's pretrained vector.
    feature_starts: Ints  # (forms + 1,): where each form's features start in `features`, and where the last end.
    features: Ints  # The ids of all the forms' spelling features, in one run.

    @classmethod
    def of(cls, bank: Treebank, lexicon: CompactLexicon, vectors: Vectors) -> Self:
        keys = [vectors.key(form) for form in bank.forms.values]
        feature_starts, features = lexicon.spelt(bank.forms.values)
        rows = lexicon.word_rows(keys)
        return cls(bank.starts, bank.forms.codes, rows, vectors.lookup(keys), feature_starts, features)

    def batch(self, sentences: SentenceIndices, dropout: InputDropout | None = None) -> CompactBatch:
        """Gather the inputs of some sentences.

        Args:
            sentences: (sentences,). Their indices in the treebank.
            dropout: What to hide, if this is for training.
        """
        words, word_starts = spans(self.starts, sentences)
        lengths = np.diff(word_starts)
        forms = self.forms[words]
        rows = self.rows[forms]
        feature_places, feature_starts = spans(self.feature_starts, forms)
        if dropout:
            rows = np.where(dropout.rng.random(len(words)) < dropout.word_rate, UNKNOWN, rows)
            is_kept = dropout.rng.random(len(feature_places), np.float32) >= dropout.feature_rate
            feature_places = feature_places[is_kept]
            feature_starts = starts_of(is_kept)[feature_starts]
        return CompactBatch(
            words=words,
            is_word=np.arange(lengths.max()) < lengths[:, None],
            rows=rows,
            fixed=self.fixed[forms],
            features=self.features[feature_places],
            feature_starts=feature_starts[:-1],
        )
