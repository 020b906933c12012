"""Finds the words that a hyphen breaks across a line end, and says whether each has that hyphen of its own.

Saved weights are indexed by these hashes, so a change to a column or a template needs a new model format.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from arcsweep.annotation.plain import SOFT_HYPHEN, plain_text
from arcsweep.tokeniser.characters import LINE_ENDS, Characters
from arcsweep.tokeniser.classifier import BoundaryExamples, class_logits
from arcsweep.tokeniser.hashing import hash_features
from arcsweep.tokeniser.lexicon import LINK_TAGS, look_up_tags
from arcsweep.tokeniser.sequences import Array

HYPHENS = "-\u2010"
CONTEXT = 80  # The number of characters that are read on each side of a line end.
# `hash_features` explains the notation, and `hyphen_examples` defines the columns.
TEMPLATES = """
    known0 known0,left_known0,right_known0 known0,left_tag0 known0,right_tag0 known0,left_tag0,right_tag0
    known0,left0 known0,right0 left0,right0 known0,in_compound0,left_known0,right_known0
    known0,left_length0,left_known0 known0,right_length0,right_known0 known0,left_length0,right_length0
    known0,left_kind0,right_kind0 left_one0,right_one0 left_two0,right_one0 left_one0,right_two0
    known0,left_two0 known0,left_three0 known0,right_two0 known0,right_three0 known0,ending0,right_known0
"""

_ENDS = "".join(LINE_ENDS)
_BROKEN_LINE = re.compile(rf"[{HYPHENS}{SOFT_HYPHEN}][^\S{_ENDS}]*+(?:\r\n|(?!\u2029)[{_ENDS}])[^\S{_ENDS}]*+(?=\S)")
_BEFORE = regex.compile(r"(?r)(?P<outer>\S*?)(?P<letters>[\p{L}\p{N}][\p{L}\p{M}\p{N}]*)")
_AFTER = regex.compile(r"(?P<letters>[\p{L}\p{N}][\p{L}\p{M}\p{N}]*)(?P<outer>\S*)\s*(?P<next_word>\S*)")
_WORD_OR_COMPOUND = re.compile(r"\w+(?:-\w+)?")
_IN_ADDRESS = re.compile(r"://|www\.|@|\.[a-z]+/")
_CONJUNCTION = 1 + LINK_TAGS.index("CCONJ")


class Halves(NamedTuple):
    """The letters on the two sides of a hyphen at a line end."""

    left: str
    right: str
    in_compound: bool  # Whether another hyphen touches either half.


class Mend(NamedTuple):
    """The characters of a text that part the halves of a word: a line end, and the hyphen unless the word has it."""

    start: int
    end: int


class _BrokenLine(NamedTuple):
    """A hyphen and a line end, with a letter or a digit on each side."""

    start: int
    end: int
    halves: Halves
    in_address: bool
    before_compound: bool  # Whether the right half is followed by a space, and then by a word with a hyphen.


def find_mends(source: str, weights: Array, lexicon: Array) -> list[Mend]:
    """Return, in order, what must be left out of a text for its broken words to be whole.

    Args:
        source: A text as it was given.
        weights: (n_rows, 2). Class 1 is a hyphen that belongs to its word.
        lexicon: (n_slots, n_columns) what is known of words.
    """
    lines = list(_broken_lines(source))
    if not lines:
        return []
    words = _HalvesAsText([line.halves for line in lines], lexicon)
    has_hyphen = class_logits(weights, words.examples()).argmax(1) > 0
    spellings = set(_WORD_OR_COMPOUND.findall(plain_text(source).lower()))
    mends = []
    for index, line in enumerate(lines):
        if source[line.start] == SOFT_HYPHEN:
            mends.append(Mend(line.start, line.end))
        elif words.is_known[index] or not _is_suspended(line, words.right_tags[index]):
            keeps_hyphen = _keeps_hyphen(line, spellings, guess=bool(has_hyphen[index]))
            mends.append(Mend(line.start + keeps_hyphen, line.end))
    return mends


def hyphen_examples(halves: Sequence[Halves], lexicon: Array) -> BoundaryExamples:
    """Return an example for each pair of halves, of which there must be at least one."""
    return _HalvesAsText(halves, lexicon).examples()


def _broken_lines(source: str) -> Iterator[_BrokenLine]:
    for match in _BROKEN_LINE.finditer(source):
        start, end = match.span()
        before = _BEFORE.match(plain_text(source[max(start - CONTEXT, 0) : start]).rsplit(" ", 1)[-1])
        after = _AFTER.match(plain_text(source[end : end + CONTEXT]))
        if before and after:
            earlier = before.string[: before.start("letters")]
            in_compound = earlier.endswith(tuple(HYPHENS)) or after["outer"].startswith(tuple(HYPHENS))
            yield _BrokenLine(
                start,
                end,
                Halves(before["letters"], after["letters"], in_compound),
                in_address=bool(_IN_ADDRESS.search(earlier) or _IN_ADDRESS.search(after["outer"])),
                before_compound=not after["outer"] and any(hyphen in after["next_word"][1:] for hyphen in HYPHENS),
            )


def _is_suspended(line: _BrokenLine, right_tag: int) -> bool:
    """Say whether the hyphen stands for the end of a later word, as in "pre- and post-war" or "two- to four-year"."""
    is_link = 0 < right_tag <= len(LINK_TAGS)
    return not line.halves.in_compound and (right_tag == _CONJUNCTION or (is_link and line.before_compound))


def _keeps_hyphen(line: _BrokenLine, spellings: set[str], guess: bool) -> bool:
    """Say whether a word has the hyphen of its own. Its shape decides, or else its text's `spellings`, or the guess."""
    left, right, _ = line.halves
    changes_case = left.isupper() != right.isupper() or right.istitle()
    if line.in_address or changes_case or left[-1].isdigit() or right[0].isdigit():
        return True
    is_seen_with = f"{left}-{right}".lower() in spellings
    is_seen_without = f"{left}{right}".lower() in spellings
    return guess if is_seen_with == is_seen_without else is_seen_with


class _HalvesAsText:
    """Pairs of halves as one text, which has each left half, each right half, and the two joined.

    Attributes:
        is_known: (n_pairs,) whether the lexicon has the two halves as one word.
        right_tags: (n_pairs,) the number of each right half's tag, or 0 if it is no known word.
    """

    def __init__(self, halves: Sequence[Halves], lexicon: Array) -> None:
        self._in_compound = np.array([pair.in_compound for pair in halves])
        self._text = Characters.of("\n".join(f"{left}\n{right}\n{left}{right}" for left, right, _ in halves))
        gaps = np.flatnonzero(self._text.line_ends)
        self._starts = gaps[:-1].reshape(-1, 3).T + 1
        self._ends = gaps[1:].reshape(-1, 3).T
        self._forms = self._text.spans(self._starts, self._ends)
        self._left_tags, self.right_tags, joined_tags = look_up_tags(lexicon, self._forms)
        self.is_known = joined_tags > 0

    def examples(self) -> BoundaryExamples:
        """Describe each pair. The rule's guess is a hyphen between two known words that make no known word."""
        spans = self._text.spans
        left_starts, right_starts, _ = self._starts
        left_ends, right_ends, _ = self._ends
        columns = {
            "known": self.is_known,
            "in_compound": self._in_compound,
            "left": self._forms[0],
            "right": self._forms[1],
            "left_tag": self._left_tags,
            "right_tag": self.right_tags,
            "left_known": self._left_tags > 0,
            "right_known": self.right_tags > 0,
            "left_length": np.minimum(left_ends - left_starts, 7),
            "right_length": np.minimum(right_ends - right_starts, 7),
            "left_kind": self._text.kinds[left_starts],
            "right_kind": self._text.kinds[right_starts],
            "ending": spans.last(right_starts, right_ends, 2),
        }
        for size, name in enumerate(["one", "two", "three"], 1):
            columns[f"left_{name}"] = spans.last(left_starts, left_ends, size)
            columns[f"right_{name}"] = spans.first(right_starts, right_ends, size)
        pairs = np.arange(len(self.is_known))
        guesses = columns["left_known"] & columns["right_known"] & ~self.is_known
        return BoundaryExamples(pairs, hash_features(columns, TEMPLATES, pairs), guesses.astype(np.int64))
