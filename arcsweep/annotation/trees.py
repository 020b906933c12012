"""One dependency tree. `heads[i]` is the head of word `i + 1`: 0 for the root, negative for none."""

from collections.abc import Sequence


def find_cycle(heads: Sequence[int]) -> list[int]:
    """The words of one cycle in order of position, or none."""
    reached_from = [0] * (len(heads) + 1)
    for start in range(1, len(heads) + 1):
        word, path = start, []
        while word > 0 and not reached_from[word]:
            reached_from[word] = start
            path.append(word)
            word = heads[word - 1]
        if word > 0 and reached_from[word] == start:
            return sorted(path[path.index(word) :])
    return []


def has_crossing_arcs(heads: Sequence[int]) -> bool:
    spans = sorted((min(word, head), -max(word, head)) for word, head in enumerate(heads, 1) if head >= 0)
    open_ends: list[int] = []
    for start, end in ((start, -end) for start, end in spans):
        while open_ends and open_ends[-1] <= start:
            open_ends.pop()
        if open_ends and open_ends[-1] < end:
            return True
        open_ends.append(end)
    return False


def lift(heads: Sequence[int]) -> list[int]:
    """Make a tree with one root projective, by moving the shortest offending arc to the grandparent until none is left.

    This is the lifting of Nivre and Nilsson (2005), with labels unchanged.
    """
    lifted = list(heads)
    while offending := _non_projective(lifted):
        word = min(offending, key=lambda dependent: abs(dependent - lifted[dependent - 1]))
        lifted[word - 1] = lifted[lifted[word - 1] - 1]
    return lifted


def _non_projective(heads: list[int]) -> list[int]:
    """Words whose arc spans a word that does not descend from their head."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        children[head].append(word)
    top_down = [0]
    for word in top_down:
        top_down.extend(children[word])
    below = [1 << word for word in range(len(heads) + 1)]  # Each word's descendants and itself, as bits.
    for word in reversed(top_down[1:]):
        below[heads[word - 1]] |= below[word]
    return [word for word, head in enumerate(heads, 1) if abs((1 << word) - (1 << head)) & ~below[head]]
