"""Cuts stretches of text out of a parse whose tokens and sentences need not end where the stretches do."""

from collections.abc import Iterable, Sequence
from itertools import compress, islice

from arcsweep.annotation.sentence import FORM, HEAD, ID, Sentence, blank_word, surface_tokens
from arcsweep.evaluation.alignment import Span, Text


def excerpt(sentences: Sequence[Sentence], spans: Iterable[Span]) -> list[Sentence]:
    """Return the part of a parse that lies in these spans of its `Text`. A word whose head lies outside has none."""
    text = Text.of(sentences)
    is_inside = [False] * len(text.characters)
    for start, end in spans:
        is_inside[start:end] = [True] * (end - start)
    cut_forms = ("".join(compress(text.characters[start:end], is_inside[start:end])) for start, end in text.tokens)

    excerpts = []
    for sentence in sentences:
        tokens = list(surface_tokens(sentence))
        respelt = _with_forms(tokens, list(islice(cut_forms, len(tokens))))
        if respelt.words:
            excerpts.append(respelt)
    return excerpts


def _with_forms(tokens: list[tuple[list[str], list[list[str]]]], forms: list[str]) -> Sentence:
    """Make a sentence of tokens with new forms. Those whose form is empty go, and the rest are renumbered.

    Args:
        tokens: The columns of each token, and those of its words, as `surface_tokens` gives them.
        forms: The new form of each token.
    """
    sentence = Sentence()
    for (token, words), form in zip(tokens, forms, strict=True):
        if not form:
            continue
        words_before = len(sentence.words)
        sentence.words += [word.copy() for word in words]
        is_multiword = token is not words[0]
        if is_multiword:
            id_range = f"{words_before + 1}-{len(sentence.words)}"
            sentence.non_word_lines.append((words_before, "\t".join(blank_word(id_range, form))))
        else:
            sentence.words[-1][FORM] = form

    new_ids = {"0": "0"} | {word[ID]: str(number) for number, word in enumerate(sentence.words, 1)}
    for word in sentence.words:
        word[ID] = new_ids[word[ID]]
        word[HEAD] = new_ids.get(word[HEAD], "_")
    return sentence
