"""Finds the spaces that are inside words, as in Vietnamese, or in French "10 000". A token here holds no space yet.

Saved weights and counts are indexed by these hashes, so a change to a column or a template needs a new model format.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from arcsweep.files.arrays import Arrays
from arcsweep.tokeniser.advice import TextAdvice
from arcsweep.tokeniser.advice.questions import CutChoice
from arcsweep.tokeniser.characters import PARAGRAPH, SPACE
from arcsweep.tokeniser.classifier import BoundaryExamples, class_logits
from arcsweep.tokeniser.counts import HashCounts, grade_count, grade_share
from arcsweep.tokeniser.hashing import hash_features
from arcsweep.tokeniser.lexicon import look_up_tags
from arcsweep.tokeniser.sequences import Array
from arcsweep.tokeniser.tokens import TokenArrays

# Training counts each space three times, with whether it is joined: by the pair of tokens around it, by the token on
# its right, and by the token on its left. Those counts make the columns `pair`, `right` and `left`.
COUNTED = "form-1,form0,joined0 form0,joined0 form-1,joined0"
# `hash_features` explains the notation.
TEMPLATES = """
    form-2 form-1 form0 form1 form-2,form-1 form-1,form0 form0,form1 shape-1,shape0 shape-1,form0 form-1,shape0
    shape-2,shape-1,shape0,shape1 shape-1,length-1,shape0,length0 shape-1,shape0,length0 tag-1,tag0
    pair0 pair-1,pair0 pair0,pair1 pair-1,pair0,pair1 left0 right0 left0,right0 right-1,left0 right0,left1
"""


@dataclass(frozen=True)
class Joiner:
    """The classifier of spaces.

    Attributes:
        weights: (n_rows, 2). Class 1 joins the tokens around a space, and class 0 leaves them apart.
        counts: How often training saw each of the keys of `join_keys`.
    """

    weights: Array
    counts: HashCounts

    def joins(self, tokens: TokenArrays, lexicon: Array, advice: TextAdvice) -> Array:
        """Return the (n_joins,) items that follow a space and go on with the word before it."""
        examples = join_examples(tokens, self.counts, lexicon)
        logits = class_logits(self.weights, examples)
        is_joined = advice.on_places(CutChoice.JOINS, examples.places, logits).argmax(1) > 0
        places: Array = examples.places[is_joined]
        return places

    def stored(self) -> Arrays:
        """Return the arrays that a tokeniser's file holds of its joiner."""
        return {"join_weights": self.weights, "join_keys": self.counts.keys, "join_times": self.counts.times}

    @classmethod
    def from_stored(cls, arrays: Arrays) -> Self | None:
        """Return the joiner among the arrays of a tokeniser's file, or None if it has none."""
        if "join_weights" not in arrays:
            return None
        return cls(arrays["join_weights"], HashCounts(arrays["join_keys"], arrays["join_times"]))


def after_spaces(tokens: TokenArrays) -> Array:
    """Return the (n_spaces,) indices of the tokens that follow a space within a paragraph."""
    kinds = tokens.text.kinds
    return np.flatnonzero((kinds[tokens.starts - 1] == SPACE) & (kinds[tokens.starts] != PARAGRAPH))


def join_keys(tokens: TokenArrays, is_joined: Array, indices: Array) -> Array:
    """Hash what is counted of the spaces before some tokens.

    Args:
        tokens: The tokens of a text.
        is_joined: (n_tokens,) whether each goes on with the word before it.
        indices: (n_spaces,) the tokens that follow a space.

    Returns:
        (3, n_spaces) hashes, in the order of `COUNTED`.
    """
    return hash_features({"form": tokens.forms, "joined": is_joined}, COUNTED, indices)


def join_examples(tokens: TokenArrays, counts: HashCounts, lexicon: Array) -> BoundaryExamples:
    """Return an example for every token that follows a space. The rule's guess is always that it starts a word."""
    indices = after_spaces(tokens)
    pair_habits, right_habits, left_habits = _habits(tokens, counts, indices)
    columns = {
        "form": tokens.forms,
        "shape": tokens.shapes,
        "length": np.minimum(tokens.ends - tokens.starts, 6),
        "tag": look_up_tags(lexicon, tokens.forms),
        "pair": pair_habits,
        "right": right_habits,
        "left": left_habits,
    }
    features = hash_features(columns, TEMPLATES, indices)
    return BoundaryExamples(tokens.starts[indices], features, guesses=np.zeros(len(indices), np.int64))


def _habits(tokens: TokenArrays, counts: HashCounts, indices: Array) -> Array:
    """Return (3, n_tokens) grades of how often training saw such a space, and what share of those it joined.

    The rows are in the order of `COUNTED`. A token that follows no space has 0.
    """
    times_apart = counts(join_keys(tokens, np.zeros(len(tokens), bool), indices))
    times_joined = counts(join_keys(tokens, np.ones(len(tokens), bool), indices))
    times = times_apart + times_joined
    habits = np.zeros((len(times), len(tokens)), np.int64)
    habits[:, indices] = 1 + np.minimum(grade_count(times), 3) * 8 + grade_share(times_joined, times)
    return habits
