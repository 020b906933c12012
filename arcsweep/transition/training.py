"""Trains the transition parser on the oracle's decisions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from arcsweep.errors import InputError
from arcsweep.family import Training
from arcsweep.files import Arrays, replacing
from arcsweep.training import mixed_precision, set_learning_rate, weights_of
from arcsweep.transition.config import TransitionConfig
from arcsweep.transition.lexicon import FALLBACK_LABEL, RESERVED, Lexicon
from arcsweep.transition.network import Network, Words
from arcsweep.transition.system import oracle
from arcsweep.treebank import Column, Treebank
from arcsweep.trees import lift

STATE_FILE = "training.safetensors"


@dataclass(frozen=True)
class Epoch:
    lexicon: Lexicon
    weights: Arrays
    number: int
    metrics: dict[str, float]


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
    """Each epoch is seeded by its number, so a fit that is stopped and continued ends as one that ran through."""
    bank, changes = reachable_trees(training.bank)
    device, vectors = training.device, training.vectors
    lexicon = Lexicon.of(bank, vectors, config.min_count, config.spelling)
    label_ids = {label: number for number, label in enumerate(lexicon.labels)}
    gold_labels = bank.labels.map(lambda label: label_ids.get(label, len(label_ids)))
    decisions = oracle(bank.starts, bank.heads, gold_labels, len(label_ids))
    nodes, labels, moves, upos, xpos = (
        torch.from_numpy(array).to(device, torch.int64) for array in (*decisions, *lexicon.tag_rows(bank))
    )
    rows = lexicon.word_rows([vectors.key(form) for form in bank.forms.values])[bank.forms.codes]
    words = Words(config, lexicon, vectors, bank.forms, device)
    forgetting = config.word_dropout / (config.word_dropout + np.array([0] * RESERVED + lexicon.counts)[rows])

    torch.manual_seed(training.seed)
    network = Network(config, lexicon, vectors).to(device)
    others = [parameter for parameter in network.parameters() if parameter is not network.words]
    optimiser = torch.optim.AdamW(others, weight_decay=config.weight_decay, fused=True)
    optimiser.add_param_group({"params": [network.words], "scale": config.vector_learning_rate, "weight_decay": 0})
    size = min(config.batch_size, max(len(moves) // 100, 64))
    passes = max(1, math.ceil(config.min_steps / (config.epochs * math.ceil(len(moves) / size))))

    for epoch in range(_restore(training.state, network, optimiser), config.epochs):
        rng = np.random.default_rng([training.seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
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
        mean_loss = float(total) / (passes * len(moves))
        if not math.isfinite(mean_loss):
            raise FloatingPointError(f"training diverged in epoch {epoch + 1}. Lower the learning rate.")
        if training.state and epoch + 1 < config.epochs:  # A finished fit, if continued, must still yield its parser.
            _keep(training.state, network, optimiser, epoch + 1)
        yield Epoch(lexicon, weights_of(network), epoch + 1, {"loss": mean_loss, **changes})


def _keep(folder: Path, network: Network, optimiser: torch.optim.Optimizer, epochs: int) -> None:
    tensors = {"epochs": torch.tensor(epochs), **network.state_dict()}
    for number, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": moment for name, moment in moments.items()}
    with replacing(folder / STATE_FILE) as partial:
        save_file(tensors, partial)


def _restore(folder: Path | None, network: Network, optimiser: torch.optim.Optimizer) -> int:
    """Load what `_keep` wrote, if anything, and return the number of epochs done."""
    if not (folder and (folder / STATE_FILE).exists()):
        return 0
    tensors = load_file(folder / STATE_FILE)
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    state = optimiser.state_dict()
    for key, moment in tensors.items():
        if "/" in key:
            number, name = key.split("/")
            state["state"].setdefault(int(number), {})[name] = moment
    optimiser.load_state_dict(state)
    return int(tensors["epochs"])
