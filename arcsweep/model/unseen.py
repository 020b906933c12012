"""Which words a model's training data never had. A word's kind of vector cannot tell: rare words have none either."""

from collections.abc import Sequence
from itertools import chain, islice
from unicodedata import normalize

import numpy as np

from arcsweep.family import WordMapping
from arcsweep.model import Model
from arcsweep.model.inventory import morphology_of
from arcsweep.tokeniser.characters import SPACE, Characters, Spans
from arcsweep.tokeniser.features import TAG, look_up


class TrainingWords:
    """The tokeniser of every model holds a hash of each word that the training text spells, whatever its capitals.

    Up to 3% of new words share a hash with one of those, and pass for seen. The lists of the model's other parts add
    words that the text does not spell, such as those inside contractions.
    """

    def __init__(self, model: Model) -> None:
        vocabulary = model.parser.vocabulary() if isinstance(model.parser, WordMapping) else []
        self._listed = frozenset(map(_folded, chain(vocabulary, *morphology_of(model).lexicon.values())))
        self._hashed = model.tokeniser.lexicon

    def unseen(self, forms: Sequence[str]) -> list[bool]:
        """For each of these words, whether it is new. One that holds spaces is new if any of its parts is."""
        text = Characters.of(" ".join(forms))
        edges = np.flatnonzero(np.diff(text.kinds > SPACE)) + 1
        known = iter(look_up(self._hashed, Spans(text.codes)(edges[::2], edges[1::2]))[TAG].tolist())
        parts = [list(islice(known, len(form.split()))) for form in forms]
        return [not (all(found) or _folded(form) in self._listed) for form, found in zip(forms, parts, strict=True)]


def _folded(form: str) -> str:
    return normalize("NFC", form).lower()
