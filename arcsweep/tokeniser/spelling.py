"""Spells gold sentences out as words and gaps, from which the texts that the tokeniser learns from are made."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from arcsweep.annotation.plain import plain_form
from arcsweep.annotation.sentence import FORM, MISC, UPOS, XPOS, Sentence, opens_paragraph, surface_tokens
from arcsweep.tokeniser.characters import PARAGRAPH_BREAK
from arcsweep.tokeniser.labels import GAP, SENTENCE, TOKEN, WORD
from arcsweep.tokeniser.spacing import NO_SPACE_AFTER

# The characters that the Penn Treebank's escapes stand for.
_PENN = {"``": "“", "''": "”", "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_NO_SPACE_BEFORE_IT = re.compile(r"[.,;:!?%)\]}”’»…]+|['’][a-z]{0,2}|n['’]t|-", re.IGNORECASE)
_NO_SPACE_AFTER_IT = re.compile(r"[(\[{“‘«$£#¿¡-]")


class GoldPiece(NamedTuple):
    """A word or a gap of the running text."""

    text: str
    label: int
    tag: str = "_"
    fine_tag: str = "_"


SPACE_PIECE = GoldPiece(" ", GAP)
BREAK_PIECE = GoldPiece(PARAGRAPH_BREAK, GAP)


class SentencePieces(NamedTuple):
    """A gold sentence as running text."""

    pieces: list[GoldPiece]  # Its words, and the gaps between them. A token that its words do not spell is one piece.
    opens_paragraph: bool
    has_space_after: bool


def spell(sentence: Sentence, has_spacing: bool) -> SentencePieces:
    """Spell a sentence out plainly. If its treebank does not mark spaces, as `has_spacing` says, they are guessed."""
    tokens = list(surface_tokens(sentence))
    forms = [plain_form(_PENN.get(token[FORM], token[FORM])) for token, _ in tokens]
    spaces = [NO_SPACE_AFTER not in token[MISC] for token, _ in tokens] if has_spacing else _guess_spaces(forms)
    pieces = []
    label = SENTENCE
    for form, (_, words), has_space_after in zip(forms, tokens, spaces, strict=True):
        parts = [plain_form(word[FORM]) for word in words]
        if "".join(parts) != form:
            parts = [form]
        for part, word in zip(parts, words, strict=False):
            fine_tag = word[UPOS] if word[XPOS] == "_" else word[XPOS]
            pieces.append(GoldPiece(part, label, word[UPOS], fine_tag))
            label = WORD
        label = TOKEN
        if has_space_after:
            pieces.append(SPACE_PIECE)
    if spaces[-1]:
        pieces.pop()
    return SentencePieces(pieces, opens_paragraph(sentence), has_space_after=spaces[-1])


def running_text(sentences: Iterable[SentencePieces]) -> list[GoldPiece]:
    """Return the pieces of some sentences, with the gaps that their treebank has between them."""
    pieces = []
    for sentence in sentences:
        if sentence.opens_paragraph:
            pieces.append(BREAK_PIECE)
        pieces += sentence.pieces
        if sentence.has_space_after:
            pieces.append(SPACE_PIECE)
    return pieces


def _guess_spaces(forms: list[str]) -> list[bool]:
    """Return whether a space follows each token, by the usual typography, for treebanks that do not say."""
    spaces = []
    is_quoting = False
    for form, following in pairwise(forms):
        if form == '"':
            is_quoting = not is_quoting
        touch = (
            _is_written_without_spaces(form[-1])
            or _is_written_without_spaces(following[0])
            or (is_quoting and '"' in (form, following))
            or _NO_SPACE_AFTER_IT.fullmatch(form)
            or _NO_SPACE_BEFORE_IT.fullmatch(following)
        )
        spaces.append(not touch)
    return [*spaces, True]


def _is_written_without_spaces(character: str) -> bool:
    is_hangul = "가" <= character <= "힣"
    return unicodedata.east_asian_width(character) in "WF" and not is_hangul
