"""Writes parsed sentences as the bodies of replies.

This is a hot path. Sentences are written column by column into msgspec's structs, because a dictionary or a pydantic
model for each word would cost a fifth as much as parsing it.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count, islice, repeat
from typing import Any

from msgspec import Raw, Struct, defstruct
from msgspec.json import encode

from arcsweep.annotation.layout import split_declaration
from arcsweep.annotation.provenance import Kept, signed
from arcsweep.annotation.sentence import DEPREL, HEAD, MISC, UPOS, Sentence, blank_word, has_column
from arcsweep.columns import COLUMNS, Tree, written_columns
from arcsweep.tokeniser import word_offsets
from arcsweep.tokeniser.sentences import add_id_and_text
from platform.serve.schemas import KeptWord
from platform.serve.served import Served

# Given a sentence's words, such a function says for each whether the training data never had it.
UnseenTest = Callable[[list[str]], list[bool]]

# The index in a CoNLL-U line of each field of a tree.
_CONLLU_PLACES = {name: column.place for name, column in COLUMNS.items() if column.heading}


class _DisplacyArc(Struct, gc=False):
    start: int  # The index, from 0, of the arc's leftmost word.
    end: int  # The index of its rightmost word.
    label: str
    dir: str  # The side on which the dependent is: `left` or `right`.
    confidence: float


def given_sentences(tokens: Iterable[list[str]], keep: list[list[KeptWord]] | None = None) -> Iterator[Sentence]:
    """Yield a sentence for each list of words, with the heads, labels and tags that `keep` gives it."""
    for number, forms in enumerate(tokens, 1):
        words = [blank_word(word_id, form) for word_id, form in enumerate(forms, 1)]
        kept_words = keep[number - 1] if keep else []
        for kept in kept_words:
            word = words[kept.id - 1]
            word[HEAD] = "_" if kept.head is None else str(kept.head)
            word[DEPREL] = kept.deprel or "_"
            word[UPOS] = kept.upos or "_"
        yield add_id_and_text(Sentence(words), number, " ".join(forms))


def as_json(
    sentence: Sentence, tree: Tree, from_text: bool, unseen: UnseenTest | None = None, enhanced: bool = False
) -> bytes:
    """Write a sentence as a `schemas.ParsedSentence`.

    Args:
        sentence: The sentence as it was read.
        tree: What the model made of it.
        from_text: Whether it was cut from raw text. If not, its words' offsets are null.
        unseen: If given, each word says whether it is new to the model.
        enhanced: Whether each word has its `deps`.
    """
    columns: dict[str, Iterable[Any]] = {"id": count(1)}
    for name, column in written_columns(enhanced).items():
        columns[column.key] = getattr(tree, name)
    columns["confidence"] = _rounded(tree.confidence)
    if unseen:
        columns["unseen"] = unseen(tree.words)
    if from_text:
        columns["start"], columns["end"] = zip(*word_offsets(sentence), strict=True)
    else:
        columns["start"] = columns["end"] = repeat(None)
    return encode({"text": sentence.comment("text"), "words": _rows(columns)})


def as_displacy(_: Sentence, tree: Tree, unseen: UnseenTest | None = None) -> bytes:
    """Write a tree as displaCy's manual input. displaCy ignores the keys `vector`, `unseen` and `confidence`."""
    columns: dict[str, Iterable[Any]] = {"text": tree.words, "tag": tree.upos, "vector": tree.vectors}
    if unseen:
        columns["unseen"] = unseen(tree.words)
    arcs = []
    for index, head, label, confidence in zip(count(), tree.heads, tree.labels, _rounded(tree.confidence)):
        if head == 0:  # displaCy draws no arc from the root.
            continue
        head_index = head - 1
        if index <= head_index:
            arcs.append(_DisplacyArc(index, head_index, label, "left", confidence))
        else:
            arcs.append(_DisplacyArc(head_index, index, label, "right", confidence))
    return encode({"words": _rows(columns), "arcs": arcs})


def as_conllu(sentence: Sentence, tree: Tree, unseen: UnseenTest | None = None, synthetic: bool = False) -> bytes:
    """Write a sentence as a `TreeWriter` would with confidences, in half the time.

    Args:
        sentence: It must come from a tokeniser or from `given_sentences`.
        tree: What the model made of it.
        unseen: If given, the words that are new to the model are marked in MISC.
        synthetic: Whether to add the warning that the model knows no real language.
    """
    columns: list[Any] = list(zip(*sentence.words, strict=True))
    for name, place in _CONLLU_PLACES.items():
        columns[place] = getattr(tree, name)
    columns[HEAD] = map(str, tree.heads)
    columns[MISC] = _misc_column(columns[MISC], tree, unseen)
    words: list[Any] = list(zip(*columns, strict=True))
    parsed = Sentence(words, sentence.non_word_lines)
    kept = Kept.ARCS if has_column(sentence, HEAD) else Kept.NOTHING
    return str(signed(parsed, sentence, kept, synthetic=synthetic)).encode()


def json_reply(served: Served, sentences: list[bytes]) -> bytes:
    """Join sentences from `as_json` or `as_displacy` into the body of a reply."""
    return encode({**served.reply_fields, "sentences": [Raw(sentence) for sentence in sentences]})


def documents_reply(served: Served, sentences: list[bytes], counts: list[int]) -> bytes:
    """Do as `json_reply` for several texts, given the number of sentences in each."""
    remaining = map(Raw, sentences)
    documents = [{"sentences": list(islice(remaining, count))} for count in counts]
    return encode({**served.reply_fields, "documents": documents})


def conllu_reply(served: Served, sentences: list[bytes]) -> bytes:
    """Join sentences of CoNLL-U into the body of a reply, with a comment in the first that names the model."""
    if not sentences:
        return b""  # A comment cannot stand without a sentence.
    declaration, first = split_declaration(sentences[0].decode())  # CoNLL-U Plus must open with its columns.
    opening = f"{declaration}# model = {served.version}\n{first}"
    return b"".join([opening.encode(), *sentences[1:]])


def _misc_column(given: Iterable[str], tree: Tree, unseen: UnseenTest | None) -> list[str]:
    """Return each word's MISC, with its confidence, its kind of vector and any mark of being unseen added."""
    are_unseen = unseen(tree.words) if unseen else repeat(False)
    column = []
    for misc, confidence, vector, is_unseen in zip(given, tree.confidence, tree.vectors, are_unseen, strict=False):
        before = "" if misc == "_" else misc + "|"
        after = "|Unseen=Yes" if is_unseen else ""
        column.append(f"{before}Confidence={confidence:.4f}|Vector={vector}{after}")
    return column


def _rows(columns: dict[str, Iterable[Any]]) -> list[Struct]:
    """Turn named columns into rows, each of which msgspec writes as a JSON object. The shortest column ends them."""
    row_type = _row_type(*columns)
    return list(map(row_type, *columns.values()))


@cache
def _row_type(*keys: str) -> type[Struct]:
    return defstruct("Row", keys, gc=False)


def _rounded(confidences: list[float]) -> list[float]:
    """Round to four places, in a fifth of the time that `round` takes."""
    return [(confidence * 10_000.0 + 0.5) // 1.0 / 10_000.0 for confidence in confidences]
