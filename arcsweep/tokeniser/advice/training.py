"""Fits an adviser's heads on the text that a treebank's tokens spell. The encoder does not change.

The heads never see the tokeniser's own logits, which on its training text are far better than on any other.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from arcsweep.annotation.sentence import Sentence
from arcsweep.nn.dropout import Dropout
from arcsweep.nn.loop import TrainingLoop, TrainingStep
from arcsweep.nn.schedules import linear_decay
from arcsweep.nn.stored_encoders import StoredEncoder
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.advice import Head
from arcsweep.tokeniser.advice.questions import CutChoice, Questions, about_places, about_readings
from arcsweep.tokeniser.advice.states import PieceStates
from arcsweep.tokeniser.characters import PARAGRAPH, SPACE
from arcsweep.tokeniser.gold_text import GoldText
from arcsweep.tokeniser.joining import after_spaces
from arcsweep.tokeniser.labels import SENTENCE, TOKEN
from arcsweep.tokeniser.multiword.training import marked_candidates
from arcsweep.tokeniser.sequences import Array, previous_values
from arcsweep.tokeniser.training import cut_into_folds

HIDDEN = 64
SYMBOL_ROWS = 2**14
BATCH = 256
EPOCHS = 6
LEAST_STEPS = 600
MOST_STEPS = 3_000
LEARNING_RATE = 3e-3
SYMBOL_RATE = 10  # Most symbols are rare, and learn so many times as fast.
WEIGHT_DECAY = 0.1
DROPOUT = 0.3


class _Answered(NamedTuple):
    questions: Questions
    answers: Array  # (n_questions,) the right classes.


def fit_heads(
    tokeniser: Tokeniser,
    encoder: StoredEncoder,
    sentences: Sequence[Sentence],
    choices: Sequence[CutChoice],
    seed: int = 0,
) -> dict[CutChoice, Head]:
    """Fit a head for each of some choices, but for those that the tokeniser or the text never has to make."""
    if not choices:
        return {}
    (gold,) = cut_into_folds([sentence for sentence in sentences if sentence.words], 1)
    states = PieceStates.read(encoder, gold.source, gold.text)
    return {
        choice: _fit_head(states.vectors, answered, choice.n_classes, seed)
        for choice, answered in _answered_questions(tokeniser, gold, states)
        if choice in choices and len(np.unique(answered.answers)) > 1
    }


def _answered_questions(
    tokeniser: Tokeniser, gold: GoldText, states: PieceStates
) -> Iterator[tuple[CutChoice, _Answered]]:
    text = gold.text
    is_visible = text.kinds > SPACE
    inner = np.flatnonzero(is_visible & previous_values(is_visible))
    yield CutChoice.CUTS, _Answered(about_places(states, text, inner), np.minimum(gold.labels[inner], TOKEN))
    if tokeniser.splitter:
        candidates, is_right = marked_candidates(tokeniser.splitter, gold)
        questions = about_readings(states, tokeniser.splitter.edits, gold.tokens, candidates)
        yield CutChoice.READINGS, _Answered(questions, is_right)
    if tokeniser.joiner:
        spaced = gold.tokens.starts[after_spaces(gold.tokens)]
        yield CutChoice.JOINS, _Answered(about_places(states, text, spaced), gold.is_joined[spaced])
    starts = gold.tokens.starts
    starts = starts[is_visible[starts] & (text.kinds[starts - 1] != PARAGRAPH)]
    yield CutChoice.SENTENCES, _Answered(about_places(states, text, starts), gold.labels[starts] == SENTENCE)


class _HeadNetwork(nn.Module):
    """A `Head` as torch trains it, on states that have been standardised."""

    def __init__(self, n_anchors: int, width: int, n_classes: int) -> None:
        super().__init__()
        self.from_states = nn.Linear(n_anchors * width, HIDDEN)
        self.from_symbols = nn.Parameter(torch.zeros(SYMBOL_ROWS, HIDDEN))
        self.to_classes = nn.Linear(HIDDEN, n_classes)
        self.dropout = Dropout(DROPOUT)

    def forward(self, states: Tensor, rows: Tensor) -> Tensor:
        """Turn (batch, n_anchors, width) states and (batch, n_templates) rows into (batch, n_classes) logits."""
        symbols = nn.functional.embedding_bag(rows, self.from_symbols, mode="sum")
        hidden = self.from_states(self.dropout(states.flatten(1))) + symbols
        logits: Tensor = self.to_classes(self.dropout(hidden.relu()))
        return logits

    def as_head(self, mean: Array, scale: Array) -> Head:
        """Return the head for states as the encoder gives them, of which these are the (width,) mean and scale."""
        weights = {name: weight.numpy() for name, weight in self.state_dict().items()}
        from_states = weights["from_states.weight"].T.reshape(-1, len(mean), HIDDEN) / scale[:, None]
        return Head(
            from_states=np.ascontiguousarray(from_states),
            from_symbols=weights["from_symbols"].astype(np.float16),
            hidden_bias=weights["from_states.bias"] - (mean @ from_states).sum(0),
            to_classes=weights["to_classes.weight"].T.copy(),
            class_bias=weights["to_classes.bias"],
        )


class _HeadTask:
    """The random batches and the loss of a head, as one epoch. `states` is (n_pieces, width), and standardised."""

    def __init__(self, states: Array, answered: _Answered, n_classes: int) -> None:
        self._states = torch.from_numpy(states)
        self._pieces = torch.from_numpy(answered.questions.pieces.T.copy())
        self._rows = torch.from_numpy((answered.questions.symbols.T % SYMBOL_ROWS).astype(np.int64))
        self._answers = torch.from_numpy(answered.answers.astype(np.int64))
        self.network = _HeadNetwork(self._pieces.shape[1], states.shape[1], n_classes)

    def steps(self, epoch: int, rng: np.random.Generator) -> Iterator[TrainingStep[Tensor]]:
        count = min(max(EPOCHS * len(self._answers) // BATCH, LEAST_STEPS), MOST_STEPS)
        for number, batch in enumerate(torch.randint(len(self._answers), (count, BATCH))):
            yield TrainingStep([batch], progress=number / count, examples=BATCH, loss_divisor=BATCH)

    def loss(self, batch: Tensor) -> Tensor:
        logits = self.network(self._states[self._pieces[batch]], self._rows[batch])
        return nn.functional.cross_entropy(logits, self._answers[batch], reduction="sum")


def _fit_head(vectors: Array, answered: _Answered, n_classes: int, seed: int) -> Head:
    """Fit a head by AdamW, given the (n_pieces, width) states of the text."""
    torch.manual_seed(seed)
    mean = vectors.mean(0)
    scale = vectors.std(0) + np.float32(1e-3)
    task = _HeadTask((vectors - mean) / scale, answered, n_classes)
    network = task.network
    groups: list[dict[str, Any]] = [
        {"params": [network.from_symbols], "scale": SYMBOL_RATE},
        {"params": [*network.from_states.parameters(), *network.to_classes.parameters()]},
    ]
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    loop = TrainingLoop(network, [optimiser], linear_decay, epochs=1, seed=seed, resumable=False, allows_bfloat16=False)
    next(loop.run(task))
    return network.as_head(mean, scale)
