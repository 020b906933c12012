"""A pretrained encoder as torch runs it: in training, on a GPU, and wherever it could not be packed."""

import copy
import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from arcsweep.errors import InputError
from arcsweep.files.integrity import REMEDY
from arcsweep.nn.devices import mixed_precision
from arcsweep.nn.dropout import Dropout
from arcsweep.nn.encoders import encode, open_encoder, padded_windows
from arcsweep.nn.packed import PackedEncoder
from arcsweep.nn.packed.packing import CannotPack, pack, unpack
from arcsweep.nn.pieces import PieceBatch, PieceVocabulary
from arcsweep.treebank import Floats

_BATCH_WORDS = {"cpu": 500, "cuda": 5_000}
_PIECES_AT_ONCE = 16_384  # The most that the model reads in one call. It bounds memory on a very long sentence.

log = logging.getLogger(__name__)

# OpenMP's threads do not survive a fork, and a child that asks for them waits for ever.
os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


@dataclass(frozen=True, eq=False)
class TorchEncoder:
    """An encoder in float32.

    Attributes:
        model: The Hugging Face model.
        vocabulary: Its pieces.
        layers: How many of its highest layers are read.
        tokenizer: Its Hugging Face tokenizer, unless it was unpacked.
        scripts: The scripts that it has the pieces of, if it was unpacked and lacks the others.
    """

    model: Any
    vocabulary: PieceVocabulary
    layers: int = 1
    tokenizer: Any = None
    scripts: frozenset[str] | None = None

    @classmethod
    def open(cls, name: str | Path, kept_layers: int | None = None, read_layers: int = 1) -> Self:
        """Load an encoder as `open_encoder` does. No more layers are read than it has."""
        model, tokenizer = open_encoder(name, kept_layers)
        layers = min(read_layers, model.config.num_hidden_layers)
        return cls(model, PieceVocabulary.of(tokenizer, model.config), layers, tokenizer)

    @classmethod
    def load(cls, folder: Path, read_layers: int) -> Self:
        """Read what `save` wrote, and refuse files of different models."""
        encoder = cls.open(folder.absolute(), read_layers=read_layers)
        if encoder.tokenizer.vocab_size > len(encoder.piece_vectors):
            raise InputError(f"the encoder's tokenizer has more pieces than the encoder has vectors. {REMEDY}")
        return encoder

    @classmethod
    def unpacked(cls, packed: PackedEncoder) -> Self:
        return cls(unpack(packed), packed.vocabulary, packed.layers, scripts=packed.scripts)

    @property
    def width(self) -> int:
        return int(self.model.config.hidden_size)

    @property
    def batch_words(self) -> int:
        """About how many words a batch should have when it parses."""
        return _BATCH_WORDS[self.model.device.type]

    @property
    def piece_vectors(self) -> Tensor:
        """(n_pieces, dim). The model's table of pieces."""
        table: Tensor = self.model.get_input_embeddings().weight
        return table

    def on(self, device: str) -> Self:
        """Move the model to a device, and return the encoder."""
        self.model.to(device)
        return self

    def pooled(self, batch: PieceBatch) -> Tensor:
        """Return the (n_words, layers, width) vectors of a batch's words, in float32 and on the model's device."""
        device = self.model.device
        ids, attended = (tensor.to(device) for tensor in padded_windows(batch, self.vocabulary.padding_id))
        windows_at_once = _PIECES_AT_ONCE // ids.shape[1]
        parts = zip(ids.split(windows_at_once), attended.split(windows_at_once), strict=True)
        pieces = torch.cat([encode(self.model, self.layers, input_ids=ids, attention_mask=mask) for ids, mask in parts])
        reads = torch.as_tensor(batch.read_windows * ids.shape[1] + batch.read_places, dtype=torch.long, device=device)
        starts = torch.as_tensor(batch.read_starts[:-1], dtype=torch.long, device=device)
        means = nn.functional.embedding_bag(reads, pieces.flatten(0, 1).flatten(1).float(), starts, mode="mean")
        return means.view(len(means), self.layers, -1)

    @torch.inference_mode()
    def words(self, batch: PieceBatch) -> Floats:
        """Return what `pooled` does, for parsing. A CPU keeps to float32, so that no tree depends on its batch."""
        device = self.model.device.type
        with mixed_precision(device, enabled=device != "cpu"):
            return self.pooled(batch).cpu().numpy()

    def make_trainable(self, adapter_rank: int | None) -> None:
        """Let training change the model, or else only LoRA adapters (Hu et al. 2022). The table of pieces stays."""
        self.model.requires_grad_(not adapter_rank)
        self.piece_vectors.requires_grad_(False)
        _use_fast_dropout(self.model)
        if adapter_rank:
            import peft  # It loads slowly.

            linear_layers = [name for name, layer in self.model.named_modules() if type(layer) is nn.Linear]
            adapters = peft.LoraConfig(r=adapter_rank, lora_alpha=2 * adapter_rank, target_modules=linear_layers)
            peft.inject_adapter_in_model(adapters, self.model)

    def copied(self) -> Self:
        """Return a copy on the CPU and ready to parse, with any adapters merged into its weights."""
        table = nn.Parameter(self.piece_vectors.detach().cpu(), requires_grad=False)  # It never changes.
        model = copy.deepcopy(self.model, {id(self.piece_vectors): table}).cpu().eval()
        for name, layer in list(model.named_modules()):
            if hasattr(layer, "get_base_layer"):
                layer.merge()
                model.set_submodule(name, layer.get_base_layer())
        vars(model).pop("peft_config", None)
        return replace(self, model=model.requires_grad_(False))

    def packed_if_possible(self, scripts: frozenset[str] | None) -> "PackedEncoder | Self":
        """Return a copy in 8-bit integers that has the pieces of these scripts, or else a copy in float32."""
        plain = self.copied()
        try:
            return pack(plain.model, self.vocabulary, scripts, self.layers)
        except CannotPack as error:
            if not self.tokenizer:  # It was packed before, so its architecture is not the cause.
                raise
            kind = self.model.config.model_type
            log.warning("A %s encoder cannot be exported, so its models are large and need torch: %s", kind, error)
            return plain

    def save(self, folder: Path) -> None:
        """Write it into a new folder, in Hugging Face's format."""
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


def _use_fast_dropout(encoder: nn.Module) -> None:
    """Replace each of torch's dropout layers in the encoder by ours, which is much faster on a CPU."""
    for parent in list(encoder.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, Dropout(child.p))
