"""Labelled pieces of text as CoNLL-U sentences, and the way back to the text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from arcsweep.annotation.sentence import FORM, MISC, Sentence, blank_word, surface_tokens
from arcsweep.tokeniser.characters import GAP, JOINED, READING, SENTENCE, WORD, count_line_ends

MAX_SENTENCE_WORDS = 1_000
MAX_TOKEN_WORDS = MAX_TOKEN_SPACES = 10
_GLUED = "SpaceAfter=No"
_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": "\\\\"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}
_UNSAFE = re.compile(r"[^!-~]|[|\\=]")
_ESCAPED = re.compile(r"\\(?:[strnp\\]|u[0-9A-F]{4}|U[0-9A-F]{8})")
_RANGE = re.compile(r"TokenRange=([0-9]+):([0-9]+)")  # No value in MISC holds `=`, which is escaped.
_BROKEN = re.compile(r"[\ud800-\udfff\ufffd]")


@dataclass(slots=True)
class _Token:
    start: int
    parts: list[str]  # Its text, cut into words.
    opens_sentence: bool
    reading: str = ""  # Its words, parted by tabs, if they do not spell it.
    after: str = ""
    spaces: int = 0  # How many gaps are inside it.


def _escape(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        point = ord(match[0])
        return _ESCAPES.get(match[0]) or (rf"\u{point:04X}" if point < 2**16 else rf"\U{point:08X}")

    return _UNSAFE.sub(escape, text)


def _unescape(text: str) -> str:
    return _ESCAPED.sub(lambda match: _UNESCAPES.get(match[0]) or chr(int(match[0][2:], 16)), text)


def _form(text: str) -> str:
    """Valid CoNLL-U is composed Unicode, with no sign of a failed decoding."""
    return text if text.isascii() else unicodedata.normalize("NFC", _BROKEN.sub("?", text))


def _tokens(pieces: Iterable[tuple[int, str]]) -> Iterator[_Token]:
    """The first has no parts, and holds the spaces that open the text."""
    token, offset, reading = _Token(0, [], False), 0, ""
    for label, text in pieces:
        if label == READING:
            reading = text
            continue
        if label == GAP:
            token.after += text
        elif label == WORD and len(token.parts) < MAX_TOKEN_WORDS:
            token.parts.append(text)
        elif label == JOINED and token.spaces < MAX_TOKEN_SPACES and not (reading or token.reading):
            token.parts[-1] += token.after + text
            token.after, token.spaces = "", token.spaces + 1
        else:
            yield token
            token, reading = _Token(offset, [text], label == SENTENCE, reading), ""
        offset += len(text)
    yield token


def assemble(
    pieces: Iterable[tuple[int, str]], contractions: Mapping[str, Sequence[str]], sentence_line_ends: int
) -> Iterator[Sentence]:
    """Sentences from (label, text) pairs. A gap with `sentence_line_ends` line ends always ends one."""
    tokens = _tokens(pieces)
    before = next(tokens).after
    sentence, text, number, line_ends = Sentence(others=[(0, "# newpar")]), list[str](), 1, 0
    for token in tokens:
        source = "".join(token.parts)
        form, end = _form(" ".join(source.split()) if token.spaces else source), token.start + len(source)
        words = token.reading.split("\t") if token.reading else contractions.get(form.lower())
        size = len(words or token.parts)
        if sentence.words and (
            token.opens_sentence or line_ends >= sentence_line_ends or len(sentence.words) + size > MAX_SENTENCE_WORDS
        ):
            yield add_id_and_text(sentence, number, "".join(text).rstrip())
            sentence, text, number = Sentence(others=[(0, "# newpar")] if line_ends > 1 else []), [], number + 1

        misc, line_ends, after = f"TokenRange={token.start}:{end}", 0, token.after
        if form != source:
            misc += f"|Verbatim={_escape(source)}"
        if before:
            misc, before = f"SpacesBefore={_escape(before)}|{misc}", ""
        if after != " ":
            misc = f"SpacesAfter={_escape(after)}|{misc}" if after else f"SpaceAfter=No|{misc}"
            line_ends = count_line_ends(after) if after else 0
        text.append(form + " " if after else form)
        count = len(sentence.words)
        if size == 1:
            sentence.words.append(blank_word(count + 1, form, misc))
            continue
        sentence.others.append((count, "\t".join(blank_word(f"{count + 1}-{count + size}", form, misc))))
        for index, (word, start, stop) in enumerate(_words(token, form, words), count + 1):
            sentence.words.append(blank_word(index, word, f"TokenRange={start}:{stop}"))
    if sentence.words:
        yield add_id_and_text(sentence, number, "".join(text).rstrip())


def _words(token: _Token, form: str, contracted: Sequence[str] | None) -> Iterator[tuple[str, int, int]]:
    """The forms and offsets of a multiword token's words. Those of a contraction all span the whole token."""
    start = token.start
    if contracted:
        for index, word in enumerate(contracted):
            first = word[0].title() if form[0].isupper() and not index else word[0]
            yield _form(word.upper() if form.isupper() else first + word[1:]), start, start + sum(map(len, token.parts))
    else:
        for part in token.parts:
            yield _form(" ".join(part.split())), start, (start := start + len(part))


def add_id_and_text(sentence: Sentence, number: int, text: str) -> Sentence:
    """Add `# sent_id` and `# text` after any `# newpar`."""
    place = sentence.others.count((0, "# newpar"))
    sentence.others[place:place] = [(0, f"# sent_id = {number}"), (0, f"# text = {text}")]
    return sentence


def as_document(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Pass on the sentences of a text that another may follow.

    `SpaceAfter=No` on its last token would join the two texts, which CoNLL-U forbids. That token gets an empty
    `SpacesAfter` instead, from which the text is rebuilt just as exactly.
    """
    held = None
    for sentence in sentences:
        if held:
            yield held
        held = sentence if _may_end_glued(sentence) else None
        if not held:
            yield sentence
    if held:
        _unglue_end(held)
        yield held


def _may_end_glued(sentence: Sentence) -> bool:
    """Only such a sentence has to wait for the next. Its last token may be a range, which is among its `others`."""
    endings = [word[MISC] for word in sentence.words[-1:]] + [line for _, line in sentence.others]
    return any(_GLUED in ending for ending in endings)


def _unglue_end(sentence: Sentence) -> None:
    for token, words in list(surface_tokens(sentence))[-1:]:
        line = "\t".join(token)
        token[MISC] = "|".join("SpacesAfter=" if item == _GLUED else item for item in token[MISC].split("|"))
        if token is not words[0]:
            sentence.others = [(before, "\t".join(token) if old == line else old) for before, old in sentence.others]


def _misc(columns: list[str]) -> dict[str, str]:
    return {key: value for key, _, value in (item.partition("=") for item in columns[MISC].split("|"))}


def rebuild(sentences: Iterable[Sentence]) -> str:
    """The text that these sentences were cut from."""
    parts = []
    for sentence in sentences:
        for token, _ in surface_tokens(sentence):
            misc = _misc(token)
            after = misc.get("SpacesAfter", "" if misc.get("SpaceAfter") == "No" else " ")
            source = _unescape(misc["Verbatim"]) if "Verbatim" in misc else token[FORM]
            parts += [_unescape(misc.get("SpacesBefore", "")), source, _unescape(after)]
    return "".join(parts)


def word_offsets(sentence: Sentence) -> list[tuple[int, int]]:
    """Each word's (start, end) in the text that a tokeniser cut the sentence from, counted in code points."""
    ranges = _RANGE.findall("|".join([word[MISC] for word in sentence.words]))
    return [(int(start), int(end)) for start, end in ranges]
