"""Runs a parser over any number of tagged sentences, and turns the arcs that it gives into trees."""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from arcsweep.columns import MORPHOLOGY, Tree
from arcsweep.family import Arcs, Completing, Parser
from arcsweep.forking import each_between_forks
from arcsweep.treebank import Column, Treebank


def parse_tagged(parser: Parser, bank: Treebank, keep_arcs: bool = False) -> tuple[Treebank, Arcs]:
    """Parse any number of tagged sentences, a chunk at a time.

    Args:
        parser: A parser of any family.
        bank: The sentences. Their lemmas and features are taken to be a tagger's, and stay unless the parser
            predicts its own.
        keep_arcs: Whether the parser is to keep the arcs that the sentences have. If not, it does not see them.

    Returns:
        The sentences with all that the parser predicted, and the parser's own output for all their words.
    """
    given = bank if keep_arcs else bank.without_arcs()
    parse = parser.parse
    if keep_arcs and isinstance(parser, Completing):
        parse = parser.parse_around_arcs
    chunks = given.without_morphology().chunks()
    arcs = _concatenate_arcs(list(each_between_forks(parse(chunk) for chunk in chunks)))

    upos, xpos = arcs.tags or (bank.upos, bank.xpos)
    morphology = {**bank.morphology, **arcs.morphology}
    return Treebank(bank.starts, bank.forms, upos, xpos, arcs.heads, arcs.labels, morphology), arcs


def _concatenate_arcs(parts: list[Arcs]) -> Arcs:
    if len(parts) == 1:
        return parts[0]
    tags = None
    tag_parts = [part.tags for part in parts if part.tags]
    if tag_parts:
        tags = Column.join([upos for upos, _ in tag_parts]), Column.join([xpos for _, xpos in tag_parts])
    return Arcs(
        heads=np.concatenate([part.heads for part in parts]),
        labels=Column.join([part.labels for part in parts]),
        confidence=np.concatenate([part.confidence for part in parts]),
        sources=Column.join([part.sources for part in parts]),
        tags=tags,
        morphology={name: Column.join([part.morphology[name] for part in parts]) for name in parts[0].morphology},
    )


def trees_of(bank: Treebank, arcs: Arcs) -> Iterator[Tree]:
    """Return a tree for each sentence, given the two results of `parse_tagged` or `Model.analyse`."""
    # The columns are in the order of the fields of `Tree`.
    columns: list[Any] = [bank.forms, bank.upos, bank.xpos, arcs.heads, arcs.labels, arcs.confidence, arcs.sources]
    columns += [bank.column(name) for name in MORPHOLOGY]
    sentence_slices = list(starmap(slice, pairwise(bank.starts.tolist())))
    # Every parsed sentence passes here, so `map` cuts the columns without a loop in Python.
    cut_columns = [map(column.tolist().__getitem__, sentence_slices) for column in columns]
    return map(Tree, *cut_columns)
