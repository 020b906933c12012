"""Copies of a sentence with some of its annotation taken away, or with room for more."""

import re
from dataclasses import replace

from arcsweep.annotation.layout import Layout
from arcsweep.annotation.sentence import DEPS, FORM, ID, Sentence, blank_word

_ID_OR_TEXT_COMMENT = re.compile(r"# *(sent_id|text) *=")
_MULTIWORD_TOKEN = re.compile(r"(?P<id>[0-9]+-[0-9]+)\t(?P<form>[^\t]*)")


def unannotated(sentence: Sentence) -> Sentence:
    """Return a copy with only what a parser is given: the words and multiword tokens, and the id and text."""
    words = [blank_word(word[ID], word[FORM]) for word in sentence.words]
    lines = [(words_before, line) for words_before, line in sentence.non_word_lines if _ID_OR_TEXT_COMMENT.match(line)]
    for words_before, line in sentence.non_word_lines:
        if token := _MULTIWORD_TOKEN.match(line):
            lines.append((words_before, "\t".join(blank_word(token["id"], token["form"]))))
    return Sentence(words, lines, sentence.line)


def has_graph(sentence: Sentence) -> bool:
    """Return whether the sentence has an enhanced graph, which is its DEPS column and its empty nodes."""
    has_deps = any(":" in word[DEPS] for word in sentence.words)
    return has_deps or any(_is_empty_node(line) for _, line in sentence.non_word_lines)


def without_empty_nodes(sentence: Sentence) -> Sentence:
    """Return a copy with no empty nodes, which are valid only beside the DEPS that attach them."""
    lines = [(words_before, line) for words_before, line in sentence.non_word_lines if not _is_empty_node(line)]
    return Sentence(sentence.words, lines, sentence.line, sentence.layout)


def _is_empty_node(line: str) -> bool:
    node_id = line.partition("\t")[0]
    return line[0] != "#" and "." in node_id


def with_columns(sentence: Sentence, *names: str) -> Sentence:
    """Return the sentence so that it is written with these standard columns, even if its file lacked them."""
    if sentence.layout.is_standard and sentence.words:
        return sentence
    lines = [(words_before, _widen_declaration(line, names)) for words_before, line in sentence.non_word_lines]
    return replace(sentence, non_word_lines=lines, layout=sentence.layout.including(*names))


def _widen_declaration(line: str, names: tuple[str, ...]) -> str:
    """Add the missing columns to a `# global.columns` line. Any other line stays as it is."""
    layout = Layout.declared(line, source="", number=0)
    if layout is None:
        return line
    wider = layout.including(*names)
    return line if wider == layout else str(wider)
