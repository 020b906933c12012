"""Several parses beside the gold trees, word by word: what the tables of an error analysis are counted from."""

from collections.abc import Iterable, Sequence

import numpy as np

from arcsweep.annotation.trees import relation
from arcsweep.evaluation.analysis.pairing import UNPAIRED, Paired
from arcsweep.evaluation.analysis.records import Example, Shown, ShownArcs
from arcsweep.evaluation.scoring import Flags
from arcsweep.treebank import Column, Treebank

EXAMPLES = 2  # The number of examples in each row.
BEST_LENGTH = 7  # The ideal number of words in an example's sentence.
LONGEST = 200  # The most words that an example's sentence may have.


def column_of(bank: Treebank, name: str) -> Column:
    """Return any column of strings by its name, such as `upos` or `lemmas`."""
    column: Column = getattr(bank, name, None) or bank.column(name)
    return column


def has_value(bank: Treebank, name: str) -> Flags:
    """Return for each of the (n_words,) words whether the named column has anything but `_`."""
    return column_of(bank, name).map(lambda value: value != "_", np.bool_)


def is_filled(bank: Treebank, name: str) -> bool:
    """Say whether any word has a real value in the named column."""
    return bool(column_of(bank, name).map(lambda value: value not in ("_", UNPAIRED), np.bool_).any())


class ComparedParses:
    """The gold trees and some parses of them. Every array has one item for each gold word.

    Attributes:
        gold: The gold trees.
        parses: Each system's parse.
        scored: Whether the attachment scores count the word.
        relation_numbers: The number of each relation that the gold trees or a parse has.
        gold_relations: The number of the word's gold relation.
        relations: For each parse, the number of the relation that it gives the word.
        attached: For each parse, whether the word counts and has the right head.
        labelled: For each parse, whether the word counts and has the right head and relation.
    """

    def __init__(self, gold: Treebank, parses: Sequence[Paired], scored: Flags) -> None:
        self.gold = gold
        self.parses = parses
        self.scored = scored
        self.relation_numbers: dict[str, int] = {}
        self.gold_relations = gold.labels.map(self._relation_number)
        self.relations = [parse.bank.labels.map(self._relation_number) for parse in parses]
        for parse in parses:
            for label in parse.spare:
                self._relation_number(label)
        self.attached = [scored & (parse.bank.heads == gold.heads) for parse in parses]
        self.labelled = [
            attached & (relations == self.gold_relations)
            for attached, relations in zip(self.attached, self.relations, strict=True)
        ]
        self._sentence_of = np.repeat(np.arange(len(gold)), gold.lengths)

    def _relation_number(self, label: str) -> int:
        return self.relation_numbers.setdefault(relation(label), len(self.relation_numbers))

    def predicting(self, column: str) -> list[int]:
        """Return the indices of the parses that can be scored on a column, since they and the gold trees fill it."""
        if not is_filled(self.gold, column):
            return []
        return [index for index, parse in enumerate(self.parses) if is_filled(parse.bank, column)]

    def examples(self, choices: Iterable[Flags], column: str | None = None) -> list[Example]:
        """Pick up to `EXAMPLES` words, from sentences that are quick to read and that differ from each other.

        Args:
            choices: (n_words,) flags of the words that would do. Earlier choices are used up first.
            column: The column whose values the examples are to show, if any.
        """
        sentence_lengths = self.gold.lengths[self._sentence_of]
        banks = [self.gold, *(parse.bank for parse in self.parses)]
        columns = [column_of(bank, column) for bank in banks] if column else []
        by_wording: dict[bytes, Example] = {}
        for flags in choices:
            words = np.flatnonzero(flags & (sentence_lengths <= LONGEST))
            best_first = np.argsort(np.abs(sentence_lengths[words] - BEST_LENGTH), kind="stable")
            for word in words[best_first]:
                sentence = self._sentence_of[word]
                start, end = self.gold.starts[sentence : sentence + 2]
                values = [shown.values[shown.codes[word]] for shown in columns]
                example = Example(sentence=int(sentence) + 1, word=int(word - start) + 1, values=values)
                by_wording.setdefault(self.gold.forms.codes[start:end].tobytes(), example)
                if len(by_wording) == EXAMPLES:
                    return list(by_wording.values())
        return list(by_wording.values())

    def shown(self, sentence: int) -> Shown:
        """Return the words and trees of the sentence with this index."""
        words = slice(self.gold.starts[sentence], self.gold.starts[sentence + 1])

        def strings(column: Column) -> list[str]:
            return [column.values[code] for code in column.codes[words]]

        def arcs(bank: Treebank) -> ShownArcs:
            return ShownArcs(heads=bank.heads[words].tolist(), labels=strings(bank.labels))

        return Shown(
            words=strings(self.gold.forms),
            scored=self.scored[words].tolist(),
            gold=arcs(self.gold),
            systems=[arcs(parse.bank) for parse in self.parses],
        )
