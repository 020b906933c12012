"""The encoder, and one residual BiLSTM between it and the scorer."""

import copy
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.numpy import save_file
from safetensors.torch import load_file
from torch import Tensor, nn

from arcsweep.errors import InputError
from arcsweep.files.integrity import REMEDY
from arcsweep.morphology import NO_MORPHOLOGY, Morphology
from arcsweep.nn.encoders import encode, open_encoder
from arcsweep.nn.pieces import Batch, Pieces
from arcsweep.nn.training import weights_of
from arcsweep.parsers.classes import Classes as Classes
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.scorer import Dropout, Scorer, both_ways

ENCODER_FOLDER, LAYERS_FILE, FACTS_FILE = "encoder", "layers.safetensors", "biaffine.json"
_PIECES_AT_ONCE = 16_384  # It bounds the encoder's memory on a very long sentence.

# OpenMP's threads do not survive a fork, and a child that asks for them waits for ever.
os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class Layers(Scorer):
    """All that is not pretrained."""

    def __init__(
        self, config: BiaffineConfig, classes: Classes, width: int, morphology: Morphology = NO_MORPHOLOGY
    ) -> None:
        super().__init__()
        self.root = nn.Parameter(0.1 * torch.randn(width))
        self.rightward, self.leftward = (nn.LSTM(width, config.lstm, batch_first=True) for _ in range(2))
        self.merge = nn.Linear(2 * config.lstm, width)
        self.add_scorer(classes, width, config.arc_dim, config.label_dim, 2 * config.label_dim, config.dropout)
        self.add_morphology(morphology, width)

    def forward(self, words: Tensor, is_word: Tensor) -> Tensor:
        """(sentences, nodes, width)."""
        nodes = self.drop(torch.cat([self.root.expand(len(words), 1, -1), words], 1))
        merged: Tensor = self.drop(nodes + self.merge(both_ways(self.rightward, self.leftward, nodes, is_word)))
        return merged


class Network(nn.Module):
    def __init__(
        self, config: BiaffineConfig, classes: Classes, encoder: str | Path, morphology: Morphology = NO_MORPHOLOGY
    ) -> None:
        super().__init__()
        self.config, self.classes = config, classes
        self.encoder: Any
        self.encoder, self._tokenizer = open_encoder(encoder, config.encoder_layers)
        self.tune_encoder(True)
        for parent in list(self.encoder.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Dropout:
                    setattr(parent, name, Dropout(child.p))
        both_ends = config.pooling == "ends"
        self.pieces = Pieces(self._tokenizer, self.encoder.config, config.pieces, both_ends, config.skip_word_marks)
        self.layers = Layers(config, classes, self.encoder.config.hidden_size, morphology)

    @property
    def device(self) -> torch.device:
        return self.layers.root.device

    def tune_encoder(self, is_tuned: bool) -> None:
        """Its piece embeddings are always frozen."""
        self.encoder.requires_grad_(is_tuned).get_input_embeddings().requires_grad_(False)

    def forward(self, batch: Batch) -> Tensor:
        nodes: Tensor = self.layers(self.words(batch), batch.is_word)
        return nodes

    def words(self, batch: Batch) -> Tensor:
        """(sentences, words, width): the encoder's vectors."""
        size = _PIECES_AT_ONCE // batch.ids.shape[1]
        parts = zip(batch.ids.split(size), batch.attended.split(size), strict=True)
        pieces = torch.cat([encode(self.encoder, ids, attended) for ids, attended in parts])
        places = torch.stack([one for one in (batch.firsts, batch.lasts) if one is not None])
        words: Tensor = pieces.flatten(0, 1).index_select(0, places.flatten()).unflatten(0, places.shape)
        return words.float().mean(0)

    def with_new_layers(self, config: BiaffineConfig, classes: Classes, morphology: Morphology) -> Self:
        """A network over a copy of this one's encoder."""
        network = copy.deepcopy(self)
        network.config, network.classes = config, classes
        network.layers = Layers(config, classes, self.encoder.config.hidden_size, morphology)
        return network

    def save(self, folder: Path) -> None:
        """The encoder is kept as Hugging Face keeps it, so that its later releases, and other programs, open it."""
        for part in (self.encoder, self._tokenizer):
            part.save_pretrained(folder / ENCODER_FOLDER)
        save_file(weights_of(self.layers), folder / LAYERS_FILE)
        facts = {"config": self.config.model_dump(), "classes": asdict(self.classes)}
        facts["morphology"] = asdict(self.layers.known)
        (folder / FACTS_FILE).write_text(json.dumps(facts), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = json.loads((folder / FACTS_FILE).read_bytes())
        config = BiaffineConfig(**BiaffineConfig.upgraded(facts["config"]))
        classes = Classes(**facts["classes"])
        network = cls(config, classes, (folder / ENCODER_FOLDER).absolute(), Morphology.read(facts))
        if network._tokenizer.vocab_size > len(network.encoder.get_input_embeddings().weight):
            raise InputError(f"the encoder's tokenizer has more pieces than the encoder has vectors. {REMEDY}")
        try:
            network.layers.load_state_dict(load_file(folder / LAYERS_FILE))
        except RuntimeError as error:
            raise InputError(
                f"{LAYERS_FILE} does not fit {FACTS_FILE} and the encoder. One belongs to another model. {REMEDY}"
            ) from error
        return network.eval()
