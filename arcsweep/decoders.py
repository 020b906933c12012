"""Finds the best dependency tree under the scores of arcs.

Within a sentence, a *node* is the root, which is 0, or a word, counted from 1. Heads are nodes.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place, inlined, leaf
from arcsweep.treebank import NO_HEAD, Ints, Treebank

Decoder = Literal["eisner", "chu-liu-edmonds"]
Scores = NDArray[np.float64]
# Three (n_arcs,) arrays: each arc's dependent and its head, as nodes of its sentence, and its score.
ListedArcs = tuple[Ints, Ints, Scores]

# The longest sentence for Eisner's algorithm, which takes cubic time and square memory.
MAX_EISNER_WORDS = 1_000

# Eisner's charts, each indexed [head, far end]. So a span runs rightward if its head is the lower index.
_INCOMPLETE = 0  # The arc from the head to the far end, and everything between the two.
_COMPLETE = 1  # The head and all of its descendants on one side, up to the far end.
_COMPLETE_BY_END = 2  # The transpose of `_COMPLETE`, so that every search runs along a row.

# The number of arrays that `_chu_liu_edmonds` keeps with an item for each node.
_NODE_ARRAYS = 8
_NO_ARC = -1


def decode_sparse(
    words: NDArray[np.integer], heads: NDArray[np.integer], scores: NDArray[np.floating], decoder: Decoder
) -> Ints:
    """Find the best tree with one root that can be made from one sentence's listed arcs.

    To keep an arc, list no other for its word. If the arcs force several roots, the tree has as few as it can.

    Args:
        words: (n_arcs,). Each arc's dependent, counted from 0. Every word has at least one arc, and none from itself.
        heads: (n_arcs,). Each arc's head, counted from 1, or 0 for the root.
        scores: (n_arcs,). Higher is better.
        decoder: `eisner` gives way to `chu-liu-edmonds` above `MAX_EISNER_WORDS` words, and where no such tree is
            projective.

    Returns:
        (n_words,). Each word's head.

    Raises:
        ValueError: The arcs force a cycle.
    """
    dependents = words.astype(np.int32) + 1
    word_starts = np.array([0, dependents.max()], np.int32)
    arc_starts = np.array([0, len(words)], np.int32)
    return best_trees(word_starts, arc_starts, (dependents, heads.astype(np.int32), scores.astype(np.float64)), decoder)


def best_trees(word_starts: Ints, arc_starts: Ints, arcs: ListedArcs, decoder: Decoder) -> Ints:
    """Do what `decode_sparse` does, for many sentences.

    Each algorithm is a loop of its own, so that one that no sentence needs is never compiled.

    Args:
        word_starts: (n_sentences + 1,). Where each sentence's words start.
        arc_starts: (n_sentences + 1,). Where each sentence's arcs start.
        arcs: The arcs of all the sentences, one sentence after another. Their scores are overwritten.
        decoder: As for `decode_sparse`.

    Returns:
        (n_words,). Each word's head.
    """
    trees = np.full(word_starts[-1], NO_HEAD, np.int32)
    longest = int((word_starts[1:] - word_starts[:-1]).max(initial=0))
    if decoder == "eisner":
        n_nodes = min(longest, MAX_EISNER_WORDS) + 1
        charts = np.empty((3, n_nodes, n_nodes))
        splits = np.empty((2, n_nodes, n_nodes), np.int32)
        stack = np.empty((2 * n_nodes, 2), np.int32)
        _projective_trees(word_starts, arc_starts, arcs, trees, charts, splits, stack)
    if (trees == NO_HEAD).any():
        node_arrays = np.empty((_NODE_ARRAYS, 2 * longest + 1), np.int32)
        next_arc = np.empty(len(arcs[0]), np.int32)
        if not _spanning_trees(word_starts, arc_starts, arcs, trees, node_arrays, next_arc):
            raise ValueError("no tree can be made from these arcs: those that must be kept form a cycle.")
    return trees


def anchors(bank: Treebank) -> Ints:
    """Return each word's *anchor*, which is its sentence's kept root, or else the first word there with no head.

    If every word may attach to its anchor from any distance, the kept arcs never leave a long sentence without a tree.

    Returns:
        (n_words,). Positions, counted from 1.
    """
    preference = np.full(len(bank.heads), 2, np.int32)
    preference[bank.heads == NO_HEAD] = 1
    preference[bank.heads == 0] = 0
    # One number orders the words by preference and then by position, and its remainder is the position.
    modulus = int(bank.lengths.max(initial=0)) + 1
    ranks = preference * modulus + bank.positions
    return np.repeat(np.minimum.reduceat(ranks, bank.starts[:-1]) % modulus, bank.lengths)


@in_place
def _projective_trees(
    word_starts: Ints, arc_starts: Ints, arcs: ListedArcs, trees: Ints, charts: Scores, splits: Ints, stack: Ints
) -> None:
    """Fill in the (n_words,) `trees` for the sentences that fit the charts and have a projective tree."""
    dependents, heads, scores = arcs
    for sentence in range(len(word_starts) - 1):
        tree = trees[word_starts[sentence] : word_starts[sentence + 1]]
        own = slice(arc_starts[sentence], arc_starts[sentence + 1])
        if 0 < len(tree) < charts.shape[1]:
            root = _eisner(dependents[own], heads[own], scores[own], len(tree), charts, splits)
            if root:
                _read_tree(root, splits, stack, tree)


@inlined
def _eisner(dependents: Ints, heads: Ints, scores: Scores, n_words: int, charts: Scores, splits: Ints) -> int:
    """Fill the charts of one sentence (Eisner 1996).

    Args:
        dependents, heads, scores: (n_arcs,).
        n_words: The length of the sentence.
        charts: At least (3, n_words + 1, n_words + 1). They get the best score of each span.
        splits: At least (2, n_words + 1, n_words + 1). For an incomplete span it gets the far end of the head's half,
            and for a complete span the head's outermost child.

    Returns:
        The word that the best projective tree attaches to the root, or 0 if there is no such tree.
    """
    n_nodes = n_words + 1
    incomplete = charts[_INCOMPLETE]
    complete = charts[_COMPLETE]
    complete_by_end = charts[_COMPLETE_BY_END]
    for head in range(n_nodes):
        complete[head, head] = complete_by_end[head, head] = 0
        for far_end in range(n_nodes):
            incomplete[head, far_end] = -np.inf
    for arc in range(len(scores)):  # An incomplete span starts with the score of its own arc.
        incomplete[heads[arc], dependents[arc]] = scores[arc]

    for width in range(1, n_words):
        for left in range(1, n_nodes - width):
            right = left + width
            # An arc in either direction joins a rightward complete span and a leftward one.
            best, offset = best_sum(complete[left, left:right], complete[right, left + 1 : right + 1])
            incomplete[left, right] += best
            incomplete[right, left] += best
            splits[_INCOMPLETE, left, right] = left + offset
            splits[_INCOMPLETE, right, left] = left + offset + 1
            # A complete span is the arc to the head's outermost child, and that child's complete span.
            rightward = (left, right, left + 1)
            leftward = (right, left, left)
            for head, far_end, first_child in (rightward, leftward):
                children = slice(first_child, first_child + width)
                best, offset = best_sum(incomplete[head, children], complete_by_end[far_end, children])
                complete[head, far_end] = complete_by_end[far_end, head] = best
                splits[_COMPLETE, head, far_end] = first_child + offset

    # The root's one child covers the sentence on both sides. The root's own row is free to hold those sums.
    for word in range(1, n_nodes):
        complete_by_end[0, word] = complete_by_end[1, word] + complete_by_end[n_words, word]
    best, offset = best_sum(incomplete[0, 1:n_nodes], complete_by_end[0, 1:n_nodes])
    return 0 if best == -np.inf else offset + 1


@leaf
def best_sum(first: Scores, second: Scores) -> tuple[float, int]:
    """Return the highest of `first + second`, and its first place."""
    best = -np.inf
    best_place = 0
    for place in range(len(first)):
        if first[place] + second[place] > best:
            best = first[place] + second[place]
            best_place = place
    return best, best_place


@inlined
def _read_tree(root: int, splits: Ints, stack: Ints, tree: Ints) -> None:
    """Fill in the (n_words,) `tree` from the results of `_eisner`. `stack` holds the complete spans to be read."""
    tree[root - 1] = 0
    depth = _push(stack, 0, root, 1)
    depth = _push(stack, depth, root, len(tree))
    while depth:
        depth -= 1
        head = stack[depth, 0]
        far_end = stack[depth, 1]
        if head != far_end:
            child = splits[_COMPLETE, head, far_end]
            tree[child - 1] = head
            end_of_heads_half = splits[_INCOMPLETE, head, child]
            end_of_childs_half = end_of_heads_half + (1 if child > head else -1)
            depth = _push(stack, depth, child, far_end)
            depth = _push(stack, depth, head, end_of_heads_half)
            depth = _push(stack, depth, child, end_of_childs_half)


@leaf
def _push(stack: Ints, depth: int, head: int, far_end: int) -> int:
    """Put a span on the stack, and return the new depth."""
    stack[depth, 0] = head
    stack[depth, 1] = far_end
    return depth + 1


@in_place
def _spanning_trees(
    word_starts: Ints, arc_starts: Ints, arcs: ListedArcs, trees: Ints, node_arrays: Ints, next_arc: Ints
) -> bool:
    """Fill in the (n_words,) `trees` for the sentences that have none yet. Return False if one can have none."""
    dependents, heads, scores = arcs
    for sentence in range(len(word_starts) - 1):
        tree = trees[word_starts[sentence] : word_starts[sentence + 1]]
        own = slice(arc_starts[sentence], arc_starts[sentence + 1])
        if not len(tree) or tree[0] != NO_HEAD:
            continue
        _penalise_roots(heads[own], scores[own], len(tree))
        if not _chu_liu_edmonds(dependents[own], heads[own], scores[own], tree, node_arrays, next_arc):
            return False
    return True


@inlined
def _penalise_roots(heads: Ints, scores: Scores, n_words: int) -> None:
    """Lower the (n_arcs,) scores of arcs from the root, so that one more costs more than any tree could gain by it."""
    lowest = highest = scores[0]
    for score in scores:
        lowest = min(lowest, score)
        highest = max(highest, score)
    for arc in range(len(scores)):
        scores[arc] -= (1 + n_words * (highest - lowest)) if heads[arc] == 0 else 0


@inlined
def _chu_liu_edmonds(
    dependents: Ints, heads: Ints, scores: Scores, tree: Ints, node_arrays: Ints, next_arc: Ints
) -> bool:
    """Find one sentence's best spanning tree, and return whether there is one.

    It walks along the best incoming arcs, and contracts each cycle into a new node (Tarjan 1977). A node keeps one arc
    from each other node, so the time is at most quadratic and the memory is linear in the arcs.

    Args:
        dependents, heads, scores: (n_arcs,). The scores are overwritten.
        tree: (n_words,). It is filled in.
        node_arrays: At least (_NODE_ARRAYS, 2 × n_words + 1). It is scratch space.
        next_arc: At least (n_arcs,). It is scratch space.
    """
    first_arc = node_arrays[0]  # With `next_arc`, it makes a linked list of the arcs into each node.
    leader = node_arrays[1]  # A union-find forest, which gives the outermost cycle around a node.
    cycle_of = node_arrays[2]  # The innermost cycle around a node, or 0.
    best_arc = node_arrays[3]  # The best arc into a node.
    walk_of = node_arrays[4]  # The word from which a node was reached, or 0.
    members = node_arrays[5]  # The nodes of the cycle that is being contracted.
    sources = node_arrays[6]  # The nodes that have arcs into that cycle.
    best_arc_from = node_arrays[7]  # The best arc into that cycle from each node.
    for node in range(2 * len(tree) + 1):
        first_arc[node] = best_arc_from[node] = _NO_ARC
        cycle_of[node] = walk_of[node] = 0
        leader[node] = node
    for arc in range(len(scores)):
        next_arc[arc] = first_arc[dependents[arc]]
        first_arc[dependents[arc]] = arc

    n_nodes = len(tree) + 1
    for walk in range(1, len(tree) + 1):
        node = _outermost(leader, walk)
        while node and not walk_of[node]:
            if first_arc[node] == _NO_ARC:
                return False
            best_arc[node] = _best_in_list(scores, next_arc, first_arc[node])
            walk_of[node] = walk
            node = _outermost(leader, heads[best_arc[node]])
            if walk_of[node] != walk:
                continue

            # The walk has met itself. The cycle becomes a new node, from which the walk goes on.
            cycle = n_nodes
            n_nodes += 1
            n_members = 0
            while not cycle_of[node]:
                members[n_members] = node
                n_members += 1
                cycle_of[node] = cycle
                node = _outermost(leader, heads[best_arc[node]])
            for member in members[:n_members]:
                leader[member] = cycle
            node = cycle

            # An arc into the cycle scores what it gains over the arc that it would displace.
            n_sources = 0
            for member in members[:n_members]:
                displaced_score = scores[best_arc[member]]
                arc = first_arc[member]
                while arc != _NO_ARC:
                    scores[arc] -= displaced_score
                    source = _outermost(leader, heads[arc])
                    if source != cycle and best_arc_from[source] == _NO_ARC:
                        sources[n_sources] = source
                        n_sources += 1
                        best_arc_from[source] = arc
                    elif source != cycle and scores[arc] > scores[best_arc_from[source]]:
                        best_arc_from[source] = arc
                    arc = next_arc[arc]
            for source in sources[:n_sources]:
                next_arc[best_arc_from[source]] = first_arc[cycle]
                first_arc[cycle] = best_arc_from[source]
                best_arc_from[source] = _NO_ARC
    _expand_cycles(dependents, heads, best_arc[:n_nodes], cycle_of, tree)
    return True


@leaf
def _outermost(leader: Ints, node: int) -> int:
    """Return the outermost cycle around a node, or the node itself. It shortens the forest's paths as it goes."""
    while leader[node] != node:
        leader[node] = leader[leader[node]]
        node = leader[node]
    return node


@leaf
def _best_in_list(scores: Scores, next_arc: Ints, arc: int) -> int:
    """Return the best arc of the linked list that starts at `arc`."""
    best = arc
    while arc != _NO_ARC:
        if scores[arc] > scores[best]:
            best = arc
        arc = next_arc[arc]
    return best


@leaf
def _expand_cycles(dependents: Ints, heads: Ints, best_arc: Ints, cycle_of: Ints, tree: Ints) -> None:
    """Fill in `tree` by undoing the contractions, outermost first. The arrays are those of `_chu_liu_edmonds`.

    The arc into a cycle displaces the best arcs of the nodes that it passes into.
    """
    for node in range(len(best_arc) - 1, 0, -1):
        if best_arc[node] != _NO_ARC:
            inner = dependents[best_arc[node]]
            tree[inner - 1] = heads[best_arc[node]]
            while inner != node:
                best_arc[inner] = _NO_ARC
                inner = cycle_of[inner]
