"""Turns training trees into the nearest ones that the transition system can build."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from arcsweep.annotation.trees import lift
from arcsweep.errors import InputError
from arcsweep.parsers.transition.lexicon import FALLBACK_LABEL
from arcsweep.treebank import Column, Treebank


def reachable_trees(bank: Treebank) -> tuple[Treebank, dict[str, float]]:
    """Skip the incomplete sentences, attach any further roots to the first, and lift crossing arcs.

    Returns:
        The trees, and the metrics `skipped_sentences` and `lifted_sentences`.
    """
    complete = _complete_sentences(bank)
    if not (complete.heads > 0).any():
        raise InputError("the transition parser needs a training sentence of two or more words that all have heads.")
    new_heads: list[int] = []
    lifted = 0
    for tree in complete.split(complete.heads.tolist()):
        rooted = _with_one_root(tree)
        projective = lift(rooted)
        if projective != rooted:
            lifted += 1
        new_heads += projective
    heads = np.array(new_heads, np.int32)
    was_further_root = (complete.heads == 0) & (heads != 0)
    labels = Column.of(np.where(was_further_root, FALLBACK_LABEL, complete.labels.tolist()).tolist())
    changes = {"skipped_sentences": len(bank) - len(complete), "lifted_sentences": float(lifted)}
    return replace(complete, heads=heads, labels=labels), changes


def holds_for_every_word(bank: Treebank, condition: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Turn a condition on each word, (words,), into whether it holds throughout each sentence, (sentences,)."""
    return np.logical_and.reduceat(condition, bank.starts[:-1])


def _complete_sentences(bank: Treebank) -> Treebank:
    """Return the sentences that have all their heads, and all their labels too if any of two or more words does."""
    has_heads = holds_for_every_word(bank, bank.heads >= 0)
    has_labels = holds_for_every_word(bank, bank.labels.map(lambda label: label != "_", np.bool_))
    has_both = has_heads & has_labels
    is_labelled_corpus = (has_both & (bank.lengths > 1)).any()
    return bank.select(np.flatnonzero(has_both if is_labelled_corpus else has_heads))


def _with_one_root(heads: list[int]) -> list[int]:
    """Return a sentence's heads with each further root made a dependent of the first."""
    first_root = heads.index(0) + 1
    rooted = [head or first_root for head in heads]
    rooted[first_root - 1] = 0
    return rooted
