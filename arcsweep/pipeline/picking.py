"""Picks the sentences whose correction will teach a parser the most for each word of effort."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from arcsweep.annotation.layout import STANDARD, split_declaration
from arcsweep.annotation.seen import sentence_key
from arcsweep.pipeline.completion import Completed

COMMENT = "pick_score"
OVERHEAD = 5  # What taking up a sentence costs, in words. It keeps fragments from looking cheap.
POOL = 20  # So many times the wanted number of sentences are held as candidates, which bounds the memory.
LEAST_POOL = 2_000  # At least this many candidates are held, however few sentences are wanted.
_OLD_COMMENT = re.compile(rf"^# *{COMMENT} *=.*\n", re.MULTILINE)

# How often the sentences picked so far have each word, and each pair of a word and the next.
_PickedCounts = Counter[str | tuple[str, str]]


class _Doubt(NamedTuple):
    """A word whose head the parser predicted."""

    word: str
    next_word: str
    error_chance: float  # The chance that the head is wrong.


@dataclass(frozen=True)
class _Candidate:
    """A sentence that may be picked."""

    sentence: Completed
    key: str  # Its `sentence_key`.
    doubts: list[_Doubt]

    def score(self, picked: _PickedCounts) -> float:
        """Return the number of wrong heads to expect for each word that an annotator reads.

        A word that earlier picks have counts for less, and for nothing where they have it before the same next word.
        """
        new_pairs = {
            (word, next_word): chance for word, next_word, chance in self.doubts if (word, next_word) not in picked
        }
        errors = sum(chance / math.sqrt(1 + picked[word]) for (word, _), chance in new_pairs.items())
        return errors / (len(self.sentence.words) + OVERHEAD)


def pick(sentences: Iterable[Completed], count: int, excluded: Container[str] = ()) -> list[Completed]:
    """Pick sentences one by one, each the best given those before it.

    Args:
        sentences: Parsed sentences, in any number.
        count: The most to pick.
        excluded: The `sentence_key` of each sentence that must not be picked.

    Returns:
        The picks, best first, each with its score in a comment.
    """
    pool = _best_distinct(_candidates(sentences, excluded), max(POOL * count, LEAST_POOL))
    picked = _PickedCounts()
    chosen: list[Completed] = []
    # The pool is sorted, so this is a heap. A score can only fall as others are picked, so only the leader's has to be
    # worked out again.
    queue = [(-candidate.score(picked), index) for index, candidate in enumerate(pool)]
    while queue and len(chosen) < count:
        negated_score, index = heapq.heappop(queue)
        leader = pool[index]
        score = leader.score(picked)
        if score < -negated_score:
            heapq.heappush(queue, (-score, index))
            continue
        for word, next_word, _ in leader.doubts:
            picked[word] += 1
            picked[word, next_word] += 1
        chosen.append(_with_score(leader.sentence, score))
    return _with_declarations(chosen)


def _candidates(sentences: Iterable[Completed], excluded: Container[str]) -> Iterator[_Candidate]:
    """Yield the sentences that have doubts. Punctuation and numbers raise none, as their heads teach little."""
    for sentence in sentences:
        words = [word.casefold() for word in sentence.words]
        next_words = [*words[1:], ""]
        doubts = [
            _Doubt(words[index], next_words[index], 1 - confidence)
            for index, confidence in zip(sentence.predicted, sentence.confidence, strict=True)
            if any(map(str.isalpha, words[index]))
        ]
        if not doubts:
            continue
        key = sentence_key(sentence.words)
        if key not in excluded:
            yield _Candidate(sentence, key, doubts)


def _best_distinct(candidates: Iterator[_Candidate], size: int) -> list[_Candidate]:
    """Return the `size` distinct candidates that score highest before any is picked, best first."""
    nothing_picked = _PickedCounts()
    pool: list[_Candidate] = []
    while more := list(islice(candidates, size)):
        # Going backwards leaves the first copy of each sentence in the dictionary.
        distinct = {candidate.key: candidate for candidate in reversed(pool + more)}
        pool = heapq.nlargest(size, reversed(distinct.values()), lambda candidate: candidate.score(nothing_picked))
    return pool


def _with_score(sentence: Completed, score: float) -> Completed:
    """Open a sentence with its score, in place of any earlier score or declaration of columns."""
    _, text = split_declaration(sentence.text)
    return replace(sentence, text=f"# {COMMENT} = {score:.4f}\n{_OLD_COMMENT.sub('', text)}")


def _with_declarations(sentences: Iterable[Completed]) -> list[Completed]:
    """Declare the columns wherever they change, as sentences that are out of their file's order need."""
    declared = []
    layout = STANDARD
    for sentence in sentences:
        declaration = "" if sentence.layout == layout else f"{sentence.layout}\n"
        declared.append(replace(sentence, text=declaration + sentence.text))
        layout = sentence.layout
    return declared
