"""The labels, tags and features that a model chooses among."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from arcsweep.model import Model
from arcsweep.morphology import NO_MORPHOLOGY, Morphology
from arcsweep.morphology.prediction import Inflects
from arcsweep.parsers.classes import Classes


@runtime_checkable
class Classifying(Protocol):
    """What a parser provides if it can list its labels. One that does not tag lists no tags."""

    @property
    def classes(self) -> Classes: ...


@dataclass(frozen=True)
class Inventory:
    root_labels: list[str]
    labels: list[str]  # Of arcs between words.
    tags: dict[str, list[str]]  # Each UPOS, and the XPOS that training saw with it.
    features: dict[str, list[str]]  # By UPOS, such as `Number=Sing`.


def inventory_of(model: Model) -> Inventory:
    classes = model.parser.classes if isinstance(model.parser, Classifying) else Classes([], [], [], 0)
    tagging, morphology = model.tagger or classes, morphology_of(model)
    features = (
        (tag, feature)
        for tag, numbers in morphology.classes.items()
        for number in numbers
        if number < len(morphology.bundles) and morphology.bundles[number] != "_"
        for feature in morphology.bundles[number].split("|")
    )
    return Inventory(
        classes.labels[: classes.root_labels],
        sorted(classes.labels[classes.root_labels :]),
        _by_tag(zip(tagging.upos, tagging.xpos, strict=True)),
        _by_tag(features),
    )


def morphology_of(model: Model) -> Morphology:
    """What training showed of lemmas and features, from whichever part predicts them."""
    known = (part.morphology for part in (model.parser, model.tagger) if isinstance(part, Inflects))
    return next(filter(None, known), NO_MORPHOLOGY)


def _by_tag(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for tag, value in sorted(set(pairs)):
        found[tag].append(value)
    return dict(found)
