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
LABELS = 5  # From 0, very negative, to 4, very positive.
NEUTRAL = 2
SST = Published(
    "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip", None, ("sst/trainDevTestTrees_PTB.zip",)
)

# A bracket opens with its label, and closes at once if it holds a word. U+00A0 is part of a word, not a space.
_PIECE = re.compile(r"\(([0-4])(?: +([^ ()]+) *\)|(?= *\())|(\))|[^ ]+")
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "\\/": "/", "\\*": "*", "``": '"', "''": '"', "`": "'"}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))


@dataclass(frozen=True, slots=True)
class Rated:
    """A sentence. `labels[start, end]` rates `words[start:end]`; the whole sentence is always rated."""

    words: list[str]
    labels: dict[tuple[int, int], int]


def read_sst(store: Store) -> dict[str, list[Rated]]:
    """The three splits, from `sst/` in the data folder, or else from the published archive."""
    if store.data and any((store.data / "sst" / f"{split}.txt").exists() for split in SPLITS):
        folder = store.data / "sst"
    elif not (folder := store.cache / "sst").is_dir():
        _unpack(store.fetch(SST), folder)
    return {split: read_rated(folder / f"{split}.txt") for split in SPLITS}


def read_rated(path: Path) -> list[Rated]:
    """Read a file with a bracketed tree on each line."""
    lines = ((number, line.strip(" \t\r\n")) for number, line in enumerate(read_lines(path), 1))
    if sentences := [_sentence(line, f"{path}, line {number}") for number, line in lines if line]:
        return sentences
    raise InputError(f"{path}, line 1: the file holds no sentences.")


def _sentence(line: str, where: str) -> Rated:
    def refuse(cause: str) -> InputError:
        return InputError(f"{where}: {cause}. Write one tree a line, with labels 0 to 4: (3 (2 A) (4 gem)).")

    words: list[str] = []
    labels: dict[tuple[int, int], int] = {}
    unclosed: list[tuple[int, int]] = []
    for piece in _PIECE.finditer(line):
        label, word, closing = piece.groups()
        if word and (unclosed or not words):
            labels[len(words), len(words) + 1] = int(label)
            words.append(_ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], word))
        elif label and (unclosed or not words):
            unclosed.append((len(words), int(label)))
        elif closing and unclosed:
            start, rating = unclosed.pop()
            labels[start, len(words)] = rating
        else:
            raise refuse(f"unexpected {line[piece.start() :][:20]!r} at column {piece.start() + 1}")
    if unclosed:
        raise refuse("a bracket is never closed")
    return Rated(words, labels)


def _unpack(archive: Path, folder: Path) -> None:
    with replacing(folder, shared=True) as partial:
        partial.mkdir()
        try:
            with zipfile.ZipFile(archive) as members:
                texts = {split: members.read(f"trees/{split}.txt") for split in SPLITS}
        except (*UNREADABLE, KeyError) as error:
            raise InputError(f"{archive} is not the treebank's archive ({error}). Delete it and try again.") from None
        for split, text in texts.items():
            (partial / f"{split}.txt").write_bytes(text)
