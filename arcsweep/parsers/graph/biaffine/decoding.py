"""From the network's scores to trees."""

import numpy as np
import torch

from arcsweep.family import VECTOR_SOURCES, Arcs
from arcsweep.nn.pieces import by_length
from arcsweep.nn.training import mixed_precision
from arcsweep.parsers.graph.biaffine.network import Network
from arcsweep.parsers.graph.decoding import parse_batch
from arcsweep.parsers.graph.scorer import MORPHOLOGY_DIM
from arcsweep.parsers.graph.shortlist import CANDIDATES as CANDIDATES
from arcsweep.treebank import Column, Floats, Treebank

BATCH_WORDS = {"cpu": 500, "cuda": 5_000}
_WORDS_AT_ONCE = 500  # Of one sentence. With `CANDIDATES`, it keeps memory linear in the sentence's length.


def parse(network: Network, bank: Treebank) -> Arcs:
    return parse_with_states(network, bank.without_arcs())[0]


@torch.inference_mode()
def parse_with_states(network: Network, bank: Treebank) -> tuple[Arcs, Floats]:
    """Keeps any arcs that `bank` has. The states are `Scorer.inflections`, a row a word.

    A CPU parses in float32, so that a sentence's tree does not depend on its batch or on the processor. A caller that
    prefers speed may call this under `mixed_precision`.
    """
    sentences, device, decoder = network.pieces.of(bank), network.device.type, network.config.decoder
    assert decoder, "training settles it"
    heads, labels, tags = np.zeros((3, len(bank.heads)), np.int32)
    confidence = np.zeros(len(bank.heads), np.float32)
    states = np.zeros((len(bank.heads), MORPHOLOGY_DIM * bool(network.layers.known)), np.float32)
    for indices in by_length(sentences, BATCH_WORDS[device]):
        words = np.concatenate([np.arange(*bank.starts[index : index + 2]) for index in indices])
        batch = network.pieces.batch([sentences[index] for index in indices], network.device)
        with mixed_precision(device, enabled=device != "cpu" or torch.is_autocast_enabled("cpu")):
            found = parse_batch(
                network.layers, network(batch), batch.is_word, bank.select(indices), decoder, _WORDS_AT_ONCE
            )
        heads[words], confidence[words], labels[words], tags[words], states[words] = found
    unknown = network.pieces.unknown
    sources = Column.of("unknown" if unknown in word else "trained" for sentence in sentences for word in sentence)
    numbered = Column(VECTOR_SOURCES, sources.map(VECTOR_SOURCES.index))
    return network.classes.arcs(bank, heads, confidence, labels, tags, numbered), states
