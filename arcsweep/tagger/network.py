"""The tagger's network in torch, for training.

It reads sentences as one *run*: all their words in a row, with `MARGIN` places of padding around each sentence. So
each word's window is a slice of the run.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from arcsweep.morphology import NO_MORPHOLOGY, Morphology
from arcsweep.morphology.heads import MorphologyHeads
from arcsweep.nn.dropout import dropout
from arcsweep.nn.targets import IGNORED
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.kernels import MARGIN, WINDOW
from arcsweep.treebank import Ints, Treebank


def run_length(bank: Treebank) -> int:
    """Return the number of places in the run of these sentences."""
    return len(bank.heads) + MARGIN * (len(bank) + 1)


def padded_run(bank: Treebank) -> tuple[Ints, Ints]:
    """Lay out the sentences as one run.

    Returns:
        The code of the form at each place, (places,), and the place of each word, (words,). The code of the padding is
        the one after the last form's.
    """
    sentence_numbers = np.repeat(np.arange(len(bank)), bank.lengths)
    word_places = np.arange(len(bank.heads)) + MARGIN * (1 + sentence_numbers)
    codes = np.full(run_length(bank), len(bank.forms.values), np.int32)
    codes[word_places] = bank.forms.codes
    return codes, word_places.astype(np.int32)


class TaggerNetwork(nn.Module):
    """One hidden layer over a window of words, from which tags, lemmas and features are predicted."""

    def __init__(
        self,
        config: TaggerConfig,
        feature_count: int,
        class_count: int,
        pretrained: Tensor,
        morphology: Morphology = NO_MORPHOLOGY,
    ) -> None:
        """Make an untrained network.

        Args:
            config: The network's sizes and its rates of dropout.
            feature_count: The number of spelling features that it knows.
            class_count: The number of pairs of tags that it predicts.
            pretrained: (forms, vector_dim). The training forms' vectors, from which it learns their size and scale.
            morphology: The lemmas and the morphological features that it predicts.
        """
        super().__init__()
        self.config = config
        dim = pretrained.shape[1] + config.feature_dim
        self.vector_scale = nn.Buffer(_vector_scale(pretrained) if config.vectors else torch.zeros(1))
        self.features = nn.Parameter(0.1 * torch.randn(1 + feature_count, config.feature_dim))  # Row 0 is unknown.
        self.padding = nn.Parameter(0.5 * torch.randn(dim))
        self.window = nn.Parameter(torch.randn(WINDOW, dim, config.hidden) / math.sqrt(WINDOW * dim))
        self.hidden_bias = nn.Parameter(torch.zeros(config.hidden))
        self.output = nn.Parameter(torch.randn(config.hidden, class_count) / math.sqrt(config.hidden))
        self.output_bias = nn.Parameter(torch.zeros(class_count))
        self.morphology = MorphologyHeads(morphology, config.hidden) if morphology else None

    def forward(self, fixed: Tensor, features: Tensor, is_padding: Tensor) -> Tensor:
        """Compute the hidden states of a stretch of a run, with dropout.

        Args:
            fixed: (places, vector_dim). The pretrained vector at each place.
            features: (places, kinds). The ids of the spelling features at each place.
            is_padding: (places,).

        Returns:
            (places - 2 × MARGIN, hidden). The first and the last `MARGIN` places are only context.
        """
        places, kinds = features.shape
        is_shown = torch.rand(places, 1 + kinds) >= self.config.feature_dropout
        is_vector_shown, is_feature_shown = is_shown.split([1, kinds], 1)
        shown_features = features.masked_fill(~is_feature_shown, 0)  # A hidden feature is read as an unknown one.
        spelt = self.features.index_select(0, shown_features.flatten()).view(places, kinds, -1).sum(1)
        words = torch.cat([fixed * (self.vector_scale * is_vector_shown), spelt], 1)
        words = dropout(torch.where(is_padding[:, None], self.padding, words), self.config.dropout / 2)
        window_count = places - 2 * MARGIN
        windows = torch.cat([words[slot : slot + window_count] for slot in range(WINDOW)], 1)
        hidden = torch.addmm(self.hidden_bias, windows, self.window.flatten(0, 1)).relu()
        return dropout(hidden, self.config.dropout)

    def tag_scores(self, hidden: Tensor) -> Tensor:
        """Score each pair of tags, from (words, hidden) to (words, classes)."""
        return torch.addmm(self.output_bias, hidden, self.output).float()

    def loss(self, hidden: Tensor, targets: Tensor) -> Tensor:
        """Return the loss, summed over words.

        Args:
            hidden: (words, hidden), from `forward`.
            targets: (words, 3): each word's class, and then its two `Morphology.targets`.
        """
        loss = cross_entropy(self.tag_scores(hidden), targets[:, 0], ignore_index=IGNORED, reduction="sum")
        if self.morphology:
            loss = loss + self.morphology.loss(hidden, targets[:, 1:])
        return loss


def _vector_scale(pretrained: Tensor) -> Tensor:
    """Return the factor, (1,), that gives the non-zero rows of (forms, vector_dim) a root mean square of 0.5."""
    known = pretrained[pretrained.any(1)]
    if not len(known):
        return torch.ones(1)
    return 0.5 / known.square().mean().sqrt().view(1)
