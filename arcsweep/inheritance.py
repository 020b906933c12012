"""Starts a torch network from the weights of a model that knows fewer words, tags or labels."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import torch

from arcsweep.files.arrays import Arrays
from arcsweep.morphology import Morphology
from arcsweep.nn.vocabulary import RESERVED, UNKNOWN, Vocabulary


class Rows(NamedTuple):
    """What the rows of a weight stand for, in the old network and in the new."""

    old: Sequence[Hashable]
    new: Sequence[Hashable]
    unknown: int = -1  # The old row that a new one starts as. By default it starts at zero.
    axis: int = 0


def inherit(network: torch.nn.Module, weights: Arrays, rows: Mapping[str, Rows]) -> None:
    """Copy the weights in. `rows` is keyed by the name of a weight or of its layer, and all others keep their shape."""
    for name, tensor in network.state_dict().items():
        if name not in weights:
            continue
        values = torch.tensor(weights[name])
        if named := rows.get(name) or rows.get(name.rpartition(".")[0]):
            values, places = values.movedim(named.axis, 0), {item: row for row, item in enumerate(named.old)}
            values = torch.cat([values, values.new_zeros(1, *values.shape[1:])])
            taken = [places.get(item, named.unknown) for item in named.new]
            tensor.movedim(named.axis, 0)[: len(taken)] = values[taken]
        else:
            tensor.copy_(values)


def reserved_rows(old: Sequence[str], new: Sequence[str]) -> Rows:
    """Of a table that opens with the reserved rows. A new item starts as the old network saw it: unknown."""
    return Rows([*range(RESERVED), *old], [*range(RESERVED), *new], UNKNOWN)


def word_rows(old: Vocabulary, new: Vocabulary) -> dict[str, Rows]:
    return {"words": reserved_rows(old.words, new.words)}


def spelling_rows(old: list[int], new: list[int]) -> dict[str, Rows]:
    """Of a table whose first row is for unknown features."""
    return {"features": Rows([None, *old], [None, *new], 0)}


def morphology_rows(old: Morphology, new: Morphology) -> dict[str, Rows]:
    return {
        "morphology": Rows(old.class_names, new.class_names),
        "morphology.shared": Rows(old.trait_names, new.trait_names),
    }
