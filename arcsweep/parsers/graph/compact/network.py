"""The compact parser's network, in torch."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arcsweep.morphology import Morphology
from arcsweep.nn.training import initial_words
from arcsweep.nn.vocabulary import UNKNOWN
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.compact.lexicon import CompactLexicon
from arcsweep.parsers.graph.scorer import Scorer, both_ways
from arcsweep.treebank import Ints, Treebank, spans, starts_of
from arcsweep.vectors import Vectors

REACH = 20


class Noise(NamedTuple):
    """How often training hides a word's trained vector, and each feature of its spelling."""

    rng: np.random.Generator
    words: float
    features: float


@dataclass(frozen=True)
class Words:
    """A treebank, with what the network reads of each of its distinct forms."""

    bank: Treebank
    rows: Ints  # Of its trained vector.
    fixed: NDArray[np.float32]  # Its pretrained vector.
    firsts: Ints
    features: Ints

    @classmethod
    def of(cls, bank: Treebank, lexicon: CompactLexicon, vectors: Vectors) -> Self:
        keys = list(map(vectors.key, bank.forms.values))
        return cls(bank, lexicon.word_rows(keys), vectors.lookup(keys), *lexicon.spelt(bank.forms.values))

    def batch(
        self, sentences: NDArray[Any], shape: tuple[int, int] = (0, 0), noise: Noise | None = None
    ) -> list[NDArray[Any]]:
        """The places of these sentences' words in the treebank, then the arguments of `Network.embed`.

        They are padded to at least `shape`, which is (sentences, words).
        """
        words, starts = spans(self.bank.starts, sentences)
        codes, lengths = self.bank.forms.codes[words], np.diff(starts)
        is_word = (
            np.arange(max(shape[1], lengths.max())) < np.pad(lengths, (0, max(shape[0] - len(lengths), 0)))[:, None]
        )
        (places, firsts), rows = spans(self.firsts, codes), self.rows[codes]
        if noise:
            rows = np.where(noise.rng.random(len(words)) < noise.words, UNKNOWN, rows)
            is_kept = noise.rng.random(len(places), np.float32) >= noise.features
            places, firsts = places[is_kept], starts_of(is_kept)[firsts]
        rows, codes, firsts = (np.pad(one, (0, is_word.size - len(words)), "edge") for one in (rows, codes, firsts))
        return [words, is_word, rows, self.fixed[codes], self.features[places], firsts[:-1]]


class Network(Scorer):
    def __init__(
        self,
        config: CompactConfig,
        lexicon: CompactLexicon,
        classes: Classes,
        morphology: Morphology,
        vectors: Vectors,
        rate: float = 0,
    ) -> None:
        super().__init__()
        self.config, self.lexicon, self.classes = config, lexicon, classes
        words, scale = initial_words(lexicon.words, vectors, 0.5)
        self.words, self.vector_scale = nn.Parameter(words), nn.Buffer(torch.tensor([scale]))
        size, width = words.shape[1] + vectors.dim, config.word_dim
        self.project = nn.Parameter(torch.randn(size, width) / math.sqrt(size))
        self.features = nn.Parameter(0.1 * torch.randn(max(len(lexicon.features), 1), width))
        self.root = nn.Parameter(torch.randn(width))
        widths = [width, *[2 * config.lstm] * (config.layers - 1)]
        self.rightward, self.leftward = (
            nn.ModuleList(nn.LSTM(one, config.lstm, batch_first=True) for one in widths) for _ in range(2)
        )
        for lstm in (*self.rightward, *self.leftward):  # Forget gates start nearly open.
            lstm.get_parameter("bias_ih_l0").data[config.lstm : 2 * config.lstm] += 1
        self.add_scorer(classes, 2 * config.lstm, config.arc_dim, config.label_dim, 0, rate, REACH)
        self.add_morphology(morphology, 2 * config.lstm)

    def embed(self, is_word: Tensor, rows: Tensor, fixed: Tensor, features: Tensor, firsts: Tensor) -> Tensor:
        """(sentences, nodes, word_dim). `is_word` is (sentences, words), and the others are padded at the end."""
        vectors = torch.cat([self.words.index_select(0, rows), fixed * self.vector_scale], 1)
        words = (projected := vectors @ self.project) + nn.functional.embedding_bag(
            features, self.features, firsts, mode="sum"
        )
        table = torch.cat([self.root[None], nn.functional.layer_norm(words, words.shape[1:])]).to(projected.dtype)
        places = nn.functional.pad(is_word.flatten().cumsum(0).view_as(is_word) * is_word, (1, 0))
        return table.index_select(0, places.flatten()).view(*places.shape, -1)

    def context(self, nodes: Tensor, is_word: Tensor) -> Tensor:
        """(sentences, nodes, 2 × lstm)."""
        nodes = self.drop.forward(nodes)
        for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
            nodes = self.drop.forward(both_ways(rightward, leftward, nodes, is_word))
        return nodes
