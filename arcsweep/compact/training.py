"""Trains the compact parser on heads, labels and tags together."""

import math
from collections.abc import Iterator

import numpy as np
import torch

from arcsweep.compact.config import CompactConfig
from arcsweep.compact.lexicon import Lexicon
from arcsweep.compact.network import Network, Words
from arcsweep.family import Fit, Training
from arcsweep.graph.training import alike, classes_of, decoder_for, descend, rate_at
from arcsweep.training import IGNORED, epochs, mixed_precision

WARM_UP, CLIP = 0.03, 2.0


class Muon(torch.optim.AdamW):
    def step(self):
        group = self.param_groups[-1]
        params, group["params"] = group["params"], []
        super().step()
        group["params"] = params
        shapes = {}
        for p in params:
            m = self.state[p].setdefault("m", torch.zeros_like(p))
            m.lerp_(p.grad, 0.1)
            shapes.setdefault(p.shape, []).append((p, p.grad.lerp(m, 0.9)))
        for shape, pairs in shapes.items():
            x = torch.stack([g for _, g in pairs]).bfloat16()
            tall = shape[0] > shape[1]
            x = x.mT if tall else x
            x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
            for _ in range(5):
                a = x @ x.mT
                x = torch.baddbmm(x, torch.baddbmm(a, a, a, beta=-4.775, alpha=2.0315), x, beta=3.4445)
            x = x.mT if tall else x
            for (p, _), u in zip(pairs, x):
                p.data.mul_(1 - group["lr"] * group["weight_decay"]).add_(u, alpha=-group["lr"] * 0.2 * max(shape) ** 0.5)


def train(config: CompactConfig, training: Training) -> Iterator[Fit[Network]]:
    """Yields the one network after each pass over the trees."""
    device, gold = training.device, len(training.bank.heads) / training.words
    count, easing = math.ceil(config.epochs * gold**0.5), gold**0.25
    config = config.model_copy(update={"decoder": config.decoder or decoder_for(training.bank)})
    lexicon, classes = Lexicon.of((sample := training.sample()).forms, training.vectors, config), classes_of(sample)
    torch.manual_seed(training.seed)
    network = Network(config, lexicon, classes, training.vectors, config.dropout * easing).to(device)
    matrices = [p for n, p in network.named_parameters() if config.muon and ("weight_" in n or n.endswith("_word.0.weight") or n.endswith("_head.0.weight"))]
    others = [p for p in network.parameters() if p is not network.words and all(p is not m for m in matrices)]
    optimiser = (Muon if config.muon else torch.optim.AdamW)(others, betas=(0.9, 0.98), weight_decay=config.weight_decay, fused=True)
    optimiser.add_param_group({"params": [network.words], "scale": config.vector_learning_rate, "weight_decay": 0})
    if matrices:
        optimiser.add_param_group({"params": matrices, "scale": config.muon})
    size = min(config.batch_words, max(training.words // config.min_batches, 32))

    def run_epoch(epoch: int, rng: np.random.Generator) -> float:
        total, seen = torch.zeros((), device=device), 0
        network.train()
        for bank in training.portions(rng):
            inputs, targets = Words.of(bank, lexicon, training.vectors), classes.targets(bank)
            batches = list(alike(bank.lengths, bank.lengths, size, rng))
            for number in rng.permutation(len(batches)):
                words, *batch = inputs.batch(batches[number], rng, config.word_dropout * easing, config.spelling_dropout * easing)
                wanted = np.full((*batch[0].shape, 3), IGNORED)
                wanted[batch[0]] = targets[words]
                done, seen = (epoch + (seen + len(words) / 2) / training.words) / count, seen + len(words)
                *tensors, padded = (torch.from_numpy(array).to(device, non_blocking=True) for array in (*batch, wanted))
                with mixed_precision(device, enabled=device == "cpu"):
                    loss = network.loss(network(*tensors), tensors[0], padded, config.tag_weight)
                descend(network, optimiser, loss / size, config.learning_rate * rate_at(done, WARM_UP), CLIP)
                total += loss.detach()
        return float(total) / seen

    for number, loss in epochs(count, run_epoch, training, network, optimiser):
        yield Fit(network.eval(), number / count, {"loss": loss})
