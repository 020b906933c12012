"""From a torch network's vectors for a batch of sentences to their trees."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arcsweep.decoders import Decoder
from arcsweep.parsers.graph.scorer import Scorer
from arcsweep.parsers.graph.shortlist import Shortlist, list_block
from arcsweep.treebank import Treebank


def parse_batch(
    scorer: Scorer, nodes: Tensor, is_word: Tensor, given: Treebank, decoder: Decoder, words_at_once: int
) -> list[NDArray[np.generic]]:
    """Each word's head, its probability, its label, its tag and its row of `Scorer.inflections`.

    `words_at_once` of a sentence bounds the memory.
    """
    shortlist = Shortlist.empty(given)
    for first in range(0, is_word.shape[1], words_at_once):
        for sentence, chances in enumerate(
            scorer.arcs(nodes, is_word, slice(first, first + words_at_once)).cpu().numpy()
        ):
            list_block(shortlist, sentence, first, chances)
    heads, confidence = shortlist.trees(decoder)
    padded = torch.zeros_like(is_word, dtype=torch.int64).masked_scatter(
        is_word, torch.tensor(heads).to(nodes.device, torch.int64)
    )
    classes = scorer.labels(nodes, padded), scorer.tags(nodes)
    found = *(scores.argmax(2) for scores in classes), scorer.inflections(nodes).float()
    return [heads, confidence, *(one[is_word].cpu().numpy() for one in found)]
