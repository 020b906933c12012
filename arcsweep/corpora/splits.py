"""Divides sentences into training and held-out ones, or into folds, by whole passages.

A sentence that occurs twice goes wherever its first occurrence does, so it is never on both sides.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from arcsweep.annotation.passages import FEWEST_DOCUMENTS, find_passages
from arcsweep.annotation.seen import draw, sentence_key
from arcsweep.annotation.sentence import Sentence
from arcsweep.errors import InputError

HELD_OUT_SHARE = 0.1
LEAST_SHARE = HELD_OUT_SHARE / 2
MOST_SHARE = HELD_OUT_SHARE * 2
FEWEST_HELD_OUT = 3  # Fewer passages than this say too little of how documents differ.


class Unit(StrEnum):
    """What is held out whole. Single sentences are held out only for a stored sweep whose settings say so."""

    PASSAGE = "passage"
    SENTENCE = "sentence"


def hold_out(
    sentences: list[Sentence], path: Path, unit: Unit = Unit.PASSAGE, sets: int = 1
) -> tuple[list[Sentence], ...]:
    """Hold out about a tenth of the sentences, once or several times.

    A passage is held out if a hash of its first sentence is low, so a growing file keeps its dev sentences. That rule
    gives way only where it would hold out too little or too much.

    Args:
        sentences: The sentences, in the order of their files.
        path: Where they came from, for the error if they are too few.
        unit: What is held out whole.
        sets: How many tenths to hold out.

    Returns:
        The sentences to train on, and then each held-out set.
    """
    groups = _GROUPINGS[unit](sentences, FEWEST_DOCUMENTS)
    remaining = sorted(groups.first_index, key=groups.random_number)
    held_out = []
    for set_number in range(1, sets + 1):
        chosen = groups.choose_tenth(remaining, threshold=set_number * HELD_OUT_SHARE)
        remaining = sorted(set(remaining) - set(chosen), key=groups.random_number)
        if not remaining:
            raise InputError(f"{path} has too few distinct sentences to hold some out. Add more, or give --dev.")
        held_out.append(groups.sentences_in(chosen))
    return groups.sentences_in(remaining), *held_out


def deal_folds(sentences: list[Sentence], count: int, unit: Unit) -> tuple[list[Sentence], dict[str, int]]:
    """Deal sentences into `count` folds of about equal size. There are fewer folds if there are fewer passages.

    Returns:
        The sentences, each with its `passage`, and the fold of each by its key. Folds count from 1.
    """
    groups = _GROUPINGS[unit](sentences, count)
    return groups.sentences, groups.deal(count)


class _SentenceGroups:
    """Sentences in numbered groups that are never divided. Here a group is one sentence and its repeats.

    Attributes:
        sentences: All the sentences, in their given order.
        keys: The `sentence_key` of each.
        group_of: The group of each distinct key.
        first_index: The index of each group's first sentence.
        sizes: The number of sentences in each group.
    """

    def __init__(self, sentences: list[Sentence], fewest_documents: int) -> None:
        self.sentences = sentences
        self.keys = [sentence_key(sentence.forms) for sentence in sentences]
        self.group_of: dict[str, int] = {}
        self.first_index: dict[int, int] = {}
        for index, (key, group) in enumerate(zip(self.keys, self._find_groups(fewest_documents), strict=True)):
            if key not in self.group_of:
                self.group_of[key] = group
                self.first_index.setdefault(group, index)
        self.sizes = Counter(self.group_of[key] for key in self.keys)

    def _find_groups(self, fewest_documents: int) -> list[int]:
        """Return each sentence's group, before repeats are moved to the group of their first occurrence."""
        return list(range(len(self.sentences)))

    def random_number(self, group: int) -> float:
        """Return a group's own random number, from 0 up to 1. It depends on the group's first sentence alone."""
        return draw(self.keys[self.first_index[group]])

    def sentences_in(self, groups: list[int]) -> list[Sentence]:
        """Return the sentences of some groups, in their given order."""
        wanted = set(groups)
        pairs = zip(self.sentences, self.keys, strict=True)
        return [sentence for sentence, key in pairs if self.group_of[key] in wanted]

    def choose_tenth(self, candidates: list[int], threshold: float) -> list[int]:
        """Choose the groups whose random number is at most `threshold`, or else the first of the `candidates`."""
        return [group for group in candidates if self.random_number(group) <= threshold] or candidates[:1]

    def deal(self, count: int) -> dict[str, int]:
        """Return the fold of each key, from 1 to `count`."""
        return {key: 1 + int(draw(key) * count) for key in self.keys}


class _PassageGroups(_SentenceGroups):
    """Sentences grouped into passages. These differ in size, so chance alone does not divide them fairly."""

    def __init__(self, sentences: list[Sentence], fewest_documents: int) -> None:
        super().__init__(sentences, fewest_documents)
        pairs = zip(sentences, self.keys, strict=True)
        self.sentences = [replace(sentence, passage=self.group_of[key]) for sentence, key in pairs]

    def _find_groups(self, fewest_documents: int) -> list[int]:
        passages: list[int] = find_passages(self.sentences, fewest_documents).tolist()
        return passages

    def choose_tenth(self, candidates: list[int], threshold: float) -> list[int]:
        """Choose passages by their random numbers, unless that gives too few of them, or too little or too much."""
        chosen = super().choose_tenth(candidates, threshold)
        is_fair = len(chosen) >= FEWEST_HELD_OUT and LEAST_SHARE <= self._share(chosen) <= MOST_SHARE
        return chosen if is_fair else self._first_tenth(candidates)

    def _first_tenth(self, candidates: list[int]) -> list[int]:
        """Take passages in order until there are enough, passing over any that would make too much."""
        chosen: list[int] = []
        for passage in candidates:
            if len(chosen) >= FEWEST_HELD_OUT and self._share(chosen) >= HELD_OUT_SHARE:
                break
            if self._share([*chosen, passage]) <= MOST_SHARE:
                chosen.append(passage)
        smallest_first = sorted(candidates, key=lambda passage: self.sizes[passage])
        return chosen or smallest_first[:1]

    def _share(self, passages: list[int]) -> float:
        """Return the share of all sentences that these passages hold."""
        return sum(self.sizes[passage] for passage in passages) / len(self.sentences)

    def deal(self, count: int) -> dict[str, int]:
        """Shuffle the documents, and cut the row of their passages into folds of about equal size.

        The passages of one document stay in order, so that few have a neighbour in another fold.
        """
        document_draws: dict[str, float] = {}
        for sentence, key in zip(self.sentences, self.keys, strict=True):
            document_draws.setdefault(sentence.document, draw(key))
        document_of = {passage: self.sentences[index].document for passage, index in self.first_index.items()}
        order = sorted(document_of, key=lambda passage: document_draws[document_of[passage]])
        folds = _equal_stretches([self.sizes[passage] for passage in order], count)
        fold_of = dict(zip(order, folds, strict=True))
        return {key: fold_of[passage] for key, passage in self.group_of.items()}


_GROUPINGS = {Unit.PASSAGE: _PassageGroups, Unit.SENTENCE: _SentenceGroups}


def _equal_stretches(sizes: Sequence[int], count: int) -> list[int]:
    """Cut a row of items into `count` stretches of about equal size, none empty. Return each item's stretch, from 1."""
    stretches = []
    current = 1
    filled = 0  # The size of the current stretch so far.
    remaining = sum(sizes)  # The size of the current stretch and all later ones.
    for index, size in enumerate(sizes):
        later_stretches = count - current
        is_full = filled + size / 2 > remaining / (later_stretches + 1)
        must_end = len(sizes) - index <= later_stretches
        if filled and later_stretches and (is_full or must_end):
            current += 1
            remaining -= filled
            filled = 0
        stretches.append(current)
        filled += size
    return stretches
