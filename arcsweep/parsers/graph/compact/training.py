"""Trains the compact parser on heads, labels and tags together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from arcsweep.family import Fit, Training
from arcsweep.inheritance import Rows, inherit, word_rows
from arcsweep.nn.training import IGNORED, epochs, mixed_precision
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.compact.lexicon import CompactLexicon
from arcsweep.parsers.graph.compact.muon import Muon
from arcsweep.parsers.graph.compact.network import Network, Noise, Words
from arcsweep.parsers.graph.training import decoder_for, descend, output_rows, outputs_of, rate_at
from arcsweep.treebank import Ints, Treebank

WARM_UP, CLIP = 0.03, 2.0
LEAST_BATCHES, LEAST_WORDS = 40, 32  # In a pass over a small corpus, and in each of them.
STEPS_PER_ROOT = 7.5  # A step costs much the same at any small size, so a fit of n words needs only 7.5 √n steps.
WIDTH_STEP = 1.2


def train(config: CompactConfig, training: Training) -> Iterator[Fit[Network]]:
    """Yields the one network after each pass over the trees. Model-labelled ones mean fewer passes and less dropout."""
    device, gold, sample = training.device, len(training.bank.heads) / training.words, training.sample()
    count, easing = config.passes(len(training.bank.heads), training.words), gold**0.25
    config = config.model_copy(update={"decoder": config.decoder or decoder_for(training.bank)})
    lexicon, start = CompactLexicon.of(sample.forms, training.vectors, config), training.start
    lexicon, (classes, morphology) = start.lexicon.extended(lexicon) if start else lexicon, outputs_of(sample, start)
    torch.manual_seed(training.seed)
    network = Network(config, lexicon, classes, morphology, training.vectors, config.dropout * easing).to(device)
    if start:
        rows = word_rows(start.lexicon, lexicon) | {"features": Rows(start.lexicon.features, lexicon.features)}
        inherit(network, start.weights, rows | output_rows(start, network, classes))
    optimiser = _optimiser(network, config)
    enough = int(count * training.words**0.5 / STEPS_PER_ROOT)
    size = min(config.batch_words, max(training.words // LEAST_BATCHES, enough, LEAST_WORDS))

    def prepare(bank: Treebank) -> tuple[Words, Ints]:
        return Words.of(bank, lexicon, training.vectors), np.hstack([classes.targets(bank), morphology.targets(bank)])

    whole = prepare(sample) if training.portion_count == 1 else None

    def run_epoch(epoch: int, rng: np.random.Generator) -> float:
        total, seen = torch.zeros((), device=device), 0
        noise = Noise(rng, config.word_dropout * easing, config.spelling_dropout * easing)
        network.train()
        for inputs, targets in [whole] if whole else map(prepare, training.portions(rng)):
            batches = list(_batches(inputs.bank.lengths, size, rng))
            for number in rng.permutation(len(batches)):
                sentences, shape = batches[number]
                words, *batch = inputs.batch(sentences, shape, noise)
                wanted = np.full((*batch[0].shape, targets.shape[1]), IGNORED)
                wanted[batch[0]] = targets[words]
                padded, is_word, *rest = (
                    torch.from_numpy(one).to(device, non_blocking=True) for one in (wanted, *batch)
                )
                with mixed_precision(device, enabled=device == "cpu"):  # A GPU is kept waiting by so small a network.
                    nodes = network.context(network.embed(is_word, *rest), is_word)
                    loss = network.loss(nodes, is_word, padded, config.tag_weight)
                done, seen = (epoch + (seen + len(words) / 2) / training.words) / count, seen + len(words)
                descend(network, optimiser, loss / size, config.learning_rate * rate_at(done, WARM_UP), CLIP)
                total += loss.detach()
        return float(total) / seen

    for number, loss in epochs(count, run_epoch, training, network, optimiser):
        yield Fit(network.eval(), number / count, {"loss": loss})


def _optimiser(network: Network, config: CompactConfig) -> Muon:
    inner = (
        network.rightward,
        network.leftward,
        network.arc_word,
        network.arc_head,
        network.label_word,
        network.label_head,
        *([network.inflection] if network.morphology else []),
    )
    matrices = [one for layer in inner for one in layer.parameters() if one.dim() == 2]
    apart = {network.words, *matrices}
    groups: list[dict[str, Any]] = [
        {"params": [one for one in network.parameters() if one not in apart]},
        {"params": [network.words], "scale": config.vector_learning_rate, "weight_decay": 0},
        {"params": matrices, "orthogonal": True},
    ]
    return Muon(groups, betas=(0.9, 0.98), weight_decay=config.weight_decay, fused=True)


def _batches(lengths: Ints, words: int, rng: np.random.Generator) -> Iterator[tuple[NDArray[Any], tuple[int, int]]]:
    """Sentences of like length, and a shape of about so many words to pad them to.

    There are few shapes, because torch compiles its CPU kernels anew for each one, and keeps them in memory.
    """
    widths = np.ceil(WIDTH_STEP ** np.ceil(np.log(lengths) / np.log(WIDTH_STEP))).astype(int)
    order = np.argsort(-widths - rng.random(len(widths)))
    while len(order):
        width = int(widths[order[0]])
        count = max(words // (width + 1), 1)
        yield order[:count], (count, width)
        order = order[count:]
