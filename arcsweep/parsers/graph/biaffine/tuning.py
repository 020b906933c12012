"""The encoder of a biaffine parser that is being trained: a frozen one, or one that learns too."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from arcsweep.errors import InputError
from arcsweep.family import Training
from arcsweep.nn.batching import SentenceIndices
from arcsweep.nn.packed import PackedEncoder
from arcsweep.nn.pieces import PieceBatch, batches_by_pieces
from arcsweep.nn.scripts import scripts_in
from arcsweep.nn.stored_encoders import StoredEncoder
from arcsweep.nn.torch_encoder import TorchEncoder
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.biaffine.runner import cutter_for
from arcsweep.treebank import Floats, Treebank


class EncoderInTraining(ABC):
    """The encoder of a fit. It serves as a `StoredEncoder` too, so that a parser can be scored and saved at any stage.

    Attributes:
        sentences: The pieces of the training sentences.
        model: The torch module that learns, if the encoder does.
    """

    model: nn.Module | None = None

    def __init__(self, reader: StoredEncoder, config: BiaffineConfig, bank: Treebank) -> None:
        self._reader = reader
        self._cutter = cutter_for(config, reader.vocabulary)
        self.sentences = self._cutter.cut(bank)
        self.vocabulary = reader.vocabulary
        self.scripts = reader.scripts
        self.layers = reader.layers
        self.width = reader.width
        self.batch_words = reader.batch_words

    @abstractmethod
    def vectors(self, batch: SentenceIndices) -> Tensor:
        """Return the (n_words, layers, width) vectors of the words of some training sentences, to learn from."""

    @abstractmethod
    def finished(self) -> StoredEncoder:
        """Return the encoder as it would ship now."""

    def words(self, batch: PieceBatch) -> Floats:
        return self._reader.words(batch)

    def on(self, device: str) -> Self:
        """It stays on the device that it is trained on."""
        return self

    def save(self, folder: Path) -> None:
        self.finished().save(folder)

    def _laid_out(self, batch: SentenceIndices) -> PieceBatch:
        return self._cutter.batch([self.sentences[index] for index in batch])


class FrozenEncoder(EncoderInTraining):
    """It is packed first, and then reads each sentence once. So the layers above it learn from what will ship."""

    def __init__(self, encoder: StoredEncoder, config: BiaffineConfig, bank: Treebank, device: str) -> None:
        super().__init__(encoder.on(device), config, bank)
        self._finished = encoder
        self._vectors: dict[int, Tensor] = {}
        for batch in batches_by_pieces(self.sentences, self.batch_words):
            words = torch.from_numpy(self.words(self._laid_out(batch))).half()
            self._vectors.update(zip(batch.tolist(), words.split(bank.lengths[batch].tolist()), strict=True))

    def vectors(self, batch: SentenceIndices) -> Tensor:
        return torch.cat([self._vectors[index].float() for index in batch])

    def finished(self) -> StoredEncoder:
        return self._finished


class TunedEncoder(EncoderInTraining):
    """It learns in torch, whole or through adapters, and is packed afterwards."""

    def __init__(
        self, encoder: TorchEncoder, config: BiaffineConfig, bank: Treebank, device: str, scripts: frozenset[str] | None
    ) -> None:
        """`scripts` are those whose pieces are kept when it is packed. With None, all are."""
        encoder.make_trainable(config.adapter_rank if config.tuning == "adapters" else None)
        super().__init__(encoder.on(device), config, bank)
        self.torch_encoder = encoder
        self._scripts = scripts
        self.model = encoder.model

    def vectors(self, batch: SentenceIndices) -> Tensor:
        return self.torch_encoder.pooled(self._laid_out(batch))

    def finished(self) -> StoredEncoder:
        return self.torch_encoder.packed_if_possible(self._scripts)


def encoder_to_train(config: BiaffineConfig, training: Training, bank: Treebank) -> EncoderInTraining:
    """Return the encoder for a fit on `bank`, which is the pretrained one or else a copy of the parent's."""
    scripts = _scripts_to_keep(config, training, bank)
    inherited = training.start.encoder if training.start else None
    if config.is_frozen and isinstance(inherited, PackedEncoder) and inherited.scripts == scripts:
        return FrozenEncoder(inherited, config, bank, training.device)
    name = training.encoder or config.encoder
    if inherited is None:
        encoder = TorchEncoder.open(name, config.encoder_layers, config.mixed_layers)
    elif isinstance(inherited, PackedEncoder):
        encoder = TorchEncoder.unpacked(inherited)
        if not inherited.has_scripts(scripts):
            encoder = _with_all_pieces(encoder, name)
    else:
        encoder = inherited.copied()
    if not config.is_frozen:
        return TunedEncoder(encoder, config, bank, training.device, scripts)
    return FrozenEncoder(encoder.packed_if_possible(scripts), config, bank, training.device)


def _scripts_to_keep(config: BiaffineConfig, training: Training, bank: Treebank) -> frozenset[str] | None:
    """Return the corpus's scripts, with those of a parent whose work the new parser is to go on doing."""
    inherited = training.start.encoder.scripts if training.start and training.keeps_outputs else frozenset()
    if config.all_scripts or inherited is None:
        return None
    return scripts_in(bank.forms.tolist()) | inherited


def _with_all_pieces(encoder: TorchEncoder, pretrained_name: str | Path) -> TorchEncoder:
    """Give an unpacked encoder the pieces that were dropped. Training changes no piece, so the original has them."""
    pretrained = TorchEncoder.open(pretrained_name, kept_layers=1)
    if pretrained.vocabulary.backend.get_vocab() != encoder.vocabulary.backend.get_vocab():
        raise InputError(f"the encoder {pretrained_name} has other pieces than the one that the model was made from.")
    encoder.piece_vectors.data = pretrained.piece_vectors.data
    return replace(encoder, vocabulary=pretrained.vocabulary, scripts=None)
