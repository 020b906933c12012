"""Fine-tunes the network on heads, labels and tags together."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, nll_loss
from torch.nn.utils.rnn import pad_sequence

from arcsweep.biaffine.config import BiaffineConfig
from arcsweep.biaffine.network import Classes, Network
from arcsweep.biaffine.pieces import Batch, by_length
from arcsweep.decoders import Decoder
from arcsweep.family import Fit, Training
from arcsweep.training import IGNORED, epochs, mixed_precision, set_learning_rate, tag_classes
from arcsweep.treebank import NO_HEAD, Treebank
from arcsweep.trees import has_crossing_arcs

FEW_CROSSING = 0.1


def train(config: BiaffineConfig, training: Training) -> Iterator[Fit[Network]]:
    """Yields the one network after each epoch, ready to parse."""
    bank, device = training.bank, training.device
    config = config.model_copy(update={"decoder": config.decoder or _decoder_for(bank)})
    torch.manual_seed(training.seed)
    classes, targets = _targets(bank)
    network = Network(config, classes, training.encoder or config.encoder).to(device)
    sentences = network.pieces.of(bank)
    tuned = [parameter for parameter in network.encoder.parameters() if parameter.requires_grad]
    rate = config.encoder_rate(network.encoder.config.hidden_size)
    optimiser = torch.optim.AdamW(network.layers.parameters(), betas=(0.9, 0.98), fused=True)
    optimiser.add_param_group({"params": tuned, "scale": rate / config.learning_rate})
    size = min(config.batch_words, max(len(bank.heads) // 50, 32))
    passes = max(1, math.ceil(config.min_steps / (config.epochs * len(list(by_length(sentences, size))))))

    def run_epoch(epoch: int, rng: np.random.Generator) -> float:
        batches = [batch for _ in range(passes) for batch in by_length(sentences, size, rng)]
        total = torch.zeros((), device=device)
        network.train()
        for step, number in enumerate(rng.permutation(len(batches))):
            done = (epoch + (step + 0.5) / len(batches)) / config.epochs
            share = min(done / config.warm_up, (1 - done) / (1 - config.warm_up))
            set_learning_rate(optimiser, config.learning_rate * share)
            batch = network.pieces.batch([sentences[index] for index in batches[number]], network.device)
            wanted = pad_sequence([targets[index] for index in batches[number]], True, IGNORED).to(device)
            with mixed_precision(device):
                loss = _loss(network, batch, *wanted.unbind(2))
            optimiser.zero_grad()
            (loss / size).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
            optimiser.step()
            total += loss.detach()
        return float(total) / (passes * len(bank.heads))

    for number, loss in epochs(config.epochs, run_epoch, training, network, optimiser):
        yield Fit(network.eval(), number / config.epochs, {"loss": loss})


def _decoder_for(bank: Treebank) -> Decoder:
    """Projective trees are the better guess where few training sentences have crossing arcs."""
    crossing = sum(map(has_crossing_arcs, bank.split(bank.heads.tolist())))
    return "eisner" if crossing < FEW_CROSSING * len(bank) else "chu-liu-edmonds"


def _targets(bank: Treebank) -> tuple[Classes, list[Tensor]]:
    """The classes, and for each sentence (words, 3): the head, the label and the tag."""
    upos, xpos, tags = tag_classes(bank)
    at_root, others = (
        sorted(set(bank.labels.take(np.flatnonzero(arcs)).values) - {"_"}) or ["_"]
        for arcs in (bank.heads == 0, bank.heads > 0)
    )
    numbers = {(number < len(at_root), label): number for number, label in enumerate(at_root + others)}
    labels = [
        IGNORED if head == NO_HEAD else numbers.get((not head, label), IGNORED)
        for head, label in zip(bank.heads.tolist(), bank.labels.tolist(), strict=True)
    ]
    rows = torch.stack([torch.tensor(bank.heads), torch.tensor(labels), tags], 1)
    return Classes(upos, xpos, at_root + others, len(at_root)), list(rows.split(bank.lengths.tolist()))


def _loss(network: Network, batch: Batch, heads: Tensor, labels: Tensor, tags: Tensor) -> Tensor:
    nodes, layers = network(batch), network.layers
    parts = (
        (nll_loss, layers.arcs(nodes, batch.is_word), heads),
        (cross_entropy, layers.labels(nodes, heads.clamp(min=0)), labels),
        (cross_entropy, layers.tags(nodes), tags),
    )
    of_heads, of_labels, of_tags = (
        loss(scores.flatten(0, 1), wanted.flatten(), ignore_index=IGNORED, reduction="sum")
        for loss, scores, wanted in parts
    )
    return of_heads + of_labels + network.config.tag_weight * of_tags
