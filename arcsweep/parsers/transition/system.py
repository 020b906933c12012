"""The arc-standard system and its oracle.

numba's cache does not notice a change here in the decoder. After one, delete `__pycache__`.

Within a sentence of n words, node 0 is the root, 1 to n are the words and n + 1 is "no such node". Over a whole
treebank of N words, features name the words 0 to N - 1, the root N and no node N + 1.

With L labels, move 0 shifts, move 1 + l makes the top of the stack the head of the word below it with label l, and
move 1 + L + l does the reverse. A shift that is the only legal move needs no decision. Neither does the last word on
the stack, which goes to the root: so every parse is one tree with one root. Label L is no label, and the root's.
"""

import numpy as np

from arcsweep.compiled import compiled, leaf
from arcsweep.treebank import Ints

NODES, LABELLED_NODES = 18, 12
# The slots that see words, when not all do: the stack, the buffer, and the outermost children of the top two.
NEAR_NODES = (0, 1, 2, 3, 4, 5, 6, 8, 12, 14)
SHIFT = 0
# The rows of a state. The last row holds the depth of the stack, and the front of the buffer.
STACK, HEAD, LABEL, LEFTMOST, SECOND_LEFT, RIGHTMOST, SECOND_RIGHT, CURSORS = range(8)
DEPTH, FRONT = 0, 1


@compiled
def new_state(size: int, label_count: int) -> Ints:
    state = np.empty((CURSORS + 1, size + 2), np.int32)
    reset(state, label_count)
    return state


@leaf
def reset(state: Ints, label_count: int) -> None:
    """To the start of a sentence."""
    for row in range(CURSORS + 1):
        for node in range(state.shape[1]):
            state[row, node] = label_count if row == LABEL else 0 if row == HEAD else state.shape[1] - 1
    state[STACK, 0], state[CURSORS, DEPTH], state[CURSORS, FRONT] = 0, 1, 1


@leaf
def can_shift(state: Ints) -> bool:
    return bool(state[CURSORS, FRONT] < state.shape[1] - 1)


@leaf
def top_two(state: Ints) -> tuple[int, int]:
    return state[STACK, state[CURSORS, DEPTH] - 2], state[STACK, state[CURSORS, DEPTH] - 1]


@leaf
def apply(state: Ints, move: int, label_count: int) -> None:
    depth = state[CURSORS, DEPTH]
    if move == SHIFT:
        state[STACK, depth] = state[CURSORS, FRONT]
        state[CURSORS, DEPTH] += 1
        state[CURSORS, FRONT] += 1
        return
    below, top = top_two(state)
    head, dependent, outermost = (top, below, LEFTMOST) if move <= label_count else (below, top, RIGHTMOST)
    state[HEAD, dependent], state[LABEL, dependent] = head, (move - 1) % label_count
    state[outermost + 1, head] = state[outermost, head]
    state[outermost, head] = dependent
    state[STACK, depth - 2] = head
    state[CURSORS, DEPTH] -= 1


@compiled
def reach_decision(state: Ints) -> bool:
    """Make the forced shifts. False when the sentence is finished."""
    while state[CURSORS, DEPTH] < 3:
        if not can_shift(state):
            return False
        apply(state, SHIFT, 1)
    return True


@leaf
def describe(state: Ints, first_word: int, word_count: int, nodes: Ints, labels: Ints) -> None:
    """Fill in Chen and Manning's 18 nodes, and the labels of the last 12.

    They are the top three of the stack and of the buffer, then for each of the top two of the stack its two outermost
    children on each side, and the outermost child of the outermost child on each side.
    """
    nothing, depth = state.shape[1] - 1, state[CURSORS, DEPTH]
    for place in range(3):
        nodes[place] = state[STACK, depth - 1 - place]
        nodes[3 + place] = min(state[CURSORS, FRONT] + place, nothing)
    for place in range(2):
        word, slot = nodes[place], 6 + 6 * place
        for child in range(4):
            nodes[slot + child] = state[LEFTMOST + child, word]
        nodes[slot + 4] = state[LEFTMOST, state[LEFTMOST, word]]
        nodes[slot + 5] = state[RIGHTMOST, state[RIGHTMOST, word]]
    for slot in range(LABELLED_NODES):
        labels[slot] = state[LABEL, nodes[NODES - LABELLED_NODES + slot]]
    for slot in range(NODES):
        node = nodes[slot]
        nodes[slot] = word_count if node == 0 else word_count + 1 if node == nothing else first_word + node - 1


@compiled
def oracle(starts: Ints, heads: Ints, labels: Ints, label_count: int) -> tuple[Ints, Ints, Ints]:
    """Every decision that builds these projective trees: its (18) nodes, its (12) labels and the right move."""
    nodes = np.empty((2 * len(heads), NODES), np.int32)
    node_labels = np.empty((2 * len(heads), LABELLED_NODES), np.int32)
    moves = np.empty(2 * len(heads), np.int32)
    count = 0
    for sentence in range(len(starts) - 1):
        first, size = starts[sentence], starts[sentence + 1] - starts[sentence]
        state = new_state(size, label_count)
        waiting = np.bincount(heads[first : first + size], minlength=size + 1)  # Children not yet attached.
        while reach_decision(state):
            below, top = top_two(state)
            if heads[first + below - 1] == top:
                moves[count] = 1 + labels[first + below - 1]
                waiting[top] -= 1
            elif heads[first + top - 1] == below and not waiting[top]:
                moves[count] = 1 + label_count + labels[first + top - 1]
                waiting[below] -= 1
            elif can_shift(state):
                moves[count] = SHIFT
            else:
                raise ValueError("the oracle needs projective trees with one root")
            describe(state, first, len(heads), nodes[count], node_labels[count])
            apply(state, moves[count], label_count)
            count += 1
    return nodes[:count], node_labels[:count], moves[:count]
