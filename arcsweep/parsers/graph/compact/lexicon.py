"""What the compact parser knows of words: which have trained vectors, and which features of their spelling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from arcsweep.nn.precomputed import common_to_both, common_words
from arcsweep.nn.spelling import Spelling, ngrams_of
from arcsweep.nn.vocabulary import Vocabulary, frequent_words
from arcsweep.parsers.graph.compact.config import MAX_FEATURES, MAX_WORDS, CompactConfig
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import Column, Ints, starts_of
from arcsweep.vectors import Vectors

# A feature is kept if this many forms have it. One that only one form has says no more than that form's trained vector.
MIN_FORMS = 3


@dataclass(frozen=True)
class CompactLexicon(Vocabulary, PicklesWithoutCaches):
    """The words with trained vectors, and the features of spelling with trained vectors.

    Attributes:
        common: The commonest forms, for which parsing keeps its precomputed rows.
        ngrams: The number of letters in the longest n-gram.
        features: The hashes of the features, in ascending order.
    """

    common: list[str]
    ngrams: int
    features: list[int]

    @classmethod
    def of(cls, forms: Column, vectors: Vectors, config: CompactConfig) -> Self:
        """List the commonest words and features among these training words."""
        words, counts = frequent_words(forms, vectors, config.min_count)
        _, hashes = ngrams_of(forms.values, config.ngrams)
        features, n_forms = np.unique(hashes, return_counts=True)
        commonest = np.argsort(-n_forms, kind="stable")[:MAX_FEATURES]
        kept = features[commonest[n_forms[commonest] >= MIN_FORMS]]
        return cls(words[:MAX_WORDS], counts[:MAX_WORDS], common_words(forms), config.ngrams, np.sort(kept).tolist())

    def extended(self, new: "CompactLexicon") -> "CompactLexicon":
        """Return a lexicon with the words and the features of both."""
        words, counts = self.words_with(new)
        features = sorted({*self.features, *new.features})
        return CompactLexicon(words, counts, common_to_both(self.common, new.common), self.ngrams, features)

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling(self.features)

    def spelt(self, forms: list[str]) -> tuple[Ints, Ints]:
        """List the known features of each form, by their places in `features`.

        Returns:
            (n_forms + 1,) `starts` and flat `places`. Form `i` has `places[starts[i]:starts[i + 1]]`.
        """
        starts, hashes = ngrams_of(forms, self.ngrams)
        numbers = self._spelling.numbers(hashes)
        is_known = numbers > 0
        return starts_of(is_known)[starts], numbers[is_known] - 1
