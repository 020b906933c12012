"""Starts a torch network from the weights of a parent model that knows fewer words, tags or labels.

A weight with a row for each word or class has another size in the new network. Its `RowNames` say what each row stands
for, so that `inherit` can move the parent's rows to their new places.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import torch

from arcsweep.files.arrays import Arrays
from arcsweep.morphology import Morphology
from arcsweep.nn.vocabulary import RESERVED, UNKNOWN, Vocabulary

_ZEROS = -1  # The index of a row of zeros that is put after the parent's rows.


class RowNames(NamedTuple):
    """What each row of a weight stands for, in the parent's network and in the new one."""

    old: Sequence[Hashable]
    new: Sequence[Hashable]
    unknown: int = _ZEROS  # The parent's row that a row with a new name starts from. By default it starts at zero.
    axis: int = 0  # The axis along which the rows lie.


def inherit(network: torch.nn.Module, weights: Arrays, rows: Mapping[str, RowNames]) -> None:
    """Copy a parent's weights into a network. A weight that the parent lacks keeps its initial value.

    Args:
        network: The new network, which is changed in place.
        weights: The parent's weights, by the names that they have in a `state_dict`.
        rows: The names of the rows of each weight whose size may differ, under the name of that weight or of its
            layer. Every other weight must have the same shape in both.
    """
    for name, tensor in network.state_dict().items():
        if name not in weights:
            continue
        inherited = torch.tensor(weights[name])
        layer, _, _ = name.rpartition(".")
        row_names = rows.get(name) or rows.get(layer)
        if row_names:
            _copy_rows(tensor, inherited, row_names)
        else:
            tensor.copy_(inherited)


def _copy_rows(target: torch.Tensor, source: torch.Tensor, names: RowNames) -> None:
    """Copy each row of the source to the target's row of the same name. The other axes have the same sizes in both."""
    old_rows = source.movedim(names.axis, 0)
    old_rows = torch.cat([old_rows, old_rows.new_zeros(1, *old_rows.shape[1:])])
    old_places = {name: place for place, name in enumerate(names.old)}
    places = [old_places.get(name, names.unknown) for name in names.new]
    target.movedim(names.axis, 0)[: len(places)] = old_rows[places]


def reserved_rows(old: Sequence[str], new: Sequence[str]) -> RowNames:
    """Name the rows of a table that opens with the reserved ones. A new item starts as the parent saw it: unknown."""
    return RowNames([*range(RESERVED), *old], [*range(RESERVED), *new], unknown=UNKNOWN)


def word_rows(old: Vocabulary, new: Vocabulary) -> dict[str, RowNames]:
    """Name the rows of the weight `words`, a table of trained word vectors."""
    return {"words": reserved_rows(old.words, new.words)}


def spelling_rows(old: list[int], new: list[int]) -> dict[str, RowNames]:
    """Name the rows of the weight `features`, a table whose first row is for any unknown feature of spelling."""
    return {"features": RowNames([None, *old], [None, *new], unknown=0)}


def morphology_rows(old: Morphology, new: Morphology) -> dict[str, RowNames]:
    """Name the rows of the layer `morphology`, which scores lemmas and features."""
    return {
        "morphology": RowNames(old.class_names, new.class_names),
        "morphology.shared": RowNames(old.trait_names, new.trait_names),
    }
