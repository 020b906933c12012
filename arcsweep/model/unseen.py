"""Which words a model's training data never had. A word's kind of vector cannot tell: rare words have none either."""

from collections.abc import Sequence
from itertools import chain, islice
from unicodedata import normalize

import numpy as np

from arcsweep.family import WordMapping
from arcsweep.model import Model
from arcsweep.model.inventory import morphology_of
from arcsweep.tokeniser.characters import SPACE, Characters
from arcsweep.tokeniser.hashing import SpanHasher
from arcsweep.tokeniser.lexicon import TAG, look_up


class TrainingWords:
    """The words that a model's training data had, as far as the model's parts still show them.

    The tokeniser of every model holds a hash of each word that the training text spells, whatever its capitals.
    Up to 3% of new words share a hash with one of those, and pass for seen. The lists of the model's other parts add
    words that the text does not spell, such as those inside contractions.
    """

    def __init__(self, model: Model) -> None:
        vocabulary = model.parser.vocabulary() if isinstance(model.parser, WordMapping) else []
        self._listed = frozenset(map(_folded, chain(vocabulary, *morphology_of(model).lexicon.values())))
        self._hashed = model.tokeniser.lexicon

    def unseen(self, forms: Sequence[str]) -> list[bool]:
        """Say for each word whether it is new. One that holds spaces is new if any of its parts is."""
        part_is_known = iter(self._find_parts(forms))
        is_new = []
        for form in forms:
            own_parts = list(islice(part_is_known, len(form.split())))
            is_new.append(not all(own_parts) and _folded(form) not in self._listed)
        return is_new

    def _find_parts(self, forms: Sequence[str]) -> list[bool]:
        """Split the forms at any spaces, and say for each part whether the tokeniser has its hash."""
        text = Characters.of(" ".join(forms))
        edges = np.flatnonzero(np.diff(text.kinds > SPACE)) + 1  # The starts and ends of the parts, in turn.
        hashes = SpanHasher(text.codes)(edges[::2], edges[1::2])
        tags = look_up(self._hashed, hashes)[TAG]
        return [tag != 0 for tag in tags.tolist()]


def _folded(form: str) -> str:
    return normalize("NFC", form).lower()
