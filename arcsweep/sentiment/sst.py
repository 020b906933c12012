"""Reads the Stanford Sentiment Treebank (Socher et al. 2013)."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from arcsweep.corpora.downloads import Published, Store
from arcsweep.errors import InputError
from arcsweep.files.opening import UNREADABLE
from arcsweep.files.text import read_lines
from arcsweep.files.writing import replacing

SPLITS = ("train", "dev", "test")
LABELS = 5  # The number of ratings. They run from 0, very negative, to 4, very positive.
NEUTRAL = 2
SST = Published(
    "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip", None, ("sst/trainDevTestTrees_PTB.zip",)
)

# The tokens of a bracketed tree. They are parted by U+0020 alone, because U+00A0 is part of some words.
_TOKEN = re.compile(
    r"""
    \( (?P<label>[0-4])
       (?: [ ]+ (?P<word>[^ ()]+) [ ]* \)   # A word's bracket closes at once.
         | (?= [ ]* \( )                    # A phrase's bracket stays open for those within it.
       )
    | (?P<closing>\))
    | [^ ]+                                 # Anything else is an error.
    """,
    re.VERBOSE,
)
# The Penn Treebank's spellings, and the text that each stands for.
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "\\/": "/", "\\*": "*", "``": '"', "''": '"', "`": "'"}
_ESCAPE = re.compile("|".join(re.escape(escape) for escape in _ESCAPES))


@dataclass(frozen=True, slots=True)
class Rated:
    """A sentence with ratings. `labels[start, end]` rates `words[start:end]`, and the whole is always rated."""

    words: list[str]
    labels: dict[tuple[int, int], int]


def read_sst(store: Store) -> dict[str, list[Rated]]:
    """Return the three splits by name, from `sst/` in the data folder, or else from the published archive."""
    if store.data and any((store.data / "sst" / f"{split}.txt").exists() for split in SPLITS):
        folder = store.data / "sst"
    else:
        folder = store.cache / "sst"
        if not folder.is_dir():
            _unpack(store.fetch(SST), folder)
    return {split: read_rated(folder / f"{split}.txt") for split in SPLITS}


def read_rated(path: Path) -> list[Rated]:
    """Read a file with a bracketed tree on each line. Blank lines are skipped."""
    sentences = []
    for number, line in enumerate(read_lines(path), 1):
        tree = line.strip(" \t\r\n")
        if tree:
            sentences.append(_read_tree(tree, where=f"{path}, line {number}"))
    if not sentences:
        raise InputError(f"{path}, line 1: the file holds no sentences.")
    return sentences


def _read_tree(line: str, where: str) -> Rated:
    """Read one bracketed tree. `where` names its file and line, for an error's message."""
    words: list[str] = []
    labels: dict[tuple[int, int], int] = {}
    open_phrases: list[tuple[int, int]] = []  # The first word and the rating of each, outermost first.
    for token in _TOKEN.finditer(line):
        is_tree_finished = bool(words) and not open_phrases
        if token["word"] and not is_tree_finished:
            labels[len(words), len(words) + 1] = int(token["label"])
            words.append(_ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], token["word"]))
        elif token["label"] and not is_tree_finished:
            open_phrases.append((len(words), int(token["label"])))
        elif token["closing"] and open_phrases:
            start, rating = open_phrases.pop()
            labels[start, len(words)] = rating
        else:
            excerpt = line[token.start() :][:20]
            raise _malformed(where, f"unexpected {excerpt!r} at column {token.start() + 1}")
    if open_phrases:
        raise _malformed(where, "a bracket is never closed")
    return Rated(words, labels)


def _malformed(where: str, cause: str) -> InputError:
    return InputError(f"{where}: {cause}. Write one tree a line, with labels 0 to 4: (3 (2 A) (4 gem)).")


def _unpack(archive: Path, folder: Path) -> None:
    """Copy the three splits out of the published archive into a new folder, which appears only once it is whole."""
    with replacing(folder, shared=True) as partial:
        partial.mkdir()
        try:
            with zipfile.ZipFile(archive) as members:
                texts = {split: members.read(f"trees/{split}.txt") for split in SPLITS}
        except (*UNREADABLE, KeyError) as error:
            raise InputError(f"{archive} is not the treebank's archive ({error}). Delete it and try again.") from None
        for split, text in texts.items():
            (partial / f"{split}.txt").write_bytes(text)
