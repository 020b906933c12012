"""The compiled decoder: a beam search that is greedy wherever the network is sure."""

import numpy as np

from arcsweep.compiled import compiled, leaf
from arcsweep.layers import add, best, copy, row_of, score
from arcsweep.transition.system import (
    CURSORS,
    DEPTH,
    HEAD,
    LABEL,
    LABELLED_NODES,
    NODES,
    SHIFT,
    apply,
    can_shift,
    describe,
    new_state,
    top_two,
)
from arcsweep.treebank import Floats, Ints

BEAM_MARGIN = 2.0  # A parse is dropped when its log probability is this far behind the best.
_NEGLIGIBLE = -8.0  # Likewise for a move, in the softmax.


@leaf
def _first_layer(
    hidden: Floats,
    nodes: Ints,
    labels: Ints,
    inputs: tuple[Ints, Ints, Ints],
    tables: tuple[tuple[Floats, Floats], Floats, Floats],
) -> None:
    words, tags, word_slots = inputs
    word_tables, tag_table, label_table = tables
    for slot in range(NODES):
        node = nodes[slot]
        if node < len(words):  # What an empty slot adds is in the bias.
            tag, labelled = tag_table[tags[node], slot], slot - (NODES - LABELLED_NODES)
            if labelled < 0:
                add(hidden, tag, row_of(word_tables, words[node], slot))
            elif word_slots[slot] < 0:
                add(hidden, tag, label_table[labels[labelled], labelled])
            else:
                word = row_of(word_tables, words[node], word_slots[slot])
                label = label_table[labels[labelled], labelled]
                for unit in range(len(hidden)):
                    hidden[unit] += tag[unit] + word[unit] + label[unit]


@leaf
def _weigh(scores: Floats, label_count: int, may_shift: bool, moves: Ints, gains: Floats, chances: Floats) -> None:
    """For shift, left and right: the best such move, its log probability, and the probability of all such moves."""
    scores[SHIFT] = scores[SHIFT] if may_shift else -np.inf
    for kind in range(3):
        moves[kind] = best(scores, 1 + (kind - 1) * label_count, 1 + kind * label_count) if kind else SHIFT
    top = max(scores[moves[0]], scores[moves[1]], scores[moves[2]])
    for kind in range(3):
        chances[kind] = 0
        if scores[moves[kind]] - top > _NEGLIGIBLE:
            for move in range(max(1 + (kind - 1) * label_count, 0), 1 + kind * label_count):
                gap = scores[np.uint32(move)] - top
                if gap > _NEGLIGIBLE:
                    chances[kind] += np.exp(gap)
    total = max(chances[0] + chances[1] + chances[2], np.float32(1))
    scale = top + np.log(total)
    for kind in range(3):
        gain = scores[moves[kind]] - scale
        gains[kind], chances[kind] = gain if gain > -1e30 else -1e30, chances[kind] / total
    gains[SHIFT] = gains[SHIFT] if may_shift else -np.inf


@leaf
def _choose(totals: Floats, live: int, chosen: Ints) -> int:
    """Put the best of the parses' three continuations in `chosen`, best first, and return how many there are."""
    floor, count = -np.inf, 0
    while count < len(chosen):
        pick = best(totals, 0, 3 * live)
        if not totals[pick] > floor:
            break
        floor = floor if count else totals[pick] - BEAM_MARGIN
        chosen[count], totals[pick] = pick, -np.inf
        count += 1
    return count


@compiled
def decode(
    starts: Ints,
    inputs: tuple[Ints, Ints, Ints],
    tables: tuple[tuple[Floats, Floats], Floats, Floats],
    layers: tuple[Floats, Floats, Floats],
    cube: bool,
    width: int,
) -> tuple[Ints, Ints, Floats]:
    """Follow at most `width` parses of each sentence at once.

    Args:
        inputs: the row of each word, and then of the root, among the words and among the tags; and for each of the
            18 slots its slot in the words' tables, or -1.
        tables: (rows, slots, hidden) for words, tags and labels: what each adds, less what an empty slot adds.
        layers: the hidden bias, the (hidden, moves) output matrix and the output bias.

    Returns:
        Each word's head, label and confidence: the chance of its arc, times that of not making each earlier arc to it.
    """
    hidden_bias, output, output_bias = layers
    word_count, label_count = len(inputs[0]) - 1, len(tables[2])
    heads, labels = np.empty(word_count, np.int32), np.empty(word_count, np.int32)
    confidence = np.empty(word_count, np.float32)
    nodes, node_labels = np.empty(NODES, np.int32), np.empty(LABELLED_NODES, np.int32)
    hidden, active, scores = np.empty_like(hidden_bias), np.empty(len(hidden_bias), np.uint32), output_bias.copy()
    # For each parse in the beam, and each of its three continuations.
    moves, totals = np.zeros((width, 3), np.int32), np.zeros(3 * width, np.float32)
    gains, chances = np.zeros((width, 3), np.float32), np.zeros((width, 3), np.float32)
    chosen, places, before = np.empty(width, np.int32), np.arange(width).astype(np.int32), np.empty(width, np.int32)
    heirs, behind, was_behind = np.zeros(width, np.int32), np.zeros(width, np.float32), np.zeros(width, np.float32)
    for sentence in range(len(starts) - 1):
        first, size = starts[sentence], starts[sentence + 1] - starts[sentence]
        states, sure = np.empty((width, CURSORS + 1, size + 2), np.int32), np.ones((width, size + 2), np.float32)
        live, behind[0], states[places[0]] = 1, 0, new_state(size, label_count)
        for _ in range(2 * size - 1):
            for parse in range(live):
                state = states[places[parse]]
                if state[CURSORS, DEPTH] < 3:
                    moves[parse, 0], gains[parse, 0], gains[parse, 1], gains[parse, 2] = SHIFT, 0, -np.inf, -np.inf
                    chances[parse, 1] = chances[parse, 2] = 0
                else:
                    describe(state, first, word_count, nodes, node_labels)
                    copy(hidden, hidden_bias)
                    _first_layer(hidden, nodes, node_labels, inputs, tables)
                    score(hidden, cube, output, output_bias, active, scores)
                    _weigh(scores, label_count, can_shift(state), moves[parse], gains[parse], chances[parse])
                for kind in range(3):
                    totals[3 * parse + kind] = behind[parse] + gains[parse, kind]
            live = _choose(totals, live, chosen)
            _inherit(chosen, live, states, sure, places, before, heirs)
            copy(was_behind, behind)
            for parse in range(live):
                parent, kind = divmod(chosen[parse], 3)
                behind[parse] = was_behind[parent] + gains[parent, kind]
                state, left, right = states[places[parse]], chances[parent, 1], chances[parent, 2]
                below, top = top_two(state)
                if state[CURSORS, DEPTH] >= 3:
                    sure[places[parse], below] *= left if kind == 1 else 1 - left
                    sure[places[parse], top] *= right if kind == 2 else 1 - right
                apply(state, moves[parent, kind], label_count)
            for parse in range(live - 1, -1, -1):
                behind[parse] -= behind[0]
        for word in range(size):
            heads[first + word] = states[places[0], HEAD, 1 + word]
            labels[first + word] = states[places[0], LABEL, 1 + word]
            confidence[first + word] = sure[places[0], 1 + word]
    return heads, labels, confidence


@leaf
def _inherit(chosen: Ints, live: int, states: Ints, sure: Floats, places: Ints, before: Ints, heirs: Ints) -> None:
    """Give each continuation a state. A parse's first takes over its place, and others get a copy in a free one."""
    for parse in range(len(places)):
        before[parse], heirs[parse] = places[parse], -1
    for parse in range(live - 1, -1, -1):
        heirs[chosen[parse] // 3] = parse
    free = 0
    for parse in range(len(places)):
        parent = chosen[parse] // 3 if parse < live else -1
        if parent >= 0 and heirs[parent] == parse:
            places[parse] = before[parent]
            continue
        while heirs[free] >= 0:
            free += 1
        places[parse], free = before[free], free + 1
        if parent >= 0:
            for row in range(CURSORS + 1):
                copy(states[places[parse], row], states[before[parent], row])
            copy(sure[places[parse]], sure[before[parent]])
