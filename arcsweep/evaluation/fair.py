"""Scores a model on sentences of which it may have learnt from some."""

from dataclasses import replace

import numpy as np

from arcsweep.annotation.seen import Seen, sentence_keys
from arcsweep.evaluation.scoring import Tally, tally
from arcsweep.treebank import Column, Treebank


def fair_tally(seen: Seen, gold: Treebank, parsed: Treebank) -> Tally:
    """Count a model's right answers, giving it no credit for what it learnt by heart.

    A sentence that the model learnt from counts by its held-out parse, or not at all if it has none. Held-out parses
    from folds that split documents are flattered, so they count only where no sentence is new to the model.

    Args:
        seen: The model's record of its training sentences.
        gold: The sentences with their gold trees.
        parsed: The model's parses of the same sentences.
    """
    is_new = seen.are_new(gold)
    if is_new.any() and not seen.folds_hold_passages:
        return tally(gold, parsed).only(is_new)
    keys = sentence_keys(gold)
    was_held_out = np.array([key in seen.held_out for key in keys])
    return tally(gold, _with_held_out_arcs(seen, keys, parsed)).only(is_new | was_held_out)


def _with_held_out_arcs(seen: Seen, keys: list[str], parsed: Treebank) -> Treebank:
    """Replace the arcs of each sentence that has a held-out parse by those of that parse."""
    own_arcs = zip(parsed.split(parsed.heads.tolist()), parsed.split(parsed.labels.tolist()), strict=True)
    heads: list[int] = []
    labels: list[str] = []
    for key, arcs in zip(keys, own_arcs, strict=True):
        sentence_heads, sentence_labels = seen.held_out.get(key, arcs)
        heads += sentence_heads
        labels += sentence_labels
    return replace(parsed, heads=np.array(heads, np.int32), labels=Column.of(labels))
