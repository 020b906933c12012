"""Runs the biaffine parser's network over a treebank, batch by batch."""

import numpy as np
import torch

from arcsweep.family import VECTOR_SOURCES, Arcs
from arcsweep.nn.devices import mixed_precision
from arcsweep.nn.pieces import batches_by_pieces
from arcsweep.parsers.graph.biaffine.network import BiaffineNetwork
from arcsweep.parsers.graph.decoding import parse_batch
from arcsweep.parsers.graph.scorer import MORPHOLOGY_DIM
from arcsweep.treebank import Column, Floats, Treebank, spans

# About how many words a batch has, on each type of device.
BATCH_WORDS = {"cpu": 500, "cuda": 5_000}
# How many words of one sentence have their heads scored at a time. It keeps memory linear in the sentence's length.
_WORDS_AT_ONCE = 500


@torch.inference_mode()
def parse_with_states(network: BiaffineNetwork, bank: Treebank) -> tuple[Arcs, Floats]:
    """Parse and tag sentences, keeping any arcs that `bank` has.

    A CPU parses in float32, so that a sentence's tree does not depend on its batch or on the processor. A caller that
    prefers speed may call this under `mixed_precision`.

    Returns:
        The parse, and the (n_words, width) states from which lemmas and features are predicted. The width is 0 if the
        network predicts neither.
    """
    decoder = network.config.decoder
    assert decoder, "training chooses a decoder if the config names none"
    device = network.device.type
    is_mixed = device != "cpu" or torch.is_autocast_enabled("cpu")
    sentences = network.pieces.cut(bank)

    n_words = len(bank.heads)
    heads, labels, tags = np.zeros((3, n_words), np.int32)
    confidence = np.zeros(n_words, np.float32)
    states = np.zeros((n_words, MORPHOLOGY_DIM if network.layers.known_morphology else 0), np.float32)
    for indices in batches_by_pieces(sentences, BATCH_WORDS[device]):
        batch = network.pieces.batch([sentences[index] for index in indices], network.device)
        with mixed_precision(device, enabled=is_mixed):
            nodes = network(batch)
            parsed = parse_batch(network.layers, nodes, batch.is_word, bank.select(indices), decoder, _WORDS_AT_ONCE)
        words, _ = spans(bank.starts, indices)
        heads[words] = parsed.heads
        confidence[words] = parsed.confidence
        labels[words] = parsed.labels
        tags[words] = parsed.tags
        states[words] = parsed.states

    unknown_piece = network.pieces.unknown_id
    has_unknown_piece = [unknown_piece in word for sentence in sentences for word in sentence]
    sources = np.where(has_unknown_piece, VECTOR_SOURCES.index("unknown"), VECTOR_SOURCES.index("trained"))
    arcs = network.classes.arcs(bank, heads, confidence, labels, tags, Column(VECTOR_SOURCES, sources.astype(np.int32)))
    return arcs, states
