"""Refuses sentences that a model could not learn from or be scored on. Messages name the file as `source`."""

from collections.abc import Iterable

from arcsweep.annotation.sentence import FORM, HEAD, UPOS, XPOS, Sentence
from arcsweep.annotation.trees import find_cycle
from arcsweep.errors import InputError
from arcsweep.treebank import NO_HEAD

_MAX_HEAD_DIGITS = 8


def check_trees(sentences: Iterable[Sentence], source: str) -> None:
    """Refuse any sentence whose words are withheld, or whose heads could not belong to a tree."""
    for sentence in sentences:
        check_forms(sentence, source)
        check_heads(sentence, source)


def check_forms(sentence: Sentence, source: str) -> None:
    """Refuse a sentence whose words are withheld, and so are all `_`.

    A sentence of real underscores passes, since those are tagged alike and hardly ever open a file.
    """
    if len(sentence.words) < 2 or any(word[FORM] != "_" for word in sentence.words):
        return
    tags = {(word[UPOS], word[XPOS]) for word in sentence.words}
    if sentence.line == 1 or len(tags) > 1:
        raise InputError(
            f"{source}, line {sentence.line_of(0)}: every FORM of this sentence is _. The words are withheld, as in "
            "treebanks whose text needs a licence. Restore them as its README says, or remove such sentences."
        )


def check_heads(sentence: Sentence, source: str) -> None:
    """Refuse heads outside the sentence, and cycles. `_` means not annotated, and several roots are allowed."""
    size = len(sentence.words)
    for index, word in enumerate(sentence.words):
        head = word[HEAD]
        is_in_range = head.isdecimal() and len(head) <= _MAX_HEAD_DIGITS and int(head) <= size
        if not is_in_range and head != "_":
            raise InputError(
                f"{source}, line {sentence.line_of(index)}: HEAD {head[:20]!r} is out of range. "
                f"The sentence has {size} words: use 0 to {size}, or _."
            )
    if cycle := find_cycle([head_of(word) for word in sentence.words]):
        sent_id = sentence.comment("sent_id")
        in_sentence = f" in sentence {sent_id}" if sent_id else ""
        raise InputError(
            f"{source}, line {sentence.line_of(cycle[0] - 1)}: the heads of words {' and '.join(map(str, cycle))} "
            f"form a cycle{in_sentence}. Correct one of them."
        )


def head_of(word: list[str]) -> int:
    """Return a word's head as a number, which is `NO_HEAD` if it is not annotated."""
    return NO_HEAD if word[HEAD] == "_" else int(word[HEAD])
