"""Fits heads that let an encoder advise a tokeniser, and keeps those that clearly help on held-out text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np

from arcsweep.annotation.sentence import Sentence
from arcsweep.evaluation.raw_text import SENTENCE_WORTH, segmentation_f1, segmentation_score
from arcsweep.nn.pieces import PieceBatch
from arcsweep.nn.stored_encoders import StoredEncoder
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.advice import Adviser, Heads
from arcsweep.tokeniser.advice.questions import CutChoice
from arcsweep.tokeniser.advice.training import fit_heads
from arcsweep.tokeniser.training import fit_tokeniser
from arcsweep.treebank import Floats

SHARES = (0.3, 0.5, 0.7, 0.9)  # Those that are tried for each head.
PASSAGES = 12  # The held-out text is scored in so many parts, whose spread says how sure a gain is.
LEAST_GAIN = 0.2  # In points of `segmentation_score`. A smaller gain is not worth reading each text twice.
LEAST_STANDARD_ERRORS = 2
DEV_SHARE = 4  # For each dev word that is read, so many training words may be.
SAMPLED_RUNS = 40  # A sample is so many runs of consecutive sentences.


def learn_advice(
    tokeniser: Tokeniser, encoder: StoredEncoder, train: Sequence[Sentence], dev: Sequence[Sentence], most_words: int
) -> Heads | None:
    """Return the heads that clearly help a tokeniser, or None if none does.

    Args:
        tokeniser: It has no adviser.
        encoder: The encoder that the heads are to read.
        train: The sentences that the heads learn from.
        dev: Sentences that the tokeniser has not learnt from. With none, the last fifth of `train` stands in, and
            judges a tokeniser and heads that learn from the rest.
        most_words: About the most training words that the encoder may read. A larger treebank is sampled.
    """
    train = _sample(train, most_words)
    if dev:
        return _fit_and_choose(tokeniser, encoder, train, _sample(dev, most_words // DEV_SHARE))
    fifth = len(train) // 5
    if fifth < PASSAGES:
        return None
    rest = train[:-fifth]
    trial = _fit_and_choose(fit_tokeniser(rest), encoder, rest, train[-fifth:])
    if not trial:
        return None
    heads = fit_heads(tokeniser, encoder, train, list(trial.shares))
    return Heads(heads, {choice: trial.shares[choice] for choice in heads}) if heads else None


def _sample(sentences: Sequence[Sentence], most_words: int) -> list[Sentence]:
    """Return evenly spread runs of the sentences, which have about `most_words` words at most."""
    share = most_words / max(sum(len(sentence.words) for sentence in sentences), 1)
    period = max(len(sentences) // SAMPLED_RUNS, round(1 / share), 1)
    return [sentence for index, sentence in enumerate(sentences) if index % period < share * period]


def _fit_and_choose(
    tokeniser: Tokeniser, encoder: StoredEncoder, train: Sequence[Sentence], dev: Sequence[Sentence]
) -> Heads | None:
    """Try each head in turn beside those that have been kept, at the share that suits it best."""
    if len(dev) < PASSAGES:
        return None
    heads = fit_heads(tokeniser, encoder, train, _choices_with_room(tokeniser, dev))
    edges = np.linspace(0, len(dev), PASSAGES + 1).astype(int)
    passages = [dev[start:end] for start, end in pairwise(edges)]
    remembering = _RememberingEncoder(encoder)

    def with_shares(shares: dict[CutChoice, float]) -> Heads:
        return Heads({choice: heads[choice] for choice in shares}, shares)

    def scores_with(shares: dict[CutChoice, float]) -> Floats:
        advised = tokeniser.advised_by(Adviser(with_shares(shares), remembering))
        return np.array([segmentation_score(advised, passage) for passage in passages])

    kept: dict[CutChoice, float] = {}
    for choice in heads:
        before = scores_with(kept)
        gains = {share: scores_with(kept | {choice: share}) - before for share in SHARES}
        best_share = max(gains, key=lambda share: gains[share].mean())
        if _is_clear(gains[best_share]):
            kept[choice] = best_share
    return with_shares(kept) if kept else None


def _choices_with_room(tokeniser: Tokeniser, dev: Sequence[Sentence]) -> list[CutChoice]:
    """Return the choices for which a head would gain enough if it mended half of the tokeniser's errors."""
    f1 = segmentation_f1(tokeniser, dev)
    if not f1:
        return []
    losses = dict.fromkeys(CutChoice, 100 - f1["Words"])
    losses[CutChoice.SENTENCES] = SENTENCE_WORTH * (100 - f1["Sentences"])
    return [choice for choice, loss in losses.items() if loss / 2 >= LEAST_GAIN]


def _is_clear(gains: Floats) -> bool:
    """Say whether the (n_passages,) gains are large enough on average, and more than chance."""
    standard_error = gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.mean() >= max(LEAST_GAIN, LEAST_STANDARD_ERRORS * standard_error))


@dataclass(frozen=True)
class _RememberingEncoder:
    """An encoder that reads each passage only once, however often it is cut."""

    encoder: StoredEncoder
    _states: dict[tuple[tuple[int, ...], ...], Floats] = field(default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.encoder, name)

    def on(self, device: str) -> Self:
        """Return the encoder itself, which stays on the device that it was given on."""
        return self

    def words(self, batch: PieceBatch) -> Floats:
        key = tuple(map(tuple, batch.windows))
        if key not in self._states:
            self._states[key] = self.encoder.words(batch)
        return self._states[key]
