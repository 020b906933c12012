"""Whether what comes before a token leads one to expect an adposition or a determiner.

That is what tells many contractions from plain words, as with French "des". A treebank has few examples of those, but
each of its other adpositions and determiners teaches the same thing.
"""

from collections.abc import Iterable

import numpy as np

from arcsweep.tokeniser.characters import PARAGRAPH, Array, last_where
from arcsweep.tokeniser.classifier import hash_features
from arcsweep.tokeniser.features import TAG, VERB_TAGS, look_up
from arcsweep.tokeniser.ranker import fit_ranker, total
from arcsweep.tokeniser.tokens import Tokens

LINK_TAGS = (*VERB_TAGS, "ADP", "DET", "CCONJ", "SCONJ")  # They have the first numbers in a lexicon.
CHOICES = 1 + np.array([LINK_TAGS.index("ADP"), LINK_TAGS.index("DET")])
# A link is the nearest word so far that has one of those tags. One to four are so many last letters.
TEMPLATES = """
    form-1 form-2 tag-1 tag-2,tag-1 tag-3,tag-2,tag-1 one-1,tag-1 two-1,tag-1 three-1,tag-1 four-1 start-1 two-1 three-1
    form-2,tag-1 tag-2,one-1 tag-2,two-1 tag-2,form-1
    link-2,tag-1 link_tag-2,before_link-2,tag-1 link-2,before_link-2,tag-1
"""


def _features(tokens: Tokens, lexicon: Array, here: Array) -> Array:
    """(templates, len(here), 2), for an adposition and for a determiner. All of the second share one weight."""
    every, tag = np.arange(len(tokens.starts)), look_up(lexicon, tokens.forms)[TAG]
    is_link, is_break = (tag > 0) & (tag <= len(LINK_TAGS)), tokens.text.kinds[tokens.starts] == PARAGRAPH
    is_link[1:] |= is_break[1:] & is_break[:-1]  # There a text starts, and the links of the one before do not count.
    link = last_where(is_link)
    tag = np.where(tag > 0, tag, tokens.shapes)
    columns = {
        "form": tokens.forms, "tag": tag, "start": tokens.begin(every, 5),
        **{name: tokens.end(every, size) for size, name in enumerate(["one", "two", "three", "four"], 1)},
        "link": tokens.forms[link], "link_tag": tag[link], "before_link": tag[link - 1],
    }  # fmt: skip
    features = hash_features(columns, TEMPLATES, here)
    return np.asarray(features[..., None] * np.array([1, 0], features.dtype))


def adposition_odds(weights: Array, tokens: Tokens, lexicon: Array, here: Array) -> Array:
    """The log odds of an adposition against a determiner, at each of these tokens."""
    odds: Array = np.subtract(*total(weights, _features(tokens, lexicon, here)).T)
    return odds


def fit_expectation(texts: Iterable[tuple[Tokens, Array, Array]], seed: int) -> Array:
    """From (tokens, lexicon, each token's gold tag)."""
    examples = []
    for tokens, lexicon, tags in texts:
        here = np.flatnonzero(np.isin(tags, CHOICES))
        features = _features(tokens, lexicon, here)
        examples.append((features.reshape(len(features), -1), here.repeat(2), (tags[here, None] == CHOICES).ravel()))
    return fit_ranker(examples, seed)
