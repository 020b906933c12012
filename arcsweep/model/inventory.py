"""The labels, tags and features that a model chooses among."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from arcsweep.model import Model
from arcsweep.morphology import NO_MORPHOLOGY, Morphology
from arcsweep.morphology.prediction import Inflects
from arcsweep.parsers.classes import Classes, Classifying
from arcsweep.parsers.ensemble.parser import EnsembleParser


@dataclass(frozen=True)
class Inventory:
    """The labels, tags and features that a model can give. What its parts cannot list is empty."""

    root_labels: list[str]  # The labels of arcs from the root.
    labels: list[str]  # The labels of arcs between words.
    tags: dict[str, list[str]]  # For each UPOS, the XPOS that training saw with it.
    features: dict[str, list[str]]  # For each UPOS, the features that training saw with it, such as `Number=Sing`.


def inventory_of(model: Model) -> Inventory:
    """Gather a model's labels, tags and features from whichever parts predict them."""
    classes = model.parser.classes if isinstance(model.parser, Classifying) else Classes([], [], [], 0)
    tag_source = model.tagger or classes
    return Inventory(
        root_labels=classes.labels[: classes.root_labels],
        labels=sorted(classes.labels[classes.root_labels :]),
        tags=_by_tag(zip(tag_source.upos, tag_source.xpos, strict=True)),
        features=_by_tag(_tagged_features(morphology_of(model))),
    )


def morphology_of(model: Model) -> Morphology:
    """Return what training showed of lemmas and features, from whichever part predicts them."""
    for part in (model.parser, model.tagger):
        if isinstance(part, Inflects | EnsembleParser) and part.morphology:
            return part.morphology
    return NO_MORPHOLOGY


def _tagged_features(morphology: Morphology) -> Iterator[tuple[str, str]]:
    """Yield each UPOS with each feature that it may have."""
    for upos, class_numbers in morphology.classes.items():
        # The first classes are bundles of features. The others are rules for lemmas.
        bundles = [morphology.bundles[number] for number in class_numbers if number < len(morphology.bundles)]
        for bundle in bundles:
            if bundle != "_":
                yield from ((upos, feature) for feature in bundle.split("|"))


def _by_tag(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Group pairs of a tag and a value by their tags, sorted and without repeats."""
    values_of = defaultdict(list)
    for tag, value in sorted(set(pairs)):
        values_of[tag].append(value)
    return dict(values_of)
