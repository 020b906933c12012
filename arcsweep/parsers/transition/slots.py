"""The network as the compiled loops read it, and the sum that gives its hidden layer in one state."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import inlined
from arcsweep.nn.layers import add_both, word_row
from arcsweep.parsers.transition.system import (
    FIRST_LABELLED_SLOT,
    LABELLED_NODES,
    NODES,
)
from arcsweep.treebank import Floats, Ints


class NodeRows(NamedTuple):
    """Where the decoder finds each node in the `SlotTables`.

    Attributes:
        words: (n_words + 1,). The place of each word, and then of the root, in the words' tables.
        tags: (n_words + 2,). The row of each word, of the root and of no node in the tags' table.
        word_slots: (NODES,). Each slot's place among those of the words' tables, or -1 if it sees no word.
    """

    words: Ints
    tags: Ints
    word_slots: Ints


class SlotTables(NamedTuple):
    """What each item adds to the hidden layer from each slot, less what an empty slot adds.

    Attributes:
        words: The two (rows, n_word_slots, hidden) tables of a `WordTable`.
        tags: (rows, NODES, hidden).
        labels: (n_labels, LABELLED_NODES, hidden).
    """

    words: tuple[Floats, Floats]
    tags: Floats
    labels: Floats


class DenseLayers(NamedTuple):
    """The (hidden,) bias with every slot empty, the (hidden, n_moves) output matrix and its (n_moves,) bias."""

    hidden_bias: Floats
    output: Floats
    output_bias: Floats


class Activations(NamedTuple):
    """The working arrays for running the network on one state. `describe` and `score_classes` fill them."""

    nodes: Ints
    node_labels: Ints
    hidden: Floats
    active: NDArray[np.uint32]
    scores: Floats

    @classmethod
    def empty(cls, layers: DenseLayers) -> Self:
        return cls(
            nodes=np.empty(NODES, np.int32),
            node_labels=np.empty(LABELLED_NODES, np.int32),
            hidden=np.empty(len(layers.hidden_bias), np.float32),
            active=np.empty(len(layers.hidden_bias), np.uint32),
            scores=np.empty(len(layers.output_bias), np.float32),
        )


@inlined
def add_slots(hidden: Floats, nodes: Ints, node_labels: Ints, rows: NodeRows, tables: SlotTables) -> None:
    """Add to the (hidden,) layer what each filled slot adds. What an empty slot adds is in the bias."""
    for slot in range(NODES):
        node = nodes[slot]
        if node < len(rows.words):
            tag = tables.tags[rows.tags[node], slot]
            label_slot = slot - FIRST_LABELLED_SLOT
            if label_slot < 0:
                add_both(hidden, tag, word_row(tables.words, rows.words[node], slot))
            elif rows.word_slots[slot] < 0:
                add_both(hidden, tag, tables.labels[node_labels[label_slot], label_slot])
            else:
                word = word_row(tables.words, rows.words[node], rows.word_slots[slot])
                label = tables.labels[node_labels[label_slot], label_slot]
                for unit in range(len(hidden)):
                    hidden[unit] += tag[unit] + word[unit] + label[unit]
