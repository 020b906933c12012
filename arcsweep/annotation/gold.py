"""Keeps the part of a file's annotation that people wrote, corrected or checked."""

import logging
from collections.abc import Sequence

from arcsweep.annotation.checks import check_trees
from arcsweep.annotation.provenance import gold_part
from arcsweep.annotation.sentence import HEAD, Sentence
from arcsweep.errors import InputError

log = logging.getLogger(__name__)


def only_gold(sentences: Sequence[Sentence], source: str) -> list[Sentence]:
    """Leave out the sentences and arcs that are not gold, say how many they are, and check the trees that remain.

    Args:
        sentences: All the sentences of one file. At least one must be gold.
        source: The file's name, for messages.
    """
    gold = []
    left_out = []
    supplied_arcs = 0
    for sentence in sentences:
        part = gold_part(sentence)
        if part is None:
            left_out.append(sentence)
            continue
        gold.append(part)
        if part is not sentence:
            supplied_arcs += _count_blanked_heads(part, sentence)
    if not gold:
        raise InputError(
            f"{source}, line 1: every sentence is {_why_not_gold(left_out)}, so none is gold. Correct the trees in any "
            "editor or in the server's page, and mark those that are right with `# checked = yes`. To take them all "
            "as they are, remove the `# parsed` and `# checked` comments."
        )
    if left_out:
        reason = _why_not_gold(left_out)
        log.warning("%s: leaving out %d of %d sentences. Each is %s.", source, len(left_out), len(sentences), reason)
    if supplied_arcs:
        log.warning("%s: leaving out the arcs that a parser filled in, %d in all.", source, supplied_arcs)
    check_trees(gold, source)
    return gold


def _count_blanked_heads(part: Sentence, whole: Sentence) -> int:
    return sum(kept[HEAD] != word[HEAD] for kept, word in zip(part.words, whole.words, strict=True))


def _why_not_gold(sentences: Sequence[Sentence]) -> str:
    reasons = set()
    for sentence in sentences:
        if sentence.comment("parsed"):
            reasons.add("a parser's tree that nobody has changed or checked")
        else:
            reasons.add("marked `# checked = no`")
    return ", or ".join(sorted(reasons))
