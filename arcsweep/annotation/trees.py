"""The shape of one dependency tree. `heads[i]` is the head of word `i + 1`: 0 for the root, negative for none."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache


@lru_cache(2**10)
def relation(label: str) -> str:
    """Return a label without its subtype, which is how it is scored."""
    return label.partition(":")[0]


def find_cycle(heads: Sequence[int]) -> list[int]:
    """Return the words of one cycle in order of position, or an empty list if there is no cycle."""
    reached_from = [0] * (len(heads) + 1)  # For each word, the first word whose path of heads came to it.
    for start in range(1, len(heads) + 1):
        path = []
        word = start
        while word > 0 and not reached_from[word]:
            reached_from[word] = start
            path.append(word)
            word = heads[word - 1]
        if word > 0 and reached_from[word] == start:
            return sorted(path[path.index(word) :])
    return []


def has_crossing_arcs(heads: Sequence[int]) -> bool:
    """Return whether any two arcs cross. An arc from the root starts before the first word."""
    arcs = [(min(word, head), max(word, head)) for word, head in enumerate(heads, 1) if head >= 0]
    arcs.sort(key=lambda arc: (arc[0], -arc[1]))  # From left to right, and the outer arc first.
    open_ends: list[int] = []  # The right ends of the arcs that are over this place, the innermost last.
    for left, right in arcs:
        while open_ends and open_ends[-1] <= left:
            open_ends.pop()
        if open_ends and open_ends[-1] < right:
            return True
        open_ends.append(right)
    return False


def lift(heads: Sequence[int]) -> list[int]:
    """Make a tree with one root projective, by moving the shortest offending arc to the grandparent until none is left.

    This is the lifting of Nivre and Nilsson (2005), with labels unchanged.
    """
    lifted = list(heads)
    while offending := _non_projective(lifted):
        word = min(offending, key=lambda dependent: abs(dependent - lifted[dependent - 1]))
        head = lifted[word - 1]
        lifted[word - 1] = lifted[head - 1]
    return lifted


def _non_projective(heads: list[int]) -> list[int]:
    """Return the words whose arc spans a word that does not descend from their head."""
    subtrees = _subtrees(heads)
    offending = []
    for word, head in enumerate(heads, 1):
        spanned = abs((1 << word) - (1 << head))  # The bits from the arc's left end up to its right end.
        if spanned & ~subtrees[head]:
            offending.append(word)
    return offending


def _subtrees(heads: list[int]) -> list[int]:
    """Return, for the root and each word, a number whose bit `i` is set if word `i` is it or descends from it."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        children[head].append(word)
    top_down = [0]
    for word in top_down:  # The list grows as it is walked.
        top_down.extend(children[word])
    subtrees = [1 << word for word in range(len(heads) + 1)]
    for word in reversed(top_down[1:]):
        subtrees[heads[word - 1]] |= subtrees[word]
    return subtrees


def arc_heights(heads: dict[int, int]) -> dict[int, int]:
    """Return the height of each word's arc in a drawing, from 1, given the heads by their words' numbers.

    An arc runs above the shorter ones that it overlaps. A word with no head has a stem, which rises above its own arcs.
    """
    heights = {}
    tallest_over_gap = defaultdict[int, int](int)  # Gap i lies between word i and word i + 1.
    shortest_first = sorted(heads, key=lambda word: (heads[word] <= 0, abs(heads[word] - word)))
    for word in shortest_first:
        head = heads[word]
        gaps = range(min(word, head), max(word, head)) if head > 0 else range(word - 1, word + 1)
        heights[word] = 1 + max(tallest_over_gap[gap] for gap in gaps)
        for gap in gaps:
            tallest_over_gap[gap] = heights[word]
    return heights
