"""Picks the sentences whose correction will teach a parser the most for each word of effort."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from arcsweep.annotation.layout import split_declaration
from arcsweep.annotation.seen import sentence_key
from arcsweep.pipeline.completion import Completed, redeclared

COMMENT = "pick_score"
OVERHEAD = 5  # What taking up a sentence costs, in words. It keeps fragments from looking cheap.
POOL, LEAST_POOL = 20, 2_000  # So many times the wanted number are held, which bounds the memory.
_OLD_COMMENT = re.compile(rf"^# *{COMMENT} *=.*\n", re.MULTILINE)


@dataclass(frozen=True)
class _Candidate:
    sentence: Completed
    key: str
    doubts: list[tuple[str, str, float]]  # A word, the next one, and the chance that its head is wrong.

    def score(self, picked: Counter[object]) -> float:
        """Wrong heads for each word read. Words that were `picked` count less, and not at all before the same word."""
        new = {(word, after): doubt for word, after, doubt in self.doubts if (word, after) not in picked}
        errors = sum(doubt / math.sqrt(1 + picked[word]) for (word, _), doubt in new.items())
        return errors / (len(self.sentence.words) + OVERHEAD)


def pick(sentences: Iterable[Completed], count: int, excluded: Container[str] = ()) -> list[Completed]:
    """The best first, each with its score in a comment. `excluded` holds values of `sentence_key`.

    A sentence's score can only fall as others are picked, so only the leader's has to be worked out again.
    """
    picked, chosen = Counter[object](), list[Completed]()
    pool = _likeliest(_candidates(sentences, excluded), max(POOL * count, LEAST_POOL))
    waiting = [(-one.score(picked), number) for number, one in enumerate(pool)]
    while waiting and len(chosen) < count:
        before, number = heapq.heappop(waiting)
        if (score := (leader := pool[number]).score(picked)) < -before:
            heapq.heappush(waiting, (-score, number))
            continue
        picked.update(item for word, after, _ in leader.doubts for item in (word, (word, after)))
        chosen.append(_with_score(leader.sentence, score))
    return redeclared(chosen)


def _likeliest(candidates: Iterator[_Candidate], size: int) -> list[_Candidate]:
    """The distinct ones that score highest before any is picked, best first."""
    pool, nothing = list[_Candidate](), Counter[object]()
    while more := list(islice(candidates, size)):
        distinct = {one.key: one for one in reversed(pool + more)}
        pool = heapq.nlargest(size, reversed(distinct.values()), lambda one: one.score(nothing))
    return pool


def _candidates(sentences: Iterable[Completed], excluded: Container[str]) -> Iterator[_Candidate]:
    """Only words with a letter count, because the heads of punctuation and numbers teach little."""
    for sentence in sentences:
        words = [*map(str.casefold, sentence.words), ""]
        predicted = zip(sentence.predicted, sentence.confidence, strict=True)
        doubts = [(words[at], words[at + 1], 1 - sure) for at, sure in predicted if any(map(str.isalpha, words[at]))]
        if doubts and (key := sentence_key(sentence.words)) not in excluded:
            yield _Candidate(sentence, key, doubts)


def _with_score(sentence: Completed, score: float) -> Completed:
    text = _OLD_COMMENT.sub("", split_declaration(sentence.text)[1])
    return replace(sentence, text=f"# {COMMENT} = {score:.4f}\n{text}")
