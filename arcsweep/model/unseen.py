"""Which words a model's training data never had. A word's kind of vector cannot tell: rare words have none either."""

from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from arcsweep.annotation.seen import word_key
from arcsweep.family import WordMapping
from arcsweep.model import Model
from arcsweep.model.inventory import morphology_of
from arcsweep.tokeniser.characters import SPACE, Characters
from arcsweep.tokeniser.hashing import SpanHasher
from arcsweep.tokeniser.lexicon import TAG, look_up


class TrainingWords:
    """The words that a model's training data had, whatever their capitals.

    They are those of its record, and of its parts' own lists, which add the words of model-labelled text. A model that
    has no record is judged by its tokeniser's short hashes, by which up to 3% of new words pass for seen.
    """

    def __init__(self, model: Model) -> None:
        vocabulary = model.parser.vocabulary() if isinstance(model.parser, WordMapping) else []
        listed = set(chain(vocabulary, *morphology_of(model).lexicon.values()))
        recorded = model.seen.words if model.seen else []
        self._is_exact = model.records_words
        self._keys = frozenset(chain(recorded, map(word_key, listed)))
        self._hashed = model.tokeniser.lexicon

    def unseen(self, forms: Sequence[str]) -> list[bool]:
        """Say for each word whether it is new."""
        are_unlisted = [word_key(form) not in self._keys for form in forms]
        if self._is_exact:
            return are_unlisted
        part_is_known = iter(self._find_parts(forms))
        are_new = []
        for form, is_unlisted in zip(forms, are_unlisted, strict=True):
            own_parts = list(islice(part_is_known, len(form.split())))
            are_new.append(is_unlisted and not all(own_parts))
        return are_new

    def _find_parts(self, forms: Sequence[str]) -> list[bool]:
        """Split the forms at any spaces, and say for each part whether the tokeniser has its hash."""
        text = Characters.of(" ".join(forms))
        edges = np.flatnonzero(np.diff(text.kinds > SPACE)) + 1  # The starts and ends of the parts, in turn.
        hashes = SpanHasher(text.codes)(edges[::2], edges[1::2])
        tags = look_up(self._hashed, hashes)[TAG]
        return [tag != 0 for tag in tags.tolist()]
