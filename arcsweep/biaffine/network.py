"""The encoder, one residual BiLSTM, and the layers that score heads, labels and tags."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.numpy import save_file
from safetensors.torch import load_file
from torch import Tensor, nn

from arcsweep.biaffine.config import BiaffineConfig
from arcsweep.biaffine.pieces import Batch, Pieces
from arcsweep.encoders import encode, open_encoder
from arcsweep.training import dropout, weights_of

ENCODER_FOLDER, LAYERS_FILE, FACTS_FILE = "encoder", "layers.safetensors", "biaffine.json"
_PIECES_AT_ONCE = 16_384  # It bounds the encoder's memory on a very long sentence.


@dataclass(frozen=True)
class Classes:
    """Tag `i` is the pair `upos[i]`, `xpos[i]`. The first `root_labels` labels are the root's, and the rest words'."""

    upos: list[str]
    xpos: list[str]
    labels: list[str]
    root_labels: int


class _Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p * self.training)


class Layers(nn.Module):
    """All that is not pretrained. A sentence's nodes are the root, then its words."""

    def __init__(self, config: BiaffineConfig, classes: Classes, width: int) -> None:
        super().__init__()
        self.root = nn.Parameter(0.1 * torch.randn(width))
        self.drop = _Dropout(config.dropout)
        self.rightward, self.leftward = (nn.LSTM(width, config.lstm, batch_first=True) for _ in range(2))
        self.merge = nn.Linear(2 * config.lstm, width)
        self.arc_word, self.arc_head, self.label_word, self.label_head = (
            nn.Sequential(nn.Linear(width, size), nn.GELU(), self.drop)
            for size in (config.arc_dim, config.arc_dim, config.label_dim, config.label_dim)
        )
        self.biaffine = nn.Linear(config.arc_dim, config.arc_dim)
        nn.init.zeros_(self.biaffine.weight)
        self.labeller = nn.Sequential(
            nn.Linear(3 * config.label_dim, 2 * config.label_dim),
            nn.GELU(),
            nn.Linear(2 * config.label_dim, len(classes.labels)),
        )
        self.tagger = nn.Linear(width, len(classes.upos))
        self.is_root_label = nn.Buffer(torch.arange(len(classes.labels)) < classes.root_labels, persistent=False)

    def forward(self, words: Tensor, is_word: Tensor) -> Tensor:
        """(sentences, nodes, width). Each sentence is reversed within its own length, so padding never reaches it."""
        nodes = self.drop(torch.cat([self.root.expand(len(words), 1, -1), words], 1))
        places, last = torch.arange(nodes.shape[1], device=nodes.device), is_word.sum(1, keepdim=True)
        mirrored = torch.where(places <= last, last - places, places)
        with torch.autocast("cuda", enabled=False):  # cuDNN would take float16, in which small gradients are lost.
            both = self.rightward(nodes)[0], _take(self.leftward(_take(nodes, mirrored))[0], mirrored)
        merged: Tensor = self.drop(nodes + self.merge(torch.cat(both, 2)))
        return merged

    def arcs(self, nodes: Tensor, is_word: Tensor, words: slice = slice(None)) -> Tensor:
        """(sentences, words, nodes): the log probability of each head."""
        scores = self.biaffine(self.arc_word(nodes[:, 1:][:, words])) @ self.arc_head(nodes).mT
        places = torch.arange(nodes.shape[1], device=nodes.device)
        barred = (places == places[1:][words, None]) | (places > is_word.sum(1)[:, None, None])
        chances: Tensor = scores.float().masked_fill(barred, -torch.inf).log_softmax(2)
        return chances

    def labels(self, nodes: Tensor, heads: Tensor) -> Tensor:
        """(sentences, words, labels), for the arcs from these heads."""
        word, head = self.label_word(nodes[:, 1:]), _take(self.label_head(nodes), heads)
        scores: Tensor = self.labeller(torch.cat([word, head, word * head], 2)).float()
        return scores.masked_fill(self.is_root_label != (heads == 0)[..., None], -torch.inf)

    def tags(self, nodes: Tensor) -> Tensor:
        scores: Tensor = self.tagger(nodes[:, 1:]).float()
        return scores


def _take(values: Tensor, places: Tensor) -> Tensor:
    """`values[sentence, places[sentence]]` for each sentence."""
    rows = places + values.shape[1] * torch.arange(len(values), device=values.device)[:, None]
    return values.flatten(0, 1).index_select(0, rows.flatten()).view(*places.shape, -1)


class Network(nn.Module):
    def __init__(self, config: BiaffineConfig, classes: Classes, encoder: str | Path) -> None:
        super().__init__()
        self.config, self.classes = config, classes
        self.encoder: Any
        self.encoder, self._tokenizer = open_encoder(encoder)
        self.encoder.get_input_embeddings().requires_grad_(False)
        for parent in list(self.encoder.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Dropout:
                    setattr(parent, name, _Dropout(child.p))
        self.pieces = Pieces(self._tokenizer, self.encoder.config, config.pieces)
        self.layers = Layers(config, classes, self.encoder.config.hidden_size)

    @property
    def device(self) -> torch.device:
        return self.layers.root.device

    def forward(self, batch: Batch) -> Tensor:
        size = _PIECES_AT_ONCE // batch.ids.shape[1]
        parts = zip(batch.ids.split(size), batch.attended.split(size), strict=True)
        pieces = torch.cat([encode(self.encoder, ids, attended) for ids, attended in parts])
        words = pieces.flatten(0, 1).index_select(0, batch.firsts.flatten()).unflatten(0, batch.firsts.shape)
        nodes: Tensor = self.layers(words.float(), batch.is_word)
        return nodes

    def save(self, folder: Path) -> None:
        """The encoder is kept as Hugging Face keeps it, so that its later releases, and other programs, open it."""
        for part in (self.encoder, self._tokenizer):
            part.save_pretrained(folder / ENCODER_FOLDER)
        save_file(weights_of(self.layers), folder / LAYERS_FILE)
        facts = {"config": self.config.model_dump(), "classes": asdict(self.classes)}
        (folder / FACTS_FILE).write_text(json.dumps(facts), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = json.loads((folder / FACTS_FILE).read_bytes())
        network = cls(
            BiaffineConfig(**facts["config"]), Classes(**facts["classes"]), (folder / ENCODER_FOLDER).absolute()
        )
        network.layers.load_state_dict(load_file(folder / LAYERS_FILE))
        return network.eval()
