"""Words as they would be typed plainly: with ligatures spelt out, and without the invisible characters of layout."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import regex

ZERO_WIDTH_SPACE = "\u200b"
SOFT_HYPHEN = "\xad"

# These only say where a line may break, or in which direction it runs. U+FEFF is also the byte order mark.
_LAYOUT_CONTROLS = "\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
_JOINERS = "\u200c\u200d"  # The zero-width non-joiner and joiner.
# Beside one of these, a joiner is part of the spelling, as in Persian, in the scripts of India and in emoji.
_SHAPED_BY_JOINERS = regex.compile(
    r"[[\p{L}\p{M}\p{Extended_Pictographic}]--[\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}\p{Inherited}]]", regex.VERSION1
)


def _ligatures() -> dict[str, str]:
    """Return the letters of the Dutch ij, and of those of Unicode's presentation forms that are parts of words."""
    characters = map(chr, chain(range(0x132, 0x134), range(0xFB00, 0xFDFE), range(0xFE70, 0xFEFD)))
    spellings = {letter: unicodedata.normalize("NFKC", letter) for letter in characters if letter.isalpha()}
    return {letter: spelling for letter, spelling in spellings.items() if spelling != letter and " " not in spelling}


_LIGATURES = _ligatures()
_SUSPECT = re.compile(f"[{_LAYOUT_CONTROLS}{_JOINERS}{''.join(_LIGATURES)}]")


def plain_form(form: str) -> str:
    """Return a word as it would be typed plainly. A word of invisible characters alone stays as it is."""
    if form.isascii():
        return form
    plain = plain_text(form)
    return plain if plain.strip() else form


def usual_spelling(form: str) -> str:
    """Return a form as it is compared: plain, composed, with straight apostrophes and one space for each gap."""
    if not form.isascii():
        form = unicodedata.normalize("NFC", plain_form(form)).replace("’", "'")
    return form if form.isalpha() else " ".join(form.split())


def lower(form: str) -> str:
    """Return the form in lower case. Python alone would keep the dot of `İ`, as a second character."""
    return form.replace("İ", "i").lower()


def plain_text(text: str) -> str:
    """Return a text as it would be typed plainly. That may be empty."""
    return _SUSPECT.sub(_plain_spelling, text)


def plain_spellings(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset of each character that `plain_text` changes, with what it becomes. That may be nothing."""
    for match in _SUSPECT.finditer(text):
        spelling = _plain_spelling(match)
        if spelling != match[0]:
            yield match.start(), spelling


def _plain_spelling(match: re.Match[str]) -> str:
    character = match[0]
    if character in _JOINERS:
        neighbourhood = match.string[max(match.start() - 1, 0) : match.end() + 1]
        return character if _SHAPED_BY_JOINERS.search(neighbourhood) else ""
    return _LIGATURES.get(character, "")


def is_right_to_left(text: str) -> bool:
    """Return whether most of a text's letters run from right to left."""
    directions = Counter(map(unicodedata.bidirectional, text))
    return directions["R"] + directions["AL"] > directions["L"]
