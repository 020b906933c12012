"""The best dependency tree under arc scores. Heads count from 1, and 0 is the root."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import compiled
from arcsweep.treebank import NO_HEAD, Ints, Treebank

Decoder = Literal["eisner", "chu-liu-edmonds"]
Scores = NDArray[np.float64]
MAX_EISNER_WORDS = 1_000  # Eisner's algorithm takes cubic time and square memory.


def decode_sparse(
    words: NDArray[np.integer], heads: NDArray[np.integer], scores: NDArray[np.floating], decoder: Decoder
) -> Ints:
    """The best tree with one root that can be made from the listed arcs. To keep an arc, list no other for its word.

    `eisner` gives way to `chu-liu-edmonds` above `MAX_EISNER_WORDS` words, and where no such tree is projective.
    If the arcs force several roots, the tree has as few as it can.

    Args:
        words: (n_arcs,). Each arc's dependent, counted from 0. Every word has at least one arc, and none from itself.
        heads, scores: (n_arcs,).

    Raises:
        ValueError: The arcs force a cycle.
    """
    dependents, sources, values = words.astype(np.int32) + 1, heads.astype(np.int32), scores.astype(np.float64)
    tree = np.full(dependents.max(), NO_HEAD, np.int32)
    if not best_tree(dependents, sources, values, decoder == "eisner", tree):
        raise no_tree()
    return tree


def no_tree() -> ValueError:
    return ValueError("no tree can be made from these arcs: those that must be kept form a cycle.")


def anchors(bank: Treebank) -> Ints:
    """For each word, its sentence's kept root, or else its first word with no head.

    If every word may attach there from any distance, the kept arcs never leave a long sentence without a tree.
    """
    positions = np.arange(1, len(bank.heads) + 1, dtype=np.int32) - np.repeat(bank.starts[:-1], bank.lengths)
    last = int(bank.lengths.max(initial=0)) + 1
    ranks = positions + last * np.where(bank.heads == 0, 0, np.where(bank.heads == NO_HEAD, 1, 2)).astype(np.int32)
    return np.repeat(np.minimum.reduceat(ranks, bank.starts[:-1]) % last, bank.lengths)


@compiled
def best_tree(dependents: Ints, heads: Ints, scores: Scores, projective: bool, tree: Ints) -> bool:
    """`decode_sparse` for compiled loops. Dependents count from 1, and `scores` is overwritten."""
    if projective and len(tree) <= MAX_EISNER_WORDS and _eisner(dependents, heads, scores, tree):
        return True
    lowest = highest = scores[0]
    for score in scores:
        lowest, highest = min(lowest, score), max(highest, score)
    for arc in range(len(scores)):  # One more arc from the root then costs more than any tree could gain by it.
        scores[arc] -= (1 + len(tree) * (highest - lowest)) if heads[arc] == 0 else 0
    return _chu_liu_edmonds(dependents, heads, scores, tree)


@compiled
def _best_split(first: Scores, second: Scores) -> tuple[float, int]:
    best, split = -np.inf, 0
    for place in range(len(first)):
        if first[place] + second[place] > best:
            best, split = first[place] + second[place], place
    return best, split


@compiled
def _eisner(dependents: Ints, heads: Ints, scores: Scores, tree: Ints) -> bool:
    """Fill `tree` with the best projective tree (Eisner 1996), if there is one. Charts are indexed [head, far end]."""
    size = len(tree) + 1
    incomplete = np.full((size, size), -np.inf)  # An arc and all beneath it. It starts as the arc's own score.
    for arc in range(len(scores)):
        incomplete[heads[arc], dependents[arc]] = scores[arc]
    complete = np.zeros((size, size))  # A head and its descendants on one side.
    by_end = np.zeros((size, size))  # The transpose of `complete`, so that every search runs along rows.
    splits = np.zeros((2, size, size), np.int64)  # Of incomplete spans, then complete ones.
    for width in range(1, size - 1):
        for left in range(1, size - width):
            right = left + width
            best, split = _best_split(complete[left, left:right], complete[right, left + 1 : right + 1])
            incomplete[left, right] += best
            incomplete[right, left] += best
            splits[0, left, right], splits[0, right, left] = left + split, left + split + 1
            for head, end, low in ((left, right, left + 1), (right, left, left)):
                best, split = _best_split(incomplete[head, low : low + width], by_end[end, low : low + width])
                complete[head, end] = by_end[end, head] = best
                splits[1, head, end] = low + split
    best, split = _best_split(incomplete[0, 1:], by_end[1, 1:] + by_end[size - 1, 1:])
    if best == -np.inf:
        return False
    tree[split] = 0
    spans = [(split + 1, 1), (split + 1, size - 1)]
    while spans:
        head, end = spans.pop()
        if head != end:
            word = splits[1, head, end]
            tree[word - 1] = head
            edge = splits[0, head, word]
            spans.append((word, end))
            spans.append((head, edge))
            spans.append((word, edge + (1 if word > head else -1)))
    return True


@compiled
def _outermost(leader: Ints, node: int) -> int:
    while leader[node] != node:
        leader[node] = leader[leader[node]]
        node = leader[node]
    return node


@compiled
def _best_listed(scores: Scores, following: Ints, arc: int) -> int:
    """The best arc of the linked list that starts at `arc`."""
    best = arc
    while arc >= 0:
        if scores[arc] > scores[best]:
            best = arc
        arc = following[arc]
    return best


@compiled
def _chu_liu_edmonds(dependents: Ints, heads: Ints, scores: Scores, tree: Ints) -> bool:
    """Fill `tree` with the best spanning tree, if there is one. `scores` is overwritten.

    Follows best incoming arcs, and contracts each cycle into a new node (Tarjan 1977). A node keeps one arc from each
    other node, so the time is at most quadratic and the memory is linear in the arcs.
    """
    n_nodes, room = len(tree) + 1, 2 * len(tree) + 1
    first, following = np.full(room, -1, np.int32), np.empty_like(heads)  # A linked list of the arcs into each node.
    for arc in range(len(scores)):
        following[arc], first[dependents[arc]] = first[dependents[arc]], arc
    leader = np.arange(room, dtype=np.int32)  # A union-find forest, for the outermost cycle around a node.
    cycle_of = np.zeros(room, np.int32)  # The innermost one, or 0.
    entering = np.zeros(room, np.int32)  # The best arc into a node.
    walk_of = np.zeros(room, np.int32)  # The word from which a node was reached, or 0.
    members, sources = np.empty(room, np.int32), np.empty(room, np.int32)  # Of one cycle, and of the arcs into it.
    best_from = np.full(room, -1, np.int32)  # The best arc into that cycle from each source.
    for walk in range(1, len(tree) + 1):
        node = _outermost(leader, walk)
        while node and not walk_of[node]:
            if first[node] < 0:
                return False
            entering[node], walk_of[node] = _best_listed(scores, following, first[node]), walk
            node = _outermost(leader, heads[entering[node]])
            if walk_of[node] != walk:
                continue
            n_members = n_sources = 0
            while not cycle_of[node]:
                members[n_members], cycle_of[node] = node, n_nodes
                n_members += 1
                node = _outermost(leader, heads[entering[node]])
            node, n_nodes = n_nodes, n_nodes + 1
            for member in members[:n_members]:
                leader[member] = node
            for member in members[:n_members]:
                arc, given_up = first[member], scores[entering[member]]
                while arc >= 0:
                    scores[arc] -= given_up
                    source = _outermost(leader, heads[arc])
                    if source != node and best_from[source] < 0:
                        sources[n_sources], best_from[source] = source, arc
                        n_sources += 1
                    elif source != node and scores[arc] > scores[best_from[source]]:
                        best_from[source] = arc
                    arc = following[arc]
            for source in sources[:n_sources]:
                following[best_from[source]], first[node] = first[node], best_from[source]
                best_from[source] = -1
    _expand(dependents, heads, entering[:n_nodes], cycle_of, tree)
    return True


@compiled
def _expand(dependents: Ints, heads: Ints, entering: Ints, cycle_of: Ints, tree: Ints) -> None:
    """Undo the contractions, outermost first. The arc into a cycle displaces those of the nodes that it passes into."""
    displaced = np.zeros(len(entering), np.bool_)
    for node in range(len(entering) - 1, 0, -1):
        if not displaced[node]:
            inner = dependents[entering[node]]
            tree[inner - 1] = heads[entering[node]]
            while inner != node:
                displaced[inner] = True
                inner = cycle_of[inner]
