"""Trains the transition parser on the oracle's decisions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from arcsweep.annotation.trees import lift
from arcsweep.errors import InputError
from arcsweep.family import Training
from arcsweep.files.arrays import Arrays
from arcsweep.inheritance import Rows, inherit, reserved_rows, spelling_rows, word_rows
from arcsweep.nn.devices import mixed_precision
from arcsweep.nn.portions import endless_portions, epoch_share
from arcsweep.nn.training import STATE_FILE as STATE_FILE
from arcsweep.nn.training import epochs, set_learning_rate
from arcsweep.nn.vocabulary import RESERVED
from arcsweep.nn.weights import weights_of
from arcsweep.parsers.roots import RootLabeller
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.lexicon import FALLBACK_LABEL, TransitionLexicon
from arcsweep.parsers.transition.network import Network, Words
from arcsweep.parsers.transition.system import oracle
from arcsweep.treebank import Column, Treebank


@dataclass(frozen=True)
class Epoch:
    lexicon: TransitionLexicon
    weights: Arrays
    number: int
    metrics: dict[str, float]
    roots: RootLabeller | None = None


def reachable_trees(bank: Treebank) -> tuple[Treebank, dict[str, float]]:
    """The nearest trees that the system can build, and how many were skipped or changed for that.

    A sentence with a missing head is skipped, and so is one with a missing label if others have all of theirs.
    Further roots go under the first, and crossing arcs are lifted.
    """
    attached = np.minimum.reduceat(bank.heads, bank.starts[:-1]) >= 0
    labelled = attached & np.minimum.reduceat(bank.labels.map("_".__ne__, np.bool_), bank.starts[:-1])
    complete = bank.select(np.flatnonzero(labelled if (labelled & (bank.lengths > 1)).any() else attached))
    if not (complete.heads > 0).any():
        raise InputError("the transition parser needs a training sentence of two or more words that all have heads.")
    heads: list[int] = []
    lifted = 0
    for tree in complete.split(complete.heads.tolist()):
        root = tree.index(0) + 1
        rooted = [head or (0 if word == root else root) for word, head in enumerate(tree, 1)]
        projective = lift(rooted)
        lifted += projective != rooted
        heads += projective
    extra_roots = (complete.heads == 0) & (np.array(heads) != 0)
    labels = Column.of(np.where(extra_roots, FALLBACK_LABEL, complete.labels.tolist()).tolist())
    changes = {"skipped_sentences": len(bank) - len(complete), "lifted_sentences": float(lifted)}
    return replace(complete, heads=np.array(heads, np.int32), labels=labels), changes


class _Decisions:
    """What the oracle decides in some trees, on the device. A sentence with a label that is not known is left out."""

    def __init__(self, config: TransitionConfig, lexicon: TransitionLexicon, training: Training, trees: Treebank) -> None:
        bank, device, vectors = reachable_trees(trees)[0], training.device, training.vectors
        label_ids = {label: number for number, label in enumerate(lexicon.labels)}
        is_known = bank.labels.map(label_ids.__contains__, np.bool_) | (bank.heads == 0)
        if not is_known.all():
            bank = bank.select(np.flatnonzero(np.minimum.reduceat(is_known, bank.starts[:-1])))
        gold_labels = bank.labels.map(lambda label: label_ids.get(label, len(label_ids)))
        decisions = oracle(bank.starts, bank.heads, gold_labels, len(label_ids))
        self.nodes, self.labels, self.moves, self.upos, self.xpos = (
            torch.from_numpy(array).to(device, torch.int64) for array in (*decisions, *lexicon.tag_rows(bank))
        )
        rows = lexicon.word_rows([vectors.key(form) for form in bank.forms.values])[bank.forms.codes]
        counts = np.array([0] * RESERVED + lexicon.counts)[rows]
        self.words = Words(config, lexicon, vectors, bank.forms, device)
        self.forgetting = config.word_dropout / (config.word_dropout + counts) if config.word_dropout else 0 * counts


def _rows(old: TransitionLexicon, new: TransitionLexicon) -> dict[str, Rows]:
    rows = {name: reserved_rows(getattr(old, name), getattr(new, name)) for name in ("upos", "xpos")}
    rows |= dict.fromkeys(["output", "output_bias"], Rows(old.moves, new.moves))
    rows["labels"] = Rows([*old.labels, None], [*new.labels, None])
    return rows | word_rows(old, new) | spelling_rows(old.features, new.features)


def train(config: TransitionConfig, training: Training) -> Iterator[Epoch]:
    """The more model-labelled trees there are, the less often each is seen, and the less dropout is needed."""
    sample, changes = reachable_trees(training.sample())
    device, vectors, start = training.device, training.vectors, training.start
    lexicon = TransitionLexicon.of(sample, vectors, config.min_count, config.spelling)
    lexicon = start.lexicon.extended(lexicon) if start else lexicon
    roots = RootLabeller.fit(sample, training.seed)
    share = epoch_share(len(training.bank.heads), training.labelled_words)
    rates = {"dropout": config.dropout * share, "input_dropout": config.input_dropout * share}

    torch.manual_seed(training.seed)
    network = Network(config.model_copy(update=rates), lexicon, vectors).to(device)
    if start:
        inherit(network, start.weights, _rows(start.lexicon, lexicon))
    others = [parameter for parameter in network.parameters() if parameter is not network.words]
    optimiser = torch.optim.AdamW(others, weight_decay=config.weight_decay, fused=True)
    optimiser.add_param_group({"params": [network.words], "scale": config.vector_learning_rate, "weight_decay": 0})
    moves = len(oracle(sample.starts, sample.heads, np.zeros_like(sample.heads), 1)[2])
    size = min(config.batch_size, max(moves // 100, 64))
    least = math.ceil(config.min_steps / (config.epochs * math.ceil(moves / size)))
    turns = max(1, least, round(share * training.portion_count))  # The portions of an epoch.
    portions: Iterator[_Decisions] | None = None

    def run_portion(portion: _Decisions, epoch: int, turn: int, rng: np.random.Generator, total: torch.Tensor) -> int:
        """Adds its loss to `total`, and returns the number of its decisions."""
        shown = portion.words.shown(rng.random(len(portion.forgetting)) < portion.forgetting)
        batches = torch.from_numpy(rng.permutation(len(portion.moves))).to(device).split(size)
        for step, batch in enumerate(batches):
            done = (epoch + (turn + step / len(batches)) / turns) / config.epochs
            set_learning_rate(optimiser, config.learning_rate * (1 - done))
            seen = portion.nodes[batch]
            distinct, places = shown[seen[:, config.word_nodes]].unique(return_inverse=True)
            with mixed_precision(device):
                embedded = network.embed(*portion.words.inputs(distinct))
                scores = network(embedded, places, portion.upos[seen], portion.xpos[seen], portion.labels[batch])
            loss = torch.nn.functional.cross_entropy(scores, portion.moves[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.detach() * len(batch)
        return len(portion.moves)

    def run_epoch(epoch: int, rng: np.random.Generator) -> float:
        nonlocal portions
        portions = portions or endless_portions(training, partial(_Decisions, config, lexicon, training), epoch * turns)
        total = torch.zeros((), device=device)
        decisions = sum(run_portion(next(portions), epoch, turn, rng, total) for turn in range(turns))
        return float(total) / decisions

    for number, loss in epochs(config.epochs, run_epoch, training, network, optimiser):
        yield Epoch(lexicon, weights_of(network), number, {"loss": loss, **changes}, roots)
