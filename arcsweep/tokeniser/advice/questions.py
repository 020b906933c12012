"""What an adviser's heads are asked, and what they see beside the encoder's states.

Saved weights are indexed by these hashes, so a change to a template needs a new model format.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from arcsweep.tokeniser.advice.states import PieceStates
from arcsweep.tokeniser.characters import SPACE, Characters
from arcsweep.tokeniser.hashing import hash_features
from arcsweep.tokeniser.multiword.edits import CandidateReadings, TokenEdits
from arcsweep.tokeniser.sequences import Array
from arcsweep.tokeniser.tokens import TokenArrays

# `hash_features` explains the notation, and `PieceStates` the columns.
PLACE_TEMPLATES = "code-2 code-1 code0 code1 before0,after0 piece0,before0"
READING_TEMPLATES = "opening0 closing0 opening0,closing0"


class CutChoice(StrEnum):
    """The choices of a tokeniser that an encoder can advise on, in the order in which they are made."""

    CUTS = "cuts"  # Between two visible characters: `NOTHING`, `WORD` or `TOKEN`.
    READINGS = "readings"  # Of a way to read a token as words: wrong or right.
    JOINS = "joins"  # At a space: the word ends, or goes on.
    SENTENCES = "sentences"  # Before a token: the sentence goes on, or one starts.

    @property
    def n_classes(self) -> int:
        return 3 if self == CutChoice.CUTS else 2


class Questions(NamedTuple):
    """Some instances of one choice in a text."""

    pieces: Array  # (n_anchors, n_questions): the pieces whose states a head reads.
    symbols: Array  # (n_templates, n_questions) hashes of what else it sees.


def about_places(states: PieceStates, text: Characters, places: Array) -> Questions:
    """Ask about the boundaries before (n_places,) visible items, each of which has another before it in its paragraph.

    A head reads the piece on each side. That is the same piece twice if the boundary is inside one.
    """
    before = places - 1 - (text.kinds[places - 1] == SPACE)
    return Questions(states.piece_of_item[[before, places]], hash_features(states.columns, PLACE_TEMPLATES, places))


def about_readings(
    states: PieceStates, edits: TokenEdits, tokens: TokenArrays, candidates: CandidateReadings
) -> Questions:
    """Ask about ways to read tokens. A head reads a token's first and last pieces, and that where its stem starts."""
    starts = tokens.starts[candidates.tokens]
    lasts = tokens.ends[candidates.tokens] - 1
    stem_starts = np.minimum(edits.stems(tokens, candidates)[0], lasts)
    affixes = {"opening": candidates.openings, "closing": candidates.closings}
    of_affixes = hash_features(affixes, READING_TEMPLATES, np.arange(len(starts)))
    of_stems = hash_features(states.columns, PLACE_TEMPLATES, stem_starts)
    return Questions(states.piece_of_item[[starts, stem_starts, lasts]], np.concatenate([of_affixes, of_stems]))
