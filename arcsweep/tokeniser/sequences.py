"""Small operations on arrays that run along a text, with one value for each character or token.

A short text's time goes on calls, and not on its length. So these avoid NumPy's slower functions, such as `roll`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def last_where(flags: Array) -> Array:
    """Return, for each of n flags, the last flagged place up to and including it, or 0 if there is none."""
    return np.maximum.accumulate(flags * np.arange(len(flags)))


def next_where(flags: Array) -> Array:
    """Return, for each of n flags, the first flagged place after it, or the last place if there is none."""
    stops = np.concatenate([flags.nonzero()[0], [len(flags) - 1]])
    following: Array = stops[flags.cumsum()]
    return following


def previous_values(values: Array) -> Array:
    """Return, for each of n values, the one before it. The first gets the last."""
    return np.concatenate([values[-1:], values[:-1]])


def next_values(values: Array) -> Array:
    """Return, for each of n values, the one after it. The last gets the first."""
    return np.concatenate([values[1:], values[:1]])


def changes(values: Array) -> Array:
    """Return, for each of n values, whether it differs from the one before. The first always does."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def equal_pairs(values: Array, ordered: Array) -> tuple[Array, Array]:
    """Find every pair of places `i` and `j` at which `values[i] == ordered[j]`.

    Args:
        values: (n,), in any order.
        ordered: (m,), in ascending order.

    Returns:
        The `i` and the `j` of the pairs, each (n_pairs,), sorted by `i` and then by `j`.
    """
    first_match = ordered.searchsorted(values)
    n_matches = ordered.searchsorted(values, "right") - first_match
    first_pair = n_matches.cumsum() - n_matches
    in_values = np.arange(len(values)).repeat(n_matches)
    in_ordered = np.arange(n_matches.sum()) + (first_match - first_pair).repeat(n_matches)
    return in_values, in_ordered


def bit_lengths(numbers: Array) -> Array:
    """Return the number of binary digits in each whole number, which sorts counts and distances into a few grades."""
    exponents: Array = np.frexp(numbers)[1]
    return exponents


def sums_nearby(values: Array, opens_group: Array, reach: int) -> Array:
    """Add up the values at each place and at up to `reach` places on each side of it, within its group.

    Args:
        values: (n_rows, n) numbers or flags.
        opens_group: (n,) flags for the first place of each group.
        reach: The greatest distance that counts.

    Returns:
        (n_rows, n) sums.
    """
    firsts, lasts = _nearby(opens_group, reach)
    totals = values.cumsum(1)
    sums: Array = totals.take(lasts, 1) - (totals - values).take(firsts, 1)
    return sums


def greatest_nearby(values: Array, opens_group: Array, reach: int) -> Array:
    """Return the (n,) greatest of (n,) values, over the places that `sums_nearby` would add up."""
    firsts, lasts = _nearby(opens_group, reach)
    places = np.minimum(firsts + np.arange(2 * reach + 1)[:, None], lasts)
    greatest: Array = values[places].max(0)
    return greatest


def _nearby(opens_group: Array, reach: int) -> tuple[Array, Array]:
    """Return, for each of n places, the first and the last place of its group that are within reach."""
    places = np.arange(len(opens_group))
    group_ends = next_where(np.concatenate([opens_group, [True]]))[:-1]
    return np.maximum(places - reach, last_where(opens_group)), np.minimum(places + reach, group_ends - 1)
