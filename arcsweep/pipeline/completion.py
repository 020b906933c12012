"""Fills in CoNLL-U sentences, around what an annotator has done."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from arcsweep.annotation.checks import check_heads
from arcsweep.annotation.editing import has_graph, without_empty_nodes
from arcsweep.annotation.keep import Keep
from arcsweep.annotation.layout import STANDARD, Layout
from arcsweep.annotation.sentence import HEAD, UPOS, XPOS, Sentence
from arcsweep.columns import MORPHOLOGY, Tree
from arcsweep.conllu import to_treebank
from arcsweep.model import Model
from arcsweep.model.arcs import trees_of
from arcsweep.model.tree_writer import TreeWriter
from arcsweep.treebank import Column, Treebank


@dataclass(frozen=True, slots=True)
class Completed:
    """A parsed sentence as CoNLL-U, with what is needed to pick it for annotation.

    Attributes:
        text: Its lines, and the blank one that ends them.
        confidence: The probability that each predicted head is right.
        lost_graph: Whether the input had an enhanced graph that `text` lacks.
        layout: The columns that `text` has.
        words: The forms of all its words.
        predicted: The indices of the words that `confidence` is about. The others kept their given heads.
    """

    text: str
    confidence: list[float]
    lost_graph: bool = False
    layout: Layout = STANDARD
    words: Sequence[str] = ()
    predicted: Sequence[int] = ()


def annotated(
    model: Model, sentences: list[Sentence], keep: Keep, confidence: bool, source: str, enhanced: bool = False
) -> Iterator[tuple[Sentence, Tree]]:
    """Yield a filled-in copy of each sentence, with its tree.

    Args:
        model: What parses them.
        sentences: The blocks of a file. One with no words gets an empty tree.
        keep: What stays of their annotation. Kept heads are checked as gold ones are. A column that is not kept is the
            model's alone, unless the model does not predict it.
        confidence: Whether MISC gets each word's confidence.
        source: The name of their file, for messages.
        enhanced: Whether DEPS gets the enhanced graph.
    """
    given = _given_to_model([sentence for sentence in sentences if sentence.words], keep, source)
    trees = trees_of(*model.analyse(given, keep.tags, keep.arcs))
    unpredicted = [name for name in MORPHOLOGY if name not in model.morphology_columns]
    writer = TreeWriter(
        keep=keep,
        confidence=confidence,
        unpredicted=unpredicted,
        enhancer=model.grammar.enhancer if enhanced else None,
        synthetic=model.manifest.synthetic,
    )
    for sentence in sentences:
        if sentence.words:
            tree = next(trees)
            yield writer.annotate(sentence if keep.deps else without_empty_nodes(sentence), tree), tree
        else:
            yield writer.with_needed_columns(sentence), Tree([], [], [], [], [], [], [])


def complete(
    model: Model, sentences: list[Sentence], keep: Keep, confidence: bool, source: str, enhanced: bool = False
) -> list[Completed]:
    """Return what `annotated` gives for the same arguments, as CoNLL-U."""
    completed = []
    parses = annotated(model, sentences, keep, confidence, source, enhanced)
    for sentence, (parsed, tree) in zip(sentences, parses, strict=True):
        if not sentence.words:
            completed.append(Completed(str(parsed), []))
            continue
        predicted: Sequence[int] = range(len(sentence.words))
        confidences = tree.confidence
        if keep.arcs:
            predicted = [index for index, word in enumerate(sentence.words) if word[HEAD] == "_"]
            confidences = [confidences[index] for index in predicted]
        lost_graph = not (keep.deps or enhanced) and has_graph(sentence)
        completed.append(Completed(str(parsed), confidences, lost_graph, parsed.layout, tree.words, predicted))
    return completed


def _given_to_model(sentences: list[Sentence], keep: Keep, source: str) -> Treebank:
    """Convert the words, and only as much of their annotation as the model is to keep."""
    if keep.arcs:
        for sentence in sentences:
            check_heads(sentence, source)
        return to_treebank(sentences, with_passages=False)
    bank = Treebank.of_words([sentence.forms for sentence in sentences])
    if not keep.tags:
        return bank
    words = [word for sentence in sentences for word in sentence.words]
    return replace(bank, upos=Column.of(word[UPOS] for word in words), xpos=Column.of(word[XPOS] for word in words))
