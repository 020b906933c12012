"""Records in MISC where each token was and what spaces were around it, so that the text can be rebuilt exactly."""

import re
from collections.abc import Iterable, Iterator

from arcsweep.annotation.sentence import FORM, MISC, Sentence, surface_tokens

NO_SPACE_AFTER = "SpaceAfter=No"

_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": "\\\\"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}
_UNSAFE = re.compile(r"[^!-~]|[|\\=]")
_ESCAPED = re.compile(r"\\(?:[strnp\\]|u[0-9A-F]{4}|U[0-9A-F]{8})")
_TOKEN_RANGE = re.compile(r"TokenRange=([0-9]+):([0-9]+)")  # No value in MISC holds `=`, which is escaped.


def token_misc(start: int, source: str, form: str, spaces_before: str, spaces_after: str) -> str:
    """Return the MISC of a token that was cut from a text.

    Args:
        start: The token's offset in the text.
        source: The token as the text has it.
        form: The token as CoNLL-U has it.
        spaces_before: The spaces that open the text, if this is its first token.
        spaces_after: The spaces between this token and the next.
    """
    misc = f"TokenRange={start}:{start + len(source)}"
    if form != source:
        misc += f"|Verbatim={_escape(source)}"
    if spaces_before:
        misc = f"SpacesBefore={_escape(spaces_before)}|{misc}"
    if spaces_after == " ":
        return misc
    if spaces_after:
        return f"SpacesAfter={_escape(spaces_after)}|{misc}"
    return f"{NO_SPACE_AFTER}|{misc}"


def rebuild(sentences: Iterable[Sentence]) -> str:
    """Return the text that these sentences were cut from."""
    parts = []
    for sentence in sentences:
        for token, _ in surface_tokens(sentence):
            misc = _read_misc(token)
            usual_space = "" if misc.get("SpaceAfter") == "No" else " "
            parts.append(_unescape(misc.get("SpacesBefore", "")))
            parts.append(_unescape(misc["Verbatim"]) if "Verbatim" in misc else token[FORM])
            parts.append(_unescape(misc.get("SpacesAfter", usual_space)))
    return "".join(parts)


def word_offsets(sentence: Sentence) -> list[tuple[int, int]]:
    """Return each word's start and end in the text that a tokeniser cut the sentence from, counted in code points."""
    ranges = _TOKEN_RANGE.findall("|".join([word[MISC] for word in sentence.words]))
    return [(int(start), int(end)) for start, end in ranges]


def token_offsets(sentence: Sentence) -> list[tuple[int, int]]:
    """Return each token's start and end, as `word_offsets` does each word's."""
    ranges = _TOKEN_RANGE.findall("|".join([token[MISC] for token, _ in surface_tokens(sentence)]))
    return [(int(start), int(end)) for start, end in ranges]


def as_document(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Pass on the sentences of a text that another may follow.

    `SpaceAfter=No` on its last token would join the two texts, which CoNLL-U forbids. That token gets an empty
    `SpacesAfter` instead, from which the text is rebuilt just as exactly.
    """
    held = None  # A sentence that waits until it is known whether it is the last.
    for sentence in sentences:
        if held:
            yield held
            held = None
        if _may_end_with_no_space(sentence):
            held = sentence
        else:
            yield sentence
    if held:
        _end_with_empty_spaces(held)
        yield held


def _may_end_with_no_space(sentence: Sentence) -> bool:
    """Tell quickly whether the last token could have `SpaceAfter=No`. A multiword token has a line of its own."""
    if sentence.words and NO_SPACE_AFTER in sentence.words[-1][MISC]:
        return True
    return any(NO_SPACE_AFTER in line for _, line in sentence.non_word_lines)


def _end_with_empty_spaces(sentence: Sentence) -> None:
    """Replace any `SpaceAfter=No` of the last token by an empty `SpacesAfter`."""
    if not sentence.words:
        return
    token, words = list(surface_tokens(sentence))[-1]
    old_line = "\t".join(token)
    token[MISC] = "|".join("SpacesAfter=" if item == NO_SPACE_AFTER else item for item in token[MISC].split("|"))
    is_multiword = token is not words[0]
    if is_multiword:
        new_line = "\t".join(token)
        sentence.non_word_lines = [
            (before, new_line if line == old_line else line) for before, line in sentence.non_word_lines
        ]


def _read_misc(token: list[str]) -> dict[str, str]:
    misc = {}
    for item in token[MISC].split("|"):
        key, _, value = item.partition("=")
        misc[key] = value
    return misc


def _escape(text: str) -> str:
    return _UNSAFE.sub(_escape_character, text)


def _escape_character(match: re.Match[str]) -> str:
    character = match[0]
    if character in _ESCAPES:
        return _ESCAPES[character]
    point = ord(character)
    return rf"\u{point:04X}" if point < 2**16 else rf"\U{point:08X}"


def _unescape(text: str) -> str:
    return _ESCAPED.sub(_unescape_character, text)


def _unescape_character(match: re.Match[str]) -> str:
    escape = match[0]
    return _UNESCAPES.get(escape) or chr(int(escape[2:], 16))
