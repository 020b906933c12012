"""From the network's scores to trees."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from arcsweep.biaffine.network import Network
from arcsweep.biaffine.pieces import Pieced, by_length
from arcsweep.decoders import Decoder, decode_sparse
from arcsweep.family import VECTOR_SOURCES, Arcs
from arcsweep.training import mixed_precision
from arcsweep.treebank import Column, Floats, Ints, Treebank

BATCH_WORDS = {"cpu": 500, "cuda": 5_000}
CANDIDATES = 32  # The heads that a word's tree may choose from: its likeliest, and the node before it.
_WORDS_AT_ONCE = 500  # Of one sentence. With `CANDIDATES`, it keeps memory linear in the sentence's length.


@torch.inference_mode()
def parse(network: Network, bank: Treebank) -> Arcs:
    """A CPU parses in float32, so that a sentence's tree does not depend on its batch or on the processor."""
    sentences, device, classes = network.pieces.of(bank), network.device.type, network.classes
    heads, labels, tags = np.zeros((3, len(bank.heads)), np.int32)
    confidence = np.zeros(len(bank.heads), np.float32)
    for indices in by_length(sentences, BATCH_WORDS[device]):
        words = np.concatenate([np.arange(*bank.starts[index : index + 2]) for index in indices])
        with mixed_precision(device, enabled=device != "cpu"):
            found = _parse_batch(network, [sentences[index] for index in indices])
        heads[words], confidence[words], labels[words], tags[words] = found
    unknown = network.pieces.unknown
    sources = ["unknown" if unknown in word else "trained" for sentence in sentences for word in sentence]
    return Arcs(
        heads,
        Column.of(classes.labels).take(labels),
        confidence,
        Column(VECTOR_SOURCES, Column.of(sources).map(VECTOR_SOURCES.index)),
        (Column.of(classes.upos).take(tags), Column.of(classes.xpos).take(tags)),
    )


def _parse_batch(network: Network, sentences: list[Pieced]) -> list[NDArray[np.generic]]:
    """Each word's head, its probability, its label and its tag."""
    batch, layers = network.pieces.batch(sentences, network.device), network.layers
    nodes, blocks = network(batch), []
    for first in range(0, batch.is_word.shape[1], _WORDS_AT_ONCE):
        blocks.append(_candidates(layers.arcs(nodes, batch.is_word, slice(first, first + _WORDS_AT_ONCE)), first))
    candidates, scores = (torch.cat(parts, 1).cpu().numpy() for parts in zip(*blocks, strict=True))
    decoder = network.config.decoder
    assert decoder, "training settles it"
    trees = [_tree(candidates[row, :size], scores[row, :size], decoder) for row, size in enumerate(map(len, sentences))]
    heads = pad_sequence([torch.from_numpy(tree) for tree, _ in trees], True).to(network.device, torch.int64)
    classes = layers.labels(nodes, heads), layers.tags(nodes)
    return [
        *map(np.concatenate, zip(*trees, strict=True)),
        *(c.argmax(2)[batch.is_word].cpu().numpy() for c in classes),
    ]


def _candidates(scores: Tensor, first: int) -> tuple[Tensor, Tensor]:
    """Arcs from the node before make a projective tree with one root, so the decoder always finds one."""
    ranks = scores.clone()
    ranks.diagonal(first, 1, 2).fill_(torch.inf)
    heads = ranks.topk(min(CANDIDATES, scores.shape[2])).indices
    return heads, scores.gather(2, heads)


def _tree(candidates: NDArray[np.int64], scores: Floats, decoder: Decoder) -> tuple[Ints, Floats]:
    words, ranks = np.nonzero(scores > -np.inf)
    heads = decode_sparse(words, candidates[words, ranks], scores[words, ranks], decoder)
    return heads, np.exp(scores[candidates == heads[:, None]])
