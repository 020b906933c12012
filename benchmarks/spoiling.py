"""Ways to spoil a treebank's English text, with its gold trees kept in step. The tokeniser's training shares none."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from random import Random

from arcsweep.annotation.sentence import (
    FORM,
    HEAD,
    ID,
    LEMMA,
    MISC,
    UPOS,
    Sentence,
    blank_word,
    opens_paragraph,
    surface_tokens,
)

LIST_NUMBER = "ListNumber=Yes"  # The MISC of the numbers that are added.
WIDTH = 72  # The width of hard-wrapped text.
COLUMN_WIDTH = 45  # The width of text that is hyphenated, as in a column of print.
HEADING_WORDS = 10  # The most tokens in a heading.
LIGATURES = {"ffi": "\ufb03", "ffl": "\ufb04", "ff": "\ufb00", "fi": "\ufb01", "fl": "\ufb02"}
EMOJI = "😍👍😂🙂😡🎉🙏😢"
ABBREVIATIONS = dict(
    re.findall(
        r"(\w+):(\w+)",
        """
    january:jan february:feb august:aug september:sept october:oct november:nov december:dec monday:mon tuesday:tues
    thursday:thurs friday:fri approximately:approx about:approx president:pres professor:prof general:gen senator:sen
    government:govt department:dept company:co corporation:corp university:univ avenue:ave street:st number:no
    appointment:appt especially:esp international:intl information:info management:mgmt meeting:mtg building:bldg
    minutes:mins hours:hrs years:yrs weeks:wks month:mo average:avg section:sec chapter:ch page:pg attached:att
    """,
    )
)
UNITS = dict(
    re.findall(
        r"(\w+):(\w+)",
        """
    year:yr years:yrs month:mo months:mos week:wk weeks:wks day:d days:d hour:hr hours:hrs minute:min minutes:min
    miles:mi feet:ft inches:in pounds:lbs dollars:USD percent:pct million:m billion:bn am:am pm:pm
    """,
    )
)
# Before the last consonant of a run, where two letters stay behind and a vowel and another letter follow.
_SYLLABLE_BREAK = re.compile(r"(?<=[A-Za-z][a-z])(?<![cstpwg](?=h))(?=(?:[cstp]h|[b-df-hj-np-tv-z])[aeiouy][a-z])")
_SCHEME = re.compile(r"^(?:https?://)?(?:www\.)?")


@dataclass
class WrittenToken:
    """A token as the text has it, with its words and the white space that follows."""

    text: str
    words: list[list[str]]
    gap: str


Tokens = list[WrittenToken]  # A sentence.
Paragraph = list[Tokens]


def spoil(gold: Sequence[Sentence], kind: str) -> tuple[str, list[Sentence]]:
    """Return the text of gold sentences, spoiled in one of the `KINDS`, and the gold sentences of that text."""
    rng = Random(0)
    paragraphs = _paragraphs(gold)
    for paragraph in paragraphs:
        KINDS[kind](paragraph, rng)
        paragraph[-1][-1].gap = "\n\n"
    sentences = list(chain.from_iterable(paragraphs))
    text = "".join(token.text + token.gap for token in chain.from_iterable(sentences))
    return text, [as_sentence(tokens) for tokens in sentences]


def _paragraphs(gold: Sequence[Sentence]) -> list[Paragraph]:
    paragraphs: list[Paragraph] = []
    for sentence in gold:
        if opens_paragraph(sentence) or not paragraphs:
            paragraphs.append([])
        tokens = []
        for token, words in surface_tokens(sentence):
            gap = "" if "SpaceAfter=No" in token[MISC] else " "
            tokens.append(WrittenToken(token[FORM], [list(word) for word in words], gap))
        paragraphs[-1].append(tokens)
    return paragraphs


def as_sentence(tokens: Tokens) -> Sentence:
    """Make a sentence of some tokens' words, numbered anew in place. A token's form is its text on one line."""
    words = [word for token in tokens for word in token.words]
    new_ids = {word[ID]: str(number) for number, word in enumerate(words, 1)}
    sentence = Sentence()
    for token in tokens:
        form = token.text.replace("\n", "")
        words_before = len(sentence.words)
        if len(token.words) > 1:
            token_id = f"{words_before + 1}-{words_before + len(token.words)}"
            sentence.non_word_lines.append((words_before, "\t".join(blank_word(token_id, form))))
        else:
            token.words[0][FORM] = form
        sentence.words += token.words
    for word in words:
        word[ID] = new_ids[word[ID]]
        word[HEAD] = new_ids.get(word[HEAD], word[HEAD])
    return sentence


def _added_token(sentence: Tokens, form: str, upos: str, xpos: str, label: str, gap: str) -> WrittenToken:
    """Return a token of one word, which depends on the sentence's root."""
    root = next(word for token in sentence for word in token.words if word[HEAD] == "0")
    return WrittenToken(form, [["added", form, form, upos, xpos, "_", root[ID], label, "_", "_"]], gap)


def _drop_stop(sentence: Tokens) -> bool:
    """Take away a final full stop on which no word depends, and say whether there was one."""
    stop = sentence[-1]
    has_dependents = any(word[HEAD] == stop.words[0][ID] for token in sentence for word in token.words)
    if stop.text != "." or has_dependents or len(sentence) == 1:
        return False
    sentence.pop()
    sentence[-1].gap = " "
    return True


def _tokens(paragraph: Paragraph) -> Iterator[WrittenToken]:
    return chain.from_iterable(paragraph)


def _chunks(paragraph: Paragraph) -> Iterator[Tokens]:
    """Yield the runs of tokens that no space parts."""
    chunk = []
    for token in _tokens(paragraph):
        chunk.append(token)
        if token.gap:
            yield chunk
            chunk = []
    if chunk:
        yield chunk


def _clean(paragraph: Paragraph, rng: Random) -> None:
    """Leave the text as it is."""


def _wrap(paragraph: Paragraph, rng: Random, width: int, hyphenates: bool) -> None:
    column = 0
    last_token = None
    for chunk in _chunks(paragraph):
        length = sum(len(token.text) for token in chunk)
        if last_token and column + length > width:
            letters_left = _hyphenate(chunk, room=width - column) if hyphenates else 0
            if not letters_left:
                last_token.gap = "\n"
            column = -letters_left
        column += length + 1
        last_token = chunk[-1]


def _hyphenate(chunk: Tokens, room: int) -> int:
    """Break a chunk after its own hyphen, or else at a syllable, within so many columns. Return how many it fills."""
    filled = 0
    for index, token in enumerate(chunk[:-1]):
        filled += len(token.text)
        if token.text == "-" and index > 0 and filled <= room:
            token.gap = "\n"
            return filled
    word = chunk[0].text
    breaks = [match.start() for match in _SYLLABLE_BREAK.finditer(word) if match.start() < room]
    breaks = [place for place in breaks if re.search("[aeiouy]", word[:place], re.IGNORECASE)]
    if not breaks or not word.isalpha():
        return 0
    chunk[0].text = f"{word[: breaks[-1]]}-\n{word[breaks[-1] :]}"
    return breaks[-1]


def _ligatures(paragraph: Paragraph, rng: Random) -> None:
    for token in _tokens(paragraph):
        token.text = re.sub("|".join(LIGATURES), lambda letters: LIGATURES[letters[0]], token.text)


def _soft_hyphens(paragraph: Paragraph, rng: Random) -> None:
    for token in _tokens(paragraph):
        if token.text.isalpha() and len(token.text) > 6:
            token.text = _SYLLABLE_BREAK.sub("\xad", token.text)


def _zero_width(paragraph: Paragraph, rng: Random) -> None:
    for token in _tokens(paragraph):
        if rng.random() < 0.1:
            place = rng.choice([0, len(token.text) // 2, len(token.text)])
            token.text = token.text[:place] + rng.choice("\u200b\u200b\u200c\u2060\ufeff") + token.text[place:]


def _recase(paragraph: Paragraph, rng: Random, recase: Callable[[str], str]) -> None:
    for token in _tokens(paragraph):
        token.text = recase(token.text)


def _title_case(paragraph: Paragraph, rng: Random) -> None:
    """Give a capital to each word that follows a space, a hyphen or an opening mark, unless it is an address."""
    previous = WrittenToken("", [], " ")
    for token in _tokens(paragraph):
        is_word_start = previous.gap or not previous.text[-1].isalnum()
        if is_word_start and not re.search(r"@|://|www\.", token.text):
            token.text = token.text[0].upper() + token.text[1:]
        previous = token


def _no_final_stop(paragraph: Paragraph, rng: Random) -> None:
    for sentence in paragraph:
        _drop_stop(sentence)


def _no_space_after_stop(paragraph: Paragraph, rng: Random) -> None:
    for sentence, following in pairwise(paragraph):
        if sentence[-1].text in (".", "!", "?") and following[0].text[0].isalpha():
            sentence[-1].gap = ""


def _bullets(paragraph: Paragraph, rng: Random) -> None:
    """Make a list of the sentences, with no stops. The first leads into it, if at least two follow."""
    bullet = rng.choice("-*•")
    for number, sentence in enumerate(paragraph):
        _drop_stop(sentence)
        sentence[-1].gap = "\n"
        if number > 0 or len(paragraph) < 3:
            sentence.insert(0, _added_token(sentence, bullet, "PUNCT", "NFP", "punct", " "))


def _numbered(paragraph: Paragraph, rng: Random) -> None:
    """Put each sentence on a line of its own, after its number."""
    for number, sentence in enumerate(paragraph, 1):
        sentence[-1].gap = "\n"
        marker = _added_token(sentence, f"{number}.", "NUM", "LS", "discourse", " ")
        marker.words[0][LEMMA] = "_"  # The scorer then takes any lemma.
        marker.words[0][MISC] = LIST_NUMBER
        sentence.insert(0, marker)


def _headings(paragraph: Paragraph, rng: Random) -> None:
    """Put a short first sentence on a line of its own, with no stop."""
    if len(paragraph) > 1 and len(paragraph[0]) <= HEADING_WORDS:
        _drop_stop(paragraph[0])
        paragraph[0][-1].gap = "\n"


def _abbreviations(paragraph: Paragraph, rng: Random) -> None:
    """Shorten common words inside sentences. Their lemmas stay whole, as in the English treebanks."""
    for sentence in paragraph:
        for token, following in pairwise(sentence):
            short = ABBREVIATIONS.get(token.text.lower())
            is_preposition = token.words[0][UPOS] in ("ADP", "SCONJ")
            if short and following.text != "." and not is_preposition:
                token.text = f"{token.text[0]}{short[1:]}."


def _bare_addresses(paragraph: Paragraph, rng: Random) -> None:
    """Take the scheme from each URL, and turn each e-mail address into that of a page."""
    for token in _tokens(paragraph):
        name, at, host = token.text.partition("@")
        bare = f"{host}/{name}" if name and at and "." in host else _SCHEME.sub("", token.text)
        if bare and bare != token.text:
            token.text = bare
            token.words[0][LEMMA] = bare


def _units(paragraph: Paragraph, rng: Random) -> None:
    for sentence in paragraph:
        for number, unit in pairwise(sentence):
            if number.text[-1].isdigit() and unit.text.lower() in UNITS:
                number.gap = ""
                unit.text = UNITS[unit.text.lower()]


def _emoji(paragraph: Paragraph, rng: Random) -> None:
    for sentence in paragraph:
        if _drop_stop(sentence):
            sentence.append(_added_token(sentence, rng.choice(EMOJI), "SYM", "NFP", "discourse", " "))


# Each changes one paragraph in place.
KINDS: dict[str, Callable[[Paragraph, Random], None]] = {
    "clean": _clean,
    "hard-wrapped": partial(_wrap, width=WIDTH, hyphenates=False),
    "ligatures": _ligatures,
    "soft-hyphens": _soft_hyphens,
    "zero-width": _zero_width,
    "hyphenated-lines": partial(_wrap, width=COLUMN_WIDTH, hyphenates=True),
    "lower-case": partial(_recase, recase=str.lower),
    "title-case": _title_case,
    "capitals": partial(_recase, recase=str.upper),
    "no-final-stop": _no_final_stop,
    "no-space-after-stop": _no_space_after_stop,
    "bullets": _bullets,
    "numbered": _numbered,
    "headings": _headings,
    "abbreviations": _abbreviations,
    "bare-addresses": _bare_addresses,
    "units": _units,
    "emoji": _emoji,
}
