"""A related treebank, which parsers learn from beside the main corpus."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from arcsweep.treebank import Column, Treebank


def sampled(related: Treebank, words: float, seed: int) -> Treebank:
    """Random sentences with about so many words, or all if there are fewer. A larger sample holds a smaller."""
    order = np.random.default_rng(seed).permutation(len(related))
    return related.select(np.sort(order[: 1 + np.cumsum(related.lengths[order]).searchsorted(words)]))


def conformed(related: Treebank, main: Treebank, is_tagged_first: bool) -> Treebank:
    """The same trees with only the main corpus's labels and tags, and no lemmas or features. All else becomes `_`.

    A label that the main corpus lacks loses its subtype if that helps. A word takes the main corpus's XPOS where its
    UPOS leaves no choice. A parser that `is_tagged_first` predicts no tags, and may read a UPOS that has no XPOS.
    """
    known = set(zip((main.heads == 0).tolist(), main.labels.tolist(), strict=True))
    fine = defaultdict[str, set[str]](set)
    for upos, xpos in zip(main.upos.tolist(), main.xpos.tolist(), strict=True):
        fine[upos].add(xpos)

    def label_of(is_root: bool, label: str) -> str:
        return next((one for one in (label, label.partition(":")[0]) if (is_root, one) in known), "_")

    def tags_of(upos: str, xpos: str) -> tuple[str, str]:
        if xpos in (choices := fine[upos]) or len(choices) == 1:
            return upos, xpos if xpos in choices else min(choices)
        return upos if choices and is_tagged_first else "_", "_"

    labels = Column.of(map(label_of, (related.heads == 0).tolist(), related.labels.tolist()))
    coarse, detailed = map(Column.of, zip(*map(tags_of, related.upos.tolist(), related.xpos.tolist()), strict=True))
    return replace(related, upos=coarse, xpos=detailed, labels=labels, morphology={})
