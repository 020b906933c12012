"""An *adviser*: small networks over a parser's encoder, whose logits are mixed into those of a tokeniser.

`states` reads raw text through the encoder, and `questions` says what a head sees of it. `training` fits the heads.
`arcsweep.evaluation.advice` keeps those that help.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.files.integrity import check_fit
from arcsweep.nn.stored_encoders import StoredEncoder
from arcsweep.tokeniser.advice.questions import CutChoice, Questions, about_places, about_readings
from arcsweep.tokeniser.advice.states import PieceStates
from arcsweep.tokeniser.characters import Characters
from arcsweep.tokeniser.multiword.edits import CandidateReadings, TokenEdits
from arcsweep.tokeniser.sequences import Array
from arcsweep.tokeniser.tokens import TokenArrays

MOST_TRAINING_WORDS = 64_000  # Of a larger treebank, the heads learn from a sample.


@dataclass(frozen=True)
class Head:
    """A classifier with one hidden layer, for one of a tokeniser's choices.

    Attributes:
        from_states: (n_anchors, width, hidden) the weights of each piece that a question reads.
        from_symbols: (n_rows, hidden), where `n_rows` is a power of two. A symbol's low bits pick its row.
        hidden_bias: (hidden,).
        to_classes: (hidden, n_classes).
        class_bias: (n_classes,).
    """

    from_states: Array
    from_symbols: Array
    hidden_bias: Array
    to_classes: Array
    class_bias: Array

    def logits(self, states: PieceStates, questions: Questions) -> Array:
        """Return (n_questions, n_classes) logits."""
        hidden = np.tile(self.hidden_bias, (questions.pieces.shape[1], 1))
        for weights, pieces in zip(self.from_states, questions.pieces, strict=True):
            hidden += states.times(weights)[pieces]
        for symbols in questions.symbols:
            hidden += self.from_symbols[symbols & (len(self.from_symbols) - 1)]
        # Unlike BLAS, `einsum` rounds a row in one way however many there are.
        logits: Array = np.einsum("qh,hc->qc", np.maximum(hidden, 0), self.to_classes) + self.class_bias
        return logits


_HEAD_ARRAYS = [array.name for array in fields(Head)]


@dataclass(frozen=True)
class Heads:
    """All of an adviser but its encoder. They fit only the encoder and the tokeniser that they were trained for.

    Attributes:
        by_choice: The head of each choice that is advised on.
        shares: The share of each such choice's logits that is its head's. The rest is the tokeniser's own.
    """

    by_choice: dict[CutChoice, Head]
    shares: dict[CutChoice, float]

    def save(self, path: Path) -> None:
        """Write them as one safetensors file."""
        arrays = {
            f"{choice}.{name}": getattr(head, name) for choice, head in self.by_choice.items() for name in _HEAD_ARRAYS
        }
        save_arrays(path, arrays, shares=self.shares)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file that `save` wrote."""
        arrays, facts = load_arrays(path)
        shares = {CutChoice(choice): share for choice, share in facts["shares"].items()}
        return cls({choice: Head(*(arrays[f"{choice}.{name}"] for name in _HEAD_ARRAYS)) for choice in shares}, shares)


@dataclass(frozen=True)
class Adviser:
    """Heads, with the encoder that they read and the device on which that computes."""

    heads: Heads
    encoder: StoredEncoder
    device: str = "cpu"

    def __post_init__(self) -> None:
        for head in self.heads.by_choice.values():
            check_fit("the tokeniser's adviser", head.from_states.shape[1], "the encoder", self.encoder.width)


class TextAdvice:
    """What an adviser says of one text. The encoder reads the text only once a head is asked something.

    With no adviser, or no head for a choice, each method returns the logits that it is given.
    """

    def __init__(self, adviser: Adviser | None, source: str, text: Characters) -> None:
        self._adviser = adviser
        self._heads = adviser.heads if adviser else Heads({}, {})
        self._source = source
        self._text = text

    def on_places(self, choice: CutChoice, places: Array, logits: Array) -> Array:
        """Return the (n_places, n_classes) logits of a choice before some items, with the head's mixed in."""
        if choice not in self._heads.shares or not len(places):
            return logits
        questions = about_places(self._states, self._text, places)
        return self._mixed(choice, logits, self._heads.by_choice[choice].logits(self._states, questions))

    def on_readings(
        self, edits: TokenEdits, tokens: TokenArrays, candidates: CandidateReadings, logits: Array
    ) -> Array:
        """Return the (n_candidates,) logits of some ways to read tokens, with the head's mixed in."""
        if CutChoice.READINGS not in self._heads.shares:
            return logits
        questions = about_readings(self._states, edits, tokens, candidates)
        wrong, right = self._heads.by_choice[CutChoice.READINGS].logits(self._states, questions).T
        return self._mixed(CutChoice.READINGS, logits, right - wrong)

    def _mixed(self, choice: CutChoice, own: Array, advised: Array) -> Array:
        share = self._heads.shares[choice]
        return (1 - share) * own + share * advised

    @cached_property
    def _states(self) -> PieceStates:
        assert self._adviser
        return PieceStates.read(self._adviser.encoder.on(self._adviser.device), self._source, self._text)
