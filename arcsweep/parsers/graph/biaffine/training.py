"""Trains the biaffine parser on heads, labels and tags together."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from arcsweep.family import Fit, Training
from arcsweep.inheritance import inherit
from arcsweep.nn.batching import SentenceIndices
from arcsweep.nn.devices import mixed_precision
from arcsweep.nn.loop import TrainingLoop, TrainingStep
from arcsweep.nn.pieces import batches_by_pieces, length_mask
from arcsweep.nn.restyling import restyle
from arcsweep.nn.schedules import warmup_decay
from arcsweep.nn.targets import IGNORED
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.biaffine.decoding import BATCH_WORDS
from arcsweep.parsers.graph.biaffine.network import BiaffineNetwork
from arcsweep.parsers.graph.training import decoder_for, output_rows, outputs_of, word_targets
from arcsweep.treebank import Treebank

MAX_GRADIENT_NORM = 5.0
LEAST_BATCHES = 50  # A small corpus gets smaller batches, so that a pass over it has this many.
LEAST_WORDS = 32  # However small the corpus, its batches are not shrunk below this size.
# These settings say how the encoder reads words, so a fine-tuned parser takes them from its parent.
_INHERITED_KEYS = {"encoder_layers", "pieces", "pooling", "skip_word_marks"}


def train(config: BiaffineConfig, training: Training) -> Iterator[Fit[BiaffineNetwork]]:
    """Train a network, and yield that same network after each epoch, ready to parse."""
    config = config.model_copy(update={"decoder": config.decoder or decoder_for(training.bank)})
    network = _initial_network(config, training)
    encoder_rate = config.encoder_rate(network.encoder.config.hidden_size)
    network.tune_encoder(encoder_rate > 0)
    loop = TrainingLoop(
        network,
        [_optimiser(network, config.learning_rate, encoder_rate)],
        warmup_decay(config.warm_up),
        epochs=config.epochs,
        seed=training.seed,
        checkpoint_folder=training.state,
        deadline=training.deadline,
        initial_share=config.parent_share if training.start else 0,
        max_gradient_norm=MAX_GRADIENT_NORM,
    )
    restyled = restyle(training.bank, config.restyle_rate, np.random.default_rng(training.seed))
    for epoch in loop.run(_BiaffineTask(network, restyled.bank, is_encoder_frozen=encoder_rate == 0)):
        yield Fit(network, epoch.progress, epoch.metrics)


def _initial_network(config: BiaffineConfig, training: Training) -> BiaffineNetwork:
    """Make the network to train, from the pretrained encoder or else from a copy of the parent's network."""
    parent = training.start
    classes, morphology = outputs_of(training.bank, parent)
    torch.manual_seed(training.seed)
    if not parent:
        return BiaffineNetwork(config, classes, training.encoder or config.encoder, morphology).to(training.device)
    config = config.model_copy(update=parent.config.model_dump(include=_INHERITED_KEYS))
    network: BiaffineNetwork = parent.network.with_new_layers(config, classes, morphology).to(training.device)
    inherit(network.layers, parent.weights, output_rows(parent, network.layers, classes))
    return network


def _optimiser(network: BiaffineNetwork, learning_rate: float, encoder_rate: float) -> torch.optim.AdamW:
    """Make an AdamW in which the encoder's weights, unless they are frozen, have their own learning rate."""
    tuned = [parameter for parameter in network.encoder.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(network.layers.parameters(), learning_rate, betas=(0.9, 0.98), fused=True)
    optimiser.add_param_group({"params": tuned, "scale": encoder_rate / learning_rate})
    return optimiser


class _BiaffineTask:
    """The batches and the loss of a biaffine network.

    An epoch is one pass over the trees, or several if the corpus is too small for `min_steps`. A frozen encoder reads
    each sentence only once, and its vectors are kept.
    """

    def __init__(self, network: BiaffineNetwork, bank: Treebank, is_encoder_frozen: bool) -> None:
        self._network = network
        self._config = network.config
        self._lengths = bank.lengths
        self._sentences = network.pieces.cut(bank)
        targets = word_targets(bank, network.classes, network.layers.known_morphology)
        self._targets = torch.from_numpy(targets).long().split(bank.lengths.tolist())
        self._frozen_vectors = self._encode_every_sentence() if is_encoder_frozen else None

        self._batch_words = min(self._config.batch_words, max(len(bank.heads) // LEAST_BATCHES, LEAST_WORDS))
        steps_per_pass = len(batches_by_pieces(self._sentences, self._batch_words))
        self._passes_per_epoch = max(1, math.ceil(self._config.min_steps / (self._config.epochs * steps_per_pass)))

    def steps(self, epoch: int, rng: np.random.Generator) -> Iterator[TrainingStep[SentenceIndices]]:
        batches = []
        for _ in range(self._passes_per_epoch):
            batches += batches_by_pieces(self._sentences, self._batch_words, rng)
        for batches_done, number in enumerate(rng.permutation(len(batches))):
            share_of_epoch = (batches_done + 0.5) / len(batches)  # At the middle of the batch.
            progress = (epoch + share_of_epoch) / self._config.epochs
            words = int(self._lengths[batches[number]].sum())
            yield TrainingStep([batches[number]], progress, examples=words, loss_divisor=self._batch_words)

    def loss(self, batch: SentenceIndices) -> Tensor:
        device = self._network.device
        is_word = length_mask(self._lengths[batch].tolist()).to(device)
        targets = pad_sequence([self._targets[index] for index in batch], batch_first=True, padding_value=IGNORED)
        targets = targets.to(device)
        nodes = self._network.layers(self._word_vectors(batch), is_word)
        return self._network.layers.loss(nodes, is_word, targets, self._config.tag_weight)

    def _word_vectors(self, batch: SentenceIndices) -> Tensor:
        """Return the encoder's vectors for these sentences, (sentences, words, width), from those kept if any are."""
        if self._frozen_vectors is None:
            return self._encode(batch)
        kept = [self._frozen_vectors[index] for index in batch]
        return pad_sequence(kept, batch_first=True).to(self._network.device)

    def _encode(self, batch: SentenceIndices) -> Tensor:
        sentences = [self._sentences[index] for index in batch]
        return self._network.words(self._network.pieces.batch(sentences, self._network.device))

    def _encode_every_sentence(self) -> dict[int, Tensor]:
        """Return the encoder's (words, width) vectors for each sentence by its index, on the CPU."""
        self._network.encoder.eval()
        device_type = self._network.device.type
        vectors = {}
        for batch in batches_by_pieces(self._sentences, BATCH_WORDS[device_type]):
            with mixed_precision(device_type):
                padded = self._encode(batch).cpu()
            for index, words in zip(batch.tolist(), padded, strict=True):
                vectors[index] = words[: self._lengths[index]]
        return vectors
