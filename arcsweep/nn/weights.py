"""Makes a torch network's first weights, and exports its trained ones as NumPy arrays."""

import numpy as np
import torch
from torch import Tensor, nn

from arcsweep.files.arrays import Arrays
from arcsweep.nn.vocabulary import RESERVED
from arcsweep.vectors import Vectors

DIM_WITHOUT_VECTORS = 50  # The size of a trained word vector when there are no pretrained ones to start from.


def initial_word_table(words: list[str], vectors: Vectors, root_mean_square: float) -> tuple[Tensor, float]:
    """Make a table of word vectors to train. A word starts from its pretrained vector, or else at random.

    Args:
        words: The words of a `Vocabulary`.
        vectors: The pretrained vectors, which may be empty.
        root_mean_square: What the pretrained vectors in the table are scaled to. The random ones get half of it.

    Returns:
        The table, (RESERVED + words, dim), and the factor by which the pretrained vectors in it were multiplied.
    """
    dim = vectors.dim or DIM_WITHOUT_VECTORS
    table = 0.5 * root_mean_square * torch.randn(RESERVED + len(words), dim)
    covered = np.flatnonzero(vectors.covers(words))
    if not len(covered):
        return table, 1.0
    pretrained = vectors.lookup(words)[covered]
    pretrained_root_mean_square = float(np.sqrt(np.mean(pretrained**2)))
    scale = root_mean_square / (pretrained_root_mean_square or 1.0)
    table[RESERVED + covered] = torch.from_numpy(scale * pretrained)
    return table, scale


def weights_of(network: nn.Module, replacing: dict[str, Tensor] | None = None) -> Arrays:
    """Return a copy of the network's parameters and persistent buffers by name, with any `replacing` them."""
    tensors = network.state_dict() | (replacing or {})
    return {name: np.array(tensor.cpu().numpy()) for name, tensor in tensors.items()}
