"""The tables of an error analysis that say how often parses are right: by label, by class of word, and by column."""

import numpy as np

from arcsweep.annotation.trees import relation
from arcsweep.evaluation.analysis.comparison import ComparedParses, column_of, has_value
from arcsweep.evaluation.analysis.pairing import UNPAIRED
from arcsweep.evaluation.analysis.records import ErrorRow, Figures
from arcsweep.evaluation.conll18 import universal_features
from arcsweep.evaluation.scoring import Flags, same_values
from arcsweep.treebank import Column, Treebank

# The columns whose accuracy is counted, with the names that the CoNLL 2018 shared task gives their scores.
SCORED_COLUMNS = {"forms": "Words", "upos": "UPOS", "xpos": "XPOS", "feats": "UFeats", "lemmas": "Lemmas"}


def label_rows(compared: ComparedParses) -> list[ErrorRow]:
    """Count each relation's precision, recall and F1, commonest first. As in LAS, a right word has the right head."""
    rows = []
    for name, number in compared.relation_numbers.items():
        in_gold = compared.scored & (compared.gold_relations == number)
        gold_count = int(in_gold.sum())
        systems = []
        mistakes = []
        for parse, relations, labelled in zip(compared.parses, compared.relations, compared.labelled, strict=True):
            in_parse = compared.scored & (relations == number)
            predicted = int(in_parse.sum()) + sum(relation(label) == name for label in parse.spare)
            right = int((in_parse & labelled).sum())
            percentages = _percentages(
                precision=(right, predicted), recall=(right, gold_count), f1=(2 * right, predicted + gold_count)
            )
            systems.append({"predicted": predicted, "right": right} | percentages)
            mistakes.append((in_gold | in_parse) & ~labelled)
        is_used = gold_count or any(figures["predicted"] for figures in systems)
        if is_used and name != UNPAIRED:
            examples = compared.examples([*mistakes, in_gold])
            rows.append(ErrorRow(name=name, words=gold_count, systems=systems, examples=examples))
    return sorted(rows, key=lambda row: (-row.words, row.name))


def attachment_rows(compared: ComparedParses, classes: dict[str, Flags]) -> list[ErrorRow]:
    """Count UAS and LAS within each class that has scored words. A class is given by (n_words,) flags."""
    rows = []
    for name, in_class in classes.items():
        members = in_class & compared.scored
        words = int(members.sum())
        if not words:
            continue
        systems = []
        for is_attached, is_labelled in zip(compared.attached, compared.labelled, strict=True):
            attached = int((members & is_attached).sum())
            labelled = int((members & is_labelled).sum())
            percentages = _percentages(uas=(attached, words), las=(labelled, words))
            systems.append({"attached": attached, "labelled": labelled} | percentages)
        mistakes = [members & ~is_right for is_right in (*compared.attached, *compared.labelled)]
        rows.append(ErrorRow(name=name, words=words, systems=systems, examples=compared.examples([*mistakes, members])))
    return rows


def column_rows(compared: ComparedParses) -> list[ErrorRow]:
    """Count the accuracy of each column that some parse predicts. Words get a row only if some are cut otherwise."""
    gold = compared.gold
    paired = [parse.bank.forms.map(lambda form: form != UNPAIRED, np.bool_) for parse in compared.parses]
    rows = []
    for column, name in SCORED_COLUMNS.items():
        predicting = compared.predicting(column)
        if not predicting or (column == "forms" and np.all(paired)):
            continue
        members = has_value(gold, column) if column in ("upos", "xpos") else np.ones(len(gold.heads), np.bool_)
        words = int(members.sum())
        systems: list[Figures] = [{} for _ in compared.parses]
        mistakes = []
        for index in predicting:
            is_right = members & paired[index] & _agrees(gold, compared.parses[index].bank, column)
            right = int(is_right.sum())
            systems[index] = {"right": right} | _percentages(accuracy=(right, words))
            mistakes.append(members & ~is_right)
        examples = compared.examples([*mistakes, members], column)
        rows.append(ErrorRow(name=name, words=words, systems=systems, examples=examples))
    return rows


def _agrees(gold: Treebank, parse: Treebank, column: str) -> Flags:
    """Return for each of the (n_words,) words whether the parse has the gold value in a column.

    As in the CoNLL 2018 scorer, only universal features count, and any lemma is right where the gold word has none.
    """
    expected = column_of(gold, column)
    predicted = column_of(parse, column)
    if column == "feats":
        return same_values(_only_universal(expected), _only_universal(predicted))
    if column == "lemmas":
        return same_values(expected, predicted) | ~has_value(gold, column)
    return same_values(expected, predicted)


def _only_universal(feats: Column) -> Column:
    return Column(["|".join(universal_features(value)) for value in feats.values], feats.codes)


def _percentages(**fractions: tuple[int, int]) -> Figures:
    """Turn each pair of a part and a whole into a percentage. Those whose whole is 0 are left out."""
    return {name: 100 * part / whole for name, (part, whole) in fractions.items() if whole}
