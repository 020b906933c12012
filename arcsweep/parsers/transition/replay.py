"""Scores every label of some arcs of a finished parse, by making its moves again. The search keeps only the best."""

from dataclasses import dataclass

import numpy as np

from arcsweep.compiled import in_place, leaf
from arcsweep.nn.layers import copy_into, score_classes
from arcsweep.parsers.transition.slots import Activations, DenseLayers, NodeRows, SlotTables, add_slots
from arcsweep.parsers.transition.system import (
    CURSORS,
    FRONT,
    SHIFT,
    STATE_ROWS,
    apply,
    can_attach,
    describe,
    reset,
    top_two,
)
from arcsweep.scores import Indices, log_softmax
from arcsweep.treebank import Floats, Ints


@dataclass(frozen=True)
class ReplayedLabels:
    """The transition parser's `LabelScores`.

    Attributes:
        labels: The labels of arcs between words.
        starts, rows, tables, layers, is_cube: What `decode` was given.
        heads, label_numbers: What it returned, each (n_words,).
    """

    labels: list[str]
    starts: Ints
    rows: NodeRows
    tables: SlotTables
    layers: DenseLayers
    is_cube: bool
    heads: Ints
    label_numbers: Ints

    def scores(self, words: Indices) -> Floats:
        distinct, places = np.unique(words, return_inverse=True)
        wanted_rows = np.full(len(self.heads), -1, np.int32)
        wanted_rows[distinct] = np.arange(len(distinct))
        sentences = np.unique(self.starts.searchsorted(distinct, "right") - 1)
        logits = np.zeros((len(distinct), len(self.labels)), np.float32)
        space = np.empty(STATE_ROWS * (len(self.heads) + 2), np.int32)
        network = (self.rows, self.tables, self.layers, self.is_cube, Activations.empty(self.layers))
        _replay(self.starts, sentences, self.heads, self.label_numbers, *network, space, wanted_rows, logits)
        return log_softmax(logits)[places]


@in_place
def _replay(
    starts: Ints,
    sentences: Indices,
    heads: Ints,
    labels: Ints,
    rows: NodeRows,
    tables: SlotTables,
    layers: DenseLayers,
    is_cube: bool,
    activations: Activations,
    space: Ints,
    wanted_rows: Ints,
    logits: Floats,
) -> None:
    """Fill in the (n_wanted, n_labels) `logits`. The (n_words,) `wanted_rows` gives each word's row there, or -1."""
    nodes, node_labels, hidden, active, scores = activations
    n_labels = len(tables.labels)
    for sentence in sentences:
        first = starts[sentence]
        n_words = starts[sentence + 1] - first
        state = space[: STATE_ROWS * (n_words + 2)].reshape(STATE_ROWS, n_words + 2)
        reset(state, n_labels)
        for _ in range(2 * n_words - 1):
            dependent, first_move = _next_arc(state, heads[first : first + n_words], n_labels)
            if not dependent:
                apply(state, SHIFT, n_labels)
                continue
            word = first + dependent - 1
            if wanted_rows[word] >= 0:
                describe(state, first, len(heads), nodes, node_labels)
                copy_into(hidden, layers.hidden_bias)
                add_slots(hidden, nodes, node_labels, rows, tables)
                score_classes(hidden, is_cube, layers.output, layers.output_bias, active, scores)
                for label in range(n_labels):
                    logits[wanted_rows[word], label] = scores[first_move + label]
            apply(state, first_move + labels[word], n_labels)


@leaf
def _next_arc(state: Ints, heads: Ints, n_labels: int) -> tuple[int, int]:
    """Return the node that is attached next, and the first of the moves to that side. Both are 0 if a shift is next."""
    if not can_attach(state):
        return 0, 0
    below, top = top_two(state)
    if heads[below - 1] == top:
        return below, 1
    is_complete = heads[top - 1] == below
    for later in range(state[CURSORS, FRONT], len(heads) + 1):
        is_complete = is_complete and heads[later - 1] != top
    return (top, 1 + n_labels) if is_complete else (0, 0)
