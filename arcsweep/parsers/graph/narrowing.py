"""Cuts a graph parser's last layers down to the rows of a repertoire, without torch."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from arcsweep.files.arrays import Arrays
from arcsweep.morphology import Morphology
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.repertoire import Repertoire
from arcsweep.treebank import Floats

_MORPHOLOGY_LAYERS = ("morphology.", "inflection.")


class NarrowsLayers:
    """A mixin that makes a graph parser `Narrowing`. It is a dataclass with the fields below."""

    if TYPE_CHECKING:
        __dataclass_fields__: ClassVar[dict[str, Any]]

    classes: Classes
    morphology: Morphology
    weights: Arrays

    def narrowed(self, repertoire: Repertoire) -> Self:
        weights = _narrowed_weights(self.weights, Repertoire(self.classes, self.morphology), repertoire)
        return replace(self, classes=repertoire.classes, morphology=repertoire.morphology, weights=weights)


def _narrowed_weights(weights: Arrays, old: Repertoire, new: Repertoire) -> Arrays:
    """Return the weights of a network that scores only `new`, from those of a `GraphScorer` that scores `old`.

    A network has room for only so many lemma scripts, so `old` may lack a rare one. That is scored by its traits alone.
    """
    labeller = max(name for name in weights if name.startswith("labeller.")).rpartition(".")[0]
    rows: dict[str, tuple[Sequence[Hashable], Sequence[Hashable]]] = {}
    for kind in ("weight", "bias"):
        rows[f"tagger.{kind}"] = old.classes.tag_names, new.classes.tag_names
        rows[f"{labeller}.{kind}"] = old.classes.label_names, new.classes.label_names
    if new.morphology:
        rows["morphology.own"] = rows["morphology.bias"] = old.morphology.class_names, new.morphology.class_names
        rows["morphology.shared"] = old.morphology.trait_names, new.morphology.trait_names
    else:
        weights = {name: array for name, array in weights.items() if not name.startswith(_MORPHOLOGY_LAYERS)}
    return weights | {name: _named_rows(weights[name], *names) for name, names in rows.items()}


def _named_rows(array: Floats, names: Sequence[Hashable], wanted: Sequence[Hashable]) -> Floats:
    """Return the (len(wanted), ...) rows of a (len(names), ...) array that have these names, or zeros for new names."""
    places = {name: place for place, name in enumerate(names)}
    padded = np.concatenate([array, np.zeros((1, *array.shape[1:]), array.dtype)])
    return padded[[places.get(name, len(array)) for name in wanted]]
