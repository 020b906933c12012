"""Hides the case of letters where it says nothing: in text that is all in lower case, in Title Case or in capitals.

The classifiers then see such letters as they see those of a script that has no case.
"""

import numpy as np

from arcsweep.tokeniser.characters import CASELESS, LOWER, PARAGRAPH, PUNCTUATION, SPACE, UPPER, Characters
from arcsweep.tokeniser.sequences import Array, sums_nearby

NEAR_STARTS = 3  # So many likely starts of sentences on each side show whether the writer gives them capitals.
NEAR_WORDS = 8  # So many long words on each side show whether the writer gives every word a capital.
LONG_WORD = 4  # Title Case may leave a word of fewer characters in lower case.


def hide_idle_case(text: Characters) -> Characters:
    """Return the text with no case in the stretches whose capitals do not mark sentences and names."""
    gaps = np.flatnonzero(text.kinds <= SPACE)
    before_words = gaps[:-1]  # A word here is what follows a gap, up to the next.
    opens_with_punctuation = text.kinds[before_words + 1] >= PUNCTUATION
    initials = text.kinds[before_words + 1 + opens_with_punctuation]
    opens_paragraph = text.kinds[before_words] == PARAGRAPH
    is_closed = text.kinds[before_words - 1] >= PUNCTUATION
    follows_stop = text.stops[before_words - 1] | (is_closed & text.stops[before_words - 2])

    is_cased = (initials == LOWER) | (initials == UPPER)
    capitals, others = _count_initials(
        initials, is_cased & (follows_stop | opens_paragraph), opens_paragraph, NEAR_STARTS
    )
    lacks_capitals = others > 2 * capitals

    is_long = (np.diff(gaps) > LONG_WORD) & (initials >= LOWER) & (initials <= CASELESS)
    capitals, others = _count_initials(initials, is_long, opens_paragraph, NEAR_WORDS)
    is_all_capitalised = capitals >= 3 + 6 * others

    is_idle = lacks_capitals | is_all_capitalised
    if not is_idle.any():
        return text
    return hide_case(text, np.append(is_idle.repeat(np.diff(gaps)), False))


def hide_case(text: Characters, is_hidden: Array | bool = True) -> Characters:
    """Return the text with no case in the items that (n_items,) flags mark, or in any."""
    is_cased = (text.kinds == LOWER) | (text.kinds == UPPER)
    return text.with_kinds(np.where(is_cased & is_hidden, CASELESS, text.kinds))


def _count_initials(initials: Array, is_counted: Array, opens_paragraph: Array, reach: int) -> tuple[Array, Array]:
    """Count some of the words around each word, within its paragraph. All arrays are (n_words,).

    Args:
        initials: The kind of each word's first letter.
        is_counted: Flags for the words to count.
        opens_paragraph: Flags for the first word of each paragraph.
        reach: How many counted words are read on each side.

    Returns:
        The number of those that begin with a capital, and the number of the others.
    """
    is_listed = is_counted | opens_paragraph
    has_capital = initials[is_listed] == UPPER
    votes = np.array([has_capital, ~has_capital]) & is_counted[is_listed]
    capitals, others = sums_nearby(votes, opens_paragraph[is_listed], reach).take(is_listed.cumsum() - 1, 1)
    return capitals, others
