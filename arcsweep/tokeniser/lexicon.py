"""What training saw of each word, in a table whose rows are found by the words' hashes.

A lexicon is an array of (n_slots, n_columns) bytes, where `n_slots` is a power of two. An unknown word has 0 in the
first three columns. Two words may share a slot. An older tokeniser's lexicon has only those three.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from arcsweep.tokeniser.hashing import BASE, SpanHasher
from arcsweep.tokeniser.sequences import Array

# The first columns: the numbers of a word's commonest UPOS and XPOS, and how often it has a capital inside a sentence.
TAG, FINE_TAG, CAPITALS = range(3)
BEGINS = 3  # This column grades how often a longer word begins with these letters, which may then be an abbreviation.
LEMMA_TAG = 4  # This has the number of the commonest UPOS of the words that have these letters as their lemma.
N_COLUMNS = 5
VERB_TAGS = ("VERB", "AUX")  # These tags have the first numbers, from 1.
LINK_TAGS = (*VERB_TAGS, "ADP", "DET", "CCONJ", "SCONJ")  # The words that link phrases have the numbers that follow.

_TAG_NUMBERS = 256  # A tag's number is one byte.
_SLOTS_FOR_EACH_FORM = 32
_MAX_SLOTS = 2**20
_BEGINNING_LENGTHS = range(2, 7)
_BEGINNING_TIMES = [1, 3, 10]  # The bounds between the grades of `BEGINS`.
_CAPITAL_SHARES = [0.03, 0.12, 0.3, 0.5, 0.85]  # The bounds between the grades of `CAPITALS`.


class WordSightings(NamedTuple):
    """What a lexicon needs to know of each word of a gold text."""

    hashes: Array  # (n_words,)
    tags: Array  # (n_words, 2): the numbers of each word's UPOS and XPOS.
    is_inner: Array  # (n_words,): whether the word is not the first of its sentence.
    is_capitalised: Array  # (n_words,)
    beginnings: Array  # (n_beginnings,), from `hash_beginnings`.
    lemmas: Array  # (n_lemmas,) the hash of each word's lemma, where that is made of letters.
    lemma_tags: Array  # (n_lemmas,) the number of each such word's UPOS.


def look_up(lexicon: Array, hashes: Array) -> Array:
    """Return (3, n_words): the first three columns of the lexicon for the words with these (n_words,) hashes."""
    return lexicon.take(_slots(hashes, len(lexicon)), 0).T[:BEGINS].astype(np.int64)


def look_up_tags(lexicon: Array, hashes: Array) -> Array:
    """Return (n_words,) bytes: the column `TAG` alone, which is quicker."""
    return look_up_column(lexicon, hashes, TAG)


def look_up_column(lexicon: Array, hashes: Array, column: int) -> Array:
    """Return the bytes of one column for some hashes, in an array of their shape."""
    values: Array = lexicon[_slots(hashes, len(lexicon)), column]
    return values


def hash_beginnings(spans: SpanHasher, starts: Array, ends: Array) -> Array:
    """Return the hashes of the ways to cut some words short by at least two letters, given their (n_words,) spans."""
    beginnings = []
    for length in _BEGINNING_LENGTHS:
        long_starts = starts[ends - starts >= length + 2]
        beginnings.append(spans(long_starts, long_starts + length))
    return np.concatenate(beginnings)


def number_tags(tags: Iterable[str]) -> dict[str, int]:
    """Give each tag a number from 1 to 255, with `LINK_TAGS` first. If there are more tags, some share a number."""
    distinct = dict.fromkeys([*LINK_TAGS, "_", *tags])
    return {tag: 1 + index % (_TAG_NUMBERS - 1) for index, tag in enumerate(distinct)}


def count_slots(n_forms: int) -> int:
    """Return the number of rows that a lexicon gets for so many distinct forms."""
    return min(1 << (_SLOTS_FOR_EACH_FORM * n_forms).bit_length(), _MAX_SLOTS)


def build_lexicon(texts: Sequence[WordSightings], n_slots: int) -> Array:
    """Return the (n_slots, n_columns) lexicon of the words of some gold texts."""
    lexicon = np.zeros((n_slots, N_COLUMNS), np.uint8)
    if not texts:
        return lexicon
    words = WordSightings(*(np.concatenate(column) for column in zip(*texts, strict=True)))
    slots = _slots(words.hashes, n_slots)
    used = np.unique(slots)
    for column in (TAG, FINE_TAG):
        lexicon[used, column] = _commonest_tags(slots, words.tags[:, column])
    times_inner = np.bincount(slots, words.is_inner, n_slots)[used]
    times_capitalised = np.bincount(slots, words.is_inner & words.is_capitalised, n_slots)[used]
    smoothed_share = (times_capitalised + 0.2) / (times_inner + 0.6)
    lexicon[used, CAPITALS] = 1 + np.digitize(smoothed_share, _CAPITAL_SHARES)
    beginnings, times_begun = np.unique(_slots(words.beginnings, n_slots), return_counts=True)
    lexicon[beginnings, BEGINS] = np.digitize(times_begun, _BEGINNING_TIMES)
    lemma_slots = _slots(words.lemmas, n_slots)
    lexicon[np.unique(lemma_slots), LEMMA_TAG] = _commonest_tags(lemma_slots, words.lemma_tags)
    return lexicon


def _commonest_tags(slots: Array, tags: Array) -> Array:
    """Return the commonest tag of each slot that is used, in the slots' order, given each word's slot and tag."""
    pairs, counts = np.unique(slots * _TAG_NUMBERS + tags, return_counts=True)
    commonest_first = pairs[counts.argsort(kind="stable")][::-1]
    _, first_of_slot = np.unique(commonest_first // _TAG_NUMBERS, return_index=True)
    commonest: Array = commonest_first[first_of_slot] % _TAG_NUMBERS
    return commonest


def _slots(hashes: Array, n_slots: int) -> Array:
    slots: Array = ((hashes * BASE) >> 32) & (n_slots - 1)
    return slots
