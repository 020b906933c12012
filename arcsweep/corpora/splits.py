"""Divides sentences into training and held-out ones, or into folds, by whole passages.

A sentence that occurs twice goes wherever its first occurrence does, so it is never on both sides.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from arcsweep.errors import InputError
from arcsweep.passages import FEWEST_DOCUMENTS, passages_of
from arcsweep.seen import draw, sentence_key
from arcsweep.sentence import Sentence

HELD_OUT_SHARE = 0.1


class Unit(StrEnum):
    """What is held out whole. Only a stored sweep from before format 6 holds out single sentences."""

    PASSAGE = "passage"
    SENTENCE = "sentence"


class _Passages:
    """Some sentences, grouped into the passages that are held out whole."""

    def __init__(self, sentences: list[Sentence], unit: Unit, fewest_documents: int = FEWEST_DOCUMENTS) -> None:
        self.keys = [sentence_key(sentence.forms) for sentence in sentences]
        self.sentences = sentences
        self.number_of: dict[str, int] = {}  # Each key's passage.
        self.first: dict[int, int] = {}  # The index of each passage's first sentence.
        numbers = list(range(len(sentences)))
        if unit == Unit.PASSAGE:
            numbers = passages_of(sentences, fewest_documents).tolist()
            self.sentences = list(map(_in_passage, sentences, numbers))
        for index, (key, number) in enumerate(zip(self.keys, numbers, strict=True)):
            if key not in self.number_of:
                self.number_of[key] = number
                self.first.setdefault(number, index)

    def draw(self, number: int) -> float:
        """A passage's own random number, from 0 up to 1."""
        return draw(self.keys[self.first[number]])

    def sizes(self, numbers: list[int]) -> list[int]:
        """How many sentences each of these passages has."""
        counts = Counter(map(self.number_of.__getitem__, self.keys))
        return [counts[number] for number in numbers]

    def sentences_in(self, numbers: list[int]) -> list[Sentence]:
        """In the order of their files."""
        wanted = set(numbers)
        pairs = zip(self.sentences, self.keys, strict=True)
        return [sentence for sentence, key in pairs if self.number_of[key] in wanted]


def _in_passage(sentence: Sentence, number: int) -> Sentence:
    """A copy whose document is its passage, so that intervals are taken over what was held out."""
    return replace(sentence, document=f"passage {number}")


def hold_out(
    sentences: list[Sentence], path: Path, unit: Unit = Unit.PASSAGE, sets: int = 1
) -> tuple[list[Sentence], ...]:
    """The sentences to train on, and then so many held-out `sets` of about a tenth each.

    A passage is held out if a hash of its first sentence is low, so a growing file keeps its dev sentences. That rule
    gives way only where it would hold out less than half of what is wanted, or more than twice as much.
    """
    passages = _Passages(sentences, unit)
    order = sorted(passages.first, key=passages.draw)
    shares = np.cumsum([0, *passages.sizes(order)]) / len(sentences)  # Of the first so many passages.
    held_out, start = [], 0
    for number in range(1, sets + 1):
        end = sum(passages.draw(passage) <= number * HELD_OUT_SHARE for passage in order)
        if unit == Unit.PASSAGE and not HELD_OUT_SHARE / 2 <= shares[end] - shares[start] <= HELD_OUT_SHARE * 2:
            end = int(np.abs(shares - shares[start] - HELD_OUT_SHARE).argmin())
        end = max(end, start + 1)
        if end >= len(order):
            raise InputError(f"{path} has too few distinct sentences to hold some out. Add more, or give --dev.")
        held_out.append(passages.sentences_in(order[start:end]))
        start = end
    return passages.sentences_in(order[start:]), *held_out


def deal_folds(sentences: list[Sentence], count: int, unit: Unit) -> tuple[list[Sentence], dict[str, int]]:
    """Deal sentences into `count` folds of about equal size. There are fewer folds if there are fewer passages.

    Documents are shuffled. The runs of one document stay in order, so that few have a neighbour in another fold.

    Returns:
        The sentences, each with its passage as its document, and the fold of each by its key. Folds count from 1.
    """
    passages = _Passages(sentences, unit, count)
    if unit == Unit.SENTENCE:
        return sentences, {key: 1 + int(draw(key) * count) for key in passages.keys}
    document_draws: dict[str, float] = {}
    for sentence, key in zip(sentences, passages.keys, strict=True):
        document_draws.setdefault(sentence.document, draw(key))
    order = sorted(passages.first, key=lambda number: document_draws[sentences[passages.first[number]].document])
    fold_of = dict(zip(order, _equal_stretches(passages.sizes(order), count), strict=True))
    return passages.sentences, {key: fold_of[number] for key, number in passages.number_of.items()}


def _equal_stretches(sizes: Sequence[int], count: int) -> list[int]:
    """Cut a row of items into `count` stretches of about equal size, none empty. Gives each item's, counting from 1."""
    stretches, current, filled = [], 1, 0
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
