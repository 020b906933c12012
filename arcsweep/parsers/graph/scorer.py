"""The layers that score heads, labels and tags (Dozat and Manning 2017), and the BiLSTM beneath them, in torch."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, nll_loss

from arcsweep.morphology import Morphology
from arcsweep.morphology.heads import MorphologyHeads
from arcsweep.nn.training import IGNORED, dropout
from arcsweep.parsers.classes import Classes

MORPHOLOGY_DIM = 128


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p * self.training)


class Scorer(nn.Module):
    """A sentence's nodes are the root, then its words. A subclass makes their vectors, and then calls `add_scorer`."""

    morphology: MorphologyHeads | None

    def add_scorer(
        self, classes: Classes, width: int, arc_dim: int, label_dim: int, label_hidden: int, rate: float, reach: int = 0
    ) -> None:
        """With no `label_hidden` units labels are linear. Each distance within `reach` words gets a learnt bias."""
        self.drop, self.reach = Dropout(rate), reach
        self.arc_word, self.arc_head, self.label_word, self.label_head = (
            nn.Sequential(nn.Linear(width, size), nn.GELU(), self.drop)
            for size in (arc_dim, arc_dim, label_dim, label_dim)
        )
        self.biaffine = nn.Linear(arc_dim, arc_dim)
        nn.init.zeros_(self.biaffine.weight)
        hidden = [nn.Linear(3 * label_dim, label_hidden), nn.GELU()] if label_hidden else []
        self.labeller = nn.Sequential(*hidden, nn.Linear(label_hidden or 3 * label_dim, len(classes.labels)))
        self.tagger = nn.Linear(width, len(classes.upos))
        self.distances = nn.Parameter(torch.zeros(2 * reach + 1)) if reach else None
        self.is_root_label = nn.Buffer(torch.arange(len(classes.labels)) < classes.root_labels, persistent=False)

    def add_morphology(self, morphology: Morphology, width: int) -> None:
        self.known, self.morphology = morphology, MorphologyHeads(morphology, MORPHOLOGY_DIM) if morphology else None
        if morphology:
            self.inflection = nn.Sequential(nn.Linear(width, MORPHOLOGY_DIM), nn.GELU(), self.drop)

    def arcs(self, nodes: Tensor, is_word: Tensor, words: slice = slice(None)) -> Tensor:
        """(sentences, words, nodes): the log probability of each head."""
        scores = (self.biaffine(self.arc_word(nodes[:, 1:][:, words])) @ self.arc_head(nodes).mT).float()
        places = torch.arange(nodes.shape[1], device=nodes.device)
        offsets = places - places[1:][words, None]
        if self.distances is not None:  # No word heads itself, so the bias for a distance of 0 is the root's.
            classes = (offsets * (places > 0)).clamp(-self.reach, self.reach) + self.reach
            scores = scores + self.distances.index_select(0, classes.flatten()).view_as(classes)
        barred = (offsets == 0) | (places > is_word.sum(1)[:, None, None])
        chances: Tensor = scores.masked_fill(barred, -torch.inf).log_softmax(2)
        return chances

    def labels(self, nodes: Tensor, heads: Tensor) -> Tensor:
        """(sentences, words, labels), for the arcs from these heads."""
        word, head = self.label_word(nodes[:, 1:]), _take(self.label_head(nodes), heads)
        scores: Tensor = self.labeller(torch.cat([word, head, word * head], 2)).float()
        return scores.masked_fill(self.is_root_label != (heads == 0)[..., None], -torch.inf)

    def tags(self, nodes: Tensor) -> Tensor:
        scores: Tensor = self.tagger(nodes[:, 1:]).float()
        return scores

    def inflections(self, nodes: Tensor) -> Tensor:
        """(sentences, words, units): the states from which lemmas and features are predicted, if they are."""
        states: Tensor = self.inflection(nodes[:, 1:]) if self.morphology else nodes[:, 1:, :0]
        return states

    def loss(self, nodes: Tensor, is_word: Tensor, targets: Tensor, tag_weight: float) -> Tensor:
        """Summed over words. `targets` is (sentences, words, 5): `Classes.targets`, then `Morphology.targets`."""
        heads, labels, tags = targets[..., :3].unbind(2)
        parts: list[tuple[Callable[..., Tensor], Tensor, Tensor]] = [
            (nll_loss, self.arcs(nodes, is_word), heads),
            (cross_entropy, self.labels(nodes, heads.clamp(min=0)), labels),
            (cross_entropy, self.tags(nodes), tags),
        ]
        of_heads, of_labels, of_tags = (
            loss(scores.flatten(0, 1), wanted.flatten(), ignore_index=IGNORED, reduction="sum")
            for loss, scores, wanted in parts
        )
        if self.morphology:
            states, wanted = self.inflections(nodes).flatten(0, 1), targets[..., 3:].flatten(0, 1)
            of_tags = of_tags + self.morphology.loss(states, wanted)
        return of_heads + of_labels + tag_weight * of_tags


def both_ways(rightward: nn.Module, leftward: nn.Module, nodes: Tensor, is_word: Tensor) -> Tensor:
    """Two LSTMs' states, side by side. Each sentence is reversed within its own length, so padding never reaches it."""
    places, last = torch.arange(nodes.shape[1], device=nodes.device), is_word.sum(1, keepdim=True)
    mirrored = torch.where(places <= last, last - places, places)
    with torch.autocast("cuda", enabled=False):  # cuDNN would take float16, in which small gradients are lost.
        nodes = nodes.float() if nodes.is_cuda else nodes
        return torch.cat([rightward(nodes)[0], _take(leftward(_take(nodes, mirrored))[0], mirrored)], 2)


def _take(values: Tensor, places: Tensor) -> Tensor:
    """`values[sentence, places[sentence]]` for each sentence."""
    rows = places + values.shape[1] * torch.arange(len(values), device=values.device)[:, None]
    return values.flatten(0, 1).index_select(0, rows.flatten()).view(*places.shape, -1)
