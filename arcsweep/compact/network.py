"""The compact parser's network, in torch."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arcsweep.compact.config import CompactConfig
from arcsweep.compact.lexicon import Lexicon
from arcsweep.graph.classes import Classes
from arcsweep.graph.scorer import Scorer, both_ways
from arcsweep.training import dropout, initial_words
from arcsweep.treebank import Ints, Treebank, spans, starts_of
from arcsweep.vectors import Vectors
from arcsweep.vocabulary import UNKNOWN

REACH = 20


@dataclass(frozen=True)
class Words:
    """A treebank, with what the network reads of each of its distinct forms."""

    bank: Treebank
    rows: Ints  # Of its trained vector.
    fixed: NDArray[np.float32]  # Its pretrained vector.
    firsts: Ints
    features: Ints

    @classmethod
    def of(cls, bank: Treebank, lexicon: Lexicon, vectors: Vectors) -> Self:
        keys = list(map(vectors.key, bank.forms.values))
        return cls(bank, lexicon.word_rows(keys), vectors.lookup(keys), *lexicon.spelt(bank.forms.values))

    def batch(self, sentences: NDArray[Any], rng: np.random.Generator, forgetting: float, sd: float) -> list[NDArray[Any]]:
        """The places of these sentences' words in the treebank, then the arguments of `Network.forward`."""
        words, starts = spans(self.bank.starts, sentences)
        codes, lengths = self.bank.forms.codes[words], np.diff(starts)
        rows = np.where(rng.random(len(words)) < forgetting, UNKNOWN, self.rows[codes])
        places, firsts = spans(self.firsts, codes)
        is_kept = rng.random(len(places), np.float32) >= sd
        spelt = self.features[places[is_kept]], starts_of(is_kept)[firsts[:-1]]
        return [words, np.arange(lengths.max()) < lengths[:, None], rows, self.fixed[codes], *spelt]


class Network(Scorer):
    def __init__(self, config: CompactConfig, lexicon: Lexicon, classes: Classes, vectors: Vectors, rate: float) -> None:
        super().__init__()
        self.config, self.lexicon, self.classes = config, lexicon, classes
        words, scale = initial_words(lexicon.words, vectors, 0.5)
        self.words, self.vector_scale = nn.Parameter(words), nn.Buffer(torch.tensor([scale]))
        size, width = words.shape[1] + vectors.dim, config.word_dim
        self.project = nn.Parameter(torch.randn(size, width) / math.sqrt(size))
        self.features = nn.Parameter(config.spread * torch.randn(max(len(lexicon.features), 1), width))
        self.root = nn.Parameter(torch.randn(width))
        widths = [width, *[2 * config.lstm] * (config.layers - 1)]
        self.rightward, self.leftward = (
            nn.ModuleList(nn.LSTM(one, config.lstm, batch_first=True) for one in widths) for _ in range(2)
        )
        for l in [*self.rightward, *self.leftward]:
            l.bias_ih_l0.data[config.lstm : 2 * config.lstm] += config.forget
        self.add_scorer(classes, 2 * config.lstm, config.arc_dim, config.label_dim, 0, rate, REACH)

    def forward(self, is_word: Tensor, rows: Tensor, fixed: Tensor, features: Tensor, firsts: Tensor) -> Tensor:
        """(sentences, nodes, 2 × lstm). `is_word` is (sentences, words), and the others have no padding."""
        vectors = torch.cat([self.words.index_select(0, rows), fixed * self.vector_scale], 1)
        words = vectors @ self.project + nn.functional.embedding_bag(features, self.features, firsts, mode="sum")
        table = torch.cat([self.root[None], nn.functional.layer_norm(words, words.shape[1:])])
        places = nn.functional.pad(is_word.flatten().cumsum(0).view_as(is_word) * is_word, (1, 0))
        nodes = table.index_select(0, places.flatten()).unflatten(0, places.shape)
        nodes = dropout(nodes, self.training * self.drop.p * self.config.input_dropout / self.config.dropout)
        for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
            nodes = self.drop(both_ways(rightward, leftward, nodes, is_word))
        return nodes
