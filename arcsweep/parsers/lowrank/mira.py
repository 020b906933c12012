"""Training the MST parser: averaged, loss-augmented MIRA over the features of all arcs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arcsweep.decoders import Decoder, decode_sparse
from arcsweep.parsers.linear.candidates import N_SPANS, CandidateArcs
from arcsweep.parsers.linear.key_table import KeyTable
from arcsweep.parsers.lowrank.features import KERNEL, WORD_VALUES, Features, scales_of
from arcsweep.parsers.lowrank.lexicon import FirstOrderLexicon
from arcsweep.parsers.lowrank.scorer import Scorer, best_labels, feature_scores
from arcsweep.treebank import NO_HEAD, Floats

LABEL_COST = 0.5  # Of the right head with a wrong label. A wrong head costs 1.


class Averaged:
    """Weights, with what it takes to find their mean over all the steps so far."""

    def __init__(self, *shape: int) -> None:
        self.now, self._timed = np.zeros(shape, np.float32), np.zeros(shape, np.float32)

    def add(self, rows: NDArray[np.integer], change: NDArray[np.floating], step: int) -> None:
        """Add to distinct rows, making room for new ones."""
        if (last := int(rows.max(initial=0))) >= len(self.now):
            growth = [(0, last)] + [(0, 0)] * (self.now.ndim - 1)
            self.now, self._timed = np.pad(self.now, growth), np.pad(self._timed, growth)
        self.now[rows] += change
        self._timed[rows] += step * change

    def mean(self, n_rows: int, steps: int) -> Floats:
        return np.asarray(self.now[:n_rows] - self._timed[:n_rows] / max(steps, 1), np.float32)


class Mira:
    """Each sentence moves the weights just enough for its gold tree to beat the most violating one by the words it has
    wrong, but by no more than `max_step`. A feature gets a row when it is first moved, so none is ever left out.

    With a `label_scale` above 0, an arc also scores its best label, from each end's `w` and the direction.
    """

    def __init__(
        self, features: Features, lexicon: FirstOrderLexicon, decoder: Decoder, max_step: float, label_scale: float
    ) -> None:
        self.features, self.lexicon, self.decoder, self.max_step = features, lexicon, decoder, max_step
        bank = features.bank
        self.arcs = CandidateArcs.within_reach(bank, np.ones(len(bank.heads), np.bool_), bank.heads)
        self.cuts = np.searchsorted(self.arcs.words, bank.starts)
        self.table, self.weights, self.steps = KeyTable(), Averaged(1, N_SPANS), 0
        self.word_rows, self.word_values, self.label_scale = (
            lexicon.rows(features),
            label_scale * WORD_VALUES,
            label_scale,
        )
        self.labels = np.where(bank.labels.map("_".__eq__), -1, bank.labels.codes)
        self.n_labels = len(bank.labels.values) if label_scale else 0
        self.label_weights = Averaged(lexicon.table.size, 2, 2, self.n_labels)  # Head or dependent, then direction.

    def learn(self, sentence: int) -> None:
        """Update on one sentence. Words with no gold head take part in its tree, but cost nothing and teach nothing."""
        bank, (first, end) = self.features.bank, self.features.bank.starts[sentence : sentence + 2]
        arcs = self.arcs[slice(*self.cuts[sentence : sentence + 2])]
        words, gold = arcs.words - first, np.flatnonzero(arcs.heads == bank.heads[arcs.words])
        if not len(gold):
            return
        scores = feature_scores(self.table, self.weights.now, self.features, arcs)
        costs, labels = (bank.heads[arcs.words] != NO_HEAD).astype(np.float32), np.zeros_like(words)
        costs[gold], gold_scores, gold_labels = 0, scores[gold], labels[gold]
        if self.n_labels:
            rows = self.word_rows[[*range(first, end), -1]]
            projected = np.einsum("wtedl,t->wedl", self.label_weights.now[rows], self.word_values, order="C")
            best, labels = best_labels(projected, arcs.heads - 1, words, arcs.spans)
            sides, given, each = arcs.spans[gold] % 2, self.labels[arcs.words[gold]], np.arange(len(gold))
            by_label = projected[arcs.heads[gold] - 1, 0, sides] + projected[words[gold], 1, sides]
            gold_labels = np.where(given < 0, labels[gold], given)
            gold_scores += by_label[each, gold_labels]
            wrong = LABEL_COST * (given[:, None] >= 0) * (np.arange(self.n_labels) != given[:, None])
            rivals = labels[gold] = (by_label + wrong).argmax(1)
            best[gold], costs[gold] = by_label[each, rivals], wrong[each, rivals]
            scores += best
        scores += costs
        tree = decode_sparse(words, arcs.heads, scores, self.decoder)
        chosen = np.flatnonzero(arcs.heads == tree[words])[words[gold]]
        differs = costs[chosen] > 0
        if (violation := float((scores[chosen] - gold_scores)[differs].sum())) > 0:
            both = arcs[np.append(gold[differs], chosen[differs])]
            self._update(both, np.append(gold_labels[differs], labels[chosen[differs]]), violation)
        self.steps += 1

    def _update(self, arcs: CandidateArcs, labels: NDArray[np.integer], violation: float) -> None:
        """Move towards the first half of `arcs` and away from the second."""
        signs = np.repeat([1.0, -1.0], len(arcs) // 2)
        starts, keys = self.features.arc_keys(arcs)
        owners, key_rows = np.repeat(np.arange(len(arcs)), np.diff(starts)), self.table.add(keys)
        rows, places = np.unique(key_rows, return_inverse=True)
        totals, values = (
            _totals(places, arcs.spans[owners], signs[owners], N_SPANS),
            np.empty((len(rows), 1), np.float32),
        )
        values[places, 0] = scales_of(keys)
        change = totals @ KERNEL * values**2
        norm = float(np.vdot(change, totals))
        if self.n_labels:
            heads, words, spans = arcs.ends
            columns = (2 * np.arange(2)[:, None] + spans % 2) * self.n_labels + labels
            word_rows, places = np.unique(self.word_rows[[heads, words]], return_inverse=True)
            label_change = _totals(places, columns[..., None], signs[:, None] * self.word_values, 4 * self.n_labels)
            norm += float((label_change**2).sum())
        size = min(self.max_step, violation / max(norm, 1e-9))
        self.weights.add(rows, size * change, self.steps)
        if self.n_labels:
            self.label_weights.add(word_rows, size * label_change.reshape(-1, 2, 2, self.n_labels), self.steps)

    def scorer(self) -> Scorer:
        weights = self.weights.mean(self.table.size, self.steps)
        labels = self.label_weights.mean(self.lexicon.table.size, self.steps) * self.label_scale
        return Scorer(self.table, weights, self.lexicon, labels, labelled=True)


def _totals(rows: NDArray[Any], columns: NDArray[Any], amounts: NDArray[Any], width: int) -> Floats:
    """(rows.max() + 1, width): the sum of the amounts at each place. The arguments broadcast to `rows`."""
    places, weights = (rows * width + columns).ravel(), np.broadcast_to(amounts, rows.shape).ravel()
    return np.bincount(places, weights, (rows.max() + 1) * width).reshape(-1, width).astype(np.float32)
