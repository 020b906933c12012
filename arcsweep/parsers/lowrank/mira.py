"""Trains the MST parser by averaged, loss-augmented MIRA over the features of all arcs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arcsweep.decoders import Decoder, decode_sparse
from arcsweep.parsers.linear.candidates import N_SPANS, CandidateArcs
from arcsweep.parsers.linear.key_table import KeyTable
from arcsweep.parsers.lowrank.features import KERNEL, WORD_VALUES, ArcFeatures, values_of
from arcsweep.parsers.lowrank.lexicon import FirstOrderLexicon
from arcsweep.parsers.lowrank.scorer import AS_DEPENDENT, AS_HEAD, FirstOrderScorer, best_labels, feature_scores
from arcsweep.treebank import NO_HEAD, Floats, Ints

# The cost of the right head with a wrong label. A wrong head costs 1.
LABEL_COST = 0.5
_NO_LABEL = -1


class AveragedWeights:
    """Weights, with what it takes to find their mean over all the steps so far.

    Attributes:
        current: (n_rows, …). The weights after the latest step.
    """

    def __init__(self, *shape: int) -> None:
        self.current = np.zeros(shape, np.float32)
        self._timed_changes = np.zeros(shape, np.float32)  # The sum of each change times the number of its step.

    def add(self, rows: NDArray[np.integer], change: NDArray[np.floating], step: int) -> None:
        """Add the (len(rows), …) `change` to these distinct rows, making room for new ones."""
        last_row = int(rows.max(initial=0))
        if last_row >= len(self.current):
            growth = [(0, last_row if axis == 0 else 0) for axis in range(self.current.ndim)]
            self.current = np.pad(self.current, growth)
            self._timed_changes = np.pad(self._timed_changes, growth)
        self.current[rows] += change
        self._timed_changes[rows] += step * change

    def mean(self, n_rows: int, steps: int) -> Floats:
        """Return the mean of the first `n_rows` rows over this many steps."""
        return np.asarray(self.current[:n_rows] - self._timed_changes[:n_rows] / max(steps, 1), np.float32)


@dataclass
class _ScoredSentence:
    """One sentence's arcs under the current weights.

    Attributes:
        arcs: Its candidate arcs.
        words: (n_arcs,). Each arc's dependent, counted from 0 in the sentence.
        scores: (n_arcs,). Each arc's score with its label in `labels`.
        costs: (n_arcs,). How wrong each arc is with that label.
        labels: (n_arcs,). The label that gives each arc its highest sum of score and cost.
        gold: (n_gold,). The indices of the gold arcs.
        gold_scores: (n_gold,). Their scores with their right labels.
        gold_labels: (n_gold,). Their right labels.
    """

    arcs: CandidateArcs
    words: Ints
    scores: Floats
    costs: Floats
    labels: Ints
    gold: NDArray[np.intp]
    gold_scores: Floats
    gold_labels: Ints


class Mira:
    """The state of one fit.

    Each sentence moves the weights just enough for its gold tree to beat the most violating tree by that tree's cost,
    but by no more than `max_step`. A feature gets a row when it is first moved, so none is ever left out.

    With a `label_scale` above 0, an arc also scores its best label, from each end's `w` and the direction.
    """

    def __init__(
        self, features: ArcFeatures, lexicon: FirstOrderLexicon, decoder: Decoder, max_step: float, label_scale: float
    ) -> None:
        bank = features.bank
        self._features = features
        self._lexicon = lexicon
        self._decoder = decoder
        self._max_step = max_step
        self._steps = 0

        self._arcs = CandidateArcs.within_reach(bank, np.ones(len(bank.heads), np.bool_), bank.heads)
        self._arc_starts = np.searchsorted(self._arcs.words, bank.starts)
        self.table = KeyTable()
        self._weights = AveragedWeights(1, N_SPANS)

        self._label_scale = label_scale
        self._word_rows = lexicon.rows(features)
        self._word_values = label_scale * WORD_VALUES
        self._gold_labels = np.where(bank.labels.map(lambda label: label == "_"), _NO_LABEL, bank.labels.codes)
        self._n_labels = len(bank.labels.values) if label_scale else 0
        self._label_weights = AveragedWeights(lexicon.table.size, 2, 2, self._n_labels)  # By role, then direction.

    def learn(self, sentence: int) -> None:
        """Update on one sentence. Words with no gold head take part in its tree, but cost nothing and teach nothing."""
        bank = self._features.bank
        if (bank.heads[bank.starts[sentence] : bank.starts[sentence + 1]] == NO_HEAD).all():
            return
        scored = self._score_arcs(sentence)
        if self._n_labels:
            self._score_labels(sentence, scored)
        with_costs = scored.scores + scored.costs
        tree = decode_sparse(scored.words, scored.arcs.heads, with_costs, self._decoder)
        in_tree = np.flatnonzero(scored.arcs.heads == tree[scored.words])
        rivals = in_tree[scored.words[scored.gold]]  # For each gold arc, the tree's arc to the same word.
        is_wrong = scored.costs[rivals] > 0
        violation = float((with_costs[rivals] - scored.gold_scores)[is_wrong].sum())
        if violation > 0:
            arcs = scored.arcs[np.append(scored.gold[is_wrong], rivals[is_wrong])]
            labels = np.append(scored.gold_labels[is_wrong], scored.labels[rivals[is_wrong]])
            self._update(arcs, labels, violation)
        self._steps += 1

    def scorer(self) -> FirstOrderScorer:
        """Return a scorer with the mean of the weights over all steps."""
        weights = self._weights.mean(self.table.size, self._steps)
        label_weights = self._label_weights.mean(self._lexicon.table.size, self._steps) * self._label_scale
        return FirstOrderScorer(self.table, weights, self._lexicon, label_weights, labelled=True)

    def _score_arcs(self, sentence: int) -> _ScoredSentence:
        """Score a sentence's arcs by their features, as if there were only one label."""
        bank = self._features.bank
        arcs = self._arcs[self._arc_starts[sentence] : self._arc_starts[sentence + 1]]
        words = arcs.words - bank.starts[sentence]
        gold_heads = bank.heads[arcs.words]
        gold = np.flatnonzero(arcs.heads == gold_heads)
        scores = feature_scores(self.table, self._weights.current, self._features, arcs)
        costs = (gold_heads != NO_HEAD).astype(np.float32)
        costs[gold] = 0
        labels = np.zeros_like(words)
        return _ScoredSentence(arcs, words, scores, costs, labels, gold, scores[gold], labels[gold])

    def _score_labels(self, sentence: int, scored: _ScoredSentence) -> None:
        """Give each arc its most violating label, and add that label's score and cost."""
        arcs = scored.arcs
        gold = scored.gold
        first_word, end_word = self._features.bank.starts[sentence : sentence + 2]
        rows = self._word_rows[[*range(first_word, end_word), -1]]  # The root's row comes last.
        # The axes are word, template, role, direction and label.
        projected = np.einsum("wtrdl,t->wrdl", self._label_weights.current[rows], self._word_values, order="C")
        label_scores, scored.labels = best_labels(projected, arcs.heads - 1, scored.words, arcs.spans)

        # On a gold arc, labels differ in their cost. If its label is not annotated, the best one counts as right.
        directions = arcs.spans[gold] % 2
        of_heads = projected[arcs.heads[gold] - 1, AS_HEAD, directions]
        by_label = of_heads + projected[scored.words[gold], AS_DEPENDENT, directions]  # (n_gold, n_labels)
        annotated = self._gold_labels[arcs.words[gold]]
        each_gold = np.arange(len(gold))
        scored.gold_labels = np.where(annotated == _NO_LABEL, scored.labels[gold], annotated)
        scored.gold_scores += by_label[each_gold, scored.gold_labels]

        is_wrong = (annotated[:, None] != _NO_LABEL) & (np.arange(self._n_labels) != annotated[:, None])
        label_costs = LABEL_COST * is_wrong
        most_violating = (by_label + label_costs).argmax(1)
        scored.labels[gold] = most_violating
        scored.costs[gold] = label_costs[each_gold, most_violating]
        label_scores[gold] = by_label[each_gold, most_violating]
        scored.scores += label_scores

    def _update(self, arcs: CandidateArcs, labels: NDArray[np.integer], violation: float) -> None:
        """Move towards the first half of `arcs` and away from the second. `labels` is (n_arcs,)."""
        signs = np.repeat([1.0, -1.0], len(arcs) // 2)
        rows, change, squared_norm = self._feature_change(arcs, signs)
        if self._n_labels:
            label_rows, label_change = self._label_change(arcs, labels, signs)
            squared_norm += float((label_change**2).sum())
        step_size = min(self._max_step, violation / max(squared_norm, 1e-9))
        self._weights.add(rows, step_size * change, self._steps)
        if self._n_labels:
            self._label_weights.add(label_rows, step_size * label_change, self._steps)

    def _feature_change(self, arcs: CandidateArcs, signs: NDArray[np.float64]) -> tuple[Ints, Floats, float]:
        """Return the rows of the arcs' features, the (n_rows, N_SPANS) direction to move in, and its squared norm."""
        starts, keys = self._features.arc_keys(arcs)
        arc_of_key = np.repeat(np.arange(len(arcs)), np.diff(starts))
        rows, place_of_key = np.unique(self.table.add(keys), return_inverse=True)
        counts = _sum_by_cell(place_of_key, arcs.spans[arc_of_key], signs[arc_of_key], N_SPANS)
        values = np.empty((len(rows), 1), np.float32)
        values[place_of_key, 0] = values_of(keys)
        change = counts @ KERNEL * values**2
        return rows, change, float(np.vdot(change, counts))

    def _label_change(
        self, arcs: CandidateArcs, labels: NDArray[np.integer], signs: NDArray[np.float64]
    ) -> tuple[Ints, Floats]:
        """Return the rows of the features of the arcs' words, and the (n_rows, 2, 2, n_labels) direction to move in."""
        roles = np.array([[AS_HEAD], [AS_DEPENDENT]])
        columns = (2 * roles + arcs.spans % 2) * self._n_labels + labels  # (2 roles, n_arcs)
        rows, places = np.unique(self._word_rows[[arcs.head_words, arcs.words]], return_inverse=True)
        change = _sum_by_cell(places, columns[..., None], signs[:, None] * self._word_values, 4 * self._n_labels)
        return rows, change.reshape(-1, 2, 2, self._n_labels)


def _sum_by_cell(rows: NDArray[Any], columns: NDArray[Any], amounts: NDArray[Any], width: int) -> Floats:
    """Return the (rows.max() + 1, width) sums of the amounts in each cell. The arguments broadcast to `rows`."""
    cells = (rows * width + columns).ravel()
    sums = np.bincount(cells, np.broadcast_to(amounts, rows.shape).ravel(), (rows.max() + 1) * width)
    return sums.reshape(-1, width).astype(np.float32)
