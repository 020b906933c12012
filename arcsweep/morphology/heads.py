"""The output layer that scores bundles and scripts, in torch."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear

from arcsweep.morphology import Morphology
from arcsweep.nn.targets import IGNORED

# The weight of the bundles' loss and of the scripts' loss, beside that of the tags.
LOSS_WEIGHT = 0.5


class MorphologyHeads(nn.Module):
    """A layer in which a class's weights are the sum of its own and those of its traits.

    A network holds this layer as its attribute `morphology`, under which name prediction finds the weights.
    """

    def __init__(self, morphology: Morphology, width: int) -> None:
        super().__init__()
        n_classes, n_traits = morphology.traits.shape
        self.sizes = (len(morphology.bundles), len(morphology.scripts))
        self.traits = nn.Buffer(torch.tensor(morphology.traits), persistent=False)
        self.own = nn.Parameter(0.01 * torch.randn(n_classes, width))
        self.shared = nn.Parameter(0.01 * torch.randn(n_traits, width))
        self.bias = nn.Parameter(torch.zeros(n_classes))

    def loss(self, states: Tensor, targets: Tensor) -> Tensor:
        """Return the loss of the bundles and of the scripts, summed over words.

        Args:
            states: (n_words, width).
            targets: (n_words, 2), as `Morphology.targets` gives them.
        """
        weights = (self.own + self.traits @ self.shared).split(self.sizes)
        losses = []
        for weight, bias, wanted in zip(weights, self.bias.split(self.sizes), targets.T, strict=True):
            if len(bias):
                scores = linear(states, weight, bias).float()
                losses.append(cross_entropy(scores, wanted, ignore_index=IGNORED, reduction="sum"))
        zero = self.bias.sum() * 0  # It keeps the result a tensor with a gradient, even if there is no class.
        return LOSS_WEIGHT * sum(losses, zero)
