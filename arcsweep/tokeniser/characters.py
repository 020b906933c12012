"""Text as the classifiers see it: arrays with an item for each visible character or run of spaces."""

import unicodedata
import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
import regex
from numpy.typing import NDArray

Array = NDArray[Any]

# What starts at a character. The first three are the classes of the word classifier.
# `JOINED` goes on with the word before the gap. A `READING` is no part of the text: it gives the next token's words.
NOTHING, WORD, TOKEN, SENTENCE, GAP, JOINED, READING = range(7)
# Kinds of character. `WIDE` is the punctuation of scripts that are written without spaces.
PARAGRAPH, SPACE, LOWER, UPPER, CASELESS, DIGIT, IDEOGRAPH, PUNCTUATION, WIDE, SYMBOL, MARK = range(11)
MAX_MARKS = 30  # On one character. Normalising a longer run takes quadratic time.
# Unicode's line ends, with how many each counts as. A paragraph separator is as good as a blank line.
LINE_ENDS = dict.fromkeys("\n\v\f\r\x85\u2028", 1) | {"\u2029": 2}
_STOP = regex.compile(r"[\p{Sentence_Terminal}…]")
_JOINER = 0x200D


@lru_cache(maxsize=2**14)
def _describe(point: int) -> tuple[int, int]:
    """A character's kind, and a code that ignores case and is the sum of the codes of its decomposition."""
    decomposed = unicodedata.normalize("NFD", chr(point))
    base, category = decomposed[0], unicodedata.category(decomposed[0])
    if base.isspace():
        return SPACE, 0
    code = sum(zlib.crc32(ord(part).to_bytes(4)) for part in decomposed.lower().replace("’", "'"))
    # Skin tones, and the vowels and finals of decomposed Hangul, lean on the character before as accents do.
    if category in ("Mn", "Mc", "Me", "Cf") or 0x1F3FB <= point <= 0x1F3FF or 0x1160 <= point <= 0x11FF:
        return MARK, code
    if unicodedata.name(base, "").startswith("CJK UNIFIED"):
        return IDEOGRAPH, code
    if base.isalnum():
        return LOWER if base.islower() else UPPER if base.isupper() else CASELESS if base.isalpha() else DIGIT, code
    if category[0] == "P" and unicodedata.east_asian_width(base) in "WF":
        return WIDE, code
    return PUNCTUATION if category[0] == "P" or "!" <= base <= "~" else SYMBOL, code


@lru_cache(maxsize=2**14)
def _ends(point: int) -> tuple[int, bool]:
    """How many lines a character ends, and whether it can end a sentence."""
    return LINE_ENDS.get(chr(point), 0), bool(_STOP.match(chr(point)))


def count_line_ends(gap: str) -> int:
    return sum(gap.count(end) * count for end, count in LINE_ENDS.items()) - gap.count("\r\n")


def last_where(flags: Array) -> Array:
    """For each place, the last flagged place up to and including it, or 0."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), 0))


def next_where(flags: Array) -> Array:
    """For each place, the first flagged place after it, or the last place."""
    return np.append(len(flags) - 1 - last_where(flags[::-1])[-2::-1], len(flags) - 1)


@dataclass(frozen=True)
class Characters:
    """A character with its accents is one item, and so is a run of spaces. A paragraph break is added at each end."""

    offsets: Array  # Where each item starts in the text.
    kinds: Array
    codes: Array
    line_ends: Array  # How many each item holds.
    stops: Array  # Which items are a full stop or the like, in any script.

    @classmethod
    def of(cls, text: str, paragraph_line_ends: int = 2) -> Self:
        points = np.frombuffer(f"\n\n{text}\n\n".encode("utf-32-le", "surrogatepass"), "<u4")
        distinct = np.unique(points)
        facts = np.array([(*_describe(point), *_ends(point)) for point in distinct.tolist()])
        kinds, codes, ends_lines, stops = facts[distinct.searchsorted(points)].T
        space, mark = kinds == SPACE, kinds == MARK
        leans = mark & ((np.arange(len(points)) - last_where(~mark)) % (MAX_MARKS + 1) > 0)
        leans[1:] |= (points[:-1] == _JOINER) & (kinds[1:] == SYMBOL)
        starts = np.flatnonzero(np.append(True, np.where(space[:-1], ~space[1:], ~leans[1:])))
        ends_lines[:-1] -= (points[:-1] == ord("\r")) & (points[1:] == ord("\n"))
        line_ends = np.add.reduceat(ends_lines, starts)
        kinds = np.where(line_ends >= paragraph_line_ends, PARAGRAPH, kinds[starts])
        codes = np.where(kinds <= SPACE, kinds + 1, np.add.reduceat(codes, starts))
        return cls(starts - 2, kinds, codes, line_ends, stops[starts] > 0)

    def among(self, characters: str) -> Array:
        """Which items are one of these characters."""
        found: Array = (self.codes == np.array([[_describe(ord(c))[1]] for c in characters])).any(0)
        return found
