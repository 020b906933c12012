"""The edits that turn a token into its words: an opening at its start and a closing at its end.

What lies between them is the *stem*, which is copied.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from arcsweep.tokeniser.characters import Characters
from arcsweep.tokeniser.hashing import SpanHasher
from arcsweep.tokeniser.sequences import Array, equal_pairs

MIN_STEM = 2  # The letters that a word must share with its token, for the edits around it to be tried on other tokens.

Reading = tuple[str, tuple[str, ...]]  # A token and its words.


class Affix(NamedTuple):
    r"""Letters at one end of a token, and what they stand for. Spanish "-lo" is `Affix("lo", "\tlo")`.

    A token's words are the opening's `read`, the stem and the closing's `read`, joined and then split at tabs. So an
    opening's last word and a closing's first, which may be empty, are parts of the stem's word.
    """

    written: str = ""
    read: str = ""  # A tab parts two words.
    stemless: bool = False  # Whether it is the whole of its token, as French "du" is.

    @property
    def spells(self) -> bool:
        """Whether its words spell it, so that the token can simply be cut."""
        return self.read.replace("\t", "") == self.written


class AffixTable:
    """The affixes of one end of a token, as (n_affixes,) arrays. The first is the empty affix.

    Attributes:
        items: The affixes themselves.
        lengths: The number of items that each has in a text.
        hashes: The hash that each has in a text.
        stemless: Whether each is the whole of its token.
        spells: Whether each is spelt by its words.
        added_words: The number of words that each adds to the stem's.
        cuts: A list that has for each affix the items, from its start, at which its later words start.
        first_words: The hash of each one's first word.
        near_words: The hash of each one's last word but one, which for an opening is the word next to the stem's.
        last_words: The hash of each one's last word.
        later_words: The hash of all of each one's words but the first.
    """

    def __init__(self, items: Sequence[Affix]) -> None:
        self.items = items
        self.lengths = np.array([_length(affix.written) for affix in items])
        self.hashes = np.array([_hash(affix.written) for affix in items])
        self.stemless = np.array([affix.stemless for affix in items])
        self.spells = np.array([affix.spells for affix in items])
        words_of_each = [affix.read.split("\t") for affix in items]
        self.added_words = np.array([len(words) - 1 for words in words_of_each])
        self.cuts = [np.cumsum([_length(word) for word in words[:-1]], dtype=int) for words in words_of_each]
        self.first_words = np.array([_bare_hash(words[:1]) for words in words_of_each])
        self.near_words = np.array([_bare_hash(words[-2:-1]) for words in words_of_each])
        self.last_words = np.array([_bare_hash(words[-1:]) for words in words_of_each])
        self.later_words = np.array([_bare_hash(words[1:]) for words in words_of_each])
        self._distinct_lengths = np.unique(self.lengths)
        self._order_by_hash = self.hashes.argsort(kind="stable")

    def find(self, hash_edges: Callable[[Array, Array], Array], token_lengths: Array) -> tuple[Array, Array]:
        """Find the affixes that each token of a text has at this end.

        Args:
            hash_edges: Given (n,) indices of tokens and (n,) lengths, it hashes so many letters at this end of each.
            token_lengths: (n_tokens,) the number of items in each token.

        Returns:
            The token and the affix of each match, each (n_matches,), in the order of the tokens.
        """
        tokens, length_indices = (token_lengths[:, None] >= self._distinct_lengths).nonzero()
        edge_hashes = hash_edges(tokens, self._distinct_lengths[length_indices])
        edges, ranks = equal_pairs(edge_hashes, self.hashes[self._order_by_hash])
        return tokens[edges], self._order_by_hash[ranks]


@lru_cache(maxsize=2**12)
def _codes(letters: str) -> Array:
    """Return the (n_items,) codes that some letters have in a text."""
    return Characters.of(letters).codes[1:-1]


def _length(letters: str) -> int:
    return len(_codes(letters))


@lru_cache(maxsize=2**12)
def _hash(letters: str) -> int:
    if not letters:
        return 0
    codes = _codes(letters)
    hashes = SpanHasher(codes)(np.array([0]), np.array([len(codes)]))
    return int(hashes[0])


def _bare_hash(words: list[str]) -> int:
    """Hash words as one, without the `_` by which treebanks mark the side on which a word is bound."""
    return _hash("".join(words).replace("_", ""))


def learn_affixes(readings: Collection[Reading]) -> dict[Reading, tuple[Affix, Affix]]:
    """Return the opening and the closing of each multiword token.

    A token's stem is taken from its main word, which is the one that the fewest readings share, or else the longest.
    """
    times_shared = Counter(word for _, words in readings for word in words)
    affixes = {}
    for token, words in readings:
        main_word = min(words, key=lambda word: (times_shared[word], -len(word)))
        affixes[token, words] = _affixes_around(main_word, token, words)
    return affixes


def _affixes_around(main_word: str, token: str, words: tuple[str, ...]) -> tuple[Affix, Affix]:
    """Return the opening and closing that leave as a stem the longest start of the main word that the token holds."""
    main_index = words.index(main_word)
    token_letters = regex.findall(r"\X", token)
    main_letters = regex.findall(r"\X", main_word)
    stem_start = 0
    if main_index > 0:  # The words before the main one need at least one letter.
        starts = range(1, len(token_letters))
        stem_start = max(starts, key=lambda start: _shared_length(token_letters[start:], main_letters), default=0)
    stem_length = _shared_length(token_letters[stem_start:], main_letters)

    main_ending = "".join(main_letters[stem_length:])
    opening = Affix("".join(token_letters[:stem_start]), "\t".join([*words[:main_index], ""]))
    closing = Affix(
        "".join(token_letters[stem_start + stem_length :]), "\t".join([main_ending, *words[main_index + 1 :]])
    )
    reads_from_nothing = any(affix.read and not affix.written for affix in (opening, closing))
    if stem_length < MIN_STEM or reads_from_nothing:
        return Affix(), Affix(token, "\t".join(words), stemless=True)
    return opening, closing


def _shared_length(first: list[str], second: list[str]) -> int:
    """Return the number of letters with which both lists begin."""
    for length, (first_letter, second_letter) in enumerate(zip(first, second, strict=False)):
        if first_letter != second_letter:
            return length
    return min(len(first), len(second))
