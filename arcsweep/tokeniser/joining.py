"""Finds the spaces that are inside words, as in Vietnamese, or in French "10 000".

Saved weights and counts are indexed by these hashes, so a change to a column or a template needs a new model format.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from arcsweep.files.arrays import Arrays
from arcsweep.tokeniser.characters import PARAGRAPH, SPACE, Array
from arcsweep.tokeniser.classifier import hash_features, score
from arcsweep.tokeniser.counts import Counts, magnitude, share
from arcsweep.tokeniser.features import TAG, Examples, look_up
from arcsweep.tokeniser.tokens import Tokens

# A token here holds no space yet. Pair, left and right say how often training joined the two tokens at a space, the
# first to any that followed, and the second to any before it.
KEYS = "form-1,form0,joined0 form0,joined0 form-1,joined0"
TEMPLATES = """
    form-2 form-1 form0 form1 form-2,form-1 form-1,form0 form0,form1 shape-1,shape0 shape-1,form0 form-1,shape0
    shape-2,shape-1,shape0,shape1 shape-1,length-1,shape0,length0 shape-1,shape0,length0 tag-1,tag0
    pair0 pair-1,pair0 pair0,pair1 pair-1,pair0,pair1 left0 right0 left0,right0 right-1,left0 right0,left1
"""


def join_keys(tokens: Tokens, joined: Array, here: Array) -> Array:
    """What is counted of the space before each of these tokens."""
    return hash_features({"form": tokens.forms, "joined": joined}, KEYS, here)


def after_spaces(tokens: Tokens) -> Array:
    kinds = tokens.text.kinds
    return np.flatnonzero((kinds[tokens.starts - 1] == SPACE) & (kinds[tokens.starts] != PARAGRAPH))


def join_examples(tokens: Tokens, counts: Counts, lexicon: Array) -> Examples:
    """Every token that follows a space. The rule is that it starts a word."""
    here, size = after_spaces(tokens), len(tokens.starts)
    apart, joined = (counts(join_keys(tokens, np.full(size, answer), here)) for answer in (0, 1))
    habits = np.zeros((len(apart), size), np.int64)
    habits[:, here] = 1 + np.minimum(magnitude(apart + joined), 3) * 8 + share(joined, apart + joined)
    columns = {
        "form": tokens.forms, "shape": tokens.shapes, "length": np.minimum(tokens.ends - tokens.starts, 6),
        "tag": look_up(lexicon, tokens.forms)[TAG],
        "pair": habits[0], "right": habits[1], "left": habits[2],
    }  # fmt: skip
    return Examples(tokens.starts[here], hash_features(columns, TEMPLATES, here), np.zeros(len(here), np.int64))


@dataclass(frozen=True)
class Joiner:
    weights: Array
    counts: Counts

    def joins(self, tokens: Tokens, lexicon: Array) -> Array:
        """The characters that follow a space and go on with the word before it."""
        places, features, guesses = join_examples(tokens, self.counts, lexicon)
        found: Array = places[score(self.weights, features, guesses).argmax(1) > 0]
        return found

    def stored(self) -> Arrays:
        return {"join_weights": self.weights, "join_keys": self.counts.keys, "join_times": self.counts.times}

    @classmethod
    def from_stored(cls, arrays: Arrays) -> Self | None:
        if "join_weights" not in arrays:
            return None
        return cls(arrays["join_weights"], Counts(arrays["join_keys"], arrays["join_times"]))
