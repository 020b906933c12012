"""Whether what comes before a token leads one to expect an adposition or a determiner.

That is what tells many contractions from plain words, as with French "des". A treebank has few examples of those, but
each of its other adpositions and determiners teaches the same thing.
"""

from collections.abc import Sequence

import numpy as np

from arcsweep.tokeniser.characters import PARAGRAPH
from arcsweep.tokeniser.hashing import hash_features
from arcsweep.tokeniser.lexicon import LINK_TAGS, look_up_tags
from arcsweep.tokeniser.multiword.ranker import RankingExamples, candidate_logits, fit_ranker
from arcsweep.tokeniser.sequences import Array, last_where
from arcsweep.tokeniser.tokens import TokenArrays

CHOICES = 1 + np.array([LINK_TAGS.index("ADP"), LINK_TAGS.index("DET")])  # The numbers of the two tags in a lexicon.
# `hash_features` explains the notation, and `_features` defines the columns.
TEMPLATES = """
    form-1 form-2 tag-1 tag-2,tag-1 tag-3,tag-2,tag-1 last_one-1,tag-1 last_two-1,tag-1 last_three-1,tag-1 last_four-1
    first_five-1 last_two-1 last_three-1 form-2,tag-1 tag-2,last_one-1 tag-2,last_two-1 tag-2,form-1
    link-2,tag-1 link_tag-2,before_link-2,tag-1 link-2,before_link-2,tag-1
"""


def adposition_odds(weights: Array, tokens: TokenArrays, lexicon: Array, indices: Array) -> Array:
    """Return the log odds of an adposition against a determiner at some tokens.

    Args:
        weights: (n_rows,), from `fit_expectation`.
        tokens: The tokens of a text.
        lexicon: (n_slots, n_columns) what is known of words.
        indices: (n,) the tokens that are asked about.

    Returns:
        (n,) log odds.
    """
    adposition, determiner = candidate_logits(weights, _features(tokens, lexicon, indices)).T
    odds: Array = adposition - determiner
    return odds


def fit_expectation(
    texts: Sequence[TokenArrays], lexicons: Sequence[Array], gold_tags: Sequence[Array], seed: int
) -> Array:
    """Learn to tell adpositions from determiners by what comes before them.

    Args:
        texts: The tokens of each training text.
        lexicons: The (n_slots, n_columns) lexicon through which each text is seen.
        gold_tags: For each text, the (n_tokens,) numbers of its tokens' tags. Tokens with other tags play no part.
        seed: The seed of the ranker.

    Returns:
        (n_rows,) weights.
    """
    examples = []
    for tokens, lexicon, tags in zip(texts, lexicons, gold_tags, strict=True):
        indices = np.flatnonzero(np.isin(tags, CHOICES))
        features = _features(tokens, lexicon, indices)
        is_right = tags[indices, None] == CHOICES
        examples.append(RankingExamples(features.reshape(len(features), -1), indices.repeat(2), is_right.ravel()))
    return fit_ranker(examples, seed)


def _features(tokens: TokenArrays, lexicon: Array, indices: Array) -> Array:
    """Return (n_templates, len(indices), 2) hashes, for an adposition and for a determiner at each of these tokens.

    The determiner's are all 0, so they share one weight.
    """
    known_tags = look_up_tags(lexicon, tokens.forms)
    tags = np.where(known_tags > 0, known_tags, tokens.shapes)
    links = _last_links(tokens, known_tags)
    every_token = np.arange(len(tokens))
    columns = {
        "form": tokens.forms,
        "tag": tags,
        "first_five": tokens.prefixes(every_token, 5),
        "last_one": tokens.suffixes(every_token, 1),
        "last_two": tokens.suffixes(every_token, 2),
        "last_three": tokens.suffixes(every_token, 3),
        "last_four": tokens.suffixes(every_token, 4),
        "link": tokens.forms[links],
        "link_tag": tags[links],
        "before_link": tags[links - 1],
    }
    of_adposition = hash_features(columns, TEMPLATES, indices)
    features = np.zeros((*of_adposition.shape, 2), of_adposition.dtype)
    features[..., 0] = of_adposition
    return features


def _last_links(tokens: TokenArrays, tags: Array) -> Array:
    """Return, for each token, the index of the nearest token so far whose (n_tokens,) tag is among `LINK_TAGS`."""
    is_link = (tags > 0) & (tags <= len(LINK_TAGS))
    is_break = tokens.text.kinds[tokens.starts] == PARAGRAPH
    # A text starts after several breaks in a row, and the links of the text before it do not count.
    is_link[1:] |= is_break[1:] & is_break[:-1]
    return last_where(is_link)
