"""The arc-standard system, its oracle and the greedy decoder.

They share a file because numba's cache does not notice a change in a function that is called from another file.

Within a sentence of n words, node 0 is the root, 1 to n are the words and n + 1 is "no such node". Over a whole
treebank of N words, features name the words 0 to N - 1, the root N and no node N + 1.

With L labels, move 0 shifts, move 1 + l makes the top of the stack the head of the word below it with label l, and
move 1 + L + l does the reverse. A shift that is the only legal move needs no decision. Neither does the last word on
the stack, which goes to the root: so every parse is one tree with one root. Label L is no label, and the root's.
"""

import numpy as np

from arcsweep.compiled import compiled
from arcsweep.treebank import Floats, Ints

NODES, LABELLED_NODES = 18, 12
SHIFT = 0
# The rows of a state. The last row holds the depth of the stack, and the front of the buffer.
STACK, HEAD, LABEL, LEFTMOST, SECOND_LEFT, RIGHTMOST, SECOND_RIGHT, CURSORS = range(8)
DEPTH, FRONT = 0, 1


@compiled
def new_state(size: int, label_count: int) -> Ints:
    state = np.full((CURSORS + 1, size + 2), size + 1, np.int32)
    state[LABEL] = label_count
    state[HEAD] = 0
    state[STACK, 0], state[CURSORS, DEPTH], state[CURSORS, FRONT] = 0, 1, 1
    return state


@compiled
def can_shift(state: Ints) -> bool:
    return bool(state[CURSORS, FRONT] < state.shape[1] - 1)


@compiled
def top_two(state: Ints) -> tuple[int, int]:
    return state[STACK, state[CURSORS, DEPTH] - 2], state[STACK, state[CURSORS, DEPTH] - 1]


@compiled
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


@compiled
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


@compiled
def _add(hidden: Floats, first: Floats, second: Floats) -> None:
    for unit in range(len(hidden)):
        hidden[unit] += first[unit] + second[unit]


@compiled
def _score_moves(hidden: Floats, cube: bool, output: Floats, output_bias: Floats, scores: Floats) -> None:
    for unit in range(len(hidden)):
        value = hidden[unit]
        hidden[unit] = value * value * value if cube else max(value, np.float32(0))
    for move in range(len(scores)):
        total = output_bias[move]
        for unit in range(len(hidden)):
            total += output[move, unit] * hidden[unit]
        scores[move] = total


@compiled
def _chances(scores: Floats, best: int, label_count: int) -> tuple[float, float]:
    """The probabilities of an arc from the top of the stack, and of an arc to it, whatever the label."""
    shift = left = right = 0.0
    for move in range(len(scores)):
        gap = scores[move] - scores[best]
        if gap > -8:
            if move == SHIFT:
                shift = np.exp(gap)
            elif move <= label_count:
                left += np.exp(gap)
            else:
                right += np.exp(gap)
    total = max(shift + left + right, 1.0)
    return left / total, right / total


@compiled
def decode(
    starts: Ints,
    words: Ints,
    tags: Ints,
    tables: tuple[Floats, Floats, Floats],
    layers: tuple[Floats, Floats, Floats],
    cube: bool,
) -> tuple[Ints, Ints, Floats]:
    """Parse greedily.

    Args:
        words, tags: (N + 2,). Each node's row in the first and the second table.
        tables: (rows, slots, hidden) for words, tags and labels: what each adds to the hidden layer from each slot.
        layers: the hidden bias, the (moves, hidden) output matrix and the output bias.

    Returns:
        Each word's head, label and confidence: the chance of its arc, times that of not making each earlier arc to it.
    """
    word_table, tag_table, label_table = tables
    hidden_bias, output, output_bias = layers
    word_count, label_count = len(words) - 2, len(label_table) - 1
    heads, labels = np.empty(word_count, np.int32), np.empty(word_count, np.int32)
    confidence = np.ones(word_count, np.float32)
    nodes, node_labels = np.empty(NODES, np.int32), np.empty(LABELLED_NODES, np.int32)
    hidden, scores = np.empty_like(hidden_bias), np.empty_like(output_bias)
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        state = new_state(end - first, label_count)
        while reach_decision(state):
            describe(state, first, word_count, nodes, node_labels)
            for unit in range(len(hidden)):
                hidden[unit] = hidden_bias[unit]
            for slot in range(NODES):
                _add(hidden, word_table[words[nodes[slot]], slot], tag_table[tags[nodes[slot]], slot])
            for slot in range(0, LABELLED_NODES, 2):
                _add(hidden, label_table[node_labels[slot], slot], label_table[node_labels[slot + 1], slot + 1])
            _score_moves(hidden, cube, output, output_bias, scores)
            first_legal = SHIFT
            if not can_shift(state):
                scores[SHIFT], first_legal = -np.inf, SHIFT + 1
            move = first_legal + int(np.argmax(scores[first_legal:]))
            left, right = _chances(scores, move, label_count)
            confidence[nodes[1]] *= left if SHIFT < move <= label_count else 1 - left
            confidence[nodes[0]] *= right if move > label_count else 1 - right
            apply(state, move, label_count)
        heads[first:end], labels[first:end] = state[HEAD, 1:-1], state[LABEL, 1:-1]
    return heads, labels, confidence
