"""The compiled loop that runs the tagger's network, a word at a time."""

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place
from arcsweep.nn.layers import argmax_between, copy_into, score_classes, word_row
from arcsweep.treebank import Floats, Ints

WINDOW = 5  # The number of words that the tagger sees, with the one that it tags in the middle.
MARGIN = WINDOW // 2  # The number of words that it sees on each side.


@in_place
def classify_words(
    starts: Ints,
    places: Ints,
    tables: tuple[Floats, Floats],
    layers: tuple[Floats, Floats, Floats],
    class_count: int,
    states: Floats,
    classes: Ints,
    scratch: tuple[Floats, NDArray[np.uint32], Floats],
) -> None:
    """Fill in each word's class and its hidden state.

    Args:
        starts: (sentences + 1,). The first word of each sentence, and the end of the last.
        places: (words,). Each word's place in the tables. Place 0 is the padding beyond a sentence's ends.
        tables: The two tables of a `WordTable`, each (rows, WINDOW, hidden).
        layers: The hidden bias (hidden,), the output weights (hidden, outputs) and the output bias (outputs,).
        class_count: How many of the outputs are classes. The others only fill out the vector registers.
        states: (words, hidden), to be filled. It is (words, 0) if the states are not wanted.
        classes: (words,), to be filled.
        scratch: Working space for one word, of the shapes (hidden,), (hidden,) and (outputs,).
    """
    hidden_bias, output, output_bias = layers
    hidden, active, scores = scratch
    for sentence in range(len(starts) - 1):
        first = starts[sentence]
        end = starts[sentence + 1]
        for word in range(first, end):
            copy_into(hidden, hidden_bias)
            for slot in range(WINDOW):
                neighbour = word + slot - MARGIN
                place = places[neighbour] if first <= neighbour < end else 0
                row = word_row(tables, place, slot)
                for unit in range(len(hidden)):
                    hidden[unit] += row[unit]
            for unit in range(states.shape[1]):
                states[word, unit] = max(hidden[unit], 0)
            score_classes(hidden, False, output, output_bias, active, scores)  # The activation is ReLU, not the cube.
            classes[word] = argmax_between(scores, 0, class_count)
