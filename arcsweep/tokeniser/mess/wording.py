"""Changes to the words and the stops of a sentence. Each takes the sentence's pieces, and returns the new ones."""

from collections.abc import Callable
from itertools import pairwise
from random import Random
from string import ascii_lowercase, digits

from arcsweep.tokeniser.labels import GAP, SENTENCE, TOKEN
from arcsweep.tokeniser.mess.conventions import Conventions
from arcsweep.tokeniser.spelling import SPACE_PIECE, GoldPiece

Pieces = list[GoldPiece]

FULL_STOPS = ".。।۔։።"
FACES = ["😀", "😀", "😀", "😀😀", ":)", ":(", ";)", ":-)", ":D"]  # The sentence classifier sees all emoji as one.
# The chances that a word is abbreviated: before a number, as a title before a name, and anywhere else.
ABBREVIATED_BEFORE_NUMBER = 0.7
ABBREVIATED_TITLE = 0.2
ABBREVIATED_ELSEWHERE = 0.015
FILE_NAME_SHARE = 0.01  # The share of nouns that become the names of files.
DECIMAL_SHARE = 0.1  # The share of whole numbers that get decimals.
NAME_SHARE = 0.3  # The share of single digits before nouns that become names such as "3D".

_VOWELS = "aeiouyàáâäåèéêëìíîïıòóôöøùúûüаеиоуыэюяαεηιουω"


def recased(pieces: Pieces, recase: Callable[[str], str]) -> Pieces:
    """Change the case of every word."""
    return [GoldPiece(recase(piece.text), piece.label, piece.tag) for piece in pieces]


def with_lower_start(pieces: Pieces) -> Pieces:
    """Put the first word in lower case, unless it is a name."""
    first, *others = pieces
    return pieces if first.tag == "PROPN" else [first._replace(text=first.text.lower()), *others]


def without_stop(pieces: Pieces) -> Pieces:
    """Leave out a final full stop."""
    if len(pieces) < 2 or pieces[-1].text not in FULL_STOPS:
        return pieces
    return pieces[:-2] if pieces[-2].label == GAP else pieces[:-1]


def first_noun_phrase(pieces: Pieces) -> Pieces:
    """Cut the sentence down to its first noun, with any adjective just before it. One with no noun stays whole."""
    for index, piece in enumerate(pieces):
        if piece.tag == "NOUN":
            has_adjective = index > 1 and pieces[index - 2].tag == "ADJ" and pieces[index - 1].label == GAP
            first, *others = pieces[index - 2 * has_adjective : index + 1]
            return [first._replace(label=SENTENCE), *others]
    return pieces


def with_face(pieces: Pieces, rng: Random) -> Pieces:
    """Add an emoji or an emoticon: after the stop, in its place, or now and then inside the sentence."""
    face = [SPACE_PIECE, GoldPiece(rng.choice(FACES), TOKEN)]
    after_phrases = [index + 1 for index, piece in enumerate(pieces[:-2]) if piece.tag in ("NOUN", "ADJ", "VERB")]
    inner_places = [place for place in after_phrases if pieces[place].label == GAP]
    if inner_places and rng.random() < 0.2:
        place = rng.choice(inner_places)
        return pieces[:place] + face + pieces[place:]
    return (without_stop(pieces) if rng.random() < 0.6 else pieces) + face


def with_abbreviations(pieces: Pieces, conventions: Conventions, rng: Random) -> Pieces:
    """Shorten a few words that come before another word and not after a name, and give each a full stop."""
    changed: Pieces = []
    for piece, gap, following in zip(pieces, pieces[1:], pieces[2:], strict=False):
        may_shorten = gap.label == GAP and len(piece.text) > 4 and piece.text.isalpha() and piece.text[-1].islower()
        follows_name = len(changed) > 1 and changed[-2].tag == "PROPN"
        if not may_shorten or follows_name or rng.random() >= _abbreviation_chance(piece, following):
            changed.append(piece)
            continue
        short = _shortened(piece.text, rng.choice([2, 3, 3, 3, 4, 4, 5, 6]), rng)
        if short.lower() in conventions.common_words:
            changed.append(piece)
            continue
        if following.tag == "NUM" and rng.random() < 0.4:
            short = short.capitalize()
        if conventions.splits_abbreviations:
            changed += [piece._replace(text=short), GoldPiece(".", TOKEN)]
        else:
            changed.append(piece._replace(text=f"{short}."))
    return changed + pieces[len(pieces) - 2 :] if len(pieces) > 2 else pieces


def with_inner_dots(pieces: Pieces, conventions: Conventions, rng: Random) -> Pieces:
    """Turn a few nouns into the names of files, and a few numbers into decimals, so that not every dot is a stop."""
    changed = list(pieces)
    for index, piece in enumerate(pieces):
        if piece.tag == "NOUN" and rng.random() < FILE_NAME_SHARE and piece.text.isascii() and piece.text.isalpha():
            extension = "".join(rng.choices(ascii_lowercase, k=rng.choice([2, 3, 3, 3, 4])))
            if extension not in conventions.common_words:
                changed[index] = piece._replace(text=f"{piece.text}.{extension}")
        elif piece.text.isdigit() and rng.random() < DECIMAL_SHARE:
            decimals = "".join(rng.choices(digits, k=rng.randint(1, 3)))
            changed[index] = piece._replace(text=f"{piece.text}.{decimals}")
    return changed


def with_units(pieces: Pieces, rng: Random) -> Pieces:
    """Turn each noun that follows a number and a space into a unit that touches the number, as in "23kg".

    After one digit it may instead become part of a name, as in "3D", which is one token.
    """
    changed = pieces[:1]
    for previous, piece in pairwise(pieces):
        follows_number = previous.label == GAP and len(changed) > 1 and changed[-2].text[-1].isdigit()
        if not (follows_number and piece.tag == "NOUN" and piece.text.isalpha()):
            changed.append(piece)
        elif len(changed[-2].text) == 1 and rng.random() < NAME_SHARE:
            changed[-2:] = [changed[-2]._replace(text=changed[-2].text + piece.text[0].upper())]
        else:
            letters = piece.text[0] + "".join(rng.choices(piece.text, k=rng.choice([1, 1, 1, 2])))
            recase = rng.choice([str.lower, str.lower, str.upper, str.title])
            changed[-1] = piece._replace(text=recase(letters))
    return changed


def _abbreviation_chance(piece: GoldPiece, following: GoldPiece) -> float:
    if following.text[0].isdigit():
        return ABBREVIATED_BEFORE_NUMBER
    if following.tag == "PROPN" and piece.text[0].isupper():
        return ABBREVIATED_TITLE if piece.tag in ("NOUN", "PROPN") else 0
    return ABBREVIATED_ELSEWHERE if following.text[0].islower() else 0


def _shortened(word: str, length: int, rng: Random) -> str:
    """Return at most so many letters of a word: its first up to a consonant, or now and then its consonants."""
    if rng.random() < 0.2:
        consonants = [letter for letter in word[1:] if letter not in _VOWELS]
        return word[0] + "".join(consonants[: min(length, 4) - 1])
    return word[0] + word[1 : min(length, len(word) - 2)].rstrip(_VOWELS)
