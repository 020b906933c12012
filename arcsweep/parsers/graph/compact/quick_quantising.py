"""Quantises weights for `products.py` fast enough to do so at every step of training."""

import math

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place
from arcsweep.parsers.graph.integer.products import COLUMN_LIMIT, WEIGHT_LIMIT, QuantisedLinear, Shorts
from arcsweep.parsers.graph.integer.tile import COLUMNS
from arcsweep.treebank import Floats


def quantised_both_ways(weights: Floats) -> tuple[QuantisedLinear, QuantisedLinear]:
    """Return layers with no bias for (n_outputs, n_inputs) weights and for their transpose. They share one scale."""
    n_outputs, n_inputs = weights.shape
    integers = np.zeros((n_outputs + -n_outputs % COLUMNS, n_inputs + -n_inputs % COLUMNS), np.int16)
    scale = _round_to_integers(weights, np.zeros(n_inputs, np.float32), integers)
    forwards = _empty_layer(n_outputs, n_inputs, scale)
    backwards = _empty_layer(n_inputs, n_outputs, scale)
    _lay_out_rows(integers.view(np.uint32), forwards.panels.view(np.uint32)[..., 0])
    _lay_out_columns(integers.view(np.uint16), backwards.panels.view(np.uint32).reshape(len(backwards.panels), -1))
    return forwards, backwards


def _empty_layer(n_outputs: int, n_inputs: int, scale: float) -> QuantisedLinear:
    n_panels = math.ceil(n_outputs / COLUMNS)
    panels = np.empty((n_panels, math.ceil(n_inputs / 2), COLUMNS, 2), np.int16)
    padded_outputs = n_panels * COLUMNS
    return QuantisedLinear(panels, np.full(padded_outputs, scale, np.float32), np.zeros(padded_outputs, np.float32))


@in_place
def _round_to_integers(weights: Floats, column_sums: Floats, integers: Shorts) -> float:
    """Fill in the weights as integers, and return their scale. `column_sums` starts at zero, and is scratch space."""
    n_rows, n_columns = weights.shape
    largest_sum = np.float32(0)
    largest_squares = np.float32(0)
    for row in range(n_rows):
        row_sum = squares = np.float32(0)
        for column in range(n_columns):
            size = abs(weights[row, column])
            column_sums[column] += size
            row_sum += size
            squares += size * size
        largest_sum = max(largest_sum, row_sum)
        largest_squares = max(largest_squares, squares)
    for column_sum in column_sums:
        largest_sum = max(largest_sum, column_sum)
    # No weight is larger than its row's length, and sums vectorise where a maximum does not.
    for_each_weight = np.sqrt(largest_squares) / (WEIGHT_LIMIT - 1)
    scale = max(for_each_weight, largest_sum / (COLUMN_LIMIT - n_rows - n_columns)) + 1e-30
    inverse_scale = np.float32(1 / scale)
    for row in range(n_rows):
        for column in range(n_columns):
            integers[row, column] = np.int32(np.rint(weights[row, column] * inverse_scale))
    return float(scale)


@in_place
def _lay_out_rows(pairs: NDArray[np.uint32], panels: NDArray[np.uint32]) -> None:
    """Fill in (n_panels, pairs of inputs, COLUMNS) panels from a row of pairs of weights for each output."""
    n_panels, n_pairs, _ = panels.shape
    for panel in range(n_panels):
        for column in range(COLUMNS):
            for pair in range(n_pairs):
                panels[panel, pair, column] = pairs[panel * COLUMNS + column, pair]


@in_place
def _lay_out_columns(weights: NDArray[np.uint16], panels: NDArray[np.uint32]) -> None:
    """Fill in (n_panels, pairs of inputs × COLUMNS) panels from a row of weights for each input."""
    for panel in range(len(panels)):
        for pair in range(panels.shape[1] // COLUMNS):
            first = weights[2 * pair, panel * COLUMNS :]
            second = weights[2 * pair + 1, panel * COLUMNS :]
            packed = panels[panel, pair * COLUMNS :]
            for column in range(COLUMNS):
                packed[column] = first[column] | (second[column] << 16)
