"""The compiled parts of a graph parser's forward pass.

They work on a group of sentences, longest first. Its nodes are each sentence's root and words in turn, and the
(n_sentences + 1,) array `node_starts` holds where each sentence's nodes start.
"""

import numpy as np
from numpy import float32

from arcsweep.compiled import in_place, vectorised
from arcsweep.nn.layers import word_row
from arcsweep.parsers.graph.integer.products import ProductBuffers, QuantisedLinear, buffers_for, multiply_into
from arcsweep.parsers.graph.shortlist import Shortlist, list_heads, log_softmax
from arcsweep.treebank import Floats, Ints

_HALF = float32(0.5)


@vectorised
def tanh(value: float32) -> float32:
    """Return Lambert's continued fraction for tanh, cut where it is right to within 1e-5."""
    x = min(max(value, float32(-6.3)), float32(6.3))
    x2 = x * x
    numerator = float32(34459425) + x2 * (float32(4729725) + x2 * (float32(135135) + x2 * (float32(990) + x2)))
    denominator = float32(34459425) + x2 * (
        float32(16216200) + x2 * (float32(945945) + x2 * (float32(13860) + x2 * float32(45)))
    )
    return x * numerator / denominator


@vectorised
def sigmoid(value: float32) -> float32:
    return _HALF + _HALF * tanh(_HALF * value)


def gelu(values: Floats) -> Floats:
    """Apply GELU in place to a contiguous array of any shape, and return it. It is right to within 3e-5."""
    _gelu(values.ravel())
    return values


@in_place
def _gelu(flat: Floats) -> None:
    """Apply GELU with its error function fitted by the sigmoid of an odd polynomial."""
    for place in range(len(flat)):
        x = flat[place]
        x2 = min(x * x, float32(36))
        flat[place] = x * sigmoid(x * (float32(1.594987) + x2 * (float32(0.0740375) - x2 * float32(0.0007072949))))


@vectorised
def _lstm_step(from_input: Floats, gates: Floats, cell: Floats, hidden: Floats) -> None:
    """Advance an LSTM by one node.

    Args:
        from_input: (4 × size,). What the node adds to the gates, which are in torch's order.
        gates: (4 × size,). What the previous state adds to them. It is overwritten.
        cell, hidden: (size,). They are updated.
    """
    size = len(cell)
    for gate in range(4 * size):
        gates[gate] += from_input[gate]
    input_gate = gates
    forget_gate = gates[size:]
    candidate = gates[2 * size :]
    output_gate = gates[3 * size :]
    for unit in range(size):
        cell[unit] = sigmoid(forget_gate[unit]) * cell[unit] + sigmoid(input_gate[unit]) * tanh(candidate[unit])
    for unit in range(size):
        hidden[unit] = sigmoid(output_gate[unit]) * tanh(cell[unit])


def run_lstm(
    tables: tuple[Floats, Floats],
    places: Ints,
    slot: int,
    node_starts: Ints,
    recurrent: QuantisedLinear,
    direction: int,
    states: Floats,
) -> None:
    """Run one LSTM over a group. Each step is one matrix product for all the sentences.

    Args:
        tables: Two (rows, slots, gates) tables, as `word_row` reads them, of what nodes add to the gates.
        places: (n_nodes,). Each node's place in the tables.
        slot: The tables' slot for this LSTM.
        node_starts: (n_sentences + 1,).
        recurrent: The weights from the previous state to the gates.
        direction: 0 to read rightward, or 1 to read leftward.
        states: (n_nodes, 2, size). `states[:, direction]` is filled in.
    """
    n_sentences = len(node_starts) - 1
    cells, hidden = np.zeros((2, n_sentences, states.shape[2]), float32)
    buffers = buffers_for(n_sentences, recurrent)
    _run_lstm(tables, places, slot, node_starts, recurrent, direction, states, cells, hidden, buffers)


@in_place
def _run_lstm(
    tables: tuple[Floats, Floats],
    places: Ints,
    slot: int,
    node_starts: Ints,
    recurrent: QuantisedLinear,
    direction: int,
    states: Floats,
    cells: Floats,
    hidden: Floats,
    buffers: ProductBuffers,
) -> None:
    """Do the work of `run_lstm`. `cells` and `hidden` are (n_sentences, size), and start at zero."""
    n_unfinished, size = cells.shape
    integer_inputs, input_scales, gates = buffers
    for step in range(node_starts[1] - node_starts[0]):
        while node_starts[n_unfinished] - node_starts[n_unfinished - 1] <= step:
            n_unfinished -= 1
        multiply_into(hidden[:n_unfinished], recurrent, integer_inputs, input_scales, gates)
        for sentence in range(n_unfinished):
            node = node_starts[sentence + 1] - 1 - step if direction else node_starts[sentence] + step
            _lstm_step(word_row(tables, places[node], slot), gates[sentence], cells[sentence], hidden[sentence])
            for unit in range(size):
                states[node, direction, unit] = hidden[sentence, unit]


def list_arcs(
    as_word: Floats, as_head: Floats, distances: Floats, node_starts: Ints, sentences: Ints, shortlist: Shortlist
) -> None:
    """Score every arc of a group as `GraphScorer.arcs` does, and list each word's best heads.

    Args:
        as_word: (n_nodes, arc_dim). Each node's vector as a dependent, after the biaffine layer.
        as_head: (n_nodes, arc_dim). Each node's vector as a head.
        distances: (2 × reach + 1,). The bias of each distance from word to head. The middle one is the root's.
        node_starts: (n_sentences + 1,).
        sentences: (n_sentences,). The index of each sentence in the shortlist's treebank.
        shortlist: It is filled in.
    """
    scratch = np.empty(node_starts[1] - node_starts[0], float32)
    _list_arcs(as_word, as_head, distances, node_starts, sentences, shortlist, scratch)


@in_place
def _list_arcs(
    as_word: Floats,
    as_head: Floats,
    distances: Floats,
    node_starts: Ints,
    sentences: Ints,
    shortlist: Shortlist,
    scratch: Floats,
) -> None:
    """Do the work of `list_arcs`. `scratch` has room for the nodes of the longest sentence."""
    reach = len(distances) // 2
    for row in range(len(sentences)):
        heads = as_head[node_starts[row] : node_starts[row + 1]]
        scores = scratch[: len(heads)]
        for word in range(1, len(heads)):
            dependent = as_word[node_starts[row] + word]
            for node in range(len(heads)):
                distance = min(max(node - word, -reach), reach) if node else 0
                score = distances[reach + distance]
                for unit in range(len(dependent)):
                    score += dependent[unit] * heads[node, unit]
                scores[node] = score
            scores[word] = -np.inf
            log_softmax(scores)
            list_heads(shortlist, sentences[row], word - 1, scores)


def embed_words(projected: Floats, feature_vectors: Floats, feature_starts: Ints, features: Ints) -> Floats:
    """Add the vectors of each form's spelling to its projected vectors, and normalise the sum as a layer norm does.

    Args:
        projected: At least (n_forms, word_dim).
        feature_vectors: (n_known_features, word_dim).
        feature_starts, features: The (n_forms + 1,) places where each form's features start, and those features.

    Returns:
        (n_forms, word_dim).
    """
    words = projected[: len(feature_starts) - 1, : feature_vectors.shape[1]].copy()
    _embed_words(words, feature_vectors, feature_starts, features)
    return words


@in_place
def _embed_words(words: Floats, feature_vectors: Floats, feature_starts: Ints, features: Ints) -> None:
    """Do the work of `embed_words` in place on the (n_forms, word_dim) `words`."""
    for form in range(len(words)):
        word = words[form]
        for feature in features[feature_starts[form] : feature_starts[form + 1]]:
            for unit in range(len(word)):
                word[unit] += feature_vectors[feature, unit]
        total = float32(0)
        for value in word:
            total += value
        squares = float32(0)
        for unit in range(len(word)):
            word[unit] -= total / float32(len(word))
            squares += word[unit] * word[unit]
        scale = float32(1 / np.sqrt(squares / len(word) + 1e-5))
        for unit in range(len(word)):
            word[unit] *= scale
