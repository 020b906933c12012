"""From a torch network's vectors for a batch of sentences to their trees."""

from collections.abc import Sequence

import torch
from torch import Tensor

from arcsweep.decoders import Decoder
from arcsweep.parsers.graph.prediction import GraphPrediction
from arcsweep.parsers.graph.scorer import GraphScorer
from arcsweep.parsers.graph.shortlist import Shortlist, list_block
from arcsweep.treebank import Treebank


def parse_batch(
    scorer: GraphScorer, nodes: Tensor, is_word: Tensor, given: Treebank, decoder: Decoder, words_at_once: int
) -> GraphPrediction:
    """Find the best tree of each sentence, and then its labels and tags.

    Args:
        scorer: The network's last layers.
        nodes: (n_sentences, longest + 1, width). The vectors of each sentence's root and words.
        is_word: (n_sentences, longest). It is false for padding.
        given: The batch's sentences. Words that have heads here keep them.
        decoder: The algorithm that finds the trees.
        words_at_once: The heads of so many words of each sentence are scored at a time, which bounds the memory.
    """
    shortlist = Shortlist.empty(given)
    list_batch(scorer, nodes, is_word, shortlist, range(len(given)), words_at_once)
    heads, confidence = shortlist.trees(decoder)

    flat_heads = torch.tensor(heads).to(nodes.device, torch.int64)
    padded_heads = torch.zeros_like(is_word, dtype=torch.int64).masked_scatter(is_word, flat_heads)
    labels = scorer.labels(nodes, padded_heads).argmax(2)[is_word]
    tags = scorer.tags(nodes).argmax(2)[is_word]
    states = scorer.inflections(nodes).float()[is_word]
    return GraphPrediction(
        heads, confidence, labels.int().cpu().numpy(), tags.int().cpu().numpy(), states.cpu().numpy()
    )


def list_batch(
    scorer: GraphScorer,
    nodes: Tensor,
    is_word: Tensor,
    shortlist: Shortlist,
    sentences: Sequence[int],
    words_at_once: int,
) -> None:
    """Put the likeliest heads of a batch's words in a shortlist, in which its sentences have the indices `sentences`.

    The other arguments are those of `parse_batch`.
    """
    for first in range(0, is_word.shape[1], words_at_once):
        block = scorer.arcs(nodes, is_word, slice(first, first + words_at_once)).cpu().numpy()
        for sentence, log_probabilities in zip(sentences, block, strict=True):
            list_block(shortlist, sentence, first, log_probabilities)
