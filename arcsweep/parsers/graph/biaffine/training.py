"""Trains the biaffine parser on heads, labels and tags together."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from arcsweep.family import Training
from arcsweep.files.arrays import Arrays
from arcsweep.inheritance import inherit
from arcsweep.nn.batching import SentenceIndices
from arcsweep.nn.loop import FinishedEpoch, TrainingLoop, TrainingStep
from arcsweep.nn.pieces import batches_by_pieces
from arcsweep.nn.restyling import restyle
from arcsweep.nn.schedules import warmup_decay
from arcsweep.nn.targets import IGNORED
from arcsweep.nn.weights import weights_of
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.biaffine.network import BiaffineLayers
from arcsweep.parsers.graph.biaffine.tuning import encoder_to_train
from arcsweep.parsers.graph.training import decoder_for, output_rows, outputs_of, word_targets

MAX_GRADIENT_NORM = 5.0
MOST_STAGES = 6  # A checkpoint is large, and scoring is slow. A search's rungs are at multiples of a sixth.
# These settings say how the encoder reads words, so a fine-tuned parser takes them from its parent.
_INHERITED_KEYS = {"encoder_layers", "mixed_layers", "pieces", "pooling", "skip_word_marks"}


class BiaffineTraining:
    """One fit, which is also the `TrainingTask` of its loop.

    An epoch is one pass over the trees, or several if the corpus is too small for `min_steps`.

    Attributes:
        config: The config, with what it left to the corpus or to the parent filled in.
        classes: The labels and the tags that the parser predicts.
        morphology: The lemmas and the features that it predicts.
        encoder: Its encoder.
    """

    def __init__(self, config: BiaffineConfig, training: Training) -> None:
        parent = training.start
        settled = {"decoder": config.decoder or decoder_for(training.bank)}
        inherited = parent.config.model_dump(include=_INHERITED_KEYS) if parent else {}
        self.config = config = config.model_copy(update=settled | inherited)
        self.classes, self.morphology = outputs_of(training.bank, parent if training.keeps_outputs else None)
        self._training = training
        bank = restyle(training.bank, config.restyle_rate, np.random.default_rng(training.seed)).bank

        torch.manual_seed(training.seed)  # Adapters start at random.
        self.encoder = encoder_to_train(config, training, bank)
        torch.manual_seed(training.seed)
        self._layers = BiaffineLayers(config, self.classes, self.morphology, self.encoder.layers, self.encoder.width)
        if parent:
            inherit(self._layers, parent.weights, output_rows(parent, self._layers, self.classes))
        self._layers.to(training.device)

        self._lengths = bank.lengths
        targets = word_targets(bank, self.classes, self.morphology)
        self._targets = torch.from_numpy(targets).long().split(bank.lengths.tolist())
        self._batch_words = config.words_in_a_batch(len(bank.heads))
        steps_per_pass = len(batches_by_pieces(self.encoder.sentences, self._batch_words))
        self._passes_per_epoch = config.passes_an_epoch(steps_per_pass)

    def stages(self) -> Iterator[FinishedEpoch]:
        """Train, and yield the last epoch of each stage."""
        network = nn.ModuleDict({"layers": self._layers})
        if self.encoder.model:
            network["encoder"] = self.encoder.model
        loop = TrainingLoop(
            network,
            [self._optimiser()],
            warmup_decay(self.config.warm_up),
            epochs=self.config.epochs,
            seed=self._training.seed,
            checkpoint_folder=self._training.state,
            deadline=self._training.deadline,
            initial_share=self.config.parent_share if self._training.start else 0,
            max_gradient_norm=MAX_GRADIENT_NORM,
            most_stages=MOST_STAGES,
        )
        return loop.run(self)

    def weights(self) -> Arrays:
        """Return a copy of the present weights of the layers above the encoder."""
        return weights_of(self._layers)

    def steps(self, epoch: int, rng: np.random.Generator) -> Iterator[TrainingStep[SentenceIndices]]:
        batches = []
        for _ in range(self._passes_per_epoch):
            batches += batches_by_pieces(self.encoder.sentences, self._batch_words, rng)
        for batches_done, number in enumerate(rng.permutation(len(batches))):
            share_of_epoch = (batches_done + 0.5) / len(batches)  # At the middle of the batch.
            progress = (epoch + share_of_epoch) / self.config.epochs
            words = int(self._lengths[batches[number]].sum())
            yield TrainingStep([batches[number]], progress, examples=words, loss_divisor=self._batch_words)

    def loss(self, batch: SentenceIndices) -> Tensor:
        device = self._training.device
        lengths = torch.from_numpy(self._lengths[batch])
        is_word = torch.arange(int(lengths.max())) < lengths[:, None]
        word_numbers = is_word.flatten().cumsum(0) - 1  # Padding repeats the word before it, and is never read.
        words = self.encoder.vectors(batch).to(device).index_select(0, word_numbers.to(device))
        targets = pad_sequence([self._targets[index] for index in batch], batch_first=True, padding_value=IGNORED)
        is_word = is_word.to(device)
        nodes = self._layers(words.view(*is_word.shape, *words.shape[1:]), is_word)
        return self._layers.loss(nodes, is_word, targets.to(device), self.config.tag_weight)

    def _optimiser(self) -> torch.optim.AdamW:
        """Make an AdamW in which the encoder's weights, unless they are frozen, have their own learning rate."""
        rate = self.config.learning_rate
        optimiser = torch.optim.AdamW(self._layers.parameters(), rate, betas=(0.9, 0.98), fused=True)
        if self.encoder.model:
            tuned = [parameter for parameter in self.encoder.model.parameters() if parameter.requires_grad]
            optimiser.add_param_group({"params": tuned, "scale": self.config.encoder_rate(self.encoder.width) / rate})
        return optimiser
