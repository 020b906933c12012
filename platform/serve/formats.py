"""Parsed sentences as the bodies of replies.

They are written by column, into msgspec's structs: a dictionary or a pydantic model a word costs a fifth of a parse.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count, repeat
from typing import Any

from msgspec import Raw, Struct, defstruct
from msgspec.json import encode

from arcsweep.annotation.layout import split_declaration
from arcsweep.annotation.provenance import signed
from arcsweep.annotation.trees import Tree
from arcsweep.columns import COLUMNS
from arcsweep.conllu import DEPREL, HEAD, MISC, UPOS, Sentence, has_column
from arcsweep.tokeniser import word_offsets
from arcsweep.tokeniser.sentences import blank_word, named
from platform.serve.schemas import KeptWord
from platform.serve.served import Served

Unseen = Callable[[list[str]], list[bool]] | None  # If the reply is to say which words are new.
_KEYS = {name: column.key for name, column in COLUMNS.items()}
_PLACES = {name: column.place for name, column in COLUMNS.items() if column.heading}


class _Arc(Struct, gc=False):
    start: int
    end: int
    label: str
    dir: str
    confidence: float


def given_sentences(tokens: Iterable[list[str]], keep: list[list[KeptWord]] | None = None) -> Iterator[Sentence]:
    for number, forms in enumerate(tokens, 1):
        words = [blank_word(index, form) for index, form in enumerate(forms, 1)]
        for kept in keep[number - 1] if keep else []:
            for place, value in (HEAD, kept.head), (DEPREL, kept.deprel), (UPOS, kept.upos):
                words[kept.id - 1][place] = "_" if value is None else str(value)
        yield named(Sentence(words), number, " ".join(forms))


def as_json(sentence: Sentence, tree: Tree, from_text: bool, unseen: Unseen = None) -> bytes:
    """A `schemas.ParsedSentence`."""
    columns: dict[str, Iterable[Any]] = {"id": count(1)} | {key: getattr(tree, name) for name, key in _KEYS.items()}
    columns["confidence"] = _rounded(tree.confidence)
    if unseen:
        columns["unseen"] = unseen(tree.words)
    columns["start"], columns["end"] = zip(*word_offsets(sentence), strict=True) if from_text else [repeat(None)] * 2
    return encode({"text": sentence.comment("text"), "words": _objects(columns)})


def as_displacy(_: Sentence, tree: Tree, unseen: Unseen = None) -> bytes:
    """displaCy's manual input. It ignores `vector`, `unseen` and `confidence`."""
    columns: dict[str, Iterable[Any]] = {"text": tree.words, "tag": tree.upos, "vector": tree.vectors}
    if unseen:
        columns["unseen"] = unseen(tree.words)
    arcs = [
        _Arc(word, head - 1, label, "left", chance) if word < head else _Arc(head - 1, word, label, "right", chance)
        for word, head, label, chance in zip(count(), tree.heads, tree.labels, _rounded(tree.confidence))
        if head
    ]
    return encode({"words": _objects(columns), "arcs": arcs})


def as_conllu(sentence: Sentence, tree: Tree, unseen: Unseen = None, synthetic: bool = False) -> bytes:
    """What `conllu.annotate` makes of a sentence from a tokeniser or from `given_sentences`, in half the time."""
    columns: list[Any] = list(zip(*sentence.words, strict=True))
    for name, place in _PLACES.items():
        columns[place] = getattr(tree, name)
    columns[HEAD] = map(str, tree.heads)
    columns[MISC] = [
        f"{'' if misc == '_' else misc + '|'}Confidence={chance:.4f}|Vector={vector}{'|Unseen=Yes' if is_new else ''}"
        for misc, chance, vector, is_new in zip(
            columns[MISC], tree.confidence, tree.vectors, unseen(tree.words) if unseen else repeat(False), strict=False
        )
    ]
    words: list[Any] = list(zip(*columns, strict=True))
    parsed = Sentence(words, sentence.others)
    return str(signed(parsed, sentence, keeps_arcs=has_column(sentence, HEAD), synthetic=synthetic)).encode()


def json_reply(served: Served, sentences: list[bytes]) -> bytes:
    written = [Raw(sentence) for sentence in sentences]
    return encode({"model": served.version, "domain": served.domain, **served.warning, "sentences": written})


def conllu_reply(served: Served, sentences: list[bytes]) -> bytes:
    """The first sentence names the model. With no sentence there is no comment, which could not stand alone."""
    if not sentences:
        return b""
    columns, first = split_declaration(sentences[0].decode())  # CoNLL-U Plus must open with its columns.
    return b"".join([f"{columns}# model = {served.version}\n{first}".encode(), *sentences[1:]])


def _objects(columns: dict[str, Iterable[Any]]) -> list[Struct]:
    """A JSON object for each row."""
    return list(map(_row_type(*columns), *columns.values()))


@cache
def _row_type(*keys: str) -> type[Struct]:
    return defstruct("Row", keys, gc=False)


def _rounded(confidence: list[float]) -> list[float]:
    """To four places, in a fifth of the time that `round` takes."""
    return [(chance * 10_000.0 + 0.5) // 1.0 / 10_000.0 for chance in confidence]
