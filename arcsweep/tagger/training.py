"""Trains the tagger."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from arcsweep.family import Training
from arcsweep.inheritance import RowNames, inherit, morphology_rows, spelling_rows
from arcsweep.morphology import Morphology
from arcsweep.nn.loop import TrainingLoop, TrainingStep
from arcsweep.nn.portions import endless_portions, epoch_share
from arcsweep.nn.precomputed import common_to_both, common_words
from arcsweep.nn.restyling import restyle
from arcsweep.nn.schedules import linear_decay
from arcsweep.nn.spelling import Spelling
from arcsweep.nn.targets import IGNORED, tag_classes, tag_pairs
from arcsweep.nn.weights import weights_of
from arcsweep.tagger import Tagger
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.kernels import MARGIN
from arcsweep.tagger.network import TaggerNetwork, padded_run, run_length
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors

TUNING_RATE = 0.3  # A tagger that is fine-tuned gets this share of the learning rate.
LEAST_BATCHES = 50  # A small corpus gets smaller batches, so that a pass over it has this many.


def train_tagger(config: TaggerConfig, training: Training) -> Tagger:
    """Train a tagger on a CPU, from the gold sentences and any model-labelled ones.

    The more of those there are, the less often each is seen. A tagger in `training.start` is fine-tuned: the new one
    has its sizes, and knows all that it does.
    """
    torch.manual_seed(training.seed)
    sample = training.sample()
    tagger = _untrained_tagger(sample)
    parent = training.start
    if parent:
        config = _tuning_config(config, parent)
        tagger = _joined(parent, tagger)
    pretrained = torch.from_numpy(training.vectors.of_forms(sample.forms.values))
    network = TaggerNetwork(config, len(tagger.features), len(tagger.upos), pretrained, tagger.morphology)
    if parent:
        inherit(network, parent.weights, _inherited_rows(parent, tagger))

    optimiser = torch.optim.Adam(network.parameters(), config.learning_rate, fused=True)
    loop = TrainingLoop(network, [optimiser], linear_decay, epochs=1, seed=training.seed, resumable=False)
    for _ in loop.run(_TaggerTask(network, tagger, training, sample)):
        pass
    return replace(tagger, weights=weights_of(network))


def _untrained_tagger(sample: Treebank) -> Tagger:
    """Return a tagger with no weights, which knows the spellings, tags and morphology of these sentences."""
    features = Spelling.of(sample.forms, min_count=2, whole_words=True).features
    upos, xpos = tag_classes(tag_pairs(sample))
    return Tagger(features, common_words(sample.forms), upos, xpos, weights={}, morphology=Morphology.of(sample))


def _tuning_config(config: TaggerConfig, parent: Tagger) -> TaggerConfig:
    changes = {
        "feature_dim": parent.weights["features"].shape[1],
        "hidden": len(parent.weights["hidden_bias"]),
        "learning_rate": TUNING_RATE * config.learning_rate,
    }
    return config.model_copy(update=changes)


def _joined(old: Tagger, new: Tagger) -> Tagger:
    """Return a tagger with no weights, which knows all that either of these does."""
    features = sorted({*old.features, *new.features})
    common = common_to_both(old.common, new.common)
    upos, xpos = tag_classes([*old.tag_names, *new.tag_names])
    return Tagger(features, common, upos, xpos, weights={}, morphology=old.morphology.extended(new.morphology))


def _inherited_rows(old: Tagger, new: Tagger) -> dict[str, RowNames]:
    """Name the rows of each weight whose size depends on what the tagger knows."""
    classes = RowNames(old.tag_names, new.tag_names, axis=-1)
    return {
        "output": classes,
        "output_bias": classes,
        **spelling_rows(old.features, new.features),
        **morphology_rows(old.morphology, new.morphology),
    }


class _TaggerBatch(NamedTuple):
    """The arguments of `TaggerNetwork.forward` for a stretch of a run, and the targets within its margins."""

    fixed: Tensor  # (places, vector_dim)
    features: Tensor  # (places, kinds)
    is_padding: Tensor  # (places,)
    targets: Tensor  # (places - 2 × MARGIN, 3)


class _TaggedRun:
    """Tagged sentences, laid out as one run. A pair of tags that is none of the tagger's classes teaches nothing."""

    def __init__(self, tagger: Tagger, vectors: Vectors, bank: Treebank) -> None:
        codes, word_places = padded_run(bank)
        self._codes = torch.from_numpy(codes)
        self._padding_code = len(bank.forms.values)
        forms = [*bank.forms.values, ""]  # The last stands for the padding.
        self._fixed = torch.from_numpy(vectors.of_forms(forms))
        self._features = torch.from_numpy(tagger.spelling.ids(forms)).long()

        class_numbers = {pair: number for number, pair in enumerate(tagger.tag_names)}
        self._targets = torch.full((len(codes), 3), IGNORED)
        self._targets[word_places, 0] = torch.tensor([class_numbers.get(pair, IGNORED) for pair in tag_pairs(bank)])
        self._targets[word_places, 1:] = torch.from_numpy(tagger.morphology.targets(bank)).long()

        # Each sentence's places in the run include the padding before it.
        later_starts = word_places[bank.starts[1:-1]] - MARGIN
        self._sentence_places = np.split(np.arange(len(codes) - MARGIN), later_starts)

    def batches(self, size: int, rng: np.random.Generator) -> Iterator[_TaggerBatch]:
        """Yield one pass over the sentences in a random order, `size` places at a time besides the margins."""
        shuffled = [self._sentence_places[number] for number in rng.permutation(len(self._sentence_places))]
        closing_padding = np.arange(MARGIN)
        order = torch.from_numpy(np.concatenate([*shuffled, closing_padding]))
        for start in range(0, len(order) - 2 * MARGIN, size):
            places = order[start : start + size + 2 * MARGIN]
            codes = self._codes[places]
            yield _TaggerBatch(
                fixed=self._fixed[codes],
                features=self._features[codes],
                is_padding=codes == self._padding_code,
                targets=self._targets[places[MARGIN:-MARGIN]],
            )


class _TaggerTask:
    """The batches and the loss of a tagger's network.

    The fit is a number of steps, which need not end with a pass over the sentences. So it is one epoch of the loop.
    """

    def __init__(self, network: TaggerNetwork, tagger: Tagger, training: Training, sample: Treebank) -> None:
        self._network = network
        config = network.config

        def prepare(bank: Treebank) -> _TaggedRun:
            restyled = restyle(bank, config.restyle_rate, np.random.default_rng(training.seed))
            return _TaggedRun(tagger, training.vectors, restyled.bank)

        self._runs = endless_portions(training, prepare)
        places = run_length(sample)
        self._batch_size = min(config.batch_words, max(places // LEAST_BATCHES, config.batch_words // 4))
        places_per_epoch = _samples_per_epoch(training, sample) * (places - 2 * MARGIN)
        self._step_count = max(config.epochs * math.ceil(places_per_epoch / self._batch_size), config.min_steps)

    def steps(self, epoch: int, rng: np.random.Generator) -> Iterator[TrainingStep[_TaggerBatch]]:
        batches = chain.from_iterable(run.batches(self._batch_size, rng) for run in self._runs)
        for steps_done, batch in enumerate(islice(batches, self._step_count)):
            progress = steps_done / self._step_count
            yield TrainingStep([batch], progress, examples=len(batch.targets), loss_divisor=self._batch_size)

    def loss(self, batch: _TaggerBatch) -> Tensor:
        hidden = self._network(batch.fixed, batch.features, batch.is_padding)
        return self._network.loss(hidden, batch.targets)


def _samples_per_epoch(training: Training, sample: Treebank) -> float:
    """Return how many words one of the config's epochs covers, as a multiple of the sample's."""
    if training.portion_count == 1:
        return 1
    return epoch_share(len(training.bank.heads), training.labelled_words) * training.words / len(sample.heads)
