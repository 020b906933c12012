"""The halves that a line end might leave of a text's words: at the hyphens that they have, and at others."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from random import Random

import regex

from arcsweep.tokeniser.hyphens import HYPHENS, Halves

MIN_HALF = 2  # The fewest letters that are left on a line.
MIN_PART = 3  # A word is likely to be broken between two known words of at least so many letters.
BROKEN_SHARE = 0.15  # The share of long words that are broken. It sets how much rarer a word's own hyphen is.

_COMPOUND = regex.compile(rf"\p{{L}}[\p{{L}}\p{{M}}]*+(?:[{HYPHENS}]\p{{L}}[\p{{L}}\p{{M}}]*+)*+")
_HYPHEN = regex.compile(f"[{HYPHENS}]")


def broken_words(source: str, vocabulary: Collection[str], rng: Random) -> Iterator[tuple[Halves, bool]]:
    """Yield pairs of halves, each with whether the text has a hyphen between them.

    Args:
        source: A text.
        vocabulary: The treebank's words in lower case. Typesetters break a word between two of them, if they can.
        rng: Picks the words that are broken, and where.
    """
    for compound in _COMPOUND.findall(source):
        parts = [compound] if compound.isalpha() else _HYPHEN.split(compound)
        for left, right in pairwise(parts):
            yield Halves(left, right, in_compound=len(parts) > 2), True
        word = parts[-1]
        if len(word) > 2 * MIN_HALF and rng.random() < BROKEN_SHARE:
            places = [place for place in range(MIN_HALF, len(word) - MIN_HALF + 1) if word[place].isalpha()]
            seams = [place for place in places if _is_seam(word.lower(), place, vocabulary)]
            if places:
                place = rng.choice(seams or places)
                yield Halves(word[:place], word[place:], in_compound=len(parts) > 1), False


def _is_seam(word: str, place: int, vocabulary: Collection[str]) -> bool:
    return all(len(part) >= MIN_PART and part in vocabulary for part in (word[:place], word[place:]))
