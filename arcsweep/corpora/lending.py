"""The trees that large treebanks lend to a starting model, which small corpora then fine-tune."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import to_treebank
from arcsweep.corpora import Corpus
from arcsweep.corpora.duplicates import wording
from arcsweep.corpora.related import sampled
from arcsweep.treebank import Column, Treebank, concatenate

# No shorter sentence is lent, since unrelated corpora share such ones as "Thank you." by chance.
LEAST_WORDS = 5


def shares_sentences(lender: Corpus, borrower: Corpus) -> bool:
    """Return whether two corpora have a sentence in common, in any split, that is long enough to be lent."""
    return not _long_wordings(lender).isdisjoint(_long_wordings(borrower))


def lent_trees(lenders: Sequence[Corpus], words: int) -> Treebank:
    """Return about so many words of the lenders' training trees, with only the annotation that UD's languages share.

    The lenders get equal shares. What a small one cannot fill goes to the others.
    """
    banks = sorted((_universal(to_treebank(lender.train)) for lender in lenders), key=lambda bank: len(bank.heads))
    samples = []
    for place, bank in enumerate(banks):
        sample = sampled(bank, words / (len(banks) - place), seed=0)
        samples.append(sample)
        words -= len(sample.heads)
    return concatenate(samples)


def _universal(bank: Treebank) -> Treebank:
    """Drop the short sentences, the XPOS and the lemmas."""
    bank = bank.select(np.flatnonzero(bank.lengths >= LEAST_WORDS))
    features = {name: column for name, column in bank.morphology.items() if name == "feats"}
    return replace(bank, xpos=Column.blank(len(bank.heads)), morphology=features)


def _long_wordings(corpus: Corpus) -> set[tuple[str, ...]]:
    splits: Iterable[list[Sentence]] = [corpus.train, *corpus.dev.values(), *corpus.test.values()]
    wordings = (wording(sentence) for split in splits for sentence in split)
    return {words for words in wordings if len(words) >= LEAST_WORDS}
