"""The classes that networks learn to predict, and the target of a word that has none."""

from collections.abc import Iterable

from arcsweep.treebank import NO_HEAD, Treebank

IGNORED = NO_HEAD  # The target of whatever is not annotated. It adds nothing to a loss.

TagPair = tuple[str, str]  # A UPOS and an XPOS.
_UNTAGGED = ("_", "_")


def tag_pairs(bank: Treebank) -> list[TagPair]:
    """Return the UPOS and the XPOS of each word."""
    return list(zip(bank.upos.tolist(), bank.xpos.tolist(), strict=True))


def tag_classes(pairs: Iterable[TagPair]) -> tuple[list[str], list[str]]:
    """Make a class of each distinct pair of tags, and return the UPOS of each class and the XPOS of each class.

    The pair of an untagged word is a class only if there is no other.
    """
    classes = sorted(set(pairs) - {_UNTAGGED}) or [_UNTAGGED]
    return [upos for upos, _ in classes], [xpos for _, xpos in classes]
