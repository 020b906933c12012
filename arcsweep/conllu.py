"""Reads CoNLL-U, CoNLL-U Plus and CoNLL-X files, and turns their sentences into the arrays that models learn from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.checks import check_trees, head_of
from arcsweep.annotation.gold import only_gold
from arcsweep.annotation.passages import passages_of
from arcsweep.annotation.sentence import DEPREL, FORM, UPOS, XPOS, Sentence
from arcsweep.columns import MORPHOLOGY
from arcsweep.errors import InputError
from arcsweep.files.opening import check_size
from arcsweep.files.paths import describe
from arcsweep.files.text import DEFAULT_ENCODING, read_lines
from arcsweep.treebank import Column, Treebank, starts_of

MAX_GOLD_BYTES = 2**30  # Annotated files are held in memory. Files to parse are streamed, and have no limit.
_NEW_DOCUMENT = re.compile(r"#\s*newdoc(\s|_id|=|$)")


def read(path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[Sentence]:
    """Stream the blocks of a file, those of comments alone too. Heads are not looked at."""
    return read_blocks(read_lines(path, encoding, allow_nul=True), describe(path))


def read_gold(path: Path, encoding: str = DEFAULT_ENCODING) -> list[Sentence]:
    """Read the trees that people wrote, corrected or checked, and see that their heads could belong to trees.

    Args:
        path: The file, which may be compressed. `-` is standard input.
        encoding: The file's encoding.

    Returns:
        The sentences that are gold, in whole or in part. A warning counts the others.
    """
    return only_gold(read_whole(path, encoding), describe(path))


def read_trees(path: Path, encoding: str = DEFAULT_ENCODING) -> list[Sentence]:
    """Read every tree of a file, whether a person or a parser made it, with the checks that gold ones get."""
    sentences = read_whole(path, encoding)
    check_trees(sentences, describe(path))
    return sentences


def read_whole(path: Path, encoding: str = DEFAULT_ENCODING) -> list[Sentence]:
    """Read all the sentences of a file into memory. There must be some. Heads are not looked at."""
    check_size(path, MAX_GOLD_BYTES)
    blocks = _with_documents(read(path, encoding), describe(path))
    sentences = [block for block in blocks if block.words]
    if not sentences:
        raise InputError(f"{describe(path)}, line 1: the file holds no sentences.")
    return sentences


def _with_documents(sentences: Iterable[Sentence], source: str) -> Iterator[Sentence]:
    """Name each sentence's document by where it begins: at a `# newdoc` comment, or at the top of the file."""
    document = source
    for sentence in sentences:
        if any(_NEW_DOCUMENT.match(line) for _, line in sentence.non_word_lines):
            document = f"{source}, line {sentence.line}"
        sentence.document = document
        yield sentence


def to_treebank(sentences: Sequence[Sentence], *, with_passages: bool = True) -> Treebank:
    """Return the annotation of sentences that have passed `check_heads`, as arrays. `ROOT` and `root` are one label.

    Only intervals need the sentences' passages, so a caller that scores nothing can spare the search for them.
    """
    words = [word for sentence in sentences for word in sentence.words]
    morphology = {}
    for name, place in MORPHOLOGY.items():
        column = _column_at(place, words)
        if any(value != "_" for value in column.values):
            morphology[name] = column
    return Treebank(
        starts=starts_of([len(sentence.words) for sentence in sentences]),
        forms=_column_at(FORM, words),
        upos=_column_at(UPOS, words),
        xpos=_column_at(XPOS, words),
        heads=np.fromiter(map(head_of, words), np.int32),
        labels=Column.of("root" if word[DEPREL].lower() == "root" else word[DEPREL] for word in words),
        morphology=morphology,
        passages=passages_of(sentences) if with_passages else None,
    )


def _column_at(place: int, words: list[list[str]]) -> Column:
    return Column.of(word[place] for word in words)
