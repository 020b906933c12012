"""Divides sentences into training and held-out ones, or into folds, by whole passages.

A sentence that occurs twice goes wherever its first occurrence does, so it is never on both sides.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from arcsweep.annotation.passages import FEWEST_DOCUMENTS, find_passages
from arcsweep.annotation.seen import draw, sentence_key
from arcsweep.annotation.sentence import Sentence
from arcsweep.errors import InputError

HELD_OUT_SHARE = 0.1
LEAST_SHARE = HELD_OUT_SHARE / 2
MOST_SHARE = HELD_OUT_SHARE * 2
FEWEST_HELD_OUT = 3  # Passages. Fewer say too little of how documents differ.


class Unit(StrEnum):
    """What is held out whole. Only a stored sweep from before format 6 holds out single sentences."""

    PASSAGE = "passage"
    SENTENCE = "sentence"


class _Passages:
    """Some sentences, grouped into the passages that are held out whole."""

    def __init__(self, sentences: list[Sentence], unit: Unit, fewest_documents: int = FEWEST_DOCUMENTS) -> None:
        self.keys = [sentence_key(sentence.forms) for sentence in sentences]
        self.number_of: dict[str, int] = {}  # Each key's passage.
        self.first: dict[int, int] = {}  # The index of each passage's first sentence.
        numbers = find_passages(sentences, fewest_documents) if unit == Unit.PASSAGE else np.arange(len(sentences))
        for index, (key, number) in enumerate(zip(self.keys, numbers.tolist(), strict=True)):
            if key not in self.number_of:
                self.number_of[key] = number
                self.first.setdefault(number, index)
        self.sizes = Counter(self.number_of[key] for key in self.keys)  # In sentences.
        self.sentences = sentences
        if unit == Unit.PASSAGE:
            pairs = zip(sentences, self.keys, strict=True)
            self.sentences = [replace(sentence, passage=self.number_of[key]) for sentence, key in pairs]

    def lot(self, number: int) -> float:
        """A passage's own random number, from 0 up to 1."""
        return draw(self.keys[self.first[number]])

    def share(self, numbers: list[int]) -> float:
        """The share of all sentences that these passages hold."""
        return sum(self.sizes[number] for number in numbers) / len(self.sentences)

    def sentences_in(self, numbers: list[int]) -> list[Sentence]:
        """In the order of their files."""
        wanted = set(numbers)
        pairs = zip(self.sentences, self.keys, strict=True)
        return [sentence for sentence, key in pairs if self.number_of[key] in wanted]


def hold_out(
    sentences: list[Sentence], path: Path, unit: Unit = Unit.PASSAGE, sets: int = 1
) -> tuple[list[Sentence], ...]:
    """The sentences to train on, and then so many held-out `sets` of about a tenth each.

    A passage is held out if a hash of its first sentence is low, so a growing file keeps its dev sentences. That rule
    gives way only where it would hold out too little or too much.
    """
    passages = _Passages(sentences, unit)
    left = sorted(passages.first, key=passages.lot)
    held_out = []
    for set_number in range(1, sets + 1):
        chosen = [number for number in left if passages.lot(number) <= set_number * HELD_OUT_SHARE] or left[:1]
        is_fair = len(chosen) >= FEWEST_HELD_OUT and LEAST_SHARE <= passages.share(chosen) <= MOST_SHARE
        if unit == Unit.PASSAGE and not is_fair:
            chosen = _first_tenth(passages, left)
        left = sorted(set(left) - set(chosen), key=passages.lot)
        if not left:
            raise InputError(f"{path} has too few distinct sentences to hold some out. Add more, or give --dev.")
        held_out.append(passages.sentences_in(chosen))
    return passages.sentences_in(left), *held_out


def _first_tenth(passages: _Passages, candidates: list[int]) -> list[int]:
    """Take passages in order until there are enough, passing over any that would make too much."""
    chosen: list[int] = []
    for number in candidates:
        if len(chosen) >= FEWEST_HELD_OUT and passages.share(chosen) >= HELD_OUT_SHARE:
            break
        if passages.share([*chosen, number]) <= MOST_SHARE:
            chosen.append(number)
    return chosen or sorted(candidates, key=passages.sizes.__getitem__)[:1]


def deal_folds(sentences: list[Sentence], count: int, unit: Unit) -> tuple[list[Sentence], dict[str, int]]:
    """Deal sentences into `count` folds of about equal size. There are fewer folds if there are fewer passages.

    Documents are shuffled. The runs of one document stay in order, so that few have a neighbour in another fold.

    Returns:
        The sentences, each with its `passage`, and the fold of each by its key. Folds count from 1.
    """
    passages = _Passages(sentences, unit, count)
    if unit == Unit.SENTENCE:
        return sentences, {key: 1 + int(draw(key) * count) for key in passages.keys}
    document_draws: dict[str, float] = {}
    for sentence, key in zip(sentences, passages.keys, strict=True):
        document_draws.setdefault(sentence.document, draw(key))
    order = sorted(passages.first, key=lambda number: document_draws[sentences[passages.first[number]].document])
    folds = _equal_stretches([passages.sizes[number] for number in order], count)
    fold_of = dict(zip(order, folds, strict=True))
    return passages.sentences, {key: fold_of[number] for key, number in passages.number_of.items()}


def _equal_stretches(sizes: Sequence[int], count: int) -> list[int]:
    """Cut a row of items into `count` stretches of about equal size, none empty. Gives each item's, counting from 1."""
    stretches = []
    current = 1
    filled = 0  # The size of the current stretch so far.
    left = sum(sizes)  # In the current stretch and those after it.
    for index, size in enumerate(sizes):
        later_stretches = count - current
        is_full = filled + size / 2 > left / (later_stretches + 1)
        must_end = len(sizes) - index <= later_stretches
        if filled and later_stretches and (is_full or must_end):
            current += 1
            left -= filled
            filled = 0
        stretches.append(current)
        filled += size
    return stretches
