"""What the graph parsers' training loops share."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from arcsweep.annotation.trees import has_crossing_arcs
from arcsweep.decoders import Decoder
from arcsweep.inheritance import Rows, morphology_rows
from arcsweep.morphology import Morphology
from arcsweep.nn.training import set_learning_rate, tag_classes
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.scorer import Scorer
from arcsweep.treebank import Treebank

FEW_CROSSING = 0.1


def classes_of(bank: Treebank) -> Classes:
    upos, xpos, _ = tag_classes(bank)
    at_root, others = (
        sorted(set(bank.labels.take(np.flatnonzero(arcs)).values) - {"_"}) or ["_"]
        for arcs in (bank.heads == 0, bank.heads > 0)
    )
    return Classes(upos, xpos, at_root + others, len(at_root))


class Start(Protocol):
    """A graph parser to fine-tune."""

    classes: Classes
    morphology: Morphology


def outputs_of(bank: Treebank, start: Start | None) -> tuple[Classes, Morphology]:
    """What a network is to predict: all that these trees have, and all that it could before."""
    classes, morphology = classes_of(bank), Morphology.of(bank)
    return (start.classes.extended(classes), start.morphology.extended(morphology)) if start else (classes, morphology)


def output_rows(start: Start, scorer: Scorer, classes: Classes) -> dict[str, Rows]:
    """How the rows of a scorer's last layers follow from those of the parser that it starts from."""
    return morphology_rows(start.morphology, scorer.known) | {
        "tagger": Rows(start.classes.tag_names, classes.tag_names),
        f"labeller.{len(scorer.labeller) - 1}": Rows(start.classes.label_names, classes.label_names),
    }


def decoder_for(bank: Treebank) -> Decoder:
    """Projective trees are the better guess where few training sentences have crossing arcs."""
    crossing = sum(map(has_crossing_arcs, bank.split(bank.heads.tolist())))
    return "eisner" if crossing < FEW_CROSSING * len(bank) else "chu-liu-edmonds"


def alike(
    sizes: NDArray[Any], lengths: NDArray[Any], words: int, rng: np.random.Generator | None = None
) -> Iterator[NDArray[Any]]:
    """The indices of sentences of these `lengths`, in batches of about so many words and of like `sizes`.

    Such batches need little padding. `rng` varies them.
    """
    order = np.argsort(sizes * rng.uniform(0.9, 1.1, len(sizes)) if rng else sizes, kind="stable")
    ends = np.cumsum(lengths[order])
    return (batch for batch in np.split(order, np.flatnonzero(np.diff(ends // words)) + 1) if len(batch))


def rate_at(done: float, warm_up: float) -> float:
    """The share of the highest learning rate, which rises in a line from zero and then falls to zero."""
    return min(done / warm_up, (1 - done) / (1 - warm_up))


def descend(network: torch.nn.Module, optimiser: Any, loss: torch.Tensor, rate: float, clip: float) -> None:
    set_learning_rate(optimiser, rate)
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), clip, foreach=True)
    optimiser.step()
