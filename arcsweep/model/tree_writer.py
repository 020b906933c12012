"""Writes a model's trees into the CoNLL-U sentences that it parsed."""

from collections.abc import Collection
from dataclasses import dataclass

from arcsweep.annotation.editing import has_graph, with_columns
from arcsweep.annotation.keep import NOTHING, Keep
from arcsweep.annotation.provenance import Kept, noting_unpredicted, signed
from arcsweep.annotation.sentence import DEPREL, DEPS, HEAD, MISC, UPOS, XPOS, Sentence
from arcsweep.columns import MORPHOLOGY, Tree
from arcsweep.enhanced import Enhancer
from arcsweep.enhanced.basic import BasicTree


@dataclass(frozen=True, kw_only=True)
class TreeWriter:
    """The choices of one run about what a parse writes, and what it leaves of its input.

    Attributes:
        keep: What stays of a sentence's own annotation. In those columns only the blanks are filled.
        untouched: The places of the columns that stay as they came, blanks and all.
        unpredicted: Those of `lemmas` and `feats` that the model does not predict. They stay, and a comment says so.
        confidence: Whether MISC gets each word's `Confidence` and `Vector`.
        enhancer: What fills DEPS from the other columns, if anything is to. A graph that is kept stays as it is.
        synthetic: Whether the model was trained on synthetic data, which a comment then says.
    """

    keep: Keep = NOTHING
    untouched: Collection[int] = ()
    unpredicted: Collection[str] = ()
    confidence: bool = False
    enhancer: Enhancer | None = None
    synthetic: bool = False

    def annotate(self, sentence: Sentence, tree: Tree) -> Sentence:
        """Return a copy of a sentence with a tree's annotation, signed as a parser's.

        Args:
            sentence: What was parsed. Its DEPS would be stale, so they are replaced unless they are kept.
            tree: Its parse, which already has any tags and arcs that are kept.
        """
        words = [word.copy() for word in sentence.words]
        self._write_tags_and_arcs(words, tree)
        self._write_morphology(words, tree)
        for place in self.untouched:
            for word, given_word in zip(words, sentence.words, strict=True):
                word[place] = given_word[place]
        if self.enhancer and not (self.keep.deps and has_graph(sentence)):
            for word, deps in zip(words, self.enhancer.graph(BasicTree.of(Sentence(words))), strict=True):
                word[DEPS] = deps
        if self.confidence:
            _write_confidence(words, tree)

        parsed = self.with_needed_columns(Sentence(words, sentence.non_word_lines, sentence.line, sentence.layout))
        unpredicted_places = [MORPHOLOGY[name] for name in self.unpredicted if not getattr(self.keep, name)]
        parsed = noting_unpredicted(parsed, unpredicted_places)
        return signed(parsed, sentence, self._kept, synthetic=self.synthetic)

    def with_needed_columns(self, sentence: Sentence) -> Sentence:
        """Return a block so that it is written with the columns that a parse cannot do without."""
        names = ["HEAD", "DEPREL"]
        if self.enhancer:
            names.append("DEPS")
        if self.confidence:
            names.append("MISC")
        return with_columns(sentence, *names)

    @property
    def _kept(self) -> Kept:
        if self.keep.arcs or HEAD in self.untouched:
            return Kept.ARCS
        if self.keep != NOTHING or self.untouched:
            return Kept.OTHER_COLUMNS
        return Kept.NOTHING

    def _write_tags_and_arcs(self, words: list[list[str]], tree: Tree) -> None:
        columns = zip(words, tree.upos, tree.xpos, tree.heads, tree.labels, tree.deps, strict=True)
        for word, upos, xpos, head, label, deps in columns:
            word[UPOS] = upos
            word[XPOS] = xpos
            word[HEAD] = str(head)
            word[DEPREL] = label
            if word[DEPS].isdecimal():  # In CoNLL-X the last two columns are a second tree: PHEAD and PDEPREL.
                word[DEPS] = "_"
                word[MISC] = "_"
            elif not self.keep.deps:
                word[DEPS] = deps

    def _write_morphology(self, words: list[list[str]], tree: Tree) -> None:
        for name, place in MORPHOLOGY.items():
            is_kept = getattr(self.keep, name) or name in self.unpredicted
            for word, value in zip(words, getattr(tree, name), strict=True):
                if not is_kept or word[place] == "_":
                    word[place] = value


def _write_confidence(words: list[list[str]], tree: Tree) -> None:
    """Put each word's `Confidence` and `Vector` at the end of its MISC, in place of any from an earlier parse."""
    for word, confidence, vector in zip(words, tree.confidence, tree.vectors, strict=True):
        items = word[MISC].split("|")
        kept = [item for item in items if item != "_" and not item.startswith(("Confidence=", "Vector="))]
        word[MISC] = "|".join([*kept, f"Confidence={confidence:.4f}", f"Vector={vector}"])
