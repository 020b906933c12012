"""Accuracy by how much of each gold arc the training data showed."""

import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arcsweep.evaluation.scoring import Convention, Flags, counted
from arcsweep.treebank import NO_HEAD, Treebank

CLASSES = ["seen arc", "seen words", "unseen"]


@dataclass(frozen=True)
class Share:
    """How many words a class has, and how many of them have the right head."""

    words: int
    attached: int

    @property
    def uas(self) -> float:
        """The percentage of its words that have the right head. It is 0 for a class with no words."""
        return 100 * self.attached / max(self.words, 1)


def breakdown(
    training: Treebank, gold: Treebank, predicted: Treebank, convention: Convention = Convention.NO_PUNCT
) -> dict[str, Share]:
    """Split the words that a score covers among `CLASSES`, by the forms of the word and of its gold head.

    - `seen arc`: training has an arc from that head to that word, whichever of them comes first.
    - `seen words`: training has both forms, but no such arc.
    - `unseen`: training lacks one form or both.

    Case is ignored, and the root is a form that every corpus has.

    Args:
        training: The trees that the parser learnt from.
        gold: The trees to score.
        predicted: A parse of the same words as `gold`.
        convention: Which words count.
    """
    form_numbers: dict[str, int] = {}
    training_heads, training_words = _numbered_arcs(training, form_numbers)
    last_training_form = len(form_numbers)
    gold_heads, gold_words = _numbered_arcs(gold, form_numbers)

    training_arcs = _arc_keys(training_heads, training_words)[training.heads != NO_HEAD]
    seen_arc = np.isin(_arc_keys(gold_heads, gold_words), training_arcs)
    unseen = np.maximum(gold_heads, gold_words) > last_training_form
    seen_words = ~seen_arc & ~unseen

    scored = counted(gold, convention)
    attached = scored & (gold.heads == predicted.heads)
    return {
        name: Share(words=int((scored & members).sum()), attached=int((attached & members).sum()))
        for name, members in zip(CLASSES, (seen_arc, seen_words, unseen), strict=True)
    }


def in_training(bank: Treebank, training: Treebank) -> Flags:
    """Return for each of the (n_words,) words in `bank` whether `training` has its form, whatever its capitals."""
    known = {_folded(form) for form in training.forms.values}
    return bank.forms.map(lambda form: _folded(form) in known, np.bool_)


def _folded(form: str) -> str:
    return unicodedata.normalize("NFC", form).lower()


def _numbered_arcs(bank: Treebank, form_numbers: dict[str, int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Number the forms at both ends of each arc.

    Args:
        bank: The trees.
        form_numbers: The number of each folded form, from 1. Forms that it lacks are added to it.

    Returns:
        (n_words,), the number of the form of each word's head, in which the root is 0, and (n_words,), that of its own.
    """
    own = bank.forms.map(lambda form: form_numbers.setdefault(_folded(form), len(form_numbers) + 1), np.int64)
    head_indices = np.repeat(bank.starts[:-1], bank.lengths) + np.maximum(bank.heads - 1, 0)
    return np.where(bank.heads > 0, own[head_indices], 0), own


def _arc_keys(heads: NDArray[np.int64], words: NDArray[np.int64]) -> NDArray[np.int64]:
    """Pack the (n_words,) numbers of both ends of each arc into one integer."""
    return heads << 32 | words
