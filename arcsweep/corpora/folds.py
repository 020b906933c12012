"""Cross-validation: each sentence is scored by a model that learnt from the other folds."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from arcsweep.conllu import Sentence
from arcsweep.corpora import Corpus
from arcsweep.errors import InputError
from arcsweep.seen import draw, sentence_key, sentence_keys
from arcsweep.treebank import Ints, Treebank

WHOLE = 0  # Folds count from 1, so a fit that holds this one out learns from every sentence.


def _folds(keys: Iterable[str], count: int) -> Ints:
    return np.array([1 + int(draw(key) * count) for key in keys], np.int32)


def folds_in(bank: Treebank, count: int) -> Ints:
    """Each sentence's fold. It follows from its words alone, so it stays there as the file grows."""
    return _folds(sentence_keys(bank), count)


def every_sentence(corpus: Corpus) -> list[Sentence]:
    """Those for training and for dev."""
    return [*corpus.train, *(sentence for part in corpus.dev.values() for sentence in part)]


def cross_validated(corpus: Corpus, count: int) -> Corpus:
    """The corpus with all its training and dev sentences in both splits."""
    if len(corpus.dev) > 1:
        raise InputError(f"--folds needs a corpus with one dev set, and {corpus.name} has {len(corpus.dev)}.")
    sentences = every_sentence(corpus)
    folds = _folds((sentence_key(sentence.forms) for sentence in sentences), count)
    if count > len(sentences) or folds.min() == folds.max():
        raise InputError(f"{corpus.name} has too few distinct sentences for {count} folds. Add more, or lower --folds.")
    return replace(corpus, train=sentences, dev={corpus.domains[0]: sentences}, folds=count)
