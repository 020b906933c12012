"""Which words of a parse are right by each further metric, where the parse has the gold words.

The definitions are those of the CoNLL 2018 shared task. `conll18.py` applies them to a parse of raw text, a word at a
time. Here they are applied to whole columns, which is quick enough for every trial.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcsweep.annotation.trees import relation
from arcsweep.columns import MORPHOLOGY
from arcsweep.evaluation.metrics import CONTENT_RELATIONS, FUNCTION_RELATIONS, universal_features
from arcsweep.treebank import NO_HEAD, Column, Treebank

Flags = NDArray[np.bool_]


class Hits(NamedTuple):
    """The counts behind one score, which is the share of `total` that is `right`.

    Both arrays have one item for each word, sentence or passage. For an F1 score they count the words of both sides.
    """

    right: NDArray[np.int64]
    total: NDArray[np.int64]

    def score(self) -> float:
        """Return the score as a percentage."""
        return 100 * int(self.right.sum()) / max(int(self.total.sum()), 1)


def same_values(first: Column, second: Column, key: Callable[[str], Hashable] = str) -> Flags:
    """Return for each of the (n_words,) words whether two columns have the same string, or the same `key` of it."""
    numbers: dict[Hashable, int] = {}

    def number_of(value: str) -> int:
        return numbers.setdefault(key(value), len(numbers))

    return np.asarray(first.map(number_of) == second.map(number_of))


def further_hits(gold: Treebank, predicted: Treebank, is_labelled: Flags) -> dict[str, Hits]:
    """Judge each word by each further metric, and by `feats`, for which the whole column must be right.

    Punctuation counts. `lemmas` and `feats` cover only the sentences that have some, and the scores that look at heads
    only the words that have a gold head. A column that either side lacks is `_` throughout.

    Args:
        gold: The gold sentences.
        predicted: A parse of the same words.
        is_labelled: (n_words,). Whether each word has its gold head and relation.

    Returns:
        (n_words,) counts, by metric.
    """
    is_right = {name: same_values(gold.column(name), predicted.column(name)) for name in MORPHOLOGY}
    has_upos = same_values(gold.upos, predicted.upos)
    has_xpos = same_values(gold.xpos, predicted.xpos)
    has_features = same_values(gold.column("feats"), predicted.column("feats"), universal_features)
    has_any_lemma = is_right["lemmas"] | gold.column("lemmas").map(lambda lemma: lemma == "_", np.bool_)
    is_whole = is_labelled & has_upos & has_features

    every_word = np.ones(len(gold.heads), np.bool_)
    is_content = _has_relation(gold, CONTENT_RELATIONS) & (gold.heads != NO_HEAD)
    is_called_content = _has_relation(predicted, CONTENT_RELATIONS) & (gold.heads != NO_HEAD)

    def accuracy(right: Flags, counted: Flags = every_word) -> Hits:
        return Hits((right & counted).astype(np.int64), counted.astype(np.int64))

    def content_f1(right: Flags) -> Hits:
        return Hits(2 * (right & is_content).astype(np.int64), is_content.astype(np.int64) + is_called_content)

    return {
        "clas": content_f1(is_labelled),
        "mlas": content_f1(is_whole & _has_its_function_words(gold, predicted, is_whole)),
        "blex": content_f1(is_labelled & has_any_lemma),
        "upos": accuracy(has_upos),
        "xpos": accuracy(has_xpos),
        "ufeats": accuracy(has_features),
        "alltags": accuracy(has_upos & has_xpos & has_features),
        **{name: accuracy(is_right[name], gold.annotated(name)) for name in MORPHOLOGY},
    }


def _has_relation(bank: Treebank, relations: set[str]) -> Flags:
    return bank.labels.map(lambda label: relation(label) in relations, np.bool_)


def _has_its_function_words(gold: Treebank, predicted: Treebank, is_whole: Flags) -> Flags:
    """Return for each of the (n_words,) words whether the same function words depend on it on both sides.

    A function word that is wrong in any way spoils its head, on each side that takes it for a function word.

    Args:
        gold: The gold sentences.
        predicted: A parse of the same words.
        is_whole: (n_words,). Whether each word has its gold head, relation, UPOS and features.
    """
    sentence_start = np.repeat(gold.starts[:-1], gold.lengths)
    is_unspoilt = np.ones(len(gold.heads), np.bool_)
    for side in (gold, predicted):
        spoils = _has_relation(side, FUNCTION_RELATIONS) & (side.heads > 0) & ~is_whole
        is_unspoilt[sentence_start[spoils] + side.heads[spoils] - 1] = False
    return is_unspoilt
