"""A seeded synthetic sentiment treebank over the sentences of the sample corpus.

Some adjectives, adverbs and verbs are good or bad, and their vectors show which. A phrase is as good as the sum of its
parts, except that the article `a` reverses its phrase, so a model that sees the tree has something to gain.
"""

from typing import NamedTuple

import numpy as np

from arcsweep.annotation.sentence import FORM, HEAD, UPOS, Sentence
from arcsweep.corpora.sample import sample_corpus, sample_vectors
from arcsweep.sentiment.sst import NEUTRAL, Rated

_RATED_TAGS = ("ADJ", "ADV", "VERB")
_REVERSER = "a"


class _Phrase(NamedTuple):
    """The words `start:end` of a sentence. Their polarity is their rating less `NEUTRAL`."""

    start: int
    end: int
    polarity: int


def sample_sentiment() -> dict[str, list[Rated]]:
    """Return the three splits, as `read_sst` does. They go with `sample_vectors`."""
    corpus = sample_corpus()
    splits = {
        "train": corpus.train,
        "dev": [sentence for domain in corpus.dev.values() for sentence in domain],
        "test": [sentence for domain in corpus.test.values() for sentence in domain],
    }
    polarities = _word_polarities([sentence for split in splits.values() for sentence in split])
    return {name: [_rated(sentence, polarities) for sentence in split] for name, split in splits.items()}


def _word_polarities(sentences: list[Sentence]) -> dict[str, int]:
    """Give the forms of each rated tag -1, 0 or 1, in thirds by the first element of their vectors."""
    vectors = sample_vectors()
    words = [word for sentence in sentences for word in sentence.words]
    polarities: dict[str, int] = {}
    for tag in _RATED_TAGS:
        forms = sorted({word[FORM] for word in words if word[UPOS] == tag})
        ranks = vectors.lookup(forms)[:, 0].argsort(kind="stable").argsort()
        thirds = 3 * ranks // len(forms)
        polarities.update(zip(forms, (thirds - 1).tolist(), strict=True))
    return polarities


def _rated(sentence: Sentence, polarities: dict[str, int]) -> Rated:
    """Rate each word of a sentence, and each phrase that a word heads."""
    forms = sentence.forms
    heads = [int(word[HEAD]) - 1 for word in sentence.words]
    labels = {(word, word + 1): NEUTRAL + polarities.get(form, 0) for word, form in enumerate(forms)}

    def rate_phrase(word: int) -> _Phrase:
        """Add the ratings of the phrase that this word heads, and of those within it, and return that phrase."""
        children = [child for child, head in enumerate(heads) if head == word]
        parts = [_Phrase(word, word + 1, polarities.get(forms[word], 0))]
        parts += [rate_phrase(child) for child in children]
        start = min(part.start for part in parts)
        end = max(part.end for part in parts)
        sign = -1 if any(forms[child] == _REVERSER for child in children) else 1
        polarity = int(np.clip(sign * sum(part.polarity for part in parts), -NEUTRAL, NEUTRAL))
        labels[start, end] = NEUTRAL + polarity
        return _Phrase(start, end, polarity)

    root = heads.index(-1)
    rate_phrase(root)
    return Rated(forms, labels)
