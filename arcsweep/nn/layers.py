"""Compiled pieces of a network with one hidden layer, for one input at a time.

numba's cache does not notice a change here in the loops that call these. After one, delete `__pycache__`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from arcsweep.compiled import inlined, leaf
from arcsweep.treebank import Floats


@inlined
def word_row(tables: tuple[Floats, Floats], place: int, slot: int) -> Floats:
    """From the two tables of a `WordTable`."""
    kept, made = tables
    row: Floats = kept[place, slot] if place < len(kept) else made[place - len(kept), slot]
    return row


def _write_copy(context: Any, target: Any, source: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to, of = (context.make_array(kind)(context, builder, value) for kind, value in zip(kinds, values, strict=True))
        cgutils.raw_memcpy(builder, to.data, of.data, to.nitems, to.itemsize)

    kinds = target, source
    is_alike = target.dtype == source.dtype and target.layout == source.layout == "C"
    return (types.none(*kinds), write) if is_alike else None


_copy: Callable[..., None] = intrinsic(_write_copy)


@inlined
def copy_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Between contiguous arrays of one type. A loop would be vectorised wherever it is used, which compiles slowly."""
    _copy(target, source)


@leaf
def add_both(hidden: Floats, first: Floats, second: Floats) -> None:
    for unit in range(len(hidden)):
        hidden[unit] += first[unit] + second[unit]


@leaf
def score_classes(hidden: Floats, cube: bool, output: Floats, bias: Floats, active: NDArray[np.uint32], scores: Floats) -> None:
    """Activate `hidden` and multiply it by the (hidden, classes) `output`. ReLU leaves most rows of that unread.

    `active` is scratch space, as long as `hidden`.
    """
    count = 0
    for unit in range(len(hidden)):
        active[np.uint32(count)] = unit
        count += cube | (hidden[unit] > 0)
    if cube:
        for unit in range(len(hidden)):
            hidden[unit] *= hidden[unit] * hidden[unit]
    copy_into(scores, bias)
    for at in range(0, count - 3, 4):
        i, j, k, m = active[at], active[at + 1], active[at + 2], active[at + 3]
        a, b, c, d = hidden[i], hidden[j], hidden[k], hidden[m]
        for one in range(len(scores)):
            scores[one] += a * output[i, one] + b * output[j, one] + c * output[k, one] + d * output[m, one]
    for at in range(count - count % 4, count):
        i = active[at]
        a = hidden[i]
        for one in range(len(scores)):
            scores[one] += a * output[i, one]


@leaf
def argmax_between(scores: Floats, start: int, end: int) -> int:
    """The first place of the highest of `scores[start:end]`, and one of them even if none is a number."""
    found, highest = start, scores[start]
    for place in range(start + 1, end):
        if scores[np.uint32(place)] > highest:
            found, highest = place, scores[np.uint32(place)]
    return found


def padded_to_registers(output: Floats, bias: Floats) -> tuple[Floats, Floats]:
    """An output layer with classes that score 0 added, until its rows are whole vector registers."""
    extra = -len(bias) % 32
    return np.ascontiguousarray(np.pad(output, [(0, 0), (0, extra)])), np.pad(bias, (0, extra))
