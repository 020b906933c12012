"""Fills in CoNLL-U sentences, around what an annotator has done, and finds the ones most in need of correcting."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from arcsweep.conllu import HEAD, UPOS, XPOS, Sentence, annotate, check_heads, to_treebank
from arcsweep.errors import unknown_name
from arcsweep.model import Model, trees_of
from arcsweep.treebank import Column, Treebank


@dataclass(frozen=True)
class Keep:
    tags: bool = False
    arcs: bool = False

    @classmethod
    def named(cls, typed: str) -> Self:
        names = typed.lower().replace(",", " ").split()
        for name in names:
            if name not in ("tags", "arcs"):
                raise unknown_name("thing to keep", name, ("tags", "arcs"))
        return cls(**dict.fromkeys(names, True))


@dataclass(frozen=True, slots=True)
class Completed:
    text: str
    confidence: list[float]  # Of each head that was predicted.


def complete(model: Model, sentences: list[Sentence], keep: Keep, confidence: bool, source: str) -> list[Completed]:
    """One item for each sentence. Kept heads are checked as gold ones are, and errors name `source`."""
    worded = [sentence for sentence in sentences if sentence.words]
    trees = trees_of(*model.analyse(_given(worded, keep, source), keep.tags, keep.arcs))
    completed = []
    for sentence in sentences:
        if not sentence.words:
            completed.append(Completed(str(sentence), []))
            continue
        tree = next(trees)
        chances = tree.confidence
        if keep.arcs:
            chances = [chance for word, chance in zip(sentence.words, chances, strict=True) if word[HEAD] == "_"]
        completed.append(Completed(str(annotate(sentence, tree, confidence)), chances))
    return completed


def _given(sentences: list[Sentence], keep: Keep, source: str) -> Treebank:
    if keep.arcs:
        for sentence in sentences:
            check_heads(sentence, source)
        return to_treebank(sentences)
    bank = Treebank.of_words([sentence.forms for sentence in sentences])
    if not keep.tags:
        return bank
    upos, xpos = (Column.of(word[tag] for sentence in sentences for word in sentence.words) for tag in (UPOS, XPOS))
    return Treebank(bank.starts, bank.forms, upos, xpos, bank.heads, bank.labels)


def least_sure(sentences: Iterable[Completed], count: int) -> list[Completed]:
    """Those whose predicted heads have the lowest mean confidence, and so the most errors for each word read."""
    return heapq.nsmallest(count, (one for one in sentences if one.confidence), key=lambda one: fmean(one.confidence))
