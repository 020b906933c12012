"""The compiled parts of the compact parser's forward pass.

They work on a group of sentences, longest first. Its nodes are each sentence's root and words in turn, and `firsts`
holds where each sentence's nodes start.
"""

import numpy as np
from numpy import float32

from arcsweep.compiled import in_place, leaf, vectorised
from arcsweep.nn.layers import word_row
from arcsweep.parsers.graph.compact.products import QuantisedLinear, Room, multiply_into, room_for
from arcsweep.parsers.graph.shortlist import Shortlist, list_heads
from arcsweep.treebank import Floats, Ints

_HALF = float32(0.5)


@vectorised
def _tanh(value: float32) -> float32:
    """Lambert's continued fraction, cut where it is right to within 1e-5."""
    x = min(max(value, float32(-6.3)), float32(6.3))
    s = x * x
    above = float32(34459425) + s * (float32(4729725) + s * (float32(135135) + s * (float32(990) + s)))
    below = float32(34459425) + s * (float32(16216200) + s * (float32(945945) + s * (float32(13860) + s * float32(45))))
    return x * above / below


@vectorised
def _sigmoid(value: float32) -> float32:
    return _HALF + _HALF * _tanh(_HALF * value)


def gelu(values: Floats) -> Floats:
    """In place. The error function is fitted by a tanh, to within 3e-5."""
    _gelu(values.ravel())
    return values


@in_place
def _gelu(flat: Floats) -> None:
    for place in range(len(flat)):
        x = flat[place]
        s = min(x * x, float32(36))
        flat[place] = x * _sigmoid(x * (float32(1.594987) + s * (float32(0.0740375) - s * float32(0.0007072949))))


@vectorised
def _advance(given: Floats, carried: Floats, cell: Floats, hidden: Floats) -> None:
    """One step of an LSTM. The two parts of its gates are in torch's order: input, forget, candidate and output."""
    size = len(cell)
    for gate in range(4 * size):
        carried[gate] += given[gate]
    entering, forgetting, candidate, leaving = carried, carried[size:], carried[2 * size :], carried[3 * size :]
    for unit in range(size):
        cell[unit] = _sigmoid(forgetting[unit]) * cell[unit] + _sigmoid(entering[unit]) * _tanh(candidate[unit])
    for unit in range(size):
        hidden[unit] = _sigmoid(leaving[unit]) * _tanh(cell[unit])


def run_lstm(
    tables: tuple[Floats, Floats], places: Ints, slot: int, firsts: Ints, recurrent: QuantisedLinear, side: int, states: Floats
) -> None:
    """Fill one `side` of the (nodes, 2, size) `states`: 0 for the LSTM that reads rightward, or 1.

    What each node adds to the gates is at its place in the tables. Each step is one product for all the sentences.
    """
    cells, hidden = np.zeros((2, len(firsts) - 1, states.shape[2]), float32)
    _run_lstm(tables, places, slot, firsts, recurrent, side, states, cells, hidden, room_for(len(cells), recurrent))


@in_place
def _run_lstm(
    tables: tuple[Floats, Floats],
    places: Ints,
    slot: int,
    firsts: Ints,
    recurrent: QuantisedLinear,
    side: int,
    states: Floats,
    cells: Floats,
    hidden: Floats,
    room: Room,
) -> None:
    (count, size), (whole, factors, carried) = cells.shape, room
    for step in range(firsts[1] - firsts[0]):
        while firsts[count] - firsts[count - 1] <= step:
            count -= 1
        multiply_into(hidden[:count], recurrent, whole, factors, carried)
        for row in range(count):
            node = firsts[row + 1] - 1 - step if side else firsts[row] + step
            _advance(word_row(tables, places[node], slot), carried[row], cells[row], hidden[row])
            for unit in range(size):
                states[node, side, unit] = hidden[row, unit]


@leaf
def _normalise(scores: Floats) -> None:
    """Into log probabilities."""
    highest, total = float32(-np.inf), float32(0)
    for score in scores:
        highest = max(highest, score)
    for score in scores:
        if score > highest - 16:  # Less than that is lost in rounding.
            total += np.exp(score - highest)
    shift = highest + np.log(total)
    for node in range(len(scores)):
        scores[node] -= shift


def list_arcs(as_word: Floats, as_head: Floats, distances: Floats, firsts: Ints, group: Ints, into: Shortlist) -> None:
    """Score every arc as `Scorer.arcs` does, and list each word's best heads. `group` holds the sentences' numbers."""
    _list_arcs(as_word, as_head, distances, firsts, group, into, np.empty(firsts[1] - firsts[0], float32))


@in_place
def _list_arcs(
    as_word: Floats, as_head: Floats, distances: Floats, firsts: Ints, group: Ints, into: Shortlist, scratch: Floats
) -> None:
    reach = len(distances) // 2
    for row in range(len(group)):
        heads, scores = as_head[firsts[row] : firsts[row + 1]], scratch[: firsts[row + 1] - firsts[row]]
        for word in range(1, len(heads)):
            vector = as_word[firsts[row] + word]
            for node in range(len(heads)):
                score = distances[reach + (min(max(node - word, -reach), reach) if node else 0)]
                for unit in range(len(vector)):
                    score += vector[unit] * heads[node, unit]
                scores[node] = score
            scores[word] = -np.inf
            _normalise(scores)
            list_heads(into, group[row], word - 1, scores)


def spell(projected: Floats, table: Floats, firsts: Ints, features: Ints) -> Floats:
    """Add each word's features' rows of `table` to its projected vectors, and normalise it as a layer norm does."""
    _spell(words := projected[: len(firsts) - 1, : table.shape[1]].copy(), table, firsts, features)
    return words


@in_place
def _spell(words: Floats, table: Floats, firsts: Ints, features: Ints) -> None:
    for number in range(len(words)):
        word, total, squares = words[number], float32(0), float32(0)
        for feature in features[firsts[number] : firsts[number + 1]]:
            for unit in range(len(word)):
                word[unit] += table[feature, unit]
        for value in word:
            total += value
        for unit in range(len(word)):
            word[unit] -= total / float32(len(word))
            squares += word[unit] * word[unit]
        scale = float32(1 / np.sqrt(squares / len(word) + 1e-5))
        for unit in range(len(word)):
            word[unit] *= scale
