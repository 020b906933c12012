"""Trains the tagger, and tags training data as if it were unseen."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from arcsweep.family import Training
from arcsweep.inheritance import Rows, inherit, morphology_rows, spelling_rows
from arcsweep.morphology import NO_MORPHOLOGY, Morphology
from arcsweep.morphology.heads import MorphologyHeads
from arcsweep.nn.precomputed import common_to_both, common_words
from arcsweep.nn.schedule import effort, endless
from arcsweep.nn.spelling import Spelling
from arcsweep.nn.training import IGNORED, dropout, mixed_precision, set_learning_rate, tag_classes, weights_of
from arcsweep.tagger import MARGIN, WINDOW, Tagger, fold_count, padded
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.jackknife import Fold
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors

TUNING_RATE = 0.3  # A tagger that is fine-tuned gets this share of the learning rate.


class _Network(nn.Module):
    def __init__(
        self,
        config: TaggerConfig,
        features: int,
        classes: int,
        fixed: torch.Tensor,
        morphology: Morphology = NO_MORPHOLOGY,
    ) -> None:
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
        self.morphology = MorphologyHeads(morphology, config.hidden) if morphology else None

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self._scores(self._hidden(*inputs))

    def loss(self, inputs: list[torch.Tensor], targets: torch.Tensor) -> torch.Tensor:
        """Summed over words. `targets` is (words, 3): the tag, then `Morphology.targets`."""
        hidden = self._hidden(*inputs)
        loss = cross_entropy(self._scores(hidden).float(), targets[:, 0], ignore_index=IGNORED, reduction="sum")
        return loss + self.morphology.loss(hidden, targets[:, 1:]) if self.morphology else loss

    def _scores(self, hidden: torch.Tensor) -> torch.Tensor:
        return torch.addmm(self.output_bias, hidden, self.output)

    def _hidden(self, fixed: torch.Tensor, features: torch.Tensor, is_padding: torch.Tensor) -> torch.Tensor:
        """For all but the first and last `MARGIN` places of a run. Whole inputs are hidden at random."""
        shown = torch.rand(len(features), features.shape[1] + 1) >= self.config.feature_dropout
        spelt = self.features.index_select(0, (features * shown[:, 1:]).flatten()).view(*features.shape, -1).sum(1)
        words = torch.cat([fixed * (self.vector_scale * shown[:, :1]), spelt], 1)
        words = dropout(torch.where(is_padding[:, None], self.padding, words), self.config.dropout / 2)
        windows = torch.cat([words[slot : len(words) - 2 * MARGIN + slot] for slot in range(WINDOW)], 1)
        return dropout(torch.addmm(self.hidden_bias, windows, self.window.flatten(0, 1)).relu(), self.config.dropout)


class _Run:
    """Sentences as one run of words with padding between. A pair of tags that is no class is not learnt from."""

    def __init__(
        self,
        spelling: Spelling,
        classes: list[tuple[str, str]],
        morphology: Morphology,
        vectors: Vectors,
        bank: Treebank,
    ) -> None:
        run, places = padded(bank)
        numbers = {pair: number for number, pair in enumerate(classes)}
        pairs = zip(bank.upos.tolist(), bank.xpos.tolist(), strict=True)
        self._targets = torch.full((len(run), 3), IGNORED)
        self._targets[places, 0] = torch.tensor([numbers.get(pair, IGNORED) for pair in pairs])
        self._targets[places, 1:] = torch.from_numpy(morphology.targets(bank)).long()
        forms = [*bank.forms.values, ""]  # The last stands for the padding.
        self._fixed = torch.from_numpy(vectors.of_forms(forms))
        self._features, self._codes = torch.from_numpy(spelling.ids(forms)).long(), torch.from_numpy(run)
        # Each sentence's places in the run, with the padding before it.
        self._spans = np.split(np.arange(len(run) - MARGIN), places[bank.starts[1:-1]] - MARGIN)

    def batches(self, size: int, rng: np.random.Generator) -> Iterator[tuple[torch.Tensor, ...]]:
        """One pass, in a random order of sentences: the network's three inputs, and the targets."""
        spans = (self._spans[number] for number in rng.permutation(len(self._spans)))
        order = torch.from_numpy(np.concatenate([*spans, range(MARGIN)]))
        for start in range(0, len(order) - 2 * MARGIN, size):
            batch = order[start : start + size + 2 * MARGIN]
            codes, targets = self._codes[batch], self._targets[batch[MARGIN:-MARGIN]]
            yield self._fixed[codes], self._features[codes], codes == len(self._fixed) - 1, targets


def fit_tagger(bank: Treebank, vectors: Vectors, seed: int = 0, config: TaggerConfig | None = None) -> Tagger:
    return train_tagger(config or TaggerConfig(), Training(bank, vectors, seed))


def train_tagger(config: TaggerConfig, training: Training) -> Tagger:
    """On the gold sentences and any model-labelled ones. The more of those, the less often each is seen."""
    torch.manual_seed(training.seed)
    rng, sample, vectors = np.random.default_rng(training.seed), training.sample(), training.vectors
    features = Spelling.of(sample.forms, min_count=2, whole_words=True).features
    tagger = Tagger(features, common_words(sample.forms), *tag_classes(sample)[:2], {}, Morphology.of(sample))
    if start := training.start:
        sizes = {"feature_dim": start.weights["features"].shape[1], "hidden": len(start.weights["hidden_bias"])}
        config = config.model_copy(update=sizes | {"learning_rate": TUNING_RATE * config.learning_rate})
        tagger = _extended(start, tagger)
    fixed = torch.from_numpy(vectors.of_forms(sample.forms.values))
    network = _Network(config, len(tagger.features), len(tagger.upos), fixed, tagger.morphology)
    if start:
        inherit(network, start.weights, _rows(start, tagger))
    optimiser = torch.optim.Adam(network.parameters(), fused=True)

    places = len(sample.heads) + MARGIN * (len(sample) + 1)
    size = min(config.batch_words, max(places // 50, config.batch_words // 4))
    samples = effort(len(training.bank.heads), training.labelled_words) * training.words / len(sample.heads)
    samples = samples if training.portion_count > 1 else 1  # What an epoch covers, as a multiple of the sample.
    steps = max(config.epochs * math.ceil(samples * (places - 2 * MARGIN) / size), config.min_steps)
    runs = endless(training, partial(_Run, tagger.spelling, _classes(tagger), tagger.morphology, vectors))
    batches = chain.from_iterable(run.batches(size, rng) for run in runs)
    for step, (*inputs, wanted) in enumerate(islice(batches, steps)):
        with mixed_precision("cpu"):
            loss = network.loss(inputs, wanted)
        optimiser.zero_grad()
        (loss / size).backward()
        set_learning_rate(optimiser, config.learning_rate * (1 - step / steps))
        optimiser.step()
    return replace(tagger, weights=weights_of(network))


def _classes(tagger: Tagger) -> list[tuple[str, str]]:
    return list(zip(tagger.upos, tagger.xpos, strict=True))


def _extended(old: Tagger, new: Tagger) -> Tagger:
    """One with no weights yet, which knows all that either does."""
    upos, xpos = map(list, zip(*sorted({*_classes(old), *_classes(new)} - {("_", "_")}) or [("_", "_")], strict=True))
    features, common = sorted({*old.features, *new.features}), common_to_both(old.common, new.common)
    return Tagger(features, common, upos, xpos, {}, old.morphology.extended(new.morphology))


def _rows(old: Tagger, new: Tagger) -> dict[str, Rows]:
    rows = dict.fromkeys(["output", "output_bias"], Rows(_classes(old), _classes(new), axis=-1))
    return rows | spelling_rows(old.features, new.features) | morphology_rows(old.morphology, new.morphology)


def tag_fold(
    bank: Treebank, vectors: Vectors, fold: int, seed: int = 0, config: TaggerConfig | None = None
) -> Treebank:
    """One fold of the jackknife, tagged by a tagger of the others. The folds in order make up `bank`."""
    held_out = Fold(fold, fold_count(bank))
    return fit_tagger(held_out.rest(bank), vectors, seed, config).tag(held_out.of(bank), vectors)
