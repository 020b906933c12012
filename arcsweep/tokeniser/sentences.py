"""Assembles labelled pieces of text into CoNLL-U sentences."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from arcsweep.annotation.plain import plain_form
from arcsweep.annotation.sentence import NEW_PARAGRAPH, Sentence, blank_word
from arcsweep.tokeniser.characters import count_line_ends
from arcsweep.tokeniser.labels import GAP, JOINED, MENDED, READING, SENTENCE, WORD
from arcsweep.tokeniser.spacing import token_misc
from arcsweep.tokeniser.windows import Piece

MAX_SENTENCE_WORDS = 1_000
MAX_TOKEN_WORDS = 10
MAX_TOKEN_GAPS = 10
_BROKEN_CHARACTER = re.compile(r"[\ud800-\udfff\ufffd]")


@dataclass(slots=True)
class _Token:
    start: int  # Its offset in the text.
    parts: list[str]  # Its text, cut into words.
    opens_sentence: bool
    reading: str = ""  # Its words, parted by tabs, if they do not spell it.
    spaces_after: str = ""
    inner_gaps: int = 0  # The number of gaps inside it.
    mends: tuple[tuple[int, int], ...] = ()  # The start and end in the text of each gap that only broke a word.

    def form_of(self, part: str, start: int) -> str:
        """Return the form of all or part of the token, given that part's text and its offset."""
        for gap_start, gap_end in reversed(self.mends):
            if start <= gap_start < start + len(part):
                part = part[: gap_start - start] + part[gap_end - start :]
        return _valid_form(" ".join(plain_form(part).split()))


def assemble(
    pieces: Iterable[Piece], contractions: Mapping[str, Sequence[str]], sentence_line_ends: int
) -> Iterator[Sentence]:
    """Stream the sentences of one text.

    Args:
        pieces: The text, cut before each labelled character.
        contractions: The words of tokens that are always read one way, by the token in lower case.
        sentence_line_ends: A gap with so many line ends always ends a sentence.
    """
    tokens = _tokens(pieces)
    spaces_before = next(tokens).spaces_after
    sentence = Sentence(non_word_lines=[NEW_PARAGRAPH])
    sentence_number = 1
    sentence_text = ""
    line_ends = 0  # The number of them in the gap before the token.
    for token in tokens:
        source = "".join(token.parts)
        form = source if source.isascii() and not token.inner_gaps else token.form_of(source, token.start)
        reading = contractions.get(form.lower()) if contractions else None
        if token.reading:
            reading = token.reading.split("\t")
        n_words = len(reading or token.parts)

        is_full = len(sentence.words) + n_words > MAX_SENTENCE_WORDS
        if (token.opens_sentence or line_ends >= sentence_line_ends or is_full) and sentence.words:
            yield add_id_and_text(sentence, sentence_number, sentence_text.rstrip())
            sentence = Sentence(non_word_lines=[NEW_PARAGRAPH] if line_ends > 1 else [])
            sentence_number += 1
            sentence_text = ""

        spaces_after = token.spaces_after
        misc = token_misc(token.start, source, form, spaces_before, spaces_after)
        if n_words == 1:
            sentence.words.append(blank_word(len(sentence.words) + 1, form, misc))
        else:
            words = _contracted_words(token, form, reading) if reading else _spelt_words(token)
            _add_multiword_token(sentence, form, misc, words)
        sentence_text += f"{form} " if spaces_after else form
        line_ends = 0 if spaces_after in (" ", "") else count_line_ends(spaces_after)
        spaces_before = ""
    if sentence.words:
        yield add_id_and_text(sentence, sentence_number, sentence_text.rstrip())


def add_id_and_text(sentence: Sentence, number: int, text: str) -> Sentence:
    """Add the comments `# sent_id` and `# text` to a sentence, after any `# newpar`, and return it."""
    place = sentence.non_word_lines.count(NEW_PARAGRAPH)
    sentence.non_word_lines[place:place] = [(0, f"# sent_id = {number}"), (0, f"# text = {text}")]
    return sentence


def _tokens(pieces: Iterable[Piece]) -> Iterator[_Token]:
    """Gather pieces into tokens. The first token has no parts, and holds the spaces that open the text."""
    token = _Token(start=0, parts=[], opens_sentence=False)
    offset = 0
    next_reading = ""
    for label, text in pieces:
        if label == READING:
            next_reading = text
            continue
        if label == GAP:
            token.spaces_after += text
        elif label == WORD and len(token.parts) < MAX_TOKEN_WORDS:
            if token.spaces_after:
                _mend(token, offset)
            token.parts.append(text)
        elif label == MENDED and token.inner_gaps < MAX_TOKEN_GAPS and token.parts:
            _mend(token, offset)
            token.parts[-1] += text
        elif label == JOINED and token.inner_gaps < MAX_TOKEN_GAPS and not (next_reading or token.reading):
            token.parts[-1] += token.spaces_after + text
            token.spaces_after = ""
            token.inner_gaps += 1
        else:
            yield token
            token = _Token(offset, [text], label == SENTENCE, next_reading)
            next_reading = ""
        offset += len(text)
    yield token


def _mend(token: _Token, gap_end: int) -> None:
    """Take into a token the gap that follows it and ends at this offset. The gap is no part of its form."""
    token.mends += ((gap_end - len(token.spaces_after), gap_end),)
    token.parts[-1] += token.spaces_after
    token.spaces_after = ""
    token.inner_gaps += 1


def _valid_form(text: str) -> str:
    """Return the text as valid CoNLL-U has it: composed, and with no sign of a failed decoding."""
    return text if text.isascii() else unicodedata.normalize("NFC", _BROKEN_CHARACTER.sub("?", text))


def _add_multiword_token(sentence: Sentence, form: str, misc: str, words: list[tuple[str, int, int]]) -> None:
    """Add a token's own line, and its words. Each of `words` is a form, with its start and end in the text."""
    words_before = len(sentence.words)
    token_id = f"{words_before + 1}-{words_before + len(words)}"
    sentence.non_word_lines.append((words_before, "\t".join(blank_word(token_id, form, misc))))
    for word_id, (word, start, end) in enumerate(words, words_before + 1):
        sentence.words.append(blank_word(word_id, word, f"TokenRange={start}:{end}"))


def _spelt_words(token: _Token) -> list[tuple[str, int, int]]:
    """Return the form, start and end of each word of a token that they spell, as "Ann" and "'s" do."""
    words = []
    start = token.start
    for part in token.parts:
        end = start + len(part)
        words.append((token.form_of(part, start), start, end))
        start = end
    return words


def _contracted_words(token: _Token, form: str, reading: Sequence[str]) -> list[tuple[str, int, int]]:
    """Return the form, start and end of each word of a contraction. They follow its capitals, and all span it."""
    words = list(reading)
    if form.isupper():
        words = [word.upper() for word in words]
    elif form[0].isupper():
        words[0] = words[0][0].title() + words[0][1:]
    end = token.start + sum(map(len, token.parts))
    return [(_valid_form(word), token.start, end) for word in words]
