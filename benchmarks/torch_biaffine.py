"""A biaffine parser that runs wholly in torch, as the reference for the packed encoder and the integer kernels."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from arcsweep.family import VECTOR_SOURCES, Arcs
from arcsweep.nn.pieces import SentencePieces, batches_by_pieces
from arcsweep.parsers.graph.biaffine.network import BiaffineLayers
from arcsweep.parsers.graph.biaffine.parser import BiaffineParser
from arcsweep.parsers.graph.biaffine.runner import cutter_for
from arcsweep.parsers.graph.prediction import best_parse
from arcsweep.treebank import Column, Treebank
from benchmarks.torch_decoding import empty_outputs, project_batch

WORDS_AT_ONCE = 500


class TorchBiaffine:
    """Parses with a parser's own encoder, of whatever kind, and with the layers above it in float32."""

    def __init__(self, parser: BiaffineParser) -> None:
        self._parser = parser
        encoder = parser.encoder
        self.cutter = cutter_for(parser.config, encoder.vocabulary)
        self.layers = BiaffineLayers(parser.config, parser.classes, parser.morphology, encoder.layers, encoder.width)
        self.layers.load_state_dict({name: torch.tensor(parser.weights[name]) for name in self.layers.state_dict()})
        self.layers.eval()

    def nodes(self, sentences: list[SentencePieces]) -> tuple[Tensor, Tensor]:
        """Return the (sentences, nodes, width) states of some sentences, and their (sentences, words) `is_word`."""
        lengths = [len(sentence) for sentence in sentences]
        words = torch.tensor(self._parser.encoder.words(self.cutter.batch(sentences)))
        is_word = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
        return self.layers(pad_sequence(list(words.split(lengths)), batch_first=True), is_word), is_word

    @torch.inference_mode()
    def parse(self, bank: Treebank) -> Arcs:
        bank = bank.without_arcs()
        sentences = self.cutter.cut(bank)
        outputs = empty_outputs(self.layers, bank, self._parser.config.label_dim)
        for batch in batches_by_pieces(sentences, self._parser.encoder.batch_words):
            nodes, is_word = self.nodes([sentences[index] for index in batch])
            project_batch(self.layers, nodes, is_word, outputs, batch, WORDS_AT_ONCE)
        return best_parse(self._parser, bank, outputs, Column(VECTOR_SOURCES, np.zeros(len(bank.heads), np.int32)))
