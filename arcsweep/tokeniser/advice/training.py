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
from arcsweep.nn.stored_encoders import StoredEncoder
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.advice import Head
from arcsweep.tokeniser.advice.questions import Choice, Questions, about_places, about_readings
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


class _Lesson(NamedTuple):
    questions: Questions
    answers: Array  # (n_questions,) the right classes.


def fit_heads(
    tokeniser: Tokeniser,
    encoder: StoredEncoder,
    sentences: Sequence[Sentence],
    choices: Sequence[Choice],
    seed: int = 0,
) -> dict[Choice, Head]:
    """Fit a head for each of some choices, but for those that the tokeniser or the text never has to make."""
    if not choices:
        return {}
    (gold,) = cut_into_folds([sentence for sentence in sentences if sentence.words], 1)
    states = PieceStates.read(encoder, gold.source, gold.text)
    return {
        choice: _fit_head(states.vectors, lesson, choice.n_classes, seed)
        for choice, lesson in _lessons(tokeniser, gold, states)
        if choice in choices and len(np.unique(lesson.answers)) > 1
    }


def _lessons(tokeniser: Tokeniser, gold: GoldText, states: PieceStates) -> Iterator[tuple[Choice, _Lesson]]:
    text = gold.text
    is_visible = text.kinds > SPACE
    inner = np.flatnonzero(is_visible & previous_values(is_visible))
    yield Choice.CUTS, _Lesson(about_places(states, text, inner), np.minimum(gold.labels[inner], TOKEN))
    if tokeniser.splitter:
        candidates, is_right = marked_candidates(tokeniser.splitter, gold)
        questions = about_readings(states, tokeniser.splitter.edits, gold.tokens, candidates)
        yield Choice.READINGS, _Lesson(questions, is_right)
    if tokeniser.joiner:
        spaced = gold.tokens.starts[after_spaces(gold.tokens)]
        yield Choice.JOINS, _Lesson(about_places(states, text, spaced), gold.is_joined[spaced])
    starts = gold.tokens.starts
    starts = starts[is_visible[starts] & (text.kinds[starts - 1] != PARAGRAPH)]
    yield Choice.SENTENCES, _Lesson(about_places(states, text, starts), gold.labels[starts] == SENTENCE)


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


def _fit_head(vectors: Array, lesson: _Lesson, n_classes: int, seed: int) -> Head:
    """Fit a head by AdamW, given the (n_pieces, width) states of the text."""
    torch.manual_seed(seed)
    mean = vectors.mean(0)
    scale = vectors.std(0) + np.float32(1e-3)
    states = torch.from_numpy((vectors - mean) / scale)
    pieces = torch.from_numpy(lesson.questions.pieces.T.copy())
    rows = torch.from_numpy((lesson.questions.symbols.T % SYMBOL_ROWS).astype(np.int64))
    answers = torch.from_numpy(lesson.answers.astype(np.int64))

    network = _HeadNetwork(pieces.shape[1], len(mean), n_classes)
    steps = min(max(EPOCHS * len(answers) // BATCH, LEAST_STEPS), MOST_STEPS)
    groups: list[dict[str, Any]] = [
        {"params": [network.from_symbols], "lr": LEARNING_RATE * SYMBOL_RATE},
        {"params": [*network.from_states.parameters(), *network.to_classes.parameters()]},
    ]
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for batch in torch.randint(len(answers), (steps, BATCH)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(states[pieces[batch]], rows[batch]), answers[batch]).backward()
        optimiser.step()
        schedule.step()
    return network.as_head(mean, scale)
