"""What every graph parser settles before it trains: what it predicts, what it inherits, and how it decodes."""

from typing import Protocol

import numpy as np

from arcsweep.annotation.trees import has_crossing_arcs
from arcsweep.decoders import Decoder
from arcsweep.inheritance import RowNames, morphology_rows
from arcsweep.morphology import Morphology
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.scorer import GraphScorer
from arcsweep.treebank import NO_HEAD, Ints, Treebank

FEW_CROSSING = 0.1  # If a smaller share of a corpus's sentences has crossing arcs, it is decoded as projective.


class ParentParser(Protocol):
    """A graph parser that is being fine-tuned."""

    classes: Classes
    morphology: Morphology


def outputs_of(bank: Treebank, parent: ParentParser | None) -> tuple[Classes, Morphology]:
    """Return what a network is to predict: all that these trees have, and all that its parent could predict."""
    classes = Classes.of(bank)
    morphology = Morphology.of(bank)
    if parent:
        return parent.classes.extended(classes), parent.morphology.extended(morphology)
    return classes, morphology


def word_targets(bank: Treebank, classes: Classes, morphology: Morphology) -> Ints:
    """Return (words, 5): each word's head, label and pair of tags, and then its two `Morphology.targets`."""
    return np.hstack([classes.targets(bank), morphology.targets(bank)])


def output_rows(parent: ParentParser, scorer: GraphScorer, classes: Classes) -> dict[str, RowNames]:
    """Name the rows of a scorer's last layers, and of its parent's, for `inherit`."""
    last_label_layer = f"labeller.{len(scorer.labeller) - 1}"
    known_tags = parent.classes.tag_names
    # A tag that the parent lacks starts as its UPOS alone, which a parent that learnt no XPOS has.
    tags = [(upos, xpos if (upos, xpos) in known_tags else "_") for upos, xpos in classes.tag_names]
    return {
        "tagger": RowNames(known_tags, tags),
        last_label_layer: RowNames(parent.classes.label_names, classes.label_names),
        **morphology_rows(parent.morphology, scorer.known_morphology),
    }


def decoder_for(bank: Treebank) -> Decoder:
    """Choose a decoder. Projective trees are the better guess where few training sentences have crossing arcs."""
    annotated = [heads for heads in bank.split(bank.heads.tolist()) if max(heads) != NO_HEAD]
    crossing = sum(map(has_crossing_arcs, annotated))
    return "eisner" if crossing < FEW_CROSSING * len(annotated) else "chu-liu-edmonds"
