"""Trains the tagger, and tags training data as if it were unseen."""

import math

import numpy as np
import torch
from torch import nn

from arcsweep.spelling import Spelling
from arcsweep.tables import common_words
from arcsweep.tagger import MARGIN, WINDOW, Tagger, fold_count, padded
from arcsweep.tagger.config import TaggerConfig
from arcsweep.training import IGNORED, dropout, mixed_precision, set_learning_rate, tag_classes, weights_of
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors


class _Network(nn.Module):
    def __init__(self, config: TaggerConfig, features: int, classes: int, fixed: torch.Tensor) -> None:
        super().__init__()
        dim = fixed.shape[1] + config.feature_dim
        self.config = config
        known = fixed[fixed.any(1)]
        scale = 0.5 / known.square().mean().sqrt().view(1) if len(known) else torch.ones(1)
        self.vector_scale = nn.Buffer(scale * config.vectors)
        self.features = nn.Parameter(0.1 * torch.randn(features + 1, config.feature_dim))
        self.padding = nn.Parameter(0.5 * torch.randn(dim))
        self.window = nn.Parameter(torch.randn(WINDOW, dim, config.hidden) / math.sqrt(WINDOW * dim))
        self.hidden_bias = nn.Parameter(torch.zeros(config.hidden))
        self.output = nn.Parameter(torch.randn(config.hidden, classes) / math.sqrt(config.hidden))
        self.output_bias = nn.Parameter(torch.zeros(classes))

    def forward(self, fixed: torch.Tensor, features: torch.Tensor, is_padding: torch.Tensor) -> torch.Tensor:
        """Scores for all but the first and last `MARGIN` places of a run. Whole inputs are hidden at random."""
        shown = torch.rand(len(features), features.shape[1] + 1) >= self.config.feature_dropout
        spelt = self.features.index_select(0, (features * shown[:, 1:]).flatten()).view(*features.shape, -1).sum(1)
        words = torch.cat([fixed * (self.vector_scale * shown[:, :1]), spelt], 1)
        words = dropout(torch.where(is_padding[:, None], self.padding, words), self.config.dropout / 2)
        windows = torch.cat([words[slot : len(words) - 2 * MARGIN + slot] for slot in range(WINDOW)], 1)
        hidden = torch.addmm(self.hidden_bias, windows, self.window.flatten(0, 1)).relu()
        return torch.addmm(self.output_bias, dropout(hidden, self.config.dropout), self.output)


def fit_tagger(bank: Treebank, vectors: Vectors, seed: int = 0, config: TaggerConfig | None = None) -> Tagger:
    config = config or TaggerConfig()
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    spelling = Spelling.of(bank.forms, min_count=2, whole_words=True)
    run, places = padded(bank)
    targets = torch.full((len(run),), IGNORED)
    upos, xpos, targets[places] = tag_classes(bank)
    forms = [*bank.forms.values, ""]  # The last stands for the padding.
    fixed = torch.from_numpy(vectors.of_forms(forms))
    features, codes = torch.from_numpy(spelling.ids(forms)).long(), torch.from_numpy(run)
    # Each sentence's places in the run, with the padding before it.
    spans = np.split(np.arange(len(run) - MARGIN), places[bank.starts[1:-1]] - MARGIN)

    network = _Network(config, len(spelling.features), len(upos), fixed)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    size = min(config.batch_words, max(len(run) // 50, config.batch_words // 4))
    batches = math.ceil((len(run) - 2 * MARGIN) / size)
    steps = max(config.epochs * batches, config.min_steps)
    for step in range(steps):
        if step % batches == 0:
            order = torch.from_numpy(np.concatenate([*(spans[i] for i in rng.permutation(len(bank))), range(MARGIN)]))
        start = step % batches * size
        batch = order[start : start + size + 2 * MARGIN]
        with mixed_precision("cpu"):
            scores = network(fixed[codes[batch]], features[codes[batch]], codes[batch] == len(forms) - 1)
        wanted = targets[batch[MARGIN:-MARGIN]]
        loss = nn.functional.cross_entropy(scores.float(), wanted, ignore_index=IGNORED, reduction="sum")
        optimiser.zero_grad()
        (loss / size).backward()
        set_learning_rate(optimiser, config.learning_rate * (1 - step / steps))
        optimiser.step()
    return Tagger(spelling.features, common_words(bank.forms), upos, xpos, weights_of(network))


def tag_fold(
    bank: Treebank, vectors: Vectors, fold: int, seed: int = 0, config: TaggerConfig | None = None
) -> Treebank:
    """One fold of the jackknife, tagged by a tagger that was trained on the others. The folds in order make up `bank`.

    Folds are consecutive, so a document's own vocabulary is unseen, as it is in new text.
    """
    everything = np.arange(len(bank))
    held_out = np.array_split(everything, fold_count(bank))[fold]
    rest = np.setdiff1d(everything, held_out) if len(bank) > 1 else everything
    return fit_tagger(bank.select(rest), vectors, seed, config).tag(bank.select(held_out), vectors)
