"""Runs the biaffine parser's network over a treebank, batch by batch."""

from contextlib import AbstractContextManager

import numpy as np
import torch

from arcsweep.family import VECTOR_SOURCES
from arcsweep.nn.devices import mixed_precision
from arcsweep.nn.pieces import SentencePieces, batches_by_pieces
from arcsweep.parsers.graph.biaffine.network import BiaffineNetwork
from arcsweep.parsers.graph.decoding import empty_outputs, list_batch, project_batch
from arcsweep.parsers.graph.prediction import ProjectedNodes
from arcsweep.parsers.graph.shortlist import Shortlist
from arcsweep.parsers.graph.voting import Reading
from arcsweep.treebank import Column, Floats, Treebank, spans, starts_of

# About how many words a batch has, on each type of device.
BATCH_WORDS = {"cpu": 500, "cuda": 5_000}
# How many words of one sentence have their heads scored at a time. It keeps memory linear in the sentence's length.
_WORDS_AT_ONCE = 500


@torch.inference_mode()
def project_sentences(network: BiaffineNetwork, bank: Treebank) -> tuple[ProjectedNodes, Column]:
    """Run the network over some sentences. A word that has a head in `bank` gets no other in the shortlist.

    A CPU runs it in float32, so that a sentence's tree does not depend on its batch or on the processor. A caller that
    prefers speed may call this under `mixed_precision`.

    Returns:
        The network's outputs, and where each word's vector came from.
    """
    sentences = network.pieces.cut(bank)
    outputs = empty_outputs(network.layers, bank, network.config.label_dim)
    for indices in batches_by_pieces(sentences, BATCH_WORDS[network.device.type]):
        batch = network.pieces.batch([sentences[index] for index in indices], network.device)
        with _precision(network):
            project_batch(network.layers, network(batch), batch.is_word, outputs, indices, _WORDS_AT_ONCE)
    return outputs, _sources(network, sentences)


@torch.inference_mode()
def read_sentences(network: BiaffineNetwork, bank: Treebank) -> Reading:
    """Do what `Voter.read` does, in the batches and the precision of `project_sentences`."""
    sentences = network.pieces.cut(bank)
    node_starts = starts_of(bank.lengths + 1)
    shortlist = Shortlist.empty(bank)
    states = np.empty((node_starts[-1], len(network.layers.root)), np.float32)
    for indices in batches_by_pieces(sentences, BATCH_WORDS[network.device.type]):
        batch = network.pieces.batch([sentences[index] for index in indices], network.device)
        with _precision(network):
            nodes = network(batch)
            list_batch(network.layers, nodes, batch.is_word, shortlist, indices.tolist(), _WORDS_AT_ONCE)
        is_node = torch.nn.functional.pad(batch.is_word, (1, 0), value=True)
        rows, _ = spans(node_starts, indices)
        states[rows] = nodes[is_node].float().cpu().numpy()
    return Reading(shortlist, states, _sources(network, sentences))


@torch.inference_mode()
def score_labels(network: BiaffineNetwork, word_states: Floats, head_states: Floats) -> Floats:
    """Return (n_words, n_labels) logits, from the (n_words, width) states of words and of their heads."""
    as_word = network.layers.label_word(torch.as_tensor(word_states, device=network.device))
    as_head = network.layers.label_head(torch.as_tensor(head_states, device=network.device))
    return network.layers.label_logits(as_word, as_head).cpu().numpy()


@torch.inference_mode()
def apply_layer(network: BiaffineNetwork, layer: torch.nn.Module, states: Floats) -> Floats:
    """Return the (n_words, n_outputs) outputs of one of the network's layers for (n_words, width) states."""
    outputs: torch.Tensor = layer(torch.as_tensor(states, device=network.device))
    return outputs.float().cpu().numpy()


def _precision(network: BiaffineNetwork) -> AbstractContextManager[object]:
    """Return a context with mixed precision on a GPU, and on a CPU only if the caller has asked for it."""
    device = network.device.type
    return mixed_precision(device, enabled=device != "cpu" or torch.is_autocast_enabled("cpu"))


def _sources(network: BiaffineNetwork, sentences: list[SentencePieces]) -> Column:
    """Say where each word's vector came from, given the pieces of each word of each sentence."""
    unknown_piece = network.pieces.unknown_id
    has_unknown_piece = [unknown_piece in word for sentence in sentences for word in sentence]
    sources = np.where(has_unknown_piece, VECTOR_SOURCES.index("unknown"), VECTOR_SOURCES.index("trained"))
    return Column(VECTOR_SOURCES, sources.astype(np.int32))
