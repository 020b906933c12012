"""Trains the transition parser on the oracle's decisions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from arcsweep.errors import InputError
from arcsweep.family import Training
from arcsweep.files import Arrays
from arcsweep.lowrank.roots import RootLabeller
from arcsweep.training import STATE_FILE as STATE_FILE
from arcsweep.training import epochs, mixed_precision, set_learning_rate, weights_of
from arcsweep.transition.config import TransitionConfig
from arcsweep.transition.lexicon import FALLBACK_LABEL, RESERVED, Lexicon
from arcsweep.transition.network import Network, Words
from arcsweep.transition.system import oracle
from arcsweep.treebank import Column, Treebank
from arcsweep.trees import lift


@dataclass(frozen=True)
class Epoch:
    lexicon: Lexicon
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


def train(config: TransitionConfig, training: Training) -> Iterator[Epoch]:
    bank, changes = reachable_trees(training.bank)
    device, vectors = training.device, training.vectors
    lexicon = Lexicon.of(bank, vectors, config.min_count, config.spelling)
    roots = RootLabeller.fit(bank, training.seed)
    label_ids = {label: number for number, label in enumerate(lexicon.labels)}
    gold_labels = bank.labels.map(lambda label: label_ids.get(label, len(label_ids)))
    decisions = oracle(bank.starts, bank.heads, gold_labels, len(label_ids))
    nodes, labels, moves, upos, xpos = (
        torch.from_numpy(array).to(device, torch.int64) for array in (*decisions, *lexicon.tag_rows(bank))
    )
    rows = lexicon.word_rows([vectors.key(form) for form in bank.forms.values])[bank.forms.codes]
    words = Words(config, lexicon, vectors, bank.forms, device)
    counts = np.array([0] * RESERVED + lexicon.counts)[rows]
    forgetting = config.word_dropout / (config.word_dropout + counts) if config.word_dropout else 0

    torch.manual_seed(training.seed)
    network = Network(config, lexicon, vectors).to(device)
    others = [parameter for parameter in network.parameters() if parameter is not network.words]
    optimiser = torch.optim.AdamW(others, weight_decay=config.weight_decay, fused=True)
    optimiser.add_param_group({"params": [network.words], "scale": config.vector_learning_rate, "weight_decay": 0})
    size = min(config.batch_size, max(len(moves) // 100, 64))
    passes = max(1, math.ceil(config.min_steps / (config.epochs * math.ceil(len(moves) / size))))

    def run_epoch(epoch: int, rng: np.random.Generator) -> float:
        total = torch.zeros((), device=device)
        for repeat in range(passes):
            shown = words.shown(rng.random(len(rows)) < forgetting)
            batches = torch.from_numpy(rng.permutation(len(moves))).to(device).split(size)
            for step, batch in enumerate(batches):
                done = (epoch + (repeat + step / len(batches)) / passes) / config.epochs
                set_learning_rate(optimiser, config.learning_rate * (1 - done))
                seen = nodes[batch]
                distinct, places = shown[seen[:, config.word_nodes]].unique(return_inverse=True)
                with mixed_precision(device):
                    embedded = network.embed(*words.inputs(distinct))
                    scores = network(embedded, places, upos[seen], xpos[seen], labels[batch])
                loss = torch.nn.functional.cross_entropy(scores, moves[batch])
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                total += loss.detach() * len(batch)
        return float(total) / (passes * len(moves))

    for number, loss in epochs(config.epochs, run_epoch, training, network, optimiser):
        yield Epoch(lexicon, weights_of(network), number, {"loss": loss, **changes}, roots)
