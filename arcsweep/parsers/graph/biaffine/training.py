"""Trains the network on heads, labels and tags together."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from arcsweep.family import Fit, Training
from arcsweep.inheritance import inherit
from arcsweep.nn.pieces import Pieced, by_length, filled
from arcsweep.nn.training import IGNORED, epochs, mixed_precision
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.biaffine.decoding import BATCH_WORDS
from arcsweep.parsers.graph.biaffine.network import Network
from arcsweep.parsers.graph.training import FEW_CROSSING as FEW_CROSSING
from arcsweep.parsers.graph.training import classes_of as classes_of
from arcsweep.parsers.graph.training import decoder_for, descend, output_rows, outputs_of, rate_at

Reader = Callable[[NDArray[Any]], torch.Tensor]  # `Network.words`, for the sentences at these indices.
# These say how the encoder reads words, which fine-tuning does not change.
_INHERITED_KEYS = {"encoder_layers", "pieces", "pooling", "skip_word_marks"}


def train(config: BiaffineConfig, training: Training) -> Iterator[Fit[Network]]:
    """Yields the one network after each epoch, ready to parse."""
    bank, device, start = training.bank, training.device, training.start
    config = config.model_copy(update={"decoder": config.decoder or decoder_for(bank)})
    torch.manual_seed(training.seed)
    classes, morphology = outputs_of(bank, start)
    every_target = np.hstack([classes.targets(bank), morphology.targets(bank)])
    targets = torch.from_numpy(every_target).long().split(bank.lengths.tolist())
    if start:
        config = config.model_copy(update=start.config.model_dump(include=_INHERITED_KEYS))
        network: Network = start.network.with_new_layers(config, classes, morphology).to(device)
        inherit(network.layers, start.weights, output_rows(start, network.layers, classes))
    else:
        network = Network(config, classes, training.encoder or config.encoder, morphology).to(device)
    sentences, rate = network.pieces.of(bank), config.encoder_rate(network.encoder.config.hidden_size)
    network.tune_encoder(rate > 0)
    read = (_read_afresh if rate else _read_once)(network, sentences)
    tuned = [parameter for parameter in network.encoder.parameters() if parameter.requires_grad]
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
            is_word = filled([sentences[index] for index in batches[number]]).to(device)
            wanted = pad_sequence([targets[index] for index in batches[number]], True, IGNORED).to(device)
            with mixed_precision(device):
                nodes = network.layers(read(batches[number]), is_word)
                loss = network.layers.loss(nodes, is_word, wanted, config.tag_weight)
            descend(network, optimiser, loss / size, config.learning_rate * rate_at(done, config.warm_up), clip=5.0)
            total += loss.detach()
        return float(total) / (passes * len(bank.heads))

    for number, loss in epochs(config.epochs, run_epoch, training, network, optimiser):
        yield Fit(network.eval(), number / config.epochs, {"loss": loss})


def _read_afresh(network: Network, sentences: list[Pieced]) -> Reader:
    return lambda indices: network.words(network.pieces.batch([sentences[index] for index in indices], network.device))


def _read_once(network: Network, sentences: list[Pieced]) -> Reader:
    """Keeps a frozen encoder's vectors for all the sentences."""
    network.encoder.eval()
    read, device, kept = _read_afresh(network, sentences), network.device, dict[int, torch.Tensor]()
    for indices in by_length(sentences, BATCH_WORDS[device.type]):
        with mixed_precision(device.type):
            rows = zip(indices, read(indices).cpu(), strict=True)
        kept |= {index: row[: len(sentences[index])] for index, row in rows}
    return lambda indices: pad_sequence([kept[index] for index in indices], True).to(device)
