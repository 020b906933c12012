"""Cross-validation: each sentence is scored by a model that learnt from the other folds."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from arcsweep.annotation.seen import sentence_key, sentence_keys
from arcsweep.annotation.sentence import Sentence
from arcsweep.corpora import Corpus
from arcsweep.corpora.splits import Unit, deal_folds
from arcsweep.errors import InputError
from arcsweep.treebank import Ints, Treebank

WHOLE = 0  # Folds count from 1, so a fit that holds this one out learns from every sentence.


def folds_in(bank: Treebank, fold_of: Mapping[str, int]) -> Ints:
    """Return the (n_sentences,) fold of each sentence, given a cross-validated corpus's `fold_of`."""
    return np.array([fold_of[key] for key in sentence_keys(bank)], np.int32)


def every_sentence(corpus: Corpus) -> list[Sentence]:
    """Return a corpus's training sentences, and then the dev sentences of all its domains."""
    return [*corpus.train, *(sentence for sentences in corpus.dev.values() for sentence in sentences)]


def cross_validated(corpus: Corpus, count: int, unit: Unit = Unit.PASSAGE) -> Corpus:
    """Deal a corpus's training and dev sentences into `count` folds, and return it with all of them in both splits."""
    if len(corpus.dev) > 1:
        raise InputError(f"--folds needs a corpus with one dev set, and {corpus.name} has {len(corpus.dev)}.")
    # Passages are runs of neighbouring sentences, so they are best found in the order of the original file.
    needs_file_order = unit == Unit.PASSAGE
    sentences = corpus.undivided if needs_file_order and corpus.undivided else every_sentence(corpus)
    sentences, fold_of = deal_folds(sentences, count, unit)
    if count > len(sentences) or len(set(fold_of.values())) < 2:
        raise InputError(f"{corpus.name} has too few distinct sentences for {count} folds. Add more, or lower --folds.")
    return replace(corpus, train=sentences, dev={corpus.domains[0]: sentences}, folds=count, fold_of=fold_of)


def dealt_for_dev(corpus: Corpus) -> Corpus:
    """Deal the folds of a corpus that is scored on only some of its sentences, so that each has its share of those.

    Otherwise a few new sentences at the end of a file would fill one fold, and no scored fit would learn from any.
    A corpus that is scored on all its sentences keeps the folds that `cross_validated` dealt.
    """
    ((domain, dev),) = corpus.dev.items()
    if dev == corpus.train:
        return corpus
    dev, dev_folds = deal_folds(dev, corpus.folds, Unit.PASSAGE)
    unscored = [sentence for sentence in corpus.train if sentence_key(sentence.forms) not in dev_folds]
    _, unscored_folds = deal_folds(unscored, corpus.folds, Unit.PASSAGE)
    fold_of = unscored_folds | dev_folds
    has_several_folds = max(fold_of.values()) > 1
    return replace(corpus, dev={domain: dev}, fold_of=fold_of if has_several_folds else corpus.fold_of)
