"""Trains the transition parser on the oracle's decisions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arcsweep.family import Training
from arcsweep.files.arrays import Arrays
from arcsweep.inheritance import RowNames, inherit, reserved_rows, spelling_rows, word_rows
from arcsweep.nn.loop import TrainingLoop, TrainingStep
from arcsweep.nn.portions import endless_portions, epoch_share
from arcsweep.nn.restyling import restyle
from arcsweep.nn.schedules import linear_decay
from arcsweep.nn.vocabulary import RESERVED
from arcsweep.nn.weights import weights_of
from arcsweep.parsers.roots import RootLabeller
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.lexicon import TransitionLexicon
from arcsweep.parsers.transition.network import TransitionInputs, TransitionNetwork
from arcsweep.parsers.transition.reachable import holds_for_every_word, reachable_trees
from arcsweep.parsers.transition.system import oracle
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors

LEAST_BATCHES = 100  # A small corpus gets smaller batches, so that a pass over it has this many.
LEAST_DECISIONS = 64  # However small the corpus, its batches are not shrunk below this size.


@dataclass(frozen=True)
class TransitionEpoch:
    """The parts of a transition parser, as they stand after `number` epochs."""

    lexicon: TransitionLexicon
    weights: Arrays
    number: int
    metrics: dict[str, float]
    roots: RootLabeller | None = None


def train(config: TransitionConfig, training: Training) -> Iterator[TransitionEpoch]:
    """Train a network, and yield the parser's parts after each epoch."""
    sample, changes = reachable_trees(training.sample())
    lexicon = TransitionLexicon.of(sample, training.vectors, config.min_count, config.spelling)
    if training.start:
        lexicon = training.start.lexicon.extended(lexicon)
    roots = RootLabeller.fit(sample, training.seed)
    network = _initial_network(config, lexicon, training)
    loop = TrainingLoop(
        network,
        [_optimiser(network, config)],
        linear_decay,
        epochs=config.epochs,
        seed=training.seed,
        checkpoint_folder=training.state,
        deadline=training.deadline,
        initial_share=config.parent_share if training.start else 0,
    )
    for epoch in loop.run(_TransitionTask(config, network, lexicon, training, sample)):
        yield TransitionEpoch(lexicon, weights_of(network), epoch.number, epoch.metrics | changes, roots)


def _initial_network(config: TransitionConfig, lexicon: TransitionLexicon, training: Training) -> TransitionNetwork:
    """Make the network to train. The more model-labelled trees, the less often each is seen, and the less dropout."""
    share = epoch_share(len(training.bank.heads), training.labelled_words)
    rates = {"dropout": config.dropout * share, "input_dropout": config.input_dropout * share}
    torch.manual_seed(training.seed)
    network = TransitionNetwork(config.model_copy(update=rates), lexicon, training.vectors).to(training.device)
    if training.start:
        inherit(network, training.start.weights, _inherited_rows(training.start.lexicon, lexicon))
    return network


def _inherited_rows(old: TransitionLexicon, new: TransitionLexicon) -> dict[str, RowNames]:
    """Name the rows of each weight whose size depends on the lexicon."""
    moves = RowNames(old.moves, new.moves)
    return {
        "upos": reserved_rows(old.upos, new.upos),
        "xpos": reserved_rows(old.xpos, new.xpos),
        "labels": RowNames([*old.labels, None], [*new.labels, None]),
        "output": moves,
        "output_bias": moves,
        **word_rows(old, new),
        **spelling_rows(old.features, new.features),
    }


def _optimiser(network: TransitionNetwork, config: TransitionConfig) -> torch.optim.AdamW:
    """Make an AdamW in which the word vectors have their own learning rate and no weight decay."""
    others = [parameter for parameter in network.parameters() if parameter is not network.words]
    optimiser = torch.optim.AdamW(others, config.learning_rate, weight_decay=config.weight_decay, fused=True)
    optimiser.add_param_group({"params": [network.words], "scale": config.vector_learning_rate, "weight_decay": 0})
    return optimiser


class _DecisionBatch(NamedTuple):
    """The arguments of the network for some decisions, and the moves that it should choose."""

    distinct_words: list[Tensor]  # The arguments of `TransitionNetwork.embed`.
    words: Tensor  # (decisions, word_slots)
    upos: Tensor  # (decisions, NODES)
    xpos: Tensor  # (decisions, NODES)
    labels: Tensor  # (decisions, LABELLED_NODES)
    moves: Tensor  # (decisions,)


class _Decisions:
    """The oracle's decisions in some trees, on the training device. A sentence with an unknown label is left out."""

    def __init__(
        self, config: TransitionConfig, lexicon: TransitionLexicon, training: Training, trees: Treebank
    ) -> None:
        self._word_nodes = config.word_nodes
        self._device = training.device
        label_ids = {label: number for number, label in enumerate(lexicon.labels)}
        no_label = len(label_ids)
        restyled = restyle(trees, config.restyle_rate, np.random.default_rng(training.seed))
        bank, _ = reachable_trees(restyled.bank)
        is_known = bank.labels.map(lambda label: label in label_ids, np.bool_) | (bank.heads == 0)
        if not is_known.all():
            bank = bank.select(np.flatnonzero(holds_for_every_word(bank, is_known)))

        gold_labels = bank.labels.map(lambda label: label_ids.get(label, no_label))
        decisions = oracle(bank.starts, bank.heads, gold_labels, no_label)
        self._nodes, self._labels, self._moves = (self._on_device(array) for array in decisions)
        self._upos, self._xpos = (self._on_device(rows) for rows in lexicon.tag_rows(bank))
        self._inputs = TransitionInputs(config, lexicon, training.vectors, bank.forms, training.device)
        self._hiding_chances = _word_dropout_chances(config.word_dropout, lexicon, training.vectors, bank)

    def __len__(self) -> int:
        return len(self._moves)

    def batches(self, size: int, rng: np.random.Generator) -> Iterator[_DecisionBatch]:
        """Yield one pass over the decisions in a random order. Word dropout is drawn once for the whole pass."""
        is_hidden = rng.random(len(self._hiding_chances)) < self._hiding_chances
        entries = self._inputs.node_entries(is_hidden)
        for decisions in self._on_device(rng.permutation(len(self))).split(size):
            nodes = self._nodes[decisions]
            distinct_entries, words = entries[nodes[:, self._word_nodes]].unique(return_inverse=True)
            yield _DecisionBatch(
                distinct_words=self._inputs.look_up(distinct_entries),
                words=words,
                upos=self._upos[nodes],
                xpos=self._xpos[nodes],
                labels=self._labels[decisions],
                moves=self._moves[decisions],
            )

    def _on_device(self, integers: NDArray[Any]) -> Tensor:
        return torch.from_numpy(integers).to(self._device, torch.int64)


def _word_dropout_chances(
    word_dropout: float, lexicon: TransitionLexicon, vectors: Vectors, bank: Treebank
) -> NDArray[np.float64]:
    """Return the chance that each word's trained vector is hidden, (words,). It is higher for a rarer word."""
    if not word_dropout:
        return np.zeros(len(bank.heads))
    rows = lexicon.word_rows([vectors.key(form) for form in bank.forms.values])[bank.forms.codes]
    counts = np.array([0] * RESERVED + lexicon.counts, np.float64)[rows]
    return word_dropout / (word_dropout + counts)


class _TransitionTask:
    """The batches and the loss of a transition network.

    An epoch is a number of portions of the trees. Without model-labelled trees the one portion is the whole corpus,
    which an epoch repeats if it is too small for `min_steps`.
    """

    def __init__(
        self,
        config: TransitionConfig,
        network: TransitionNetwork,
        lexicon: TransitionLexicon,
        training: Training,
        sample: Treebank,
    ) -> None:
        self._network = network
        self._training = training
        self._epochs = config.epochs
        self._prepare = partial(_Decisions, config, lexicon, training)
        self._portions: Iterator[_Decisions] | None = None

        _, _, moves = oracle(sample.starts, sample.heads, np.zeros_like(sample.heads), 1)
        self._batch_size = min(config.batch_size, max(len(moves) // LEAST_BATCHES, LEAST_DECISIONS))
        steps_per_portion = math.ceil(len(moves) / self._batch_size)
        for_min_steps = math.ceil(config.min_steps / (config.epochs * steps_per_portion))
        share = epoch_share(len(training.bank.heads), training.labelled_words)
        self._portions_per_epoch = max(1, for_min_steps, round(share * training.portion_count))

    def steps(self, epoch: int, rng: np.random.Generator) -> Iterator[TrainingStep[_DecisionBatch]]:
        if self._portions is None:  # A resumed fit skips the portions of the epochs that are done.
            self._portions = endless_portions(self._training, self._prepare, start=epoch * self._portions_per_epoch)
        for portions_done in range(self._portions_per_epoch):
            # No variable here holds a portion, so each is freed before the next is prepared.
            yield from self._steps_of(next(self._portions), epoch, portions_done, rng)

    def _steps_of(
        self, portion: _Decisions, epoch: int, portions_done: int, rng: np.random.Generator
    ) -> Iterator[TrainingStep[_DecisionBatch]]:
        """Yield the steps of one portion, which follows `portions_done` others in its epoch."""
        batch_count = math.ceil(len(portion) / self._batch_size)
        for batches_done, batch in enumerate(portion.batches(self._batch_size, rng)):
            share_of_epoch = (portions_done + batches_done / batch_count) / self._portions_per_epoch
            progress = (epoch + share_of_epoch) / self._epochs
            yield TrainingStep([batch], progress, examples=len(batch.moves), loss_divisor=len(batch.moves))

    def loss(self, batch: _DecisionBatch) -> Tensor:
        embedded = self._network.embed(*batch.distinct_words)
        scores = self._network(embedded, batch.words, batch.upos, batch.xpos, batch.labels)
        return torch.nn.functional.cross_entropy(scores, batch.moves, reduction="sum")
