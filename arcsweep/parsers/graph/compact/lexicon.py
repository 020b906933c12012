"""What the compact parser knows of words: which have trained vectors, and which features of their spelling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from arcsweep.nn.precomputed import common_to_both, common_words
from arcsweep.nn.spelling import Spelling, ngrams_of
from arcsweep.nn.vocabulary import Vocabulary, frequent_words
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import Column, Ints, starts_of
from arcsweep.vectors import Vectors

MOST_WORDS, MOST_FEATURES = 20_000, 30_000  # They bound a step's cost and a model's size, however much text there is.
LEAST_FORMS = 3


@dataclass(frozen=True)
class CompactLexicon(Vocabulary, PicklesWithoutCaches):
    common: list[str]  # Forms.
    ngrams: int  # The longest.
    features: list[int]

    @classmethod
    def of(cls, forms: Column, vectors: Vectors, config: CompactConfig) -> Self:
        """A feature is kept if several forms have it. One form's own is no more than its trained vector."""
        words, counts = frequent_words(forms, vectors, config.min_count)
        features, sharing = np.unique(ngrams_of(forms.values, config.ngrams)[1], return_counts=True)
        most = np.argsort(-sharing, kind="stable")[:MOST_FEATURES]
        kept = np.sort(features[most[sharing[most] >= LEAST_FORMS]]).tolist()
        return cls(words[:MOST_WORDS], counts[:MOST_WORDS], common_words(forms), config.ngrams, kept)

    def extended(self, new: "CompactLexicon") -> "CompactLexicon":
        features = sorted({*self.features, *new.features})
        return CompactLexicon(*self.words_with(new), common_to_both(self.common, new.common), self.ngrams, features)

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling(self.features)

    def spelt(self, forms: list[str]) -> tuple[Ints, Ints]:
        """Where each form's known features start, and all their numbers."""
        starts, hashes = ngrams_of(forms, self.ngrams)
        numbers = self._spelling.numbers(hashes)
        return starts_of(numbers > 0)[starts], numbers[numbers > 0] - 1
