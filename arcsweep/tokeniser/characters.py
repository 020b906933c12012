"""Text as the classifiers see it: arrays with an item for each visible character or run of spaces."""

import unicodedata
import zlib
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, lru_cache
from typing import Self

import numpy as np
import regex

from arcsweep.tokeniser.hashing import SpanHasher
from arcsweep.tokeniser.sequences import Array, changes, last_where

# The kinds of character. Their order matters: `kinds <= SPACE` finds all white space, and `kinds >= PUNCTUATION` all
# that is no letter, digit or ideograph. `WIDE` is the punctuation of scripts that are written without spaces.
PARAGRAPH, SPACE, LOWER, UPPER, CASELESS, DIGIT, IDEOGRAPH, PUNCTUATION, WIDE, SYMBOL, MARK = range(11)
MAX_MARKS = 30  # The most marks that lean on one character. Normalising a longer run takes quadratic time.
# Unicode's line ends, with how many each counts as. A paragraph separator is as good as a blank line.
LINE_ENDS = dict.fromkeys("\n\v\f\r\x85\u2028", 1) | {"\u2029": 2}
PARAGRAPH_BREAK = "\n\n"
# The number of paragraph breaks between texts that are labelled together. No feature reaches across so many.
EDGE_BREAKS = 11

_STOP = regex.compile(r"[\p{Sentence_Terminal}…]")
_EMOJI = regex.compile(r"(?![©®™])[\p{Extended_Pictographic}\p{Regional_Indicator}]")
_ZERO_WIDTH_JOINER = 0x200D
_MARK_CATEGORIES = ("Mn", "Mc", "Me", "Cf")
# Skin tones, and the vowels and finals of decomposed Hangul, lean on the character before as accents do.
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_HANGUL_VOWELS_AND_FINALS = range(0x1160, 0x1200)


class Shapes:
    """A text with each letter, digit and space replaced by its kind, so that "Ann's" and "Bob's" look alike.

    Attributes:
        values: (n_items,) each item's shape. Punctuation and symbols stand for themselves.
        run_numbers: (n_items,) the number of each item's run of one shape.
        runs: The hasher of spans of those runs, which is indexed by their numbers.
    """

    def __init__(self, kinds: Array, codes: Array) -> None:
        self.values = np.where(kinds <= IDEOGRAPH, kinds + 1, codes)
        opens_run = changes(self.values)
        self.run_numbers = opens_run.cumsum() - 1
        self.runs = SpanHasher(self.values[opens_run])

    def of_spans(self, starts: Array, ends: Array) -> Array:
        """Return (n_spans,) hashes of the shapes of spans of items. A run of one shape counts once, however long."""
        return self.runs(self.run_numbers[starts], self.run_numbers[ends - 1] + 1)


@dataclass(frozen=True)
class Characters:
    """A text as items. A character with its accents is one item, and so is a run of spaces.

    A paragraph break is added at each end, so every visible character has an item on each side.

    Attributes:
        offsets: (n_items,) where each item starts in the text. The break that is added first has a negative offset.
        kinds: (n_items,) each item's kind, such as `LOWER`.
        codes: (n_items,) numbers that are equal for items that differ only in case or in how accents are composed.
        line_ends: (n_items,) the number of line ends that each item holds.
        stops: (n_items,) whether each item is a full stop or the like, in any script.
        emoji: (n_items,) whether each item is an emoji.
    """

    offsets: Array
    kinds: Array
    codes: Array
    line_ends: Array
    stops: Array
    emoji: Array

    @classmethod
    def of(cls, text: str, paragraph_line_ends: int = 2) -> Self:
        """Cut a text into items. A run of spaces with at least `paragraph_line_ends` line ends is a paragraph break."""
        padded = f"{PARAGRAPH_BREAK}{text}{PARAGRAPH_BREAK}"
        points = np.frombuffer(padded.encode("utf-32-le", "surrogatepass"), "<u4")
        point_kinds, point_codes, point_line_ends, point_stops, point_emoji = _describe_points(points)
        opens_crlf = (points[:-1] == ord("\r")) & (points[1:] == ord("\n"))
        point_line_ends[:-1] -= opens_crlf

        starts = _item_starts(points, point_kinds)
        line_ends = np.add.reduceat(point_line_ends, starts)
        kinds = np.where(line_ends >= paragraph_line_ends, PARAGRAPH, point_kinds[starts])
        codes = np.where(kinds <= SPACE, kinds + 1, np.add.reduceat(point_codes, starts))
        offsets = starts - len(PARAGRAPH_BREAK)
        return cls(offsets, kinds, codes, line_ends, point_stops[starts] > 0, point_emoji[starts] > 0)

    def with_wide_breaks(self, edges: Array) -> Self:
        """Return the items with `EDGE_BREAKS` copies of the paragraph break at each of these (n_edges,) offsets."""
        copies = np.ones(len(self.offsets), np.intp)
        copies[self.offsets.searchsorted(edges, "right") - 1] = EDGE_BREAKS
        return type(self)(*(getattr(self, column.name).repeat(copies) for column in fields(self)))

    def with_paragraph_breaks(self, is_break: Array) -> Self:
        """Return the items with a paragraph break in place of each gap that (n_items,) flags mark."""
        kinds = np.where(is_break, PARAGRAPH, self.kinds)
        return replace(self, kinds=kinds, codes=np.where(is_break, PARAGRAPH + 1, self.codes))

    def with_kinds(self, kinds: Array) -> Self:
        """Return the items with other (n_items,) kinds."""
        return replace(self, kinds=kinds)

    @cached_property
    def spans(self) -> SpanHasher:
        """The hasher of spans of items, by which words are known."""
        return SpanHasher(self.codes)

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes(self.kinds, self.codes)

    def among(self, characters: str) -> Array:
        """Return (n_items,) flags for the items that are one of these characters."""
        is_among: Array = (self.codes == _codes_of(characters)).any(0)
        return is_among


def count_line_ends(gap: str) -> int:
    """Return the number of line ends in a run of spaces. CR and LF together are one."""
    return sum(gap.count(end) * count for end, count in LINE_ENDS.items()) - gap.count("\r\n")


def _item_starts(points: Array, kinds: Array) -> Array:
    """Return the (n_items,) places at which items start, given (n_points,) code points and their kinds."""
    is_space = kinds == SPACE
    is_mark = kinds == MARK
    place_among_marks = np.arange(len(points)) - last_where(~is_mark)
    leans_back = is_mark & (place_among_marks % (MAX_MARKS + 1) > 0)
    leans_back[1:] |= (points[:-1] == _ZERO_WIDTH_JOINER) & (kinds[1:] == SYMBOL)
    opens_item = np.where(is_space[:-1], ~is_space[1:], ~leans_back[1:])
    return np.flatnonzero(np.concatenate([[True], opens_item]))


def _describe_points(points: Array) -> Array:
    """Return (5, n_points): what `_describe` says of each code point. Each distinct one is looked up once."""
    ordered = np.sort(points)
    distinct = ordered[changes(ordered)]
    descriptions = np.frombuffer(b"".join(map(_describe, distinct.tolist())), np.int64).reshape(-1, 5)
    return descriptions.T.take(distinct.searchsorted(points), 1)


@lru_cache(maxsize=2**14)
def _describe(point: int) -> bytes:
    """Return a character's kind, its code, how many lines it ends, and whether it is a stop, and an emoji.

    They are the bytes of five 64-bit numbers, since bytes are joined faster than arrays are.
    """
    character = chr(point)
    facts = [_kind(character), _code(character), LINE_ENDS.get(character, 0)]
    facts += [bool(pattern.match(character)) for pattern in (_STOP, _EMOJI)]
    return np.array(facts, np.int64).tobytes()


def _kind(character: str) -> int:
    """Return a character's kind, which is that of the letter under any accents."""
    base = unicodedata.normalize("NFD", character)[0]
    category = unicodedata.category(base)
    if base.isspace():
        return SPACE
    if category in _MARK_CATEGORIES or ord(character) in _SKIN_TONES or ord(character) in _HANGUL_VOWELS_AND_FINALS:
        return MARK
    if unicodedata.name(base, "").startswith("CJK UNIFIED"):
        return IDEOGRAPH
    if base.isalnum():
        return _alphanumeric_kind(base)
    if category.startswith("P"):
        return WIDE if unicodedata.east_asian_width(base) in "WF" else PUNCTUATION
    is_ascii_symbol = "!" <= base <= "~"
    return PUNCTUATION if is_ascii_symbol else SYMBOL


def _alphanumeric_kind(base: str) -> int:
    if base.islower():
        return LOWER
    if base.isupper():
        return UPPER
    return CASELESS if base.isalpha() else DIGIT


def _code(character: str) -> int:
    """Return a number that ignores case, and is the sum of the codes of the character's decomposition."""
    decomposed = unicodedata.normalize("NFD", character)
    if decomposed[0].isspace():
        return 0
    folded = decomposed.lower().replace("’", "'")
    return sum(zlib.crc32(ord(part).to_bytes(4)) for part in folded)


@cache
def _codes_of(characters: str) -> Array:
    """Return (len(characters), 1) codes, as a column that a row of items can be compared with."""
    return np.array([[_code(character)] for character in characters])
