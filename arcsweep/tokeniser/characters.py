"""Text as the classifiers see it: arrays with an item for each visible character or run of spaces."""

import unicodedata
import zlib
from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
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
EDGE_BREAKS = 11  # Paragraph breaks between texts that are labelled together. No feature reaches across so many.
BASE = 0x2545F4914F6CDD1B  # Of the hashes of spans.
_STOP = regex.compile(r"[\p{Sentence_Terminal}…]")
_JOINER = 0x200D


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
def _facts(point: int) -> bytes:
    """A character's kind and code, how many lines it ends, and whether it can end a sentence."""
    return np.array(
        [*_describe(point), LINE_ENDS.get(chr(point), 0), bool(_STOP.match(chr(point)))], np.int64
    ).tobytes()


def count_line_ends(gap: str) -> int:
    return sum(gap.count(end) * count for end, count in LINE_ENDS.items()) - gap.count("\r\n")


# A short text's time goes on calls, and not on its length. So these avoid NumPy's slower functions, such as `roll`.
def last_where(flags: Array) -> Array:
    """For each place, the last flagged place up to and including it, or 0."""
    return np.maximum.accumulate(flags * np.arange(len(flags)))


def next_where(flags: Array) -> Array:
    """For each place, the first flagged place after it, or the last place."""
    found: Array = np.concatenate([flags.nonzero()[0], [len(flags) - 1]])[flags.cumsum()]
    return found


def rolled(values: Array, steps: int) -> Array:
    return np.concatenate([values[-steps:], values[:-steps]])


def changes(values: Array) -> Array:
    """Which values differ from the one before."""
    return np.concatenate([[True], values[1:] != values[:-1]])


@cache
def _powers(bits: int) -> Array:
    """Two rows, with as many powers of `BASE` and of its inverse as these bits can count."""
    return np.array([[BASE], [pow(BASE, -1, 2**64)]], np.uint64).view(np.int64).repeat(2**bits, 1).cumprod(1)


@cache
def _codes(characters: str) -> Array:
    return np.array([[_describe(ord(character))[1]] for character in characters])


class Spans:
    """Hashes any span of a sequence in constant time."""

    def __init__(self, values: Array) -> None:
        self.powers, self.inverses = (row[: len(values)] for row in _powers(len(values).bit_length()))
        self.sums = np.zeros(len(values) + 1, np.int64)
        (values * self.powers).cumsum(out=self.sums[1:])

    def __call__(self, starts: Array, ends: Array) -> Array:
        hashes: Array = (self.sums.take(ends, mode="clip") - self.sums[starts]) * self.inverses[starts]
        return hashes

    def first(self, starts: Array, ends: Array, size: Array | int) -> Array:
        """Of each span's first items, or of all that it has."""
        return self(starts, np.minimum(starts + size, ends))

    def last(self, starts: Array, ends: Array, size: Array | int) -> Array:
        return self(np.maximum(ends - size, starts), ends)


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
        ordered = np.sort(points)
        distinct = ordered[changes(ordered)]
        facts = np.frombuffer(b"".join(map(_facts, distinct.tolist())), np.int64).reshape(-1, 4)
        kinds, codes, ends_lines, stops = facts.T.take(distinct.searchsorted(points), 1)
        space, mark = kinds == SPACE, kinds == MARK
        leans = mark & ((np.arange(len(points)) - last_where(~mark)) % (MAX_MARKS + 1) > 0)
        leans[1:] |= (points[:-1] == _JOINER) & (kinds[1:] == SYMBOL)
        starts = np.flatnonzero(np.concatenate([[True], np.where(space[:-1], ~space[1:], ~leans[1:])]))
        ends_lines[:-1] -= (points[:-1] == ord("\r")) & (points[1:] == ord("\n"))
        line_ends = np.add.reduceat(ends_lines, starts)
        kinds = np.where(line_ends >= paragraph_line_ends, PARAGRAPH, kinds[starts])
        codes = np.where(kinds <= SPACE, kinds + 1, np.add.reduceat(codes, starts))
        return cls(starts - 2, kinds, codes, line_ends, stops[starts] > 0)

    def parted(self, edges: Array) -> Self:
        """With `EDGE_BREAKS` copies of the paragraph break at each of these offsets."""
        times = np.ones(len(self.offsets), np.intp)
        times[self.offsets.searchsorted(edges, "right") - 1] = EDGE_BREAKS
        return type(self)(*(getattr(self, column.name).repeat(times) for column in fields(self)))

    @cached_property
    def spans(self) -> Spans:
        return Spans(self.codes)

    @cached_property
    def shapes(self) -> tuple[Array, Array, Spans]:
        """Each character's shape, the number of its run of one shape, and a hasher for spans of those runs."""
        shape = np.where(self.kinds <= IDEOGRAPH, self.kinds + 1, self.codes)
        opens = changes(shape)
        return shape, opens.cumsum() - 1, Spans(shape[opens])

    def among(self, characters: str) -> Array:
        """Which items are one of these characters."""
        found: Array = (self.codes == _codes(characters)).any(0)
        return found
