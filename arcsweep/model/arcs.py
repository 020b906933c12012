"""Runs a tagger, a parser and a grammar over any number of sentences, and turns what they give into trees."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from arcsweep.columns import MORPHOLOGY, Tree
from arcsweep.family import Arcs, Completing, Parser
from arcsweep.forking import each_between_forks
from arcsweep.grammar import NO_GRAMMAR, Grammar
from arcsweep.morphology.allowed import WordAnalyses
from arcsweep.tagger import Tagger
from arcsweep.treebank import Column, Treebank, concatenate
from arcsweep.vectors import Vectors


@dataclass(frozen=True)
class Annotator:
    """A parser, with the tagger before it and the grammar that corrects them both.

    Attributes:
        parser: A parser of any family.
        grammar: The rules and the lexicon.
        tagger: The tagger of a parser that needs tags. Without it, the tags that such a parser is given stay.
        vectors: The tagger's word vectors.
    """

    parser: Parser
    grammar: Grammar = NO_GRAMMAR
    tagger: Tagger | None = None
    vectors: Vectors = field(default_factory=Vectors.none)

    def annotate(self, bank: Treebank, keep_tags: bool = False, keep_arcs: bool = False) -> tuple[Treebank, Arcs]:
        """Tag and parse any number of sentences. `Model.analyse` explains the arguments and the result."""
        chunks = bank.without_morphology().chunks()
        return _joined(each_between_forks(self._annotate_chunk(chunk, keep_tags, keep_arcs) for chunk in chunks))

    def parse(self, tagged: Treebank, keep_arcs: bool = False) -> tuple[Treebank, Arcs]:
        """Parse any number of sentences that have any tags that the parser needs.

        Args:
            tagged: The sentences. Their lemmas and features are taken to be a tagger's, and stay unless the parser
                predicts its own.
            keep_arcs: Whether the parser is to keep the arcs that the sentences have. If not, it does not see them.

        Returns:
            The sentences with all that was predicted, and the same as the parser's output for all their words.
        """
        return _joined(each_between_forks(self._parse_chunk(chunk, None, keep_arcs) for chunk in tagged.chunks()))

    def corrected(self, given: Treebank, arcs: Arcs, kept: Treebank | None = None) -> tuple[Treebank, Arcs]:
        """Apply the grammar to the parser's output for one chunk, and return what `parse` does.

        Args:
            given: The chunk as the parser got it, with any tagger's lemmas and features.
            arcs: The parser's output.
            kept: The chunk with the UPOS and XPOS that must stay.
        """
        parsed = _with_arcs(given, arcs)
        if arcs.tags:
            parsed = WordAnalyses(parsed.forms, arcs.analysis_scores, self.grammar.lexicon, kept).conformed(parsed)
        elif self.tagger:
            arcs = replace(arcs, analysis_scores=self.tagger.analysis_scores(given, self.vectors))
        mended = self.grammar.mended(given, parsed, arcs, kept)
        return _with_arcs(given, mended), mended

    def _annotate_chunk(self, chunk: Treebank, keep_tags: bool, keep_arcs: bool) -> tuple[Treebank, Arcs]:
        kept = chunk if keep_tags else None
        if self.tagger:
            tagged = self.tagger.tag(chunk, self.vectors, self.grammar.lexicon, keep_tags)
        else:
            tagged = kept or replace(chunk.words_alone(), heads=chunk.heads, labels=chunk.labels)
        return self._parse_chunk(tagged, kept, keep_arcs)

    def _parse_chunk(self, tagged: Treebank, kept: Treebank | None, keep_arcs: bool) -> tuple[Treebank, Arcs]:
        given = tagged if keep_arcs else tagged.without_arcs()
        parse = self.parser.parse
        if keep_arcs and isinstance(self.parser, Completing):
            parse = self.parser.parse_around_arcs
        return self.corrected(given, parse(given.without_morphology()), kept)


def parse_tagged(parser: Parser, bank: Treebank, keep_arcs: bool = False) -> tuple[Treebank, Arcs]:
    """Do as `Annotator.parse` with a parser alone, whose output nothing corrects."""
    return Annotator(parser).parse(bank, keep_arcs)


def _with_arcs(bank: Treebank, arcs: Arcs) -> Treebank:
    upos, xpos = arcs.tags or (bank.upos, bank.xpos)
    return Treebank(
        bank.starts, bank.forms, upos, xpos, arcs.heads, arcs.labels, {**bank.morphology, **arcs.morphology}
    )


def _joined(parses: Iterable[tuple[Treebank, Arcs]]) -> tuple[Treebank, Arcs]:
    """Join the parses of consecutive chunks."""
    first, *others = parses
    if not others:
        return first
    banks, parts = zip(first, *others, strict=True)
    bank = concatenate(banks)
    confidence = np.concatenate([part.confidence for part in parts])
    sources = Column.join([part.sources for part in parts])
    return bank, Arcs(bank.heads, bank.labels, confidence, sources, (bank.upos, bank.xpos), bank.morphology)


def trees_of(bank: Treebank, arcs: Arcs) -> Iterator[Tree]:
    """Return a tree for each sentence, given the two results of `Annotator.parse` or `Model.analyse`."""
    # The columns are in the order of the fields of `Tree`.
    columns: list[Any] = [bank.forms, bank.upos, bank.xpos, arcs.heads, arcs.labels, arcs.confidence, arcs.sources]
    columns += [bank.column(name) for name in MORPHOLOGY]
    sentence_slices = list(starmap(slice, pairwise(bank.starts.tolist())))
    # Every parsed sentence passes here, so `map` cuts the columns without a loop in Python.
    cut_columns = [map(column.tolist().__getitem__, sentence_slices) for column in columns]
    return map(Tree, *cut_columns)
