"""The layers that score heads, labels and tags (Dozat and Manning 2017), and the BiLSTM beneath them, in torch.

A sentence's *nodes* are the root and then its words, so a head's number is the index of its node. The sentences of a
batch are padded to one length, and `is_word`, of the shape (sentences, words), is false for the padding.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, nll_loss

from arcsweep.morphology import Morphology
from arcsweep.morphology.heads import MorphologyHeads
from arcsweep.nn.targets import IGNORED
from arcsweep.parsers.classes import Classes

MORPHOLOGY_DIM = 128  # The size of the state from which a word's lemma and features are predicted.


class GraphScorer(nn.Module):
    """The base of a graph parser's network. A subclass makes the nodes' vectors, and this class scores them.

    A subclass creates its own layers first, and then calls `add_scoring_layers`.
    """

    morphology: MorphologyHeads | None

    def add_scoring_layers(
        self,
        classes: Classes,
        morphology: Morphology,
        *,
        width: int,
        arc_dim: int,
        label_dim: int,
        drop: nn.Dropout,
        label_hidden: int = 0,
        reach: int = 0,
    ) -> None:
        """Create the layers that score the nodes' vectors.

        Args:
            classes: The labels and the tags to predict.
            morphology: The lemmas and the features to predict, which may be none.
            width: The size of a node's vector.
            arc_dim: The size to which a node is projected to score arcs.
            label_dim: The size to which a node is projected to score labels.
            drop: The dropout layer, which a subclass may use too.
            label_hidden: The number of hidden units in the labeller. With 0 it is linear.
            reach: Each distance from a word to its head, up to so many words, gets a learnt bias. With 0 none does.
        """
        self.known_morphology = morphology
        self.reach = reach
        self.drop = drop
        self.arc_word = self._projection(width, arc_dim)
        self.arc_head = self._projection(width, arc_dim)
        self.label_word = self._projection(width, label_dim)
        self.label_head = self._projection(width, label_dim)
        self.biaffine = nn.Linear(arc_dim, arc_dim)
        nn.init.zeros_(self.biaffine.weight)
        self.labeller = _labeller(3 * label_dim, label_hidden, len(classes.labels))
        self.tagger = nn.Linear(width, len(classes.upos))
        self.distances = nn.Parameter(torch.zeros(2 * reach + 1)) if reach else None
        self.is_root_label = nn.Buffer(torch.arange(len(classes.labels)) < classes.root_labels, persistent=False)
        if morphology:
            self.morphology = MorphologyHeads(morphology, MORPHOLOGY_DIM)
            self.inflection = self._projection(width, MORPHOLOGY_DIM)
        else:
            self.morphology = None

    def _projection(self, width: int, size: int) -> nn.Sequential:
        return nn.Sequential(nn.Linear(width, size), nn.GELU(), self.drop)

    def arcs(self, nodes: Tensor, is_word: Tensor, words: slice = slice(None)) -> Tensor:
        """Score every possible head of some words.

        Args:
            nodes: (sentences, nodes, width).
            is_word: (sentences, words).
            words: The words of each sentence to score, counted from 0. By default it is all of them.

        Returns:
            (sentences, scored words, nodes): the log probability of each head. It is -inf for the word itself and for
            padding.
        """
        as_dependent = self.biaffine(self.arc_word(nodes[:, 1:][:, words]))
        as_head = self.arc_head(nodes)
        scores = (as_dependent @ as_head.mT).float()
        heads = torch.arange(nodes.shape[1], device=nodes.device)
        offsets = heads - heads[1:][words, None]  # (scored words, nodes): how far to its right each head is.
        if self.distances is not None:
            # No word heads itself, so the bias for a distance of 0 is used for the root.
            buckets = offsets.masked_fill(heads == 0, 0).clamp(-self.reach, self.reach) + self.reach
            scores = scores + self.distances.index_select(0, buckets.flatten()).view_as(buckets)
        is_padding = heads > is_word.sum(1)[:, None, None]
        log_probabilities: Tensor = scores.masked_fill((offsets == 0) | is_padding, -torch.inf).log_softmax(2)
        return log_probabilities

    def labels(self, nodes: Tensor, heads: Tensor) -> Tensor:
        """Score the labels of the arcs from given heads.

        Args:
            nodes: (sentences, nodes, width).
            heads: (sentences, words).

        Returns:
            (sentences, words, labels). Only the root's labels are finite for an arc from the root, and only the others
            for any other arc.
        """
        word = self.label_word(nodes[:, 1:])
        head = _take(self.label_head(nodes), heads)
        is_root_arc = (heads == 0)[..., None]
        return self.label_logits(word, head).masked_fill(self.is_root_label != is_root_arc, -torch.inf)

    def label_logits(self, word: Tensor, head: Tensor) -> Tensor:
        """Score every label, from the (..., label_dim) results of `label_word` and `label_head`, as (..., labels)."""
        logits: Tensor = self.labeller(torch.cat([word, head, word * head], -1)).float()
        return logits

    def tags(self, nodes: Tensor) -> Tensor:
        """Score each word's pair of tags, from (sentences, nodes, width) to (sentences, words, pairs)."""
        scores: Tensor = self.tagger(nodes[:, 1:]).float()
        return scores

    def inflections(self, nodes: Tensor) -> Tensor:
        """Make the states from which lemmas and features are predicted.

        Args:
            nodes: (sentences, nodes, width).

        Returns:
            (sentences, words, MORPHOLOGY_DIM), or (sentences, words, 0) if the network predicts neither.
        """
        if not self.morphology:
            return nodes[:, 1:, :0]
        states: Tensor = self.inflection(nodes[:, 1:])
        return states

    def loss(self, nodes: Tensor, is_word: Tensor, targets: Tensor, tag_weight: float) -> Tensor:
        """Return the loss of all that the network predicts, summed over words. Labels are scored on the gold arcs.

        Args:
            nodes: (sentences, nodes, width).
            is_word: (sentences, words).
            targets: (sentences, words, 5): a word's row of `word_targets`, or `IGNORED` for padding.
            tag_weight: The weight of the tags, lemmas and features. Heads and labels weigh 1.
        """
        heads, labels, tags = targets[..., :3].flatten(0, 1).unbind(1)
        arc_scores = self.arcs(nodes, is_word).flatten(0, 1)
        label_scores = self.labels(nodes, targets[..., 0].clamp(min=0)).flatten(0, 1)
        tag_scores = self.tags(nodes).flatten(0, 1)
        head_loss = nll_loss(arc_scores, heads, ignore_index=IGNORED, reduction="sum")
        label_loss = cross_entropy(label_scores, labels, ignore_index=IGNORED, reduction="sum")
        tag_loss = cross_entropy(tag_scores, tags, ignore_index=IGNORED, reduction="sum")
        if self.morphology:
            states = self.inflections(nodes).flatten(0, 1)
            tag_loss = tag_loss + self.morphology.loss(states, targets[..., 3:].flatten(0, 1))
        return head_loss + label_loss + tag_weight * tag_loss


def _labeller(inputs: int, hidden: int, labels: int) -> nn.Sequential:
    if hidden:
        return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, labels))
    return nn.Sequential(nn.Linear(inputs, labels))


def bilstm(rightward: nn.Module, leftward: nn.Module, nodes: Tensor, is_word: Tensor) -> Tensor:
    """Run one LSTM over each sentence from the left, and another from the right.

    Each sentence is reversed within its own length, so that neither LSTM reads padding before a word.

    Args:
        rightward: The LSTM that starts at the root.
        leftward: The LSTM that starts at the last word.
        nodes: (sentences, nodes, width).
        is_word: (sentences, words).

    Returns:
        (sentences, nodes, 2 × units): the states of the two, side by side.
    """
    places = torch.arange(nodes.shape[1], device=nodes.device)
    last_places = is_word.sum(1, keepdim=True)
    mirrored = torch.where(places <= last_places, last_places - places, places)
    with torch.autocast("cuda", enabled=False):  # cuDNN would take float16, in which small gradients are lost.
        if nodes.is_cuda:
            nodes = nodes.float()
        rightward_states, _ = rightward(nodes)
        leftward_states, _ = leftward(_take(nodes, mirrored))
        return torch.cat([rightward_states, _take(leftward_states, mirrored)], 2)


def _take(values: Tensor, places: Tensor) -> Tensor:
    """Pick (sentences, count) places from (sentences, nodes, width), and return (sentences, count, width)."""
    sentence_count, node_count, _ = values.shape
    first_rows = node_count * torch.arange(sentence_count, device=values.device)
    rows = places + first_rows[:, None]
    return values.flatten(0, 1).index_select(0, rows.flatten()).view(*places.shape, -1)
