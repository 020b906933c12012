"""Trains a sentiment model on every rated node."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from arcsweep.errors import InputError
from arcsweep.nn.loop import TrainingLoop, TrainingStep
from arcsweep.nn.schedules import constant, linear_decay
from arcsweep.sentiment.batch import TreeBatch
from arcsweep.sentiment.classifier import NodeScorer, SentimentClassifier
from arcsweep.sentiment.config import OptimiserName, SentimentConfig
from arcsweep.sentiment.forest import NO_LABEL, Forest
from arcsweep.sentiment.networks import SentimentNetwork
from arcsweep.vectors import Vectors

_SCHEDULES = {"linear": linear_decay, "constant": constant}


@dataclass(frozen=True)
class SentimentEpoch:
    """How a sentiment model stands after `number` epochs."""

    number: int
    metrics: dict[str, float]  # The accuracies among them are in percent.
    best: SentimentClassifier  # A copy of the model after its best epoch so far, which further training leaves alone.


def fit(
    config: SentimentConfig, train: Forest, dev: Forest, vectors: Vectors, seed: int = 0, device: str = "cpu"
) -> Iterator[SentimentEpoch]:
    """Train a sentiment model, and yield after each epoch.

    Args:
        config: The model's settings.
        train: The sentences to learn from.
        dev: The sentences on which the best epoch is chosen.
        vectors: The pretrained word vectors.
        seed: This alone sets the first weights and the order of sentences, so fits on two sets of parses are paired.
        device: The torch device to train on.
    """
    _check_data(config, train, dev, vectors)
    torch.manual_seed(seed)
    words = sorted({vectors.key(form) for form in train.forms.values})
    network = SentimentNetwork(config, len(words), vectors.dim).to(device)
    classifier = SentimentClassifier(config, words, network, vectors)

    best = classifier
    best_accuracy = -1.0
    best_epoch = 0
    for epoch in _training_loop(network, seed).run(_SentimentTask(classifier, train)):
        accuracy = 100 * float(classifier.correct(dev).mean())
        if accuracy > best_accuracy:
            best = replace(classifier, network=deepcopy(network))
            best_accuracy = accuracy
            best_epoch = epoch.number
        metrics = {
            "loss": epoch.loss,
            "dev_accuracy": accuracy,
            "best_dev_accuracy": best_accuracy,
            "best_epoch": best_epoch,
        }
        yield SentimentEpoch(epoch.number, metrics, best)


def _check_data(config: SentimentConfig, train: Forest, dev: Forest, vectors: Vectors) -> None:
    if not vectors.dim:
        raise InputError("the sentiment models need word vectors. Name a file with --vectors.")
    for name, forest in {"training": train, "dev": dev}.items():
        if not len(forest.scored(config.classes)):
            raise InputError(f"the {config.classes} task has no {name} sentences. Add some that are not neutral.")


def _training_loop(network: SentimentNetwork, seed: int) -> TrainingLoop:
    """Make a loop with one optimiser for the word vectors' offsets, and another for all the other weights."""
    config = network.config
    others = [parameter for parameter in network.parameters() if parameter is not network.offsets]
    optimisers = [
        _optimiser(config.optimiser, others, config.learning_rate, config.l2),
        _optimiser(config.vector_optimiser, [network.offsets], config.vector_learning_rate, l2=0),
    ]
    # The offsets' gradient is sparse. Each batch adds its few rows to this one dense table, which the loop reuses.
    network.offsets.grad = torch.zeros_like(network.offsets)
    schedule = _SCHEDULES[config.schedule]
    return TrainingLoop(network, optimisers, schedule, config.epochs, seed, resumable=False, reuses_gradients=True)


def _optimiser(
    name: OptimiserName, parameters: list[torch.nn.Parameter], learning_rate: float, l2: float
) -> torch.optim.Optimizer:
    if name == "adam":
        return torch.optim.Adam(parameters, learning_rate, weight_decay=l2, fused=True)
    if name == "adagrad":
        return torch.optim.Adagrad(parameters, learning_rate, weight_decay=l2)
    return torch.optim.SGD(parameters, learning_rate, weight_decay=l2)


class _RatedBatch(NamedTuple):
    """A batch of nodes, with the class of each and its weight in the loss."""

    nodes: TreeBatch
    targets: NDArray[np.int8]  # (nodes,). It is `NO_LABEL` for a node that has no class.
    weights: NDArray[np.floating]  # (nodes,)


class _SentimentTask:
    """The batches and the loss of a sentiment network.

    A step learns from the nodes of some sentences. A head word's own rating belongs to no node of its tree, so those
    words are a second batch, in which each stands alone.
    """

    def __init__(self, classifier: SentimentClassifier, train: Forest) -> None:
        config = classifier.config
        self._config = config
        self._device = classifier.device
        self._scorer = NodeScorer(classifier, train)
        self._sentences = train.scored(config.classes)

        self._trees = train
        self._node_targets = train.targets(config.classes)
        self._node_weights = np.where(train.heads == 0, config.sentence_weight, 1)

        self._lone_words = train.words_alone()
        self._word_targets = self._lone_words.targets(config.classes)
        is_rated_head = train.head_words() & (self._word_targets != NO_LABEL)
        self._word_weights = np.where(is_rated_head, config.word_weight, 0)

    def steps(self, epoch: int, rng: np.random.Generator) -> Iterator[TrainingStep[_RatedBatch]]:
        step_count = math.ceil(len(self._sentences) / self._config.batch_size)
        for steps_done, sentences in enumerate(np.array_split(rng.permutation(self._sentences), step_count)):
            progress = (epoch + steps_done / step_count) / self._config.epochs
            yield TrainingStep(self._batches(sentences), progress, examples=len(sentences), loss_divisor=len(sentences))

    def _batches(self, sentences: NDArray[np.intp]) -> list[_RatedBatch]:
        """Return the batch of these (sentences,) trees, and that of their rated head words if they have any."""
        nodes = TreeBatch.of(self._trees, sentences, self._device)
        batches = [_RatedBatch(nodes, self._node_targets[nodes.words], self._node_weights[nodes.words])]
        head_words = nodes.words[self._word_weights[nodes.words] > 0]
        if len(head_words):
            alone = TreeBatch.of(self._lone_words, head_words, self._device)
            batches.append(_RatedBatch(alone, self._word_targets[alone.words], self._word_weights[alone.words]))
        return batches

    def loss(self, batch: _RatedBatch) -> torch.Tensor:
        scores = self._scorer.scores(batch.nodes)
        targets = torch.from_numpy(batch.targets).to(self._device, torch.int64)
        losses = torch.nn.functional.cross_entropy(scores, targets, ignore_index=NO_LABEL, reduction="none")
        weights = torch.from_numpy(batch.weights).to(losses)
        return losses.dot(weights)  # Under mixed precision, `@` would round both to bfloat16.
