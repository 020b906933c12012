"""Cuts stretches of text out of a parse whose tokens and sentences need not end where the stretches do."""

from collections.abc import Iterable, Sequence
from itertools import compress, islice

from arcsweep.annotation.sentence import FORM, HEAD, ID, Sentence, surface_tokens
from arcsweep.evaluation.alignment import Span, Text


def excerpt(sentences: Sequence[Sentence], spans: Iterable[Span]) -> list[Sentence]:
    """The part of a parse that lies in these spans of its `Text`. A word whose head lies outside them has none."""
    text = Text.of(sentences)
    is_inside = [False] * len(text.characters)
    for start, end in spans:
        is_inside[start:end] = [True] * (end - start)
    remains = ("".join(compress(text.characters[start:end], is_inside[start:end])) for start, end in text.tokens)
    parts = []
    for sentence in sentences:
        tokens = list(surface_tokens(sentence))
        part = _respelt(tokens, list(islice(remains, len(tokens))))
        if part.words:
            parts.append(part)
    return parts


def _respelt(tokens: list[tuple[list[str], list[list[str]]]], forms: list[str]) -> Sentence:
    """A sentence of these tokens with new forms. Those whose form is empty go, and the rest are renumbered."""
    sentence = Sentence()
    for (token, words), form in zip(tokens, forms, strict=True):
        if not form:
            continue
        before = len(sentence.words)
        sentence.words += [word.copy() for word in words]
        if token is words[0]:
            sentence.words[-1][FORM] = form
        else:
            sentence.others.append((before, f"{before + 1}-{len(sentence.words)}\t{form}" + "\t_" * 8))
    new_ids = {"0": "0"} | {word[ID]: str(number) for number, word in enumerate(sentence.words, 1)}
    for word in sentence.words:
        word[ID] = new_ids[word[ID]]
        word[HEAD] = new_ids.get(word[HEAD], "_")
    return sentence
