"""Trains the compact parser on heads, labels and tags together."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arcsweep.family import Fit, Training
from arcsweep.files.arrays import Arrays
from arcsweep.inheritance import RowNames, inherit, word_rows
from arcsweep.nn.batching import SentenceIndices, batches_by_length, cut_batches
from arcsweep.nn.loop import TrainingLoop, TrainingStep
from arcsweep.nn.optimisers import Shampoo, WeightAverage
from arcsweep.nn.restyling import restyle
from arcsweep.nn.schedules import warmup_decay
from arcsweep.nn.swapping import Subtrees
from arcsweep.nn.targets import IGNORED
from arcsweep.nn.weights import weights_of
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.compact.inputs import CompactBatch, CompactInputs, InputDropout
from arcsweep.parsers.graph.compact.lexicon import CompactLexicon
from arcsweep.parsers.graph.compact.network import CompactNetwork
from arcsweep.parsers.graph.training import decoder_for, output_rows, outputs_of, word_targets
from arcsweep.treebank import Ints, Treebank

WARM_UP = 0.03  # The share of a fit during which the learning rate rises.
MAX_GRADIENT_NORM = 2.0
LENGTH_BLUR = 1.05  # Sentences whose lengths differ by up to this factor are shuffled among batches.


class TrainedNetwork(NamedTuple):
    """A network in training, and the average of its recent weights."""

    network: CompactNetwork
    average: WeightAverage

    def averaged_weights(self) -> Arrays:
        """Return what `weights_of` does, with each parameter's average in its place."""
        averages = {name: self.average.of(parameter) for name, parameter in self.network.named_parameters()}
        return weights_of(self.network, replacing=averages)


def train(config: CompactConfig, training: Training) -> Iterator[Fit[TrainedNetwork]]:
    """Train a network, and yield that same network after each pass over the trees.

    The more model-labelled trees there are, the fewer the passes and the less the dropout.
    """
    config = config.model_copy(update={"decoder": config.decoder or decoder_for(training.bank)})
    epochs = config.passes(len(training.bank.heads), training.words)
    sample = training.sample()
    network = _initial_network(config, training, sample)
    average = WeightAverage(network.parameters())
    loop = TrainingLoop(
        network,
        [_optimiser(network, config), average],
        warmup_decay(WARM_UP),
        epochs=epochs,
        seed=training.seed,
        checkpoint_folder=training.state,
        deadline=training.deadline,
        initial_share=config.parent_share if training.start else 0,
        max_gradient_norm=MAX_GRADIENT_NORM,
        allows_bfloat16=False,
    )
    for epoch in loop.run(_CompactTask(network, training, sample, epochs)):
        yield Fit(TrainedNetwork(network, average), epoch.progress, epoch.metrics)


def _noise_factor(training: Training) -> float:
    """Return the factor of the dropout and swap rates: the fourth root of the gold trees' share of the words."""
    gold_share = len(training.bank.heads) / training.words
    return float(gold_share**0.25)


def _initial_network(config: CompactConfig, training: Training, sample: Treebank) -> CompactNetwork:
    """Make the network to train. It knows the sample's words and classes, and starts from any parent's weights."""
    parent = training.start
    lexicon = CompactLexicon.of(sample.forms, training.vectors, config)
    if parent:
        lexicon = parent.lexicon.extended(lexicon)
    classes, morphology = outputs_of(sample, parent)
    dropout = config.dropout * _noise_factor(training)
    torch.manual_seed(training.seed)
    network = CompactNetwork(config, lexicon, classes, morphology, training.vectors, dropout).to(training.device)
    if parent:
        rows = {
            "features": RowNames(parent.lexicon.features, lexicon.features),
            **word_rows(parent.lexicon, lexicon),
            **output_rows(parent, network, classes),
        }
        inherit(network, parent.weights, rows)
    return network


def _optimiser(network: CompactNetwork, config: CompactConfig) -> Shampoo:
    """Use Shampoo for the inner layers' matrices. The word vectors get their own learning rate and no weight decay."""
    inner_layers = [
        network.rightward,
        network.leftward,
        network.arc_word,
        network.arc_head,
        network.label_word,
        network.label_head,
    ]
    if network.morphology:
        inner_layers.append(network.inflection)
    matrices = [parameter for layer in inner_layers for parameter in layer.parameters() if parameter.dim() == 2]
    in_own_groups = {network.words, *matrices}
    groups: list[dict[str, Any]] = [
        {"params": [parameter for parameter in network.parameters() if parameter not in in_own_groups]},
        {"params": [network.words], "scale": config.vector_learning_rate, "weight_decay": 0},
        {"params": matrices, "whitened": True},
    ]
    return Shampoo(groups, config.learning_rate, betas=(0.9, 0.98), weight_decay=config.weight_decay, fused=True)


class _PreparedPortion(NamedTuple):
    """Some training trees, with the network's targets."""

    bank: Treebank
    targets: Ints  # (words, 5), from `word_targets`.
    subtrees: Subtrees


class _CompactExamples(NamedTuple):
    """A batch and what the network should predict for it."""

    inputs: CompactBatch
    targets: NDArray[np.int64]  # (sentences, padded length, 5). It is `IGNORED` for padding.


class _CompactTask:
    """The batches and the loss of a compact network. An epoch is one pass over the gold and model-labelled trees."""

    def __init__(self, network: CompactNetwork, training: Training, sample: Treebank, epochs: int) -> None:
        self._network = network
        self._config = network.config
        self._training = training
        self._epochs = epochs
        self._batch_words = self._config.words_in_a_batch(training.words, epochs)
        self._only_portion = self._prepare(sample) if training.portion_count == 1 else None

    def steps(self, epoch: int, rng: np.random.Generator) -> Iterator[TrainingStep[_CompactExamples]]:
        share_done = 0.0
        for portion in self._portions(rng):
            inputs, targets = self._varied(portion, rng)
            old_words_per_word = len(portion.targets) / len(targets)  # Varying changes the number of words.
            share_of_a_word = old_words_per_word / self._training.words
            for batch in self._batches(inputs, targets, rng):
                words = len(batch.inputs.words)
                share = words * share_of_a_word
                progress = (epoch + share_done + share / 2) / self._epochs  # At the middle of the batch.
                yield TrainingStep([batch], progress, examples=words, loss_divisor=self._batch_words)
                share_done += share

    def loss(self, batch: _CompactExamples) -> Tensor:
        inputs = batch.inputs
        is_word = self._on_device(inputs.is_word)
        embedded = self._network.embed(
            is_word,
            self._on_device(inputs.rows),
            self._on_device(inputs.fixed),
            self._on_device(inputs.features),
            self._on_device(inputs.feature_starts),
        )
        nodes = self._network.context(embedded, is_word)
        return self._network.loss(nodes, is_word, self._on_device(batch.targets), self._config.tag_weight)

    def _on_device(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._training.device, non_blocking=True)

    def _portions(self, rng: np.random.Generator) -> Iterable[_PreparedPortion]:
        if self._only_portion:
            return [self._only_portion]
        return (self._prepare(bank) for bank in self._training.portions(rng))

    def _prepare(self, bank: Treebank) -> _PreparedPortion:
        targets = word_targets(bank, self._network.classes, self._network.known_morphology)
        return _PreparedPortion(bank, targets, Subtrees.of(bank))

    def _varied(self, portion: _PreparedPortion, rng: np.random.Generator) -> tuple[CompactInputs, Ints]:
        """Swap some subtrees and restyle some sentences. Return the new ones' inputs and their (words, 5) targets."""
        swapped = portion.subtrees.swapped(self._config.swap_rate * _noise_factor(self._training), rng)
        restyled = restyle(portion.bank.rearranged(*swapped), self._config.restyle_rate, rng)
        targets = portion.targets[swapped.words[restyled.words]]
        targets[:, 0] = restyled.bank.heads
        targets[:, 1] = self._network.classes.label_targets(restyled.bank)
        return CompactInputs.of(restyled.bank, self._network.lexicon, self._training.vectors), targets

    def _batches(self, inputs: CompactInputs, targets: Ints, rng: np.random.Generator) -> Iterator[_CompactExamples]:
        """Yield one pass over some sentences, in a random order of batches."""
        factor = _noise_factor(self._training)
        dropout = InputDropout(rng, self._config.word_dropout * factor, self._config.spelling_dropout * factor)
        batches = self._by_length(np.diff(inputs.starts), rng)
        for number in rng.permutation(len(batches)):
            batch = inputs.batch(batches[number], dropout=dropout)
            padded_targets = np.full((*batch.is_word.shape, targets.shape[1]), IGNORED, np.int64)
            padded_targets[batch.is_word] = targets[batch.words]
            yield _CompactExamples(batch, padded_targets)

    def _by_length(self, lengths: Ints, rng: np.random.Generator) -> list[SentenceIndices]:
        """Batch sentences of about one length, in a new way each time. Within a batch the longest come first."""
        blurred_lengths = lengths * rng.uniform(1, LENGTH_BLUR, len(lengths))
        batches = batches_by_length(lengths, partial(cut_batches, count_for=self._sentences_that_fit), -blurred_lengths)
        return [batch[np.argsort(-lengths[batch], kind="stable")] for batch in batches]

    def _sentences_that_fit(self, length: int) -> int:
        """Return the number of sentences in a batch whose first has so many words."""
        return math.ceil(self._batch_words / length)
