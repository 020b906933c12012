"""Trains the compact parser on heads, labels and tags together."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arcsweep.family import Fit, Training
from arcsweep.inheritance import RowNames, inherit, word_rows
from arcsweep.nn.batching import SentenceIndices, batches_by_length, cut_batches
from arcsweep.nn.loop import TrainingLoop, TrainingStep
from arcsweep.nn.optimisers import Muon
from arcsweep.nn.schedules import warmup_decay
from arcsweep.nn.targets import IGNORED
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.compact.inputs import CompactBatch, CompactInputs, InputDropout
from arcsweep.parsers.graph.compact.lexicon import CompactLexicon
from arcsweep.parsers.graph.compact.network import CompactNetwork
from arcsweep.parsers.graph.training import decoder_for, output_rows, outputs_of, word_targets
from arcsweep.treebank import Ints, Treebank

WARM_UP = 0.03  # The share of a fit during which the learning rate rises.
MAX_GRADIENT_NORM = 2.0
LEAST_BATCHES = 40  # A small corpus gets smaller batches, so that a pass over it has this many.
LEAST_WORDS = 32  # However small the corpus, its batches are not shrunk below this size.
STEPS_PER_ROOT = 7.5  # A step costs much the same at any small size, so a fit of n words needs only 7.5 √n steps.
# Sentences are padded to a power of this, so that batches have few shapes. torch compiles its CPU kernels anew for
# each shape, and keeps them all in memory.
PADDING_BASE = 1.2


def train(config: CompactConfig, training: Training) -> Iterator[Fit[CompactNetwork]]:
    """Train a network, and yield that same network after each pass over the trees.

    The more model-labelled trees there are, the fewer the passes and the less the dropout.
    """
    config = config.model_copy(update={"decoder": config.decoder or decoder_for(training.bank)})
    epochs = config.passes(len(training.bank.heads), training.words)
    sample = training.sample()
    network = _initial_network(config, training, sample)
    loop = TrainingLoop(
        network,
        [_optimiser(network, config)],
        warmup_decay(WARM_UP),
        epochs=epochs,
        seed=training.seed,
        checkpoint_folder=training.state,
        max_gradient_norm=MAX_GRADIENT_NORM,
        allows_bfloat16=training.device == "cpu",  # A GPU is kept waiting by so small a network, and would not gain.
    )
    for epoch in loop.run(_CompactTask(network, training, sample, epochs)):
        yield Fit(network, epoch.progress, {"loss": epoch.loss})


def _dropout_factor(training: Training) -> float:
    """Return what every dropout rate is multiplied by: the fourth root of the gold trees' share of the words."""
    gold_share = len(training.bank.heads) / training.words
    return float(gold_share**0.25)


def _initial_network(config: CompactConfig, training: Training, sample: Treebank) -> CompactNetwork:
    """Make the network to train. It knows the sample's words and classes, and starts from any parent's weights."""
    parent = training.start
    lexicon = CompactLexicon.of(sample.forms, training.vectors, config)
    if parent:
        lexicon = parent.lexicon.extended(lexicon)
    classes, morphology = outputs_of(sample, parent)
    dropout = config.dropout * _dropout_factor(training)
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


def _optimiser(network: CompactNetwork, config: CompactConfig) -> Muon:
    """Make a Muon for the inner layers' matrices. The word vectors have their own learning rate and no weight decay."""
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
        {"params": matrices, "orthogonal": True},
    ]
    return Muon(groups, config.learning_rate, betas=(0.9, 0.98), weight_decay=config.weight_decay, fused=True)


class _PreparedPortion(NamedTuple):
    """Some training trees, as the network's inputs and its targets."""

    inputs: CompactInputs
    targets: Ints  # (words, 5), from `word_targets`.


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
        for_least_batches = training.words // LEAST_BATCHES
        for_needed_steps = int(epochs * training.words**0.5 / STEPS_PER_ROOT)
        self._batch_words = min(self._config.batch_words, max(for_least_batches, for_needed_steps, LEAST_WORDS))
        self._only_portion = self._prepare(sample) if training.portion_count == 1 else None

    def steps(self, epoch: int, rng: np.random.Generator) -> Iterator[TrainingStep[_CompactExamples]]:
        words_done = 0
        for portion in self._portions(rng):
            for batch in self._batches(portion, rng):
                words = len(batch.inputs.words)
                share_of_epoch = (words_done + words / 2) / self._training.words  # At the middle of the batch.
                progress = (epoch + share_of_epoch) / self._epochs
                yield TrainingStep([batch], progress, examples=words, loss_divisor=self._batch_words)
                words_done += words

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
        inputs = CompactInputs.of(bank, self._network.lexicon, self._training.vectors)
        return _PreparedPortion(inputs, word_targets(bank, self._network.classes, self._network.known_morphology))

    def _batches(self, portion: _PreparedPortion, rng: np.random.Generator) -> Iterator[_CompactExamples]:
        """Yield one pass over a portion, in a random order of batches."""
        factor = _dropout_factor(self._training)
        dropout = InputDropout(rng, self._config.word_dropout * factor, self._config.spelling_dropout * factor)
        padded_lengths = _padded_lengths(portion.inputs.bank.lengths)
        batches = self._by_padded_length(padded_lengths, rng)
        for number in rng.permutation(len(batches)):
            sentences = batches[number]
            length = int(padded_lengths[sentences[0]])
            inputs = portion.inputs.batch(sentences, (self._sentences_that_fit(length), length), dropout)
            targets = np.full((*inputs.is_word.shape, portion.targets.shape[1]), IGNORED, np.int64)
            targets[inputs.is_word] = portion.targets[inputs.words]
            yield _CompactExamples(inputs, targets)

    def _by_padded_length(self, padded_lengths: NDArray[np.int64], rng: np.random.Generator) -> list[SentenceIndices]:
        """Batch the sentences, longest first. Those of one padded length come in a random order."""
        sort_keys = -padded_lengths - rng.random(len(padded_lengths))
        return batches_by_length(padded_lengths, partial(cut_batches, count_for=self._sentences_that_fit), sort_keys)

    def _sentences_that_fit(self, length: int) -> int:
        """Return the number of sentences in a batch of this padded length. Each has a node for its root too."""
        return max(self._batch_words // (length + 1), 1)


def _padded_lengths(lengths: Ints) -> NDArray[np.int64]:
    """Round each of these (sentences,) lengths up to a power of `PADDING_BASE`, and then to a whole number."""
    exponents = np.ceil(np.log(lengths) / np.log(PADDING_BASE))
    padded: NDArray[np.int64] = np.ceil(PADDING_BASE**exponents).astype(np.int64)
    return padded
