"""The arc-standard transition system and its oracle.

Within a sentence of n words, node 0 is the root, 1 to n are the words and n + 1 is "no such node". Over a whole
treebank of N words, features name the words 0 to N - 1, the root N and no node N + 1.

With L labels, move 0 shifts, move 1 + l makes the top of the stack the head of the word below it with label l, and
move 1 + L + l does the reverse. A shift that is the only legal move needs no decision. Neither does the last word on
the stack, which goes to the root: so every parse is one tree with one root. Label L is no label, and the root's.

A *state* is an array of shape (STATE_ROWS, n + 2).

numba's cache does not notice a change here in the decoder. After one, delete `__pycache__`.
"""

import numpy as np

from arcsweep.compiled import compiled, leaf
from arcsweep.treebank import Ints

# The network sees this many nodes of a state, each in its own *slot*. `describe` lists them.
NODES = 18
# It also sees the labels of the last so many.
LABELLED_NODES = 12
FIRST_LABELLED_SLOT = NODES - LABELLED_NODES
# The slots that see words, when not all do: the stack, the buffer, and the outermost children of the top two.
NEAR_NODES = (0, 1, 2, 3, 4, 5, 6, 8, 12, 14)

SHIFT = 0

# The rows of a state. `STACK` lists nodes from the bottom up. The next six have an item for each node: its head, its
# label, and its two outermost children on each side.
STACK, HEAD, LABEL, LEFTMOST, SECOND_LEFT, RIGHTMOST, SECOND_RIGHT, CURSORS = range(8)
STATE_ROWS = CURSORS + 1
# The items of the row `CURSORS`: the number of nodes on the stack, and the node at the front of the buffer.
DEPTH, FRONT = 0, 1


@compiled
def new_state(n_words: int, n_labels: int) -> Ints:
    """Return the state at the start of a sentence."""
    state = np.empty((STATE_ROWS, n_words + 2), np.int32)
    reset(state, n_labels)
    return state


@leaf
def reset(state: Ints, n_labels: int) -> None:
    """Put a state at the start of its sentence, with only the root on the stack."""
    no_node = state.shape[1] - 1
    for row in range(STATE_ROWS):
        blank = no_node
        if row == LABEL:
            blank = n_labels
        elif row == HEAD:
            blank = 0
        for node in range(state.shape[1]):
            state[row, node] = blank
    state[STACK, 0] = 0
    state[CURSORS, DEPTH] = 1
    state[CURSORS, FRONT] = 1


@leaf
def can_shift(state: Ints) -> bool:
    """Say whether the buffer has a word."""
    return bool(state[CURSORS, FRONT] < state.shape[1] - 1)


@leaf
def can_attach(state: Ints) -> bool:
    """Say whether the stack has two words above the root."""
    return bool(state[CURSORS, DEPTH] >= 3)


@leaf
def top_two(state: Ints) -> tuple[int, int]:
    """Return the node below the top of the stack, and the top one."""
    depth = state[CURSORS, DEPTH]
    return state[STACK, depth - 2], state[STACK, depth - 1]


@leaf
def apply(state: Ints, move: int, n_labels: int) -> None:
    """Make a legal move."""
    depth = state[CURSORS, DEPTH]
    if move == SHIFT:
        state[STACK, depth] = state[CURSORS, FRONT]
        state[CURSORS, DEPTH] += 1
        state[CURSORS, FRONT] += 1
        return
    below, top = top_two(state)
    is_left = move <= n_labels
    head, dependent = (top, below) if is_left else (below, top)
    outermost = LEFTMOST if is_left else RIGHTMOST
    state[HEAD, dependent] = head
    state[LABEL, dependent] = (move - 1) % n_labels
    state[outermost + 1, head] = state[outermost, head]  # The outermost child becomes the second.
    state[outermost, head] = dependent
    state[STACK, depth - 2] = head
    state[CURSORS, DEPTH] -= 1


@compiled
def reach_decision(state: Ints) -> bool:
    """Make the forced shifts. Return False if the sentence is finished."""
    while not can_attach(state):
        if not can_shift(state):
            return False
        apply(state, SHIFT, 1)
    return True


@leaf
def describe(state: Ints, first_word: int, total_words: int, nodes: Ints, labels: Ints) -> None:
    """Fill in what the network sees of a state.

    Chen and Manning's 18 nodes are the top three of the stack and of the buffer, then for each of the top two of the
    stack its two outermost children on each side, and the outermost child of the outermost child on each side.

    Args:
        state: One in which `can_attach` holds.
        first_word: The index in the treebank of the sentence's first word.
        total_words: The number of words in the treebank.
        nodes: (NODES,). It gets the nodes, numbered over the whole treebank.
        labels: (LABELLED_NODES,). It gets the labels of the last nodes.
    """
    no_node = state.shape[1] - 1
    depth = state[CURSORS, DEPTH]
    for place in range(3):
        nodes[place] = state[STACK, depth - 1 - place]
        nodes[3 + place] = min(state[CURSORS, FRONT] + place, no_node)
    for place in range(2):
        word = nodes[place]
        slot = FIRST_LABELLED_SLOT + 6 * place
        for child in range(4):
            nodes[slot + child] = state[LEFTMOST + child, word]
        nodes[slot + 4] = state[LEFTMOST, state[LEFTMOST, word]]
        nodes[slot + 5] = state[RIGHTMOST, state[RIGHTMOST, word]]
    for slot in range(LABELLED_NODES):
        labels[slot] = state[LABEL, nodes[FIRST_LABELLED_SLOT + slot]]
    for slot in range(NODES):
        node = nodes[slot]
        if node == 0:
            in_treebank = total_words
        elif node == no_node:
            in_treebank = total_words + 1
        else:
            in_treebank = first_word + node - 1
        nodes[slot] = in_treebank


@compiled
def oracle(starts: Ints, heads: Ints, labels: Ints, n_labels: int) -> tuple[Ints, Ints, Ints]:
    """List every decision that builds some projective trees.

    Args:
        starts: (n_sentences + 1,). Where each sentence's words start.
        heads, labels: (n_words,). Each word's gold head, and the number of its label.
        n_labels: The number of labels.

    Returns:
        The (n_decisions, NODES) nodes and (n_decisions, LABELLED_NODES) labels that `describe` gives, and the
        (n_decisions,) right moves.
    """
    nodes = np.empty((2 * len(heads), NODES), np.int32)
    node_labels = np.empty((2 * len(heads), LABELLED_NODES), np.int32)
    moves = np.empty(2 * len(heads), np.int32)
    count = 0
    for sentence in range(len(starts) - 1):
        first = starts[sentence]
        n_words = starts[sentence + 1] - first
        state = new_state(n_words, n_labels)
        unattached_children = np.bincount(heads[first : first + n_words], minlength=n_words + 1)
        while reach_decision(state):
            below, top = top_two(state)
            if heads[first + below - 1] == top:
                moves[count] = 1 + labels[first + below - 1]
                unattached_children[top] -= 1
            elif heads[first + top - 1] == below and not unattached_children[top]:
                moves[count] = 1 + n_labels + labels[first + top - 1]
                unattached_children[below] -= 1
            elif can_shift(state):
                moves[count] = SHIFT
            else:
                raise ValueError("the oracle needs projective trees with one root")
            describe(state, first, len(heads), nodes[count], node_labels[count])
            apply(state, moves[count], n_labels)
            count += 1
    return nodes[:count], node_labels[:count], moves[:count]
