"""The compiled decoder: a beam search that is greedy wherever the network is sure."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place, inlined, leaf
from arcsweep.nn.layers import add_both, argmax_between, copy_into, score_classes, word_row
from arcsweep.parsers.transition.system import (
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
    reset,
    top_two,
)
from arcsweep.treebank import Floats, Ints

BEAM_MARGIN = 2.0  # A parse is dropped when its log probability is this far behind the best.
_NEGLIGIBLE = -8.0  # Likewise for a move, in the softmax.


class _Room(NamedTuple):
    """The search's working arrays."""

    nodes: Ints
    node_labels: Ints
    hidden: Floats
    active: NDArray[np.uint32]
    scores: Floats
    moves: Ints  # For each parse in the beam, and each of its three continuations.
    weighed: Floats  # Their gains, chances and totals.
    beam: Ints  # For each parse: `chosen`, `places`, `before` and `heirs`,
    behind: Floats  # and how far it is behind the best, now and a move ago.
    states: Ints  # Flat, and long enough for the longest sentence.
    sure: Floats  # Likewise.

    @classmethod
    def of(cls, units: int, classes: int, width: int, longest: int) -> Self:
        return cls(
            nodes=np.empty(NODES, np.int32),
            node_labels=np.empty(LABELLED_NODES, np.int32),
            hidden=np.empty(units, np.float32),
            active=np.empty(units, np.uint32),
            scores=np.empty(classes, np.float32),
            moves=np.empty((width, 3), np.int32),
            weighed=np.empty((3, width, 3), np.float32),
            beam=np.empty((4, width), np.int32),
            behind=np.empty((2, width), np.float32),
            states=np.empty(width * (CURSORS + 1) * (longest + 2), np.int32),
            sure=np.empty(width * (longest + 2), np.float32),
        )


@inlined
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
                add_both(hidden, tag, word_row(word_tables, words[node], slot))
            elif word_slots[slot] < 0:
                add_both(hidden, tag, label_table[labels[labelled], labelled])
            else:
                word = word_row(word_tables, words[node], word_slots[slot])
                label = label_table[labels[labelled], labelled]
                for unit in range(len(hidden)):
                    hidden[unit] += tag[unit] + word[unit] + label[unit]


@leaf
def _weigh(scores: Floats, label_count: int, may_shift: bool, moves: Ints, gains: Floats, chances: Floats) -> None:
    """For shift, left and right: the best such move, its log probability, and the probability of all such moves."""
    scores[SHIFT] = scores[SHIFT] if may_shift else -np.inf
    for kind in range(3):
        moves[kind] = argmax_between(scores, 1 + (kind - 1) * label_count, 1 + kind * label_count) if kind else SHIFT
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
        pick = argmax_between(totals, 0, 3 * live)
        if not totals[pick] > floor:
            break
        floor = floor if count else totals[pick] - BEAM_MARGIN
        chosen[count], totals[pick] = pick, -np.inf
        count += 1
    return count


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
    count, longest = len(inputs[0]) - 1, int((starts[1:] - starts[:-1]).max(initial=0))
    room = _Room.of(len(layers[0]), len(layers[2]), width, longest)
    found = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.float32)
    _search(starts, inputs, tables, layers, cube, room, *found)
    return found


@in_place
def _search(
    starts: Ints,
    inputs: tuple[Ints, Ints, Ints],
    tables: tuple[tuple[Floats, Floats], Floats, Floats],
    layers: tuple[Floats, Floats, Floats],
    cube: bool,
    room: _Room,
    heads: Ints,
    labels: Ints,
    confidence: Floats,
) -> None:
    hidden_bias, output, output_bias = layers
    nodes, node_labels, hidden, active, scores, moves, weighed, beam, _, _, _ = room
    word_count, label_count, width = len(heads), len(tables[2]), len(moves)
    gains, chances, totals = weighed[0], weighed[1], weighed[2].reshape(3 * width)
    chosen, places, before, heirs = beam[0], beam[1], beam[2], beam[3]
    behind, was_behind = room.behind[0], room.behind[1]
    for parse in range(width):
        places[parse] = parse
    for sentence in range(len(starts) - 1):
        first, size = starts[sentence], starts[sentence + 1] - starts[sentence]
        states = room.states[: width * (CURSORS + 1) * (size + 2)].reshape(width, CURSORS + 1, size + 2)
        sure = room.sure[: width * (size + 2)].reshape(width, size + 2)
        live, behind[0], sure[places[0]] = 1, 0, 1
        reset(states[places[0]], label_count)
        for _ in range(2 * size - 1):
            for parse in range(live):
                state = states[places[parse]]
                if state[CURSORS, DEPTH] < 3:
                    moves[parse, 0], gains[parse, 0], gains[parse, 1], gains[parse, 2] = SHIFT, 0, -np.inf, -np.inf
                    chances[parse, 1] = chances[parse, 2] = 0
                else:
                    describe(state, first, word_count, nodes, node_labels)
                    copy_into(hidden, hidden_bias)
                    _first_layer(hidden, nodes, node_labels, inputs, tables)
                    score_classes(hidden, cube, output, output_bias, active, scores)
                    _weigh(scores, label_count, can_shift(state), moves[parse], gains[parse], chances[parse])
                for kind in range(3):
                    totals[3 * parse + kind] = behind[parse] + gains[parse, kind]
            live = _choose(totals, live, chosen)
            _inherit(chosen, live, states, sure, places, before, heirs)
            copy_into(was_behind, behind)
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


@inlined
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
            copy_into(states[places[parse]], states[before[parent]])
            copy_into(sure[places[parse]], sure[before[parent]])
