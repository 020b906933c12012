"""The layers above a biaffine parser's encoder, in torch: a mix of its layers, a residual BiLSTM, and the scorers."""

import torch
from torch import Tensor, nn

from arcsweep.morphology import Morphology
from arcsweep.nn.dropout import Dropout
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.scorer import GraphScorer, bilstm


class BiaffineLayers(GraphScorer):
    """The layers that are not pretrained. They read so many `layers` of an encoder whose vectors have this `width`."""

    def __init__(
        self, config: BiaffineConfig, classes: Classes, morphology: Morphology, layers: int, width: int
    ) -> None:
        super().__init__()
        self.root = nn.Parameter(0.1 * torch.randn(width))
        self.mix = nn.Parameter(torch.zeros(layers)) if layers > 1 else None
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
        """Mix the encoder's layers, put the root before each sentence, and add the BiLSTM's output to each node.

        Args:
            words: (sentences, words, layers, width), from the encoder.
            is_word: (sentences, words). It is false for padding.

        Returns:
            (sentences, nodes, width).
        """
        words = words[:, :, 0] if self.mix is None else (words * self.mix.softmax(0)[:, None]).sum(2)
        roots = self.root.expand(len(words), 1, -1)
        nodes = self.drop(torch.cat([roots, words], 1))
        context = self.merge(bilstm(self.rightward, self.leftward, nodes, is_word))
        merged: Tensor = self.drop(nodes + context)
        return merged
