"""Trains a sentiment model on every labelled node."""

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from arcsweep.errors import InputError
from arcsweep.nn.training import mixed_precision, set_learning_rate
from arcsweep.sentiment.batch import Batch
from arcsweep.sentiment.classifier import Classifier
from arcsweep.sentiment.config import Optimiser, SentimentConfig
from arcsweep.sentiment.forest import NO_LABEL, Forest
from arcsweep.sentiment.networks import Network
from arcsweep.vectors import Vectors


@dataclass(frozen=True)
class Epoch:
    number: int
    metrics: dict[str, float]  # Accuracies are in percent.
    best: Classifier  # As it stood after the best epoch so far. Further training leaves it alone.


def fit(
    config: SentimentConfig, train: Forest, dev: Forest, vectors: Vectors, seed: int = 0, device: str = "cpu"
) -> Iterator[Epoch]:
    """The seed alone sets the first weights and the order of sentences, so fits on two sets of parses are paired."""
    if not vectors.dim:
        raise InputError("the sentiment models need word vectors. Name a file with --vectors.")
    for name, forest in {"training": train, "dev": dev}.items():
        if not len(forest.scored(config.classes)):
            raise InputError(f"the {config.classes} task has no {name} sentences. Add some that are not neutral.")
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    words = sorted({vectors.key(form) for form in train.forms.values})
    network = Network(config, len(words), vectors.dim).to(device)
    classifier = Classifier(config, words, network, vectors)
    weights = [parameter for parameter in network.parameters() if parameter is not network.offsets]
    optimisers = [
        (_optimiser(config.optimiser, weights, config.l2), config.learning_rate),
        (_optimiser(config.vector_optimiser, [network.offsets], 0), config.vector_learning_rate),
    ]
    network.offsets.grad = torch.zeros_like(network.offsets)  # Each batch adds its few rows to this one table.
    loss_of, sentences = _objective(classifier, train), train.scored(config.classes)
    best, best_accuracy, best_epoch = classifier, -1.0, 0

    for epoch in range(config.epochs):
        network.train()
        total = torch.zeros((), device=device)
        groups = np.array_split(rng.permutation(sentences), math.ceil(len(sentences) / config.batch_size))
        for step, group in enumerate(groups):
            loss = loss_of(group)
            network.zero_grad(set_to_none=False)
            (loss / len(group)).backward()
            done = (epoch + step / len(groups)) / config.epochs if config.schedule == "linear" else 0
            for optimiser, rate in optimisers:
                set_learning_rate(optimiser, rate * (1 - done))
                optimiser.step()
            total += loss.detach()
        if not math.isfinite(mean_loss := float(total) / len(sentences)):
            raise FloatingPointError(f"training diverged in epoch {epoch + 1}. Lower the learning rate.")
        if (accuracy := 100 * float(classifier.correct(dev).mean())) > best_accuracy:
            best, best_accuracy, best_epoch = replace(classifier, network=deepcopy(network)), accuracy, epoch + 1
        metrics = {"loss": mean_loss, "dev_accuracy": accuracy}
        yield Epoch(epoch + 1, metrics | {"best_dev_accuracy": best_accuracy, "best_epoch": best_epoch}, best)


def _objective(classifier: Classifier, train: Forest) -> Callable[[NDArray[np.intp]], torch.Tensor]:
    """A function from some sentences to the summed loss of their nodes, and of their head words taken alone."""
    config, device, alone = classifier.config, classifier.device, train.words_alone()
    score = classifier.scorer(train)
    targets, word_targets = train.targets(config.classes), alone.targets(config.classes)
    weights = np.where(train.heads == 0, config.sentence_weight, 1)
    word_weights = config.word_weight * (train.head_words() & (word_targets != NO_LABEL))

    def cross_entropy(batch: Batch, targets: NDArray[np.int8], weights: NDArray[np.floating]) -> torch.Tensor:
        with mixed_precision(device.type):
            scores = score(batch)
        gold = torch.from_numpy(targets[batch.words]).to(device, torch.int64)
        losses = torch.nn.functional.cross_entropy(scores, gold, ignore_index=NO_LABEL, reduction="none")
        return losses @ torch.from_numpy(weights[batch.words]).to(losses)

    def loss_of(sentences: NDArray[np.intp]) -> torch.Tensor:
        batch = Batch.of(train, sentences, device)
        loss = cross_entropy(batch, targets, weights)
        if len(words := batch.words[word_weights[batch.words] > 0]):
            loss = loss + cross_entropy(Batch.of(alone, words, device), word_targets, word_weights)
        return loss

    return loss_of


def _optimiser(name: Optimiser, parameters: list[torch.nn.Parameter], l2: float) -> torch.optim.Optimizer:
    if name == "adam":
        return torch.optim.Adam(parameters, weight_decay=l2, fused=True)
    return (torch.optim.Adagrad if name == "adagrad" else torch.optim.SGD)(parameters, weight_decay=l2)
