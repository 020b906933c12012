"""What is usual in a treebank's arcs. It stands in for the scores of a parser that gives none."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel

from arcsweep.grammar.rulebook import TAGS, tag_number
from arcsweep.scores import Flags, Indices, LabelScores, highest, log_softmax
from arcsweep.treebank import Floats, Ints, Treebank

REACH = 6  # Heads are looked for so many words to each side. Arcs that are longer count as of this length.
HABIT_SHARE = 0.002  # The habits' share in the labels of an arc that the parser made, beside the parser's own scores.
DOUBTFUL_HABIT_SHARE = 0.1  # What that share gains for an arc in which the parser has no confidence.
NEW_ARC_HABIT_SHARE = 0.5  # Their share for any other arc.
_SMOOTHING = 0.05
_LEAST_DOUBT = 1e-4


@dataclass(frozen=True, eq=False)
class _LogTables:
    """Log probabilities, with a column for each label."""

    by_tag: Floats  # Of the label, given the word's tag.
    by_head_tag: Floats  # Of the head's tag, given the label.
    by_offset: Floats  # Of the head's offset, given the label.


class ArcHabits(BaseModel, frozen=True):
    """How often each label came with each tag, with each tag of the head, and with each offset of the head.

    Each table has a row for each of `labels`. The root is a further tag of heads, and its offset is 0.
    """

    labels: list[str]
    tags: list[list[int]]
    head_tags: list[list[int]]
    offsets: list[list[int]]

    @classmethod
    def of(cls, bank: Treebank) -> Self:
        """Count the arcs of whole trees."""
        tags, head_tags, offsets = _describe_arcs(bank, np.arange(len(bank.heads)), bank.heads)

        def counts(values: Indices, n_values: int) -> list[list[int]]:
            table = np.zeros((len(bank.labels.values), n_values), np.int64)
            np.add.at(table, (bank.labels.codes, values), 1)
            return list(table.tolist())

        return cls(
            labels=bank.labels.values,
            tags=counts(tags, len(TAGS)),
            head_tags=counts(head_tags, len(TAGS) + 1),
            offsets=counts(offsets, 2 * REACH + 1),
        )

    def log_probabilities(self, bank: Treebank, words: Indices, heads: Ints) -> Floats:
        """Return (n, n_labels): the log probability of each label together with each of n arcs, by naive Bayes."""
        tables = self._log_tables
        tags, head_tags, offsets = _describe_arcs(bank, words, heads)
        joint: Floats = tables.by_tag[tags] + tables.by_head_tag[head_tags] + tables.by_offset[offsets]
        return joint

    @cached_property
    def _log_tables(self) -> _LogTables:
        tags, head_tags, offsets = (np.array(table, np.float32) for table in (self.tags, self.head_tags, self.offsets))
        by_offset = log_softmax(np.log(offsets + _SMOOTHING))
        # Only a label that the root's arc had may go there, and only one that another arc had may go elsewhere.
        is_from_root = np.arange(2 * REACH + 1) == REACH
        was_seen = np.where(is_from_root, offsets[:, [REACH]], offsets[:, ~is_from_root].sum(1, keepdims=True)) > 0
        by_offset[~was_seen] = -np.inf
        by_tag = log_softmax(np.log(tags.T + _SMOOTHING))
        return _LogTables(by_tag, log_softmax(np.log(head_tags + _SMOOTHING)).T, by_offset.T)


def _describe_arcs(bank: Treebank, words: Indices, heads: Ints) -> tuple[Indices, Indices, Indices]:
    """Return the columns of the three tables for the arcs to n words from their (n,) heads. Each is (n,)."""
    tags = np.array([tag_number(upos) for upos in bank.upos.values])
    offsets = np.where(heads > 0, heads - _positions(bank, words), 0)
    head_tags = np.where(heads > 0, tags[bank.upos.codes[words + offsets]], len(TAGS))
    return tags[bank.upos.codes[words]], head_tags, REACH + offsets.clip(-REACH, REACH)


def _positions(bank: Treebank, words: Indices) -> Indices:
    return np.asarray(words + 1 - bank.starts[bank.starts.searchsorted(words, "right") - 1])


@dataclass(frozen=True)
class HabitScores:
    """The `ArcScores` of a parse that came with no scores of other heads.

    A word's head has the parser's confidence, and the rest is shared among other heads as the habits say.

    Attributes:
        habits: Those of the training trees.
        parsed: The parse.
        confidence: (n_words,). The probability of each of its heads.
        own: The parser's scores of other labels, if it has any.
    """

    habits: ArcHabits
    parsed: Treebank
    confidence: Floats
    own: LabelScores | None

    @property
    def labels(self) -> list[str]:
        return self.habits.labels

    def best_heads(self, words: Indices, count: int) -> tuple[Ints, Floats]:
        others, is_possible = self._other_heads(words)
        rows, _ = is_possible.nonzero()
        joint = self.habits.log_probabilities(self.parsed, words[rows], others[is_possible])
        likelihoods = np.zeros(others.shape, np.float32)
        likelihoods[is_possible] = np.exp(joint).sum(1)
        shares = likelihoods / np.maximum(likelihoods.sum(1, keepdims=True), np.finfo(np.float32).tiny)

        confidence = self.confidence[words, None].clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
        heads = np.hstack([self.parsed.heads[words, None], others])
        with np.errstate(divide="ignore"):
            log_probabilities = np.log(np.hstack([confidence, (1 - confidence) * shares]))
        best = highest(log_probabilities, count)
        return np.take_along_axis(heads, best, 1), np.take_along_axis(log_probabilities, best, 1)

    def label_scores(self, words: Indices, heads: Ints) -> Floats:
        usual = log_softmax(self.habits.log_probabilities(self.parsed, words, heads))
        share_if_same = HABIT_SHARE + DOUBTFUL_HABIT_SHARE * (1 - self.confidence[words])
        shares = np.where(heads == self.parsed.heads[words], share_if_same, NEW_ARC_HABIT_SHARE)[:, None]
        mixed = shares * np.exp(usual) + (1 - shares) * self._own_labels(words) * np.isfinite(usual)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(mixed), np.float32)

    def _own_labels(self, words: Indices) -> Floats:
        """Return the parser's (n, n_labels) probabilities of labels. With no scores, it is sure of those it chose."""
        numbers = {label: number for number, label in enumerate(self.labels)}
        unlisted = len(numbers)
        probabilities = np.zeros((len(words), unlisted + 1), np.float32)
        chosen = self.parsed.labels.take(words).map(lambda label: numbers.get(label, unlisted))
        probabilities[np.arange(len(words)), chosen] = 1
        if self.own:
            rows = np.flatnonzero(self.parsed.heads[words] > 0)
            columns = [numbers.get(label, unlisted) for label in self.own.labels]
            probabilities[rows[:, None], columns] = np.exp(self.own.scores(words[rows]))
        return probabilities[:, :unlisted]

    def _other_heads(self, words: Indices) -> tuple[Ints, Flags]:
        """Return the nearby words and the head's own head, as (n, 2 × REACH + 1), with flags for those possible."""
        bank = self.parsed
        positions = _positions(bank, words)
        heads = bank.heads[words]
        nearby = positions[:, None] + np.delete(np.arange(-REACH, REACH + 1), REACH)
        lengths = bank.lengths[bank.starts.searchsorted(words, "right") - 1]
        is_near = (nearby > 0) & (nearby <= lengths[:, None]) & (nearby != heads[:, None])

        grandparents = bank.heads[words + np.where(heads > 0, heads - positions, 0)]
        is_further = (heads > 0) & ((grandparents == 0) | (abs(grandparents - positions) > REACH))
        others = np.column_stack([nearby, grandparents]).astype(np.int32)
        is_possible = np.column_stack([is_near, is_further])
        return np.where(is_possible, others, heads[:, None]), is_possible
