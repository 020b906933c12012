"""Accuracy by how much of each gold arc the training data showed."""

import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arcsweep.evaluation.scoring import Convention, counted
from arcsweep.treebank import NO_HEAD, Treebank

CLASSES = ["seen arc", "seen words", "unseen"]


@dataclass(frozen=True)
class Share:
    """How many words a class has, and how many of them have the right head."""

    words: int
    attached: int

    @property
    def uas(self) -> float:
        """A percentage; 0 for a class with no words."""
        return 100 * self.attached / max(self.words, 1)


def breakdown(
    training: Treebank, gold: Treebank, predicted: Treebank, convention: Convention = Convention.NO_PUNCT
) -> dict[str, Share]:
    """Split the words that a score covers among `CLASSES`, by the forms of the word and of its gold head.

    `seen arc`: training has an arc from that head to that word, in either order. `seen words`: it has both forms but no
    such arc. `unseen`: it lacks one or both. Case is ignored, and the root is a form that every corpus has.
    """
    numbers: dict[str, int] = {}

    def arcs(bank: Treebank) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The numbers of the form of each word's head and of its own. The root is 0."""
        own = bank.forms.map(
            lambda form: numbers.setdefault(unicodedata.normalize("NFC", form).lower(), len(numbers) + 1), np.int64
        )
        places = np.repeat(bank.starts[:-1], bank.lengths) + np.maximum(bank.heads - 1, 0)
        return np.where(bank.heads > 0, own[places], 0), own

    known_heads, known_words = arcs(training)
    n_known = len(numbers)
    heads, words = arcs(gold)
    seen_arc = np.isin(heads << 32 | words, (known_heads << 32 | known_words)[training.heads != NO_HEAD])
    unseen = np.maximum(heads, words) > n_known
    covered, right = counted(gold, convention), gold.heads == predicted.heads
    return {
        name: Share(int((covered & members).sum()), int((covered & members & right).sum()))
        for name, members in zip(CLASSES, (seen_arc, ~seen_arc & ~unseen, unseen), strict=True)
    }
