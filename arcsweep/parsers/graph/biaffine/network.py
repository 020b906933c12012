"""The biaffine parser's network: a pretrained encoder, one residual BiLSTM, and the scoring layers."""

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
from arcsweep.nn.dropout import Dropout
from arcsweep.nn.encoders import encode, open_encoder
from arcsweep.nn.pieces import PieceBatch, PieceCutter
from arcsweep.nn.weights import weights_of
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.scorer import GraphScorer, bilstm

ENCODER_FOLDER = "encoder"
LAYERS_FILE = "layers.safetensors"
FACTS_FILE = "biaffine.json"
_PIECES_AT_ONCE = 16_384  # The most that the encoder reads in one call. It bounds memory on a very long sentence.

# OpenMP's threads do not survive a fork, and a child that asks for them waits for ever.
os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class BiaffineLayers(GraphScorer):
    """The layers above the encoder, which are not pretrained. `width` is the size of the encoder's vectors."""

    def __init__(
        self, config: BiaffineConfig, classes: Classes, width: int, morphology: Morphology = NO_MORPHOLOGY
    ) -> None:
        super().__init__()
        self.root = nn.Parameter(0.1 * torch.randn(width))
        self.rightward = nn.LSTM(width, config.lstm, batch_first=True)
        self.leftward = nn.LSTM(width, config.lstm, batch_first=True)
        self.merge = nn.Linear(2 * config.lstm, width)
        self.add_scoring_layers(
            classes,
            morphology,
            width=width,
            arc_dim=config.arc_dim,
            label_dim=config.label_dim,
            label_hidden=2 * config.label_dim,
            drop=Dropout(config.dropout),
        )

    def forward(self, words: Tensor, is_word: Tensor) -> Tensor:
        """Put the root before each sentence, and add the BiLSTM's output to each node.

        Args:
            words: (sentences, words, width), from `BiaffineNetwork.words`.
            is_word: (sentences, words). It is false for padding.

        Returns:
            (sentences, nodes, width).
        """
        roots = self.root.expand(len(words), 1, -1)
        nodes = self.drop(torch.cat([roots, words], 1))
        context = self.merge(bilstm(self.rightward, self.leftward, nodes, is_word))
        merged: Tensor = self.drop(nodes + context)
        return merged


class BiaffineNetwork(nn.Module):
    """A pretrained `encoder`, the cutter of its word `pieces`, and the `layers` above it."""

    encoder: Any

    def __init__(
        self, config: BiaffineConfig, classes: Classes, encoder: str | Path, morphology: Morphology = NO_MORPHOLOGY
    ) -> None:
        super().__init__()
        self.config = config
        self.classes = classes
        self.encoder, self._tokenizer = open_encoder(encoder, config.encoder_layers)
        self.tune_encoder(True)
        _use_fast_dropout(self.encoder)
        self.pieces = PieceCutter(
            self._tokenizer,
            self.encoder.config,
            config.pieces,
            both_ends=config.pooling == "ends",
            skip_word_marks=config.skip_word_marks,
        )
        self.layers = BiaffineLayers(config, classes, self.encoder.config.hidden_size, morphology)

    @property
    def device(self) -> torch.device:
        return self.layers.root.device

    def tune_encoder(self, is_tuned: bool) -> None:
        """Let training change the encoder's weights, or freeze them. Its piece embeddings are always frozen."""
        self.encoder.requires_grad_(is_tuned)
        self.encoder.get_input_embeddings().requires_grad_(False)

    def forward(self, batch: PieceBatch) -> Tensor:
        """Return the vectors that the layers score, (sentences, nodes, width)."""
        nodes: Tensor = self.layers(self.words(batch), batch.is_word)
        return nodes

    def words(self, batch: PieceBatch) -> Tensor:
        """Return the encoder's vector for each word, (sentences, words, width), in float32.

        It is the vector of the word's first piece, or the mean of that and its last piece's.
        """
        windows_at_once = _PIECES_AT_ONCE // batch.ids.shape[1]
        parts = zip(batch.ids.split(windows_at_once), batch.attended.split(windows_at_once), strict=True)
        pieces = torch.cat([encode(self.encoder, ids, attended) for ids, attended in parts])
        ends = [batch.firsts] if batch.lasts is None else [batch.firsts, batch.lasts]
        places = torch.stack(ends)  # (ends, sentences, words)
        at_ends: Tensor = pieces.flatten(0, 1).index_select(0, places.flatten()).unflatten(0, places.shape)
        return at_ends.float().mean(0)

    def with_new_layers(self, config: BiaffineConfig, classes: Classes, morphology: Morphology) -> Self:
        """Return a network with untrained layers over a copy of this one's encoder."""
        network = copy.deepcopy(self)
        network.config = config
        network.classes = classes
        network.layers = BiaffineLayers(config, classes, self.encoder.config.hidden_size, morphology)
        return network

    def save(self, folder: Path) -> None:
        """Write the network into a folder.

        The encoder is kept in Hugging Face's format, so that its later releases, and other programs, can open it.
        """
        self.encoder.save_pretrained(folder / ENCODER_FOLDER)
        self._tokenizer.save_pretrained(folder / ENCODER_FOLDER)
        save_file(weights_of(self.layers), folder / LAYERS_FILE)
        facts = {
            "config": self.config.model_dump(),
            "classes": asdict(self.classes),
            "morphology": asdict(self.layers.known_morphology),
        }
        (folder / FACTS_FILE).write_text(json.dumps(facts), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote, onto the CPU and ready to parse. Files of different models are refused."""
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


def _use_fast_dropout(encoder: nn.Module) -> None:
    """Replace each of torch's dropout layers in the encoder by ours, which is much faster on a CPU."""
    for parent in list(encoder.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, Dropout(child.p))
