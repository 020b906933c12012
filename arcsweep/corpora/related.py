"""A related treebank, which parsers learn from beside the main corpus."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from arcsweep.treebank import Column, Treebank


def sampled(related: Treebank, words: float, seed: int) -> Treebank:
    """Return random sentences with about so many words, or all if there are fewer. A larger sample holds a smaller."""
    order = np.random.default_rng(seed).permutation(len(related))
    sentence_count = 1 + np.cumsum(related.lengths[order]).searchsorted(words)
    return related.select(np.sort(order[:sentence_count]))


def conformed(related: Treebank, main: Treebank, is_tagged_first: bool) -> Treebank:
    """Return the related trees with only the main corpus's labels and tags, and with no lemmas or features.

    A label that the main corpus lacks loses its subtype if that helps. A word takes the main corpus's XPOS where its
    UPOS leaves no choice. Any other label or tag that the main corpus lacks becomes `_`.

    Args:
        related: The trees to change.
        main: The training trees of the main corpus.
        is_tagged_first: Whether the parser reads a tagger's tags, and predicts none. It may then be given a UPOS that
            has no XPOS.
    """
    known_labels = set(_placed_labels(main))
    labels = Column.of(_known_label(is_root, label, known_labels) for is_root, label in _placed_labels(related))

    known_xpos = defaultdict[str, set[str]](set)
    for upos, xpos in _tag_pairs(main):
        known_xpos[upos].add(xpos)
    tags = [_known_tags(upos, xpos, known_xpos[upos], is_tagged_first) for upos, xpos in _tag_pairs(related)]

    return replace(
        related,
        upos=Column.of(upos for upos, _ in tags),
        xpos=Column.of(xpos for _, xpos in tags),
        labels=labels,
        morphology={},
    )


def _placed_labels(bank: Treebank) -> list[tuple[bool, str]]:
    """Return for each word whether it is the root, and its label."""
    return list(zip((bank.heads == 0).tolist(), bank.labels.tolist(), strict=True))


def _tag_pairs(bank: Treebank) -> list[tuple[str, str]]:
    return list(zip(bank.upos.tolist(), bank.xpos.tolist(), strict=True))


def _known_label(is_root: bool, label: str, known: set[tuple[bool, str]]) -> str:
    for choice in (label, label.partition(":")[0]):
        if (is_root, choice) in known:
            return choice
    return "_"


def _known_tags(upos: str, xpos: str, choices: set[str], is_tagged_first: bool) -> tuple[str, str]:
    """Return a word's new UPOS and XPOS. `choices` holds each XPOS that the main corpus has with this UPOS."""
    if xpos in choices:
        return upos, xpos
    if len(choices) == 1:
        (only_xpos,) = choices
        return upos, only_xpos
    if choices and is_tagged_first:
        return upos, "_"
    return "_", "_"
