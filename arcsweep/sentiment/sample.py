"""A seeded synthetic sentiment treebank over the sentences of the sample corpus.

Some adjectives, adverbs and verbs are good or bad, and their vectors show which. A phrase is as good as the sum of its
parts, except that the article `a` reverses its phrase, so a model that sees the tree has something to gain.
"""

import numpy as np

from arcsweep.annotation.sentence import FORM, HEAD, UPOS, Sentence
from arcsweep.corpora.sample import sample_corpus, sample_vectors
from arcsweep.sentiment.sst import NEUTRAL, Rated

_RATED_TAGS = ("ADJ", "ADV", "VERB")
_REVERSER = "a"


def sample_sentiment() -> dict[str, list[Rated]]:
    """The three splits, as `read_sst` gives them. They go with `sample_vectors`."""
    corpus, vectors = sample_corpus(), sample_vectors()
    splits = {
        "train": corpus.train,
        "dev": [sentence for part in corpus.dev.values() for sentence in part],
        "test": [sentence for part in corpus.test.values() for sentence in part],
    }
    words = [word for part in splits.values() for sentence in part for word in sentence.words]
    polarity: dict[str, int] = {}
    for tag in _RATED_TAGS:
        forms = sorted({word[FORM] for word in words if word[UPOS] == tag})
        ranks = vectors.lookup(forms)[:, 0].argsort(kind="stable").argsort()
        polarity |= zip(forms, (3 * ranks // len(forms) - 1).tolist(), strict=True)
    return {name: [_rated(sentence, polarity) for sentence in part] for name, part in splits.items()}


def _rated(sentence: Sentence, polarity: dict[str, int]) -> Rated:
    forms, heads = sentence.forms, [int(word[HEAD]) - 1 for word in sentence.words]
    labels = {(word, word + 1): NEUTRAL + polarity.get(form, 0) for word, form in enumerate(forms)}

    def rate(word: int) -> tuple[int, int, int]:
        """The start, end and polarity of the phrase that this word heads."""
        children = [child for child, head in enumerate(heads) if head == word]
        starts, ends, parts = zip((word, word + 1, polarity.get(forms[word], 0)), *map(rate, children), strict=True)
        sign = -1 if any(forms[child] == _REVERSER for child in children) else 1
        total = int(np.clip(sign * sum(parts), -NEUTRAL, NEUTRAL))
        labels[min(starts), max(ends)] = NEUTRAL + total
        return min(starts), max(ends), total

    rate(heads.index(-1))
    return Rated(forms, labels)
