"""Lays a parse over the gold words, which it may have cut otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import to_treebank
from arcsweep.evaluation.alignment import Text, align
from arcsweep.treebank import NO_HEAD, Column, Ints, Treebank

# A gold word that the parse lacks has this in every column. No label or tag has a space, so none can equal it.
UNPAIRED = "cut otherwise"
_NO_WORD = -1


@dataclass(frozen=True)
class Paired:
    """A parse, with one item for each gold word.

    Attributes:
        bank: The parse's annotation of the gold words. A head that is none of its sentence's gold words is `NO_HEAD`.
        spare: The labels of the parse's words that pair with no gold word.
    """

    bank: Treebank
    spare: Sequence[str] = ()

    @classmethod
    def of(cls, gold: Sequence[Sentence], system: Sequence[Sentence]) -> Self:
        """Pair the words of two analyses of the same `Text`, as the CoNLL 2018 shared task does."""
        gold_bank = to_treebank(gold)
        system_bank = to_treebank(system)
        system_word_count = len(system_bank.heads)

        # A gold word with no partner gets the index just past the system's last word.
        system_index_of = np.full(len(gold_bank.heads), system_word_count)
        gold_index_of = np.full(system_word_count, _NO_WORD)
        for in_gold, in_system in align(Text.of(gold).words, Text.of(system).words):
            system_index_of[in_gold] = in_system
            gold_index_of[in_system] = in_gold

        def on_gold_words(column: Column) -> Column:
            return Column.join([column, Column.of([UNPAIRED])]).take(system_index_of)

        is_paired = system_index_of < system_word_count
        bank = Treebank(
            starts=gold_bank.starts,
            forms=Column.of(np.where(is_paired, gold_bank.forms.map(str, np.object_), UNPAIRED)),
            upos=on_gold_words(system_bank.upos),
            xpos=on_gold_words(system_bank.xpos),
            heads=_heads_on_gold_words(gold_bank, system_bank, gold_index_of),
            labels=on_gold_words(system_bank.labels),
            morphology={name: on_gold_words(column) for name, column in system_bank.morphology.items()},
        )
        spare_words = np.flatnonzero(gold_index_of == _NO_WORD)
        return cls(bank, system_bank.labels.take(spare_words).tolist())


def _heads_on_gold_words(gold: Treebank, system: Treebank, gold_index_of: NDArray[np.integer]) -> Ints:
    """Translate the system's heads into the numbering of the gold sentences.

    Args:
        gold: The gold sentences.
        system: The parse, with its own words and sentences.
        gold_index_of: (n_system_words,). The index of the gold word that each pairs with, or `_NO_WORD`.

    Returns:
        (n_gold_words,). It is `NO_HEAD` where the word or its head has no partner, or they are in different sentences.
    """
    heads = np.full(len(gold.heads), NO_HEAD, np.int32)
    is_paired = gold_index_of != _NO_WORD
    heads[gold_index_of[is_paired & (system.heads == 0)]] = 0

    dependents = np.flatnonzero(is_paired & (system.heads > 0))
    system_sentence_starts = np.repeat(system.starts[:-1], system.lengths)
    gold_dependents = gold_index_of[dependents]
    gold_heads = gold_index_of[system_sentence_starts[dependents] + system.heads[dependents] - 1]

    sentence_starts = np.repeat(gold.starts[:-1], gold.lengths)[gold_dependents]
    sentence_ends = np.repeat(gold.starts[1:], gold.lengths)[gold_dependents]
    is_inside = (sentence_starts <= gold_heads) & (gold_heads < sentence_ends)
    heads[gold_dependents[is_inside]] = (gold_heads - sentence_starts + 1)[is_inside]
    return heads
