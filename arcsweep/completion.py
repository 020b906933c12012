"""Fills in CoNLL-U sentences, around what an annotator has done."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from statistics import fmean
from typing import Self

from arcsweep import conllu
from arcsweep.columns import MORPHOLOGY, Tree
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
    words: Sequence[str] = ()
    predicted: Sequence[int] = ()  # The indices of the words that `confidence` is about.


def annotated(
    model: Model, sentences: list[Sentence], keep: Keep, confidence: bool, source: str, overwrite: bool = False
) -> Iterator[tuple[Sentence, Tree]]:
    """A filled-in copy of each sentence, with its tree. Kept heads are checked as gold ones are; errors name `source`.

    A sentence keeps any lemmas and features of its own, unless told to `overwrite` them.
    """
    worded = [sentence for sentence in sentences if sentence.words]
    trees = trees_of(*model.analyse(_given(worded, keep, source), keep.tags, keep.arcs))
    for sentence in sentences:
        if sentence.words:
            tree, given = next(trees), sentence if keep.deps else conllu.without_empty_nodes(sentence)
            yield conllu.annotate(given, tree, confidence, keep.deps, MORPHOLOGY if overwrite else ()), tree
        else:
            yield conllu.with_columns(sentence, *conllu.parsed_columns(confidence)), Tree([], [], [], [], [], [], [])


def complete(
    model: Model, sentences: list[Sentence], keep: Keep, confidence: bool, source: str, overwrite: bool = False
) -> list[Completed]:
    """What `annotated` gives, as CoNLL-U."""
    places, completed = [MORPHOLOGY[name] for name in model.morphology_columns], []
    parses = annotated(model, sentences, keep, confidence, source, overwrite)
    for sentence, (parsed, tree) in zip(sentences, parses, strict=True):
        if not sentence.words:
            completed.append(Completed(str(parsed), []))
            continue
        chances = tree.confidence
        predicted: Sequence[int] = range(len(chances))
        if keep.arcs:
            predicted = [index for index, word in enumerate(sentence.words) if word[HEAD] == "_"]
            chances = [chances[index] for index in predicted]
        lost = not keep.deps and conllu.has_graph(sentence)
        kept = not overwrite and any(conllu.has_column(sentence, place) for place in places)
        completed.append(Completed(str(parsed), chances, lost, parsed.layout, kept, tree.words, predicted))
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
    unsure = (one for one in sentences if one.confidence)
    return redeclared(heapq.nsmallest(count, unsure, key=lambda one: fmean(one.confidence)))


def redeclared(sentences: Iterable[Completed]) -> list[Completed]:
    """Out of their file's order, sentences need their columns declared in other places."""
    layout, chosen = STANDARD, []
    for one in sentences:
        declaration = "" if one.layout == layout else f"{one.layout}\n"
        chosen.append(replace(one, text=declaration + split_declaration(one.text)[1]))
        layout = one.layout
    return chosen
