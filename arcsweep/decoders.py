"""The best dependency tree under arc scores. Heads count from 1, and 0 is the root."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place, inlined, leaf
from arcsweep.treebank import NO_HEAD, Ints, Treebank

Decoder = Literal["eisner", "chu-liu-edmonds"]
Scores = NDArray[np.float64]
Listed = tuple[Ints, Ints, Scores]  # Each arc's dependent, counted from 1 in its sentence, its head and its score.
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
    starts, cuts = np.array([[0, dependents.max()], [0, len(words)]], np.int32)
    return best_trees(starts, cuts, (dependents, sources, values), decoder)


def best_trees(starts: Ints, cuts: Ints, arcs: Listed, decoder: Decoder) -> Ints:
    """`decode_sparse` for many sentences, whose words begin at `starts` and arcs at `cuts`. It overwrites the scores.

    Each algorithm is a loop of its own, so that one that no sentence needs is never compiled.
    """
    trees, longest = np.full(starts[-1], NO_HEAD, np.int32), int((starts[1:] - starts[:-1]).max(initial=0))
    if decoder == "eisner":
        size = min(longest, MAX_EISNER_WORDS) + 1
        room = np.empty((3, size, size)), np.empty((2, size, size), np.int32), np.empty((2 * size, 2), np.int32)
        _projective_trees(starts, cuts, arcs, trees, *room)
    if (trees == NO_HEAD).any() and not _spanning_trees(
        starts, cuts, arcs, trees, np.empty((8, 2 * longest + 1), np.int32), np.empty_like(arcs[1])
    ):
        raise ValueError("no tree can be made from these arcs: those that must be kept form a cycle.")
    return trees


def anchors(bank: Treebank) -> Ints:
    """For each word, its sentence's kept root, or else its first word with no head.

    If every word may attach there from any distance, the kept arcs never leave a long sentence without a tree.
    """
    positions = np.arange(1, len(bank.heads) + 1, dtype=np.int32) - np.repeat(bank.starts[:-1], bank.lengths)
    last = int(bank.lengths.max(initial=0)) + 1
    ranks = positions + last * np.where(bank.heads == 0, 0, np.where(bank.heads == NO_HEAD, 1, 2)).astype(np.int32)
    return np.repeat(np.minimum.reduceat(ranks, bank.starts[:-1]) % last, bank.lengths)


@leaf
def _best_split(first: Scores, second: Scores) -> tuple[float, int]:
    best, split = -np.inf, 0
    for place in range(len(first)):
        if first[place] + second[place] > best:
            best, split = first[place] + second[place], place
    return best, split


@inlined
def _eisner(
    dependents: Ints, heads: Ints, scores: Scores, tree: Ints, charts: Scores, splits: Ints, spans: Ints
) -> None:
    """Fill `tree` with the best projective tree (Eisner 1996), if there is one. Charts are indexed [head, far end].

    `splits` are those of incomplete spans, then of complete ones. `spans` is a stack of those still to be read back.
    """
    size = len(tree) + 1
    incomplete = charts[0]  # An arc and all beneath it. It starts as the arc's own score.
    complete = charts[1]  # A head and its descendants on one side.
    by_end = charts[2]  # The transpose of `complete`, so that every search runs along rows.
    for head in range(size):
        complete[head, head] = by_end[head, head] = 0
        for end in range(size):
            incomplete[head, end] = -np.inf
    for arc in range(len(scores)):
        incomplete[heads[arc], dependents[arc]] = scores[arc]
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
    for word in range(1, size):
        by_end[0, word] = by_end[1, word] + by_end[size - 1, word]
    best, split = _best_split(incomplete[0, 1:size], by_end[0, 1:size])
    if best == -np.inf:
        return
    tree[split] = 0
    count = _push(spans, _push(spans, 0, split + 1, 1), split + 1, size - 1)
    while count:
        count -= 1
        head, end = spans[count, 0], spans[count, 1]
        if head != end:
            word = splits[1, head, end]
            tree[word - 1] = head
            edge = splits[0, head, word]
            count = _push(spans, _push(spans, count, word, end), head, edge)
            count = _push(spans, count, word, edge + (1 if word > head else -1))


@leaf
def _push(spans: Ints, count: int, head: int, end: int) -> int:
    spans[count, 0], spans[count, 1] = head, end
    return count + 1


@in_place
def _projective_trees(
    starts: Ints, cuts: Ints, arcs: Listed, trees: Ints, charts: Scores, splits: Ints, spans: Ints
) -> None:
    """Fill in the sentences that fit the charts and have a projective tree."""
    dependents, heads, scores = arcs
    for sentence in range(len(starts) - 1):
        tree, own = trees[starts[sentence] : starts[sentence + 1]], slice(cuts[sentence], cuts[sentence + 1])
        if 0 < len(tree) < charts.shape[1]:
            _eisner(dependents[own], heads[own], scores[own], tree, charts, splits, spans)


@leaf
def _outermost(leader: Ints, node: int) -> int:
    while leader[node] != node:
        leader[node] = leader[leader[node]]
        node = leader[node]
    return node


@leaf
def _best_listed(scores: Scores, following: Ints, arc: int) -> int:
    """The best arc of the linked list that starts at `arc`."""
    best = arc
    while arc >= 0:
        if scores[arc] > scores[best]:
            best = arc
        arc = following[arc]
    return best


@inlined
def _chu_liu_edmonds(dependents: Ints, heads: Ints, scores: Scores, tree: Ints, room: Ints, following: Ints) -> bool:
    """Fill `tree` with the best spanning tree, if there is one. `scores` is overwritten.

    Follows best incoming arcs, and contracts each cycle into a new node (Tarjan 1977). A node keeps one arc from each
    other node, so the time is at most quadratic and the memory is linear in the arcs.
    """
    n_nodes, first = len(tree) + 1, room[0]  # With `following`, a linked list of the arcs into each node.
    leader = room[1]  # A union-find forest, for the outermost cycle around a node.
    cycle_of = room[2]  # The innermost one, or 0.
    entering = room[3]  # The best arc into a node.
    walk_of = room[4]  # The word from which a node was reached, or 0.
    members, sources = room[5], room[6]  # Of one cycle, and of the arcs into it.
    best_from = room[7]  # The best arc into that cycle from each source.
    for node in range(2 * len(tree) + 1):
        first[node], leader[node], cycle_of[node], walk_of[node], best_from[node] = -1, node, 0, 0, -1
    for arc in range(len(scores)):
        following[arc], first[dependents[arc]] = first[dependents[arc]], arc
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


@leaf
def _expand(dependents: Ints, heads: Ints, entering: Ints, cycle_of: Ints, tree: Ints) -> None:
    """Undo the contractions, outermost first. The arc into a cycle displaces those of the nodes that it passes into."""
    for node in range(len(entering) - 1, 0, -1):
        if entering[node] >= 0:
            inner = dependents[entering[node]]
            tree[inner - 1] = heads[entering[node]]
            while inner != node:
                entering[inner] = -1
                inner = cycle_of[inner]


@in_place
def _spanning_trees(starts: Ints, cuts: Ints, arcs: Listed, trees: Ints, room: Ints, following: Ints) -> bool:
    """Fill in the sentences that have no tree yet. False if one of them can have none."""
    for sentence in range(len(starts) - 1):
        tree, own = trees[starts[sentence] : starts[sentence + 1]], slice(cuts[sentence], cuts[sentence + 1])
        if not len(tree) or tree[0] != NO_HEAD:
            continue
        dependents, heads, scores = arcs[0][own], arcs[1][own], arcs[2][own]
        lowest = highest = scores[0]
        for score in scores:
            lowest, highest = min(lowest, score), max(highest, score)
        for arc in range(len(scores)):  # One more arc from the root then costs more than any tree could gain by it.
            scores[arc] -= (1 + len(tree) * (highest - lowest)) if heads[arc] == 0 else 0
        if not _chu_liu_edmonds(dependents, heads, scores, tree, room, following):
            return False
    return True
