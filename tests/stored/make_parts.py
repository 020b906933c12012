"""Run by make.sh. It writes, into `parts`, models with the parts that its sweeps of made-up text never come to have."""

from dataclasses import replace

import numpy as np

import arcsweep
from arcsweep.conllu import to_treebank
from arcsweep.corpora.sample import sample_corpus, sample_vectors
from arcsweep.family import Training
from arcsweep.model.advising import adviser_over
from arcsweep.tokeniser.advice import Head, Heads
from arcsweep.tokeniser.advice.questions import CutChoice
from arcsweep.vectors import PieceVectors


def with_advice(model):
    """Its adviser ends sentences at random, by the encoder's states."""
    from_states = np.random.default_rng(0).normal(size=(2, model.parser.encoder.width, 1)).astype(np.float32)
    zeros = np.zeros((1, 1), np.float32)
    head = Head(from_states, zeros, zeros[0], np.array([[0, 1e3]], np.float32), np.array([9, 0], np.float32))
    heads = Heads({CutChoice.SENTENCES: head}, {CutChoice.SENTENCES: 0.9})
    return replace(model, tokeniser=model.tokeniser.advised_by(adviser_over(model.parser, heads, "cpu")))


def with_piece_vectors(model):
    words = sample_vectors()
    vectors = PieceVectors([f"▁{word}" for word in words.keys[:300]], words.table[:300])
    *_, fit = model.parser.fit(model.parser.config, Training(to_treebank(sample_corpus().train[:100]), vectors))
    return replace(model, vectors=vectors, parser=fit.parser)


with_advice(arcsweep.load("biaffine")).save("parts/advised")
with_piece_vectors(arcsweep.load("compact")).save("parts/pieces")
