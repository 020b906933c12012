"""The compiled decoder: a beam search that is greedy wherever the network is sure.

Each parse in the beam has three *continuations*, which are its best shift, its best left arc and its best right arc.
"""

from typing import NamedTuple, Self

import numpy as np

from arcsweep.compiled import in_place, inlined, leaf
from arcsweep.nn.layers import argmax_between, copy_into, score_classes
from arcsweep.parsers.transition.slots import Activations, DenseLayers, NodeRows, SlotTables, add_slots
from arcsweep.parsers.transition.system import (
    HEAD,
    LABEL,
    SHIFT,
    STATE_ROWS,
    apply,
    can_attach,
    can_shift,
    describe,
    reset,
    top_two,
)
from arcsweep.treebank import Floats, Ints

# A parse is dropped when its log probability is this far behind the best.
BEAM_MARGIN = 2.0
# A move is left out of the softmax when its score less the best is below this.
_NEGLIGIBLE = -8.0
# No legal move's log probability is taken to be lower than this.
_LEAST_GAIN = -1e30
# The kinds of continuation. The first is `SHIFT`.
_LEFT, _RIGHT = 1, 2
_KINDS = 3


class _Beam(NamedTuple):
    """The working arrays of the search. Parses are numbered best first.

    Attributes:
        moves: (width, 3). The move of each continuation.
        gains: (width, 3). That move's log probability.
        chances: (width, 3). The probability of all the moves of its kind.
        totals: (width × 3,). Each continuation's log probability, less that of the best parse.
        chosen: (width,). The continuations that make up the next beam, as indices of `totals`.
        behind: (width,). Each parse's log probability, less that of the best.
        was_behind: (width,). The same, a move ago.
        places: (width,). Where each parse's state and confidence lie.
        old_places: (width,). The same, a move ago.
        heirs: (width,). For each parse of a move ago, its first chosen continuation, or -1.
        states: A state for each place, flat, and long enough for the longest sentence.
        confidence: Each node's confidence for each place, flat, and long enough for the longest sentence.
    """

    moves: Ints
    gains: Floats
    chances: Floats
    totals: Floats
    chosen: Ints
    behind: Floats
    was_behind: Floats
    places: Ints
    old_places: Ints
    heirs: Ints
    states: Ints
    confidence: Floats

    @classmethod
    def empty(cls, width: int, longest: int) -> Self:
        return cls(
            moves=np.empty((width, _KINDS), np.int32),
            gains=np.empty((width, _KINDS), np.float32),
            chances=np.empty((width, _KINDS), np.float32),
            totals=np.empty(width * _KINDS, np.float32),
            chosen=np.empty(width, np.int32),
            behind=np.empty(width, np.float32),
            was_behind=np.empty(width, np.float32),
            places=np.arange(width, dtype=np.int32),
            old_places=np.empty(width, np.int32),
            heirs=np.empty(width, np.int32),
            states=np.empty(width * STATE_ROWS * (longest + 2), np.int32),
            confidence=np.empty(width * (longest + 2), np.float32),
        )


def decode(
    starts: Ints, rows: NodeRows, tables: SlotTables, layers: DenseLayers, is_cube: bool, width: int
) -> tuple[Ints, Ints, Floats]:
    """Parse sentences.

    Args:
        starts: (n_sentences + 1,). Where each sentence's words start.
        rows, tables, layers: The network, and the words as it sees them.
        is_cube: Whether the activation is the cube, and not ReLU.
        width: The most parses of a sentence to follow at once.

    Returns:
        Each word's head, label and confidence, each of shape (n_words,). The confidence is the chance of the word's
        arc, times that of not making each earlier arc to it.
    """
    n_words = len(rows.words) - 1
    longest = int((starts[1:] - starts[:-1]).max(initial=0))
    heads = np.empty(n_words, np.int32)
    labels = np.empty(n_words, np.int32)
    confidence = np.empty(n_words, np.float32)
    activations = Activations.empty(layers)
    _search(starts, rows, tables, layers, is_cube, activations, _Beam.empty(width, longest), heads, labels, confidence)
    return heads, labels, confidence


@in_place
def _search(
    starts: Ints,
    rows: NodeRows,
    tables: SlotTables,
    layers: DenseLayers,
    is_cube: bool,
    activations: Activations,
    beam: _Beam,
    heads: Ints,
    labels: Ints,
    confidence: Floats,
) -> None:
    """Fill in the last three arguments, which are the results of `decode`."""
    nodes, node_labels, hidden, active, scores = activations
    n_labels = len(tables.labels)
    width = len(beam.places)
    for sentence in range(len(starts) - 1):
        first = starts[sentence]
        n_words = starts[sentence + 1] - first
        n_nodes = n_words + 2
        states = beam.states[: width * STATE_ROWS * n_nodes].reshape(width, STATE_ROWS, n_nodes)
        node_confidence = beam.confidence[: width * n_nodes].reshape(width, n_nodes)
        n_parses = 1
        beam.behind[0] = 0
        node_confidence[beam.places[0]] = 1
        reset(states[beam.places[0]], n_labels)

        for _ in range(2 * n_words - 1):
            for parse in range(n_parses):
                state = states[beam.places[parse]]
                if can_attach(state):
                    describe(state, first, len(heads), nodes, node_labels)
                    copy_into(hidden, layers.hidden_bias)
                    add_slots(hidden, nodes, node_labels, rows, tables)
                    score_classes(hidden, is_cube, layers.output, layers.output_bias, active, scores)
                    _weigh(
                        scores, n_labels, can_shift(state), beam.moves[parse], beam.gains[parse], beam.chances[parse]
                    )
                else:
                    _force_shift(beam.moves[parse], beam.gains[parse], beam.chances[parse])
                for kind in range(_KINDS):
                    beam.totals[_KINDS * parse + kind] = beam.behind[parse] + beam.gains[parse, kind]
            n_parses = _choose(beam.totals, n_parses, beam.chosen)
            _inherit_states(beam, n_parses, states, node_confidence)
            _make_moves(beam, n_parses, states, node_confidence, n_labels)

        best_place = beam.places[0]
        for word in range(n_words):
            heads[first + word] = states[best_place, HEAD, 1 + word]
            labels[first + word] = states[best_place, LABEL, 1 + word]
            confidence[first + word] = node_confidence[best_place, 1 + word]


@leaf
def _weigh(scores: Floats, n_labels: int, may_shift: bool, moves: Ints, gains: Floats, chances: Floats) -> None:
    """Find a parse's continuations from the (n_moves,) scores, and fill in its three (3,) rows of the `_Beam`."""
    if not may_shift:
        scores[SHIFT] = -np.inf
    moves[SHIFT] = SHIFT
    for kind in range(_LEFT, _KINDS):
        moves[kind] = argmax_between(scores, 1 + (kind - 1) * n_labels, 1 + kind * n_labels)
    top = max(scores[moves[SHIFT]], scores[moves[_LEFT]], scores[moves[_RIGHT]])
    for kind in range(_KINDS):
        chances[kind] = 0
        if scores[moves[kind]] - top > _NEGLIGIBLE:
            for move in range(max(1 + (kind - 1) * n_labels, 0), 1 + kind * n_labels):
                gap = scores[np.uint32(move)] - top
                if gap > _NEGLIGIBLE:
                    chances[kind] += np.exp(gap)
    total = max(chances[SHIFT] + chances[_LEFT] + chances[_RIGHT], np.float32(1))
    log_total = top + np.log(total)
    for kind in range(_KINDS):
        gain = scores[moves[kind]] - log_total
        gains[kind] = gain if gain > _LEAST_GAIN else _LEAST_GAIN  # Unlike `max`, this replaces a NaN too.
        chances[kind] = chances[kind] / total
    if not may_shift:
        gains[SHIFT] = -np.inf


@inlined
def _force_shift(moves: Ints, gains: Floats, chances: Floats) -> None:
    """Fill in the three (3,) rows of the `_Beam` for a parse that can only shift."""
    moves[SHIFT] = SHIFT
    gains[SHIFT] = 0
    gains[_LEFT] = gains[_RIGHT] = -np.inf
    chances[_LEFT] = chances[_RIGHT] = 0


@leaf
def _choose(totals: Floats, n_parses: int, chosen: Ints) -> int:
    """Put the best continuations in `chosen`, best first, and return how many there are. `totals` is overwritten."""
    floor = -np.inf
    count = 0
    while count < len(chosen):
        best = argmax_between(totals, 0, _KINDS * n_parses)
        if not totals[best] > floor:
            break
        if count == 0:
            floor = totals[best] - BEAM_MARGIN
        chosen[count] = best
        totals[best] = -np.inf
        count += 1
    return count


@inlined
def _inherit_states(beam: _Beam, n_parses: int, states: Ints, confidence: Floats) -> None:
    """Give each chosen continuation its parent's state and confidence.

    A parse's first continuation takes over its place. Any other gets a copy, in the place of a parse that has none.

    Args:
        beam: Its `chosen` are filled in.
        n_parses: How many were chosen.
        states: (width, STATE_ROWS, n_nodes).
        confidence: (width, n_nodes).
    """
    places = beam.places
    old_places = beam.old_places
    heirs = beam.heirs
    for parse in range(len(places)):
        old_places[parse] = places[parse]
        heirs[parse] = -1
    for parse in range(n_parses - 1, -1, -1):
        heirs[beam.chosen[parse] // _KINDS] = parse
    heirless = 0
    for parse in range(len(places)):
        parent = beam.chosen[parse] // _KINDS if parse < n_parses else -1
        if parent >= 0 and heirs[parent] == parse:
            places[parse] = old_places[parent]
            continue
        while heirs[heirless] >= 0:
            heirless += 1
        places[parse] = old_places[heirless]
        heirless += 1
        if parent >= 0:
            copy_into(states[places[parse]], states[old_places[parent]])
            copy_into(confidence[places[parse]], confidence[old_places[parent]])


@inlined
def _make_moves(beam: _Beam, n_parses: int, states: Ints, confidence: Floats, n_labels: int) -> None:
    """Make each chosen continuation's move. The arguments are those of `_inherit_states`, which comes first."""
    copy_into(beam.was_behind, beam.behind)
    for parse in range(n_parses):
        parent, kind = divmod(beam.chosen[parse], _KINDS)
        beam.behind[parse] = beam.was_behind[parent] + beam.gains[parent, kind]
        place = beam.places[parse]
        state = states[place]
        if can_attach(state):
            below, top = top_two(state)
            left_chance = beam.chances[parent, _LEFT]
            right_chance = beam.chances[parent, _RIGHT]
            confidence[place, below] *= left_chance if kind == _LEFT else 1 - left_chance
            confidence[place, top] *= right_chance if kind == _RIGHT else 1 - right_chance
        apply(state, beam.moves[parent, kind], n_labels)
    for parse in range(n_parses - 1, -1, -1):
        beam.behind[parse] -= beam.behind[0]
