"""Fills in CoNLL-U sentences, around what an annotator has done, and finds the ones most in need of correcting."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from statistics import fmean
from typing import Self

from arcsweep import conllu
from arcsweep.columns import MORPHOLOGY
from arcsweep.conllu import HEAD, UPOS, XPOS, Sentence, check_heads, to_treebank
from arcsweep.errors import unknown_name
from arcsweep.layout import STANDARD, Layout, split_declaration
from arcsweep.model import Model, trees_of
from arcsweep.treebank import Column, Treebank


@dataclass(frozen=True)
class Keep:
    tags: bool = False
    arcs: bool = False
    deps: bool = False  # The enhanced graph: DEPS and the empty nodes.

    @classmethod
    def named(cls, typed: str) -> Self:
        names, known = typed.lower().replace(",", " ").split(), [field.name for field in fields(cls)]
        for name in names:
            if name not in known:
                raise unknown_name("thing to keep", name, known)
        return cls(**dict.fromkeys(names, True))


@dataclass(frozen=True, slots=True)
class Completed:
    text: str
    confidence: list[float]  # Of each head that was predicted.
    lost_graph: bool = False  # Whether the input had an enhanced graph that `text` lacks.
    layout: Layout = STANDARD
    kept_morphology: bool = False  # Whether it has lemmas or features of the input's in place of the model's.


def complete(
    model: Model, sentences: list[Sentence], keep: Keep, confidence: bool, source: str, overwrite: bool = False
) -> list[Completed]:
    """One item for each sentence. Kept heads are checked as gold ones are, and errors name `source`.

    A sentence keeps any lemmas and features of its own, unless told to `overwrite` them.
    """
    worded = [sentence for sentence in sentences if sentence.words]
    trees = trees_of(*model.analyse(_given(worded, keep, source), keep.tags, keep.arcs))
    replaced, places = MORPHOLOGY if overwrite else (), [MORPHOLOGY[name] for name in model.morphology_columns]
    completed = []
    for sentence in sentences:
        if not sentence.words:
            completed.append(Completed(str(conllu.with_columns(sentence, *conllu.parsed_columns(confidence))), []))
            continue
        tree = next(trees)
        chances = tree.confidence
        if keep.arcs:
            chances = [chance for word, chance in zip(sentence.words, chances, strict=True) if word[HEAD] == "_"]
        lost = not keep.deps and conllu.has_graph(sentence)
        parsed = conllu.annotate(
            conllu.without_empty_nodes(sentence) if lost else sentence, tree, confidence, keep.deps, replaced
        )
        kept = not overwrite and any(conllu.has_column(sentence, place) for place in places)
        completed.append(Completed(str(parsed), chances, lost, parsed.layout, kept))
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
    worst = heapq.nsmallest(count, (one for one in sentences if one.confidence), key=lambda one: fmean(one.confidence))
    layout, chosen = STANDARD, []
    for one in worst:  # Out of their order, they need their columns declared in other places.
        declaration = "" if one.layout == layout else f"{one.layout}\n"
        chosen.append(replace(one, text=declaration + split_declaration(one.text)[1]))
        layout = one.layout
    return chosen
