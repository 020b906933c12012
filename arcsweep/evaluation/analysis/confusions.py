"""The tables of an error analysis that say which gold values parses mistake for which others."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from arcsweep.annotation.trees import relation
from arcsweep.evaluation.analysis.comparison import ComparedParses, column_of
from arcsweep.evaluation.analysis.pairing import UNPAIRED
from arcsweep.evaluation.analysis.records import ErrorRow, Figures
from arcsweep.evaluation.scoring import Flags

COMMONEST = 12  # The most rows that a table of confusions has.
_ABSENT = "none"  # It stands for a feature that a word does not have.


class _Confusion(NamedTuple):
    part: str  # The name of a feature, or "" in a column whose values are compared whole.
    gold: str
    predicted: str


def confusion_rows(compared: ComparedParses, column: str, members: Flags) -> list[ErrorRow]:
    """List the commonest changes from a gold value, in the order of how often the first parse makes them.

    Args:
        compared: The gold trees and the parses.
        column: `labels`, `upos`, `xpos`, `feats` or `lemmas`.
        members: (n_words,). The words to look at.
    """
    predicting = compared.predicting(column)
    mistakes = _find_mistakes(compared, column, members, predicting)

    def rarity(confusion: _Confusion) -> tuple[list[int], _Confusion]:
        return [-len(words) for words in mistakes[confusion]], confusion

    gold = column_of(compared.gold, column)
    gold_parts = [_parts(column, value) for value in gold.values]
    shown_column = None if column == "labels" else column  # An example's trees show its labels.
    rows = []
    for confusion in sorted(mistakes, key=rarity)[:COMMONEST]:
        value_matches = np.array([parts.get(confusion.part, _ABSENT) == confusion.gold for parts in gold_parts])
        systems: list[Figures] = [{} for _ in compared.parses]
        for index in predicting:
            systems[index] = {"count": len(mistakes[confusion][index])}
        is_mistaken = [np.isin(np.arange(len(members)), words) for words in mistakes[confusion]]
        rows.append(
            ErrorRow(
                name=f"{confusion.gold} → {confusion.predicted}",
                words=int((value_matches[gold.codes] & members).sum()),
                systems=systems,
                examples=compared.examples(is_mistaken, shown_column),
            )
        )
    return rows


def _find_mistakes(
    compared: ComparedParses, column: str, members: Flags, predicting: list[int]
) -> dict[_Confusion, list[list[int]]]:
    """Return for each confusion, and then for each parse, the indices of the words at which the parse makes it."""
    mistakes = defaultdict[_Confusion, list[list[int]]](lambda: [[] for _ in compared.parses])
    gold_values = column_of(compared.gold, column).tolist()
    for index in predicting:
        predicted_values = column_of(compared.parses[index].bank, column).tolist()
        for word in np.flatnonzero(members).tolist():
            if predicted_values[word] not in (gold_values[word], UNPAIRED):
                for confusion in _confusions(column, gold_values[word], predicted_values[word]):
                    mistakes[confusion][index].append(word)
    return mistakes


def _confusions(column: str, gold_value: str, predicted_value: str) -> list[_Confusion]:
    """Compare each part of one word's gold value with the predicted part of the same name."""
    gold = _parts(column, gold_value)
    predicted = _parts(column, predicted_value)
    return [
        _Confusion(part, gold.get(part, _ABSENT), predicted.get(part, _ABSENT))
        for part in gold | predicted
        if gold.get(part) != predicted.get(part)
    ]


def _parts(column: str, value: str) -> dict[str, str]:
    """Return what is compared of a value, by name: each of its features, a label's relation, or else all of it."""
    if column == "feats":
        return {pair.partition("=")[0]: pair for pair in value.split("|") if pair != "_"}
    if column == "labels":
        return {"": relation(value)}
    return {"": value}
