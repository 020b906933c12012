"""Fills in CoNLL-U sentences, around what an annotator has done."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from arcsweep.annotation.checks import check_heads
from arcsweep.annotation.editing import has_graph, without_empty_nodes
from arcsweep.annotation.keep import Keep
from arcsweep.annotation.layout import STANDARD, Layout, split_declaration
from arcsweep.annotation.sentence import HEAD, UPOS, XPOS, Sentence
from arcsweep.columns import MORPHOLOGY, Tree
from arcsweep.conllu import to_treebank
from arcsweep.model import Model
from arcsweep.model.arcs import trees_of
from arcsweep.model.tree_writer import TreeWriter
from arcsweep.treebank import Column, Treebank


@dataclass(frozen=True, slots=True)
class Completed:
    text: str
    confidence: list[float]  # Of each head that was predicted.
    lost_graph: bool = False  # Whether the input had an enhanced graph that `text` lacks.
    layout: Layout = STANDARD
    words: Sequence[str] = ()
    predicted: Sequence[int] = ()  # The indices of the words that `confidence` is about.


def annotated(
    model: Model, sentences: list[Sentence], keep: Keep, confidence: bool, source: str
) -> Iterator[tuple[Sentence, Tree]]:
    """A filled-in copy of each sentence, with its tree. Kept heads are checked as gold ones are; errors name `source`.

    A column that is not kept is the model's alone, unless the model does not predict it.
    """
    worded = [sentence for sentence in sentences if sentence.words]
    trees = trees_of(*model.analyse(_given(worded, keep, source), keep.tags, keep.arcs))
    unpredicted = [name for name in MORPHOLOGY if name not in model.morphology_columns]
    writer = TreeWriter(keep=keep, confidence=confidence, unpredicted=unpredicted, synthetic=model.manifest.synthetic)
    for sentence in sentences:
        if sentence.words:
            tree = next(trees)
            given = sentence if keep.deps else without_empty_nodes(sentence)
            yield writer.annotate(given, tree), tree
        else:
            yield writer.with_needed_columns(sentence), Tree([], [], [], [], [], [], [])


def complete(model: Model, sentences: list[Sentence], keep: Keep, confidence: bool, source: str) -> list[Completed]:
    """What `annotated` gives, as CoNLL-U."""
    completed = []
    parses = annotated(model, sentences, keep, confidence, source)
    for sentence, (parsed, tree) in zip(sentences, parses, strict=True):
        if not sentence.words:
            completed.append(Completed(str(parsed), []))
            continue
        chances = tree.confidence
        predicted: Sequence[int] = range(len(chances))
        if keep.arcs:
            predicted = [index for index, word in enumerate(sentence.words) if word[HEAD] == "_"]
            chances = [chances[index] for index in predicted]
        lost_graph = not keep.deps and has_graph(sentence)
        completed.append(Completed(str(parsed), chances, lost_graph, parsed.layout, tree.words, predicted))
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
