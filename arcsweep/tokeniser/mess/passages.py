"""Rewrites a treebank's text passage by passage, each in a manner that is drawn at random."""

from collections.abc import Iterator, Sequence
from random import Random

from arcsweep.tokeniser.mess import layout, wording
from arcsweep.tokeniser.mess.conventions import Conventions
from arcsweep.tokeniser.mess.wording import Pieces
from arcsweep.tokeniser.spelling import BREAK_PIECE, SPACE_PIECE, SentencePieces

PASSAGE_SENTENCES = (2, 8)  # The fewest and the most.
# The weight of each manner.
CASINGS = {"as written": 15, "lower starts": 2, "lower": 1, "title": 1, "upper": 1}
LAYOUTS = {"prose": 8, "wrapped": 4, "a sentence a line": 4, "headings": 4, "names of things": 1}
STOPS = {"as written": 1, "left out": 2, "no space after": 3, "faces": 2}
FACE_SHARE = 0.7  # In a passage with faces, this share of the sentences have one.


def messy_pieces(sentences: Sequence[SentencePieces], conventions: Conventions, rng: Random) -> Pieces:
    """Return the pieces of a text that has these sentences, written with less care or in other ways."""
    pieces = []
    for passage in _passages(sentences, rng):
        pieces.append(BREAK_PIECE)
        pieces += _rewritten(passage, conventions, rng)
    return pieces


def _passages(sentences: Sequence[SentencePieces], rng: Random) -> Iterator[Sequence[SentencePieces]]:
    start = 0
    while start < len(sentences):
        end = start + rng.randint(*PASSAGE_SENTENCES)
        yield sentences[start:end]
        start = end


def _rewritten(passage: Sequence[SentencePieces], conventions: Conventions, rng: Random) -> Pieces:
    casing = _draw(CASINGS, rng)
    sentences = [_reworded(sentence.pieces, casing, conventions, rng) for sentence in passage]
    match _draw(LAYOUTS, rng):
        case "a sentence a line":
            return layout.a_sentence_a_line(sentences, rng)
        case "names of things":
            return layout.a_sentence_a_line([wording.first_noun_phrase(sentence) for sentence in sentences], rng)
        case "headings":
            return layout.under_headings(sentences, rng)
        case "wrapped":
            return layout.wrapped(_prose(passage, sentences, "as written", rng), rng)
        case _:
            return _prose(passage, sentences, _draw(STOPS, rng), rng)


def _reworded(pieces: Pieces, casing: str, conventions: Conventions, rng: Random) -> Pieces:
    pieces = wording.with_abbreviations(pieces, conventions, rng)
    pieces = wording.with_inner_dots(pieces, conventions, rng)
    if conventions.splits_units:
        pieces = wording.with_units(pieces, rng)
    match casing:
        case "lower starts":
            return wording.with_lower_start(pieces)
        case "lower":
            return wording.recased(pieces, str.lower)
        case "title":
            return wording.recased(pieces, str.capitalize)
        case "upper":
            return wording.recased(pieces, str.upper)
        case _:
            return pieces


def _prose(passage: Sequence[SentencePieces], sentences: Sequence[Pieces], stops: str, rng: Random) -> Pieces:
    """Join the reworded `sentences` of a passage in the treebank's own paragraphs, with this manner of `STOPS`."""
    pieces: Pieces = []
    for original, sentence in zip(passage, sentences, strict=True):
        if stops == "left out":
            sentence = wording.without_stop(sentence)
        elif stops == "faces" and rng.random() < FACE_SHARE:
            sentence = wording.with_face(sentence, rng)
        elif stops == "no space after" and _is_space_after_stop(pieces) and sentence[0].text[0].isalpha():
            pieces.pop()
        if original.opens_paragraph:
            pieces.append(BREAK_PIECE)
        pieces += sentence
        if original.has_space_after:
            pieces.append(SPACE_PIECE)
    return pieces


def _is_space_after_stop(pieces: Pieces) -> bool:
    return len(pieces) > 1 and pieces[-1] == SPACE_PIECE and pieces[-2].text in (".", "!", "?")


def _draw(weights: dict[str, int], rng: Random) -> str:
    (manner,) = rng.choices(list(weights), list(weights.values()))
    return manner
