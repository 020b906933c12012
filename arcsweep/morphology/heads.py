"""The layer that scores bundles and scripts, in torch."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear

from arcsweep.morphology import Morphology
from arcsweep.nn.training import IGNORED

WEIGHT = 0.5  # Of each of the two losses, beside that of the tags.


class MorphologyHeads(nn.Module):
    """A class's weights are its own and those of its traits. A network holds this layer as `morphology`."""

    def __init__(self, morphology: Morphology, width: int) -> None:
        super().__init__()
        self.sizes = len(morphology.bundles), len(morphology.scripts)
        self.traits = nn.Buffer(torch.tensor(morphology.traits), persistent=False)
        self.own, self.shared = (nn.Parameter(0.01 * torch.randn(count, width)) for count in self.traits.shape)
        self.bias = nn.Parameter(torch.zeros(len(self.traits)))

    def loss(self, states: Tensor, targets: Tensor) -> Tensor:
        """Summed over words. `targets` is (words, 2), as `Morphology.targets` gives them."""
        weights = (self.own + self.traits @ self.shared).split(self.sizes)
        losses = [
            cross_entropy(linear(states, weight, bias).float(), wanted, ignore_index=IGNORED, reduction="sum")
            for weight, bias, wanted in zip(weights, self.bias.split(self.sizes), targets.T, strict=True)
            if len(bias)
        ]
        return WEIGHT * sum(losses, self.bias.sum() * 0)
