"""Parsed sentences as the bodies of replies.

Each chunk becomes bytes at once, and from plain dictionaries: building pydantic models would cost more than parsing.
"""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from pydantic_core import to_json

from arcsweep import conllu
from arcsweep.columns import COLUMNS
from arcsweep.conllu import Sentence
from arcsweep.layout import split_declaration
from arcsweep.tokeniser import word_offsets
from arcsweep.tokeniser.sentences import blank_word, named
from arcsweep.trees import Tree
from platform.serve.catalogue import Served


def given_sentences(tokens: Iterable[list[str]]) -> Iterator[Sentence]:
    for number, forms in enumerate(tokens, 1):
        words = [blank_word(index, form) for index, form in enumerate(forms, 1)]
        yield named(Sentence(words), number, " ".join(forms))


def as_json(sentence: Sentence, tree: Tree, from_text: bool) -> bytes:
    """A `schemas.ParsedSentence`."""
    offsets = word_offsets(sentence) if from_text else [(None, None)] * len(tree.words)
    columns = {column.key: getattr(tree, name) for name, column in COLUMNS.items()}
    columns["confidence"] = map(_rounded, tree.confidence)
    keys = ("id", *columns, "start", "end")
    rows = zip(count(1), *columns.values(), *zip(*offsets, strict=True))
    words = [dict(zip(keys, row, strict=False)) for row in rows]
    return to_json({"text": sentence.comment("text"), "words": words})


def as_displacy(_: Sentence, tree: Tree) -> bytes:
    """displaCy's manual input. It ignores `vector` and `confidence`."""
    words = [
        {"text": form, "tag": tag, "vector": vector}
        for form, tag, vector in zip(tree.words, tree.upos, tree.vectors, strict=True)
    ]
    arcs: list[dict[str, Any]] = [
        {
            "start": min(word, head - 1),
            "end": max(word, head - 1),
            "label": label,
            "dir": "left" if word < head else "right",
            "confidence": _rounded(confidence),
        }
        for word, (head, label, confidence) in enumerate(zip(tree.heads, tree.labels, tree.confidence, strict=True))
        if head
    ]
    return to_json({"words": words, "arcs": arcs})


def as_conllu(sentence: Sentence, tree: Tree) -> bytes:
    return str(conllu.annotate(sentence, tree, confidence=True)).encode()


def json_reply(served: Served, sentences: list[bytes]) -> bytes:
    head = (to_json(served.version), to_json(served.domain))
    return b'{"model":%b,"domain":%b,"sentences":[%b]}' % (*head, b",".join(sentences))


def conllu_reply(served: Served, sentences: list[bytes]) -> bytes:
    """The first sentence names the model. With no sentence there is no comment, which could not stand alone."""
    if not sentences:
        return b""
    columns, first = split_declaration(sentences[0].decode())  # CoNLL-U Plus must open with its columns.
    return b"".join([f"{columns}# model = {served.version}\n{first}".encode(), *sentences[1:]])


def _rounded(confidence: float) -> float:
    """To four places, in a quarter of the time that `round` takes."""
    return int(confidence * 10_000 + 0.5) / 10_000
