"""Cross-validation: each sentence is scored by a model that learnt from the other folds."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from arcsweep.annotation.seen import sentence_key, sentence_keys
from arcsweep.conllu import Sentence
from arcsweep.corpora import Corpus
from arcsweep.corpora.splits import Unit, deal_folds
from arcsweep.errors import InputError
from arcsweep.treebank import Ints, Treebank

WHOLE = 0  # Folds count from 1, so a fit that holds this one out learns from every sentence.


def folds_in(bank: Treebank, fold_of: Mapping[str, int]) -> Ints:
    """Each sentence's fold, given a cross-validated corpus's `fold_of`."""
    return np.array([fold_of[key] for key in sentence_keys(bank)], np.int32)


def every_sentence(corpus: Corpus) -> list[Sentence]:
    """Those for training and for dev."""
    return [*corpus.train, *(sentence for part in corpus.dev.values() for sentence in part)]


def cross_validated(corpus: Corpus, count: int, unit: Unit = Unit.PASSAGE) -> Corpus:
    """The corpus with all its training and dev sentences in both splits."""
    if len(corpus.dev) > 1:
        raise InputError(f"--folds needs a corpus with one dev set, and {corpus.name} has {len(corpus.dev)}.")
    sentences = corpus.undivided if corpus.undivided and unit == Unit.PASSAGE else every_sentence(corpus)
    sentences, fold_of = deal_folds(sentences, count, unit)
    if count > len(sentences) or len(set(fold_of.values())) < 2:
        raise InputError(f"{corpus.name} has too few distinct sentences for {count} folds. Add more, or lower --folds.")
    return replace(corpus, train=sentences, dev={corpus.domains[0]: sentences}, folds=count, fold_of=fold_of)


def dealt_for_dev(corpus: Corpus) -> Corpus:
    """Deal the folds of a corpus that is scored on only some of its sentences, so that each has its share of those.

    Otherwise a few new sentences at the end of a file would fill one fold, and no scored fit would learn from any.
    """
    ((domain, dev),) = corpus.dev.items()
    dev, dev_folds = deal_folds(dev, corpus.folds, Unit.PASSAGE)
    unscored = [sentence for sentence in corpus.train if sentence_key(sentence.forms) not in dev_folds]
    _, other_folds = deal_folds(unscored, corpus.folds, Unit.PASSAGE)
    fold_of = other_folds | dev_folds
    return replace(corpus, dev={domain: dev}, fold_of=fold_of if max(fold_of.values()) > 1 else corpus.fold_of)
