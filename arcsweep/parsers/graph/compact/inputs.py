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
    """The places of a batch's words in their treebank, and then the arguments of `CompactNetwork.embed`.

    The batch has a *cell* for each element of `is_word`. The arrays by cell list its words first, and then filler.
    """

    words: NDArray[np.intp]  # (words,)
    is_word: NDArray[np.bool_]  # (sentences, padded length). It is false for padding.
    rows: Ints  # (cells,): each word's row in the table of trained vectors.
    fixed: Floats  # (cells, dim): each word's pretrained vector.
    features: Ints  # The ids of all the words' spelling features, in one run.
    feature_starts: Ints  # (cells,): where each word's start in `features`.


@dataclass(frozen=True)
class CompactInputs:
    """A treebank, with what the network reads of each of its distinct forms."""

    bank: Treebank
    rows: Ints  # (forms,): each form's row in the table of trained vectors.
    fixed: Floats  # (forms, dim): each form's pretrained vector.
    feature_starts: Ints  # (forms + 1,): where each form's features start in `features`, and where the last end.
    features: Ints  # The ids of all the forms' spelling features, in one run.

    @classmethod
    def of(cls, bank: Treebank, lexicon: CompactLexicon, vectors: Vectors) -> Self:
        keys = [vectors.key(form) for form in bank.forms.values]
        feature_starts, features = lexicon.spelt(bank.forms.values)
        return cls(bank, lexicon.word_rows(keys), vectors.lookup(keys), feature_starts, features)

    def batch(
        self, sentences: SentenceIndices, shape: tuple[int, int] = (0, 0), dropout: InputDropout | None = None
    ) -> CompactBatch:
        """Gather the inputs of some sentences.

        Args:
            sentences: (sentences,). Their indices in the treebank.
            shape: The least numbers of sentences, and of words in a sentence, to pad the batch to.
            dropout: What to hide, if this is for training.
        """
        words, word_starts = spans(self.bank.starts, sentences)
        is_word = _word_mask(np.diff(word_starts), shape)
        forms = self.bank.forms.codes[words]
        rows = self.rows[forms]
        feature_places, feature_starts = spans(self.feature_starts, forms)
        if dropout:
            rows = np.where(dropout.rng.random(len(words)) < dropout.word_rate, UNKNOWN, rows)
            is_kept = dropout.rng.random(len(feature_places), np.float32) >= dropout.feature_rate
            feature_places = feature_places[is_kept]
            feature_starts = starts_of(is_kept)[feature_starts]
        filler = (0, is_word.size - len(words))
        return CompactBatch(
            words=words,
            is_word=is_word,
            rows=np.pad(rows, filler, "edge"),
            fixed=self.fixed[np.pad(forms, filler, "edge")],
            features=self.features[feature_places],
            feature_starts=np.pad(feature_starts, filler, "edge")[:-1],
        )


def _word_mask(lengths: Ints, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """Return where the words are when sentences of these (sentences,) lengths are padded to at least this shape."""
    least_sentences, least_words = shape
    empty_sentences = max(least_sentences - len(lengths), 0)
    padded_lengths = np.pad(lengths, (0, empty_sentences))
    return np.arange(max(least_words, lengths.max())) < padded_lengths[:, None]
