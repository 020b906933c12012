"""A trained compact network, run without torch."""

from collections.abc import Iterator

import numpy as np

from arcsweep.files.arrays import Arrays
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.compact.kernels import gelu, list_arcs, run_lstm, spell
from arcsweep.parsers.graph.compact.products import ROWS, QuantisedLinear, multiply
from arcsweep.parsers.graph.shortlist import Shortlist
from arcsweep.treebank import Floats, Ints, Treebank, spans, starts_of

GROUP_NODES = 256  # About how many are run together. Their gates then stay in the processor's second cache.
_SIDES = ("rightward", "leftward")
_VIEWS = ("arc_word", "arc_head", "label_word", "label_head")

Found = tuple[Ints, Floats, Ints, Ints]  # Each word's head, its probability, its label and its tag.


class Runner:
    def __init__(self, config: CompactConfig, classes: Classes, weights: Arrays, inflects: bool) -> None:
        self._config, self._classes, self._weights = config, classes, weights
        lstms = [[f"{side}.{layer}" for side in _SIDES] for layer in range(config.layers)]
        self._entering = [[self._linear(name, "_ih_l0") for name in layer] for layer in lstms]
        self._recurrent = [[self._linear(name, "_hh_l0") for name in layer] for layer in lstms]
        self._views = [self._linear(f"{name}.0") for name in _VIEWS]
        self._inflection = self._linear("inflection.0") if inflects else None
        self._biaffine, self._labeller, self._tagger = map(self._linear, ("biaffine", "labeller.0", "tagger"))
        self._project = QuantisedLinear.of(weights["project"].T, np.zeros(config.word_dim, np.float32))
        self.root = self._gates(weights["root"][None])[0]

    def _linear(self, name: str, suffix: str = "") -> QuantisedLinear:
        return QuantisedLinear.of(self._weights[f"{name}.weight{suffix}"], self._weights[f"{name}.bias{suffix}"])

    def words(self, trained: Floats, fixed: Floats, firsts: Ints, features: Ints) -> Floats:
        """(words, 2, gates): what each word adds to the gates of the first two LSTMs."""
        vectors = np.hstack([trained, fixed * self._weights["vector_scale"]])
        return self._gates(spell(multiply(vectors, self._project), self._weights["features"], firsts, features))

    def _gates(self, inputs: Floats) -> Floats:
        return np.stack([multiply(inputs, side)[: len(inputs)] for side in self._entering[0]], 1)

    def parse(self, bank: Treebank, tables: tuple[Floats, Floats], places: Ints) -> tuple[Found, Floats]:
        """Also returns `Scorer.inflections`, a row a word. `places` are the words' in the `WordTable`."""
        assert self._config.decoder, "training settles it"
        lengths, size = bank.lengths, self._config.label_dim
        starts, shortlist = starts_of(lengths + 1), Shortlist.empty(bank)
        order = np.argsort(-lengths, kind="stable").astype(np.int32)
        nodes, firsts = spans(starts, order)
        words = np.arange(len(places)) + np.arange(1, len(bank) + 1).repeat(lengths)  # The nodes that are not roots.
        of_nodes = np.zeros(len(nodes), places.dtype)
        of_nodes[words] = places
        places = of_nodes[nodes]
        tags, as_word, as_head = np.empty(len(nodes), np.int32), *np.empty((2, len(nodes), size), np.float32)
        inflections = np.empty((len(bank.heads), len(self._inflection.bias) if self._inflection else 0), np.float32)
        for first, end in _groups(firsts.tolist()):
            own, group = slice(firsts[first], firsts[end]), firsts[first : end + 1] - firsts[first]
            states, where = self._states(tables, places[own], group), nodes[own]
            arc_word, arc_head, *of_labels = (gelu(multiply(states, view)) for view in self._views)
            arc_word = multiply(arc_word, self._biaffine)
            list_arcs(arc_word, arc_head, self._weights["distances"], group, order[first:end], shortlist)
            as_word[where], as_head[where] = (one[: len(states), :size] for one in of_labels)
            tags[where] = multiply(states, self._tagger)[: len(states), : len(self._classes.upos)].argmax(1)
            if self._inflection:
                rows = gelu(multiply(np.delete(states, group[:-1], 0), self._inflection))
                inflections[spans(bank.starts, order[first:end])[0]] = rows[: len(states) - (end - first)]
        heads, confidence = shortlist.trees(self._config.decoder)
        labels = self._labels(as_word[words], as_head[np.repeat(starts[:-1], lengths) + heads], heads)
        return (heads, confidence, labels, tags[words]), inflections

    def _states(self, tables: tuple[Floats, Floats], places: Ints, firsts: Ints) -> Floats:
        """(nodes, 2 × lstm), from the last layer."""
        states = np.empty((len(places), 2, self._config.lstm), np.float32)
        for side, recurrent in enumerate(self._recurrent[0]):
            run_lstm(tables, places, side, firsts, recurrent, side, states)
        in_turn, flat = np.arange(len(places), dtype=np.int32), states.reshape(len(places), -1)
        for entering, pair in zip(self._entering[1:], self._recurrent[1:], strict=True):
            for side, gates in enumerate([multiply(flat, one)[:, None] for one in entering]):
                run_lstm((gates, gates), in_turn, 0, firsts, pair[side], side, states)
        return flat

    def _labels(self, word: Floats, head: Floats, heads: Ints) -> Ints:
        scores = multiply(np.hstack([word, head, word * head]), self._labeller)[
            : len(word), : len(self._classes.labels)
        ]
        roots = self._classes.root_labels
        return np.asarray(np.where(heads, roots + scores[:, roots:].argmax(1), scores[:, :roots].argmax(1)), np.int32)


def _groups(firsts: list[int]) -> Iterator[tuple[int, int]]:
    """Runs of sentences that fill whole tiles of a product."""
    first, count = 0, len(firsts) - 1
    while first < count:
        end = min(first + ROWS * (1 + GROUP_NODES // (ROWS * (firsts[first + 1] - firsts[first]))), count)
        yield first, end
        first = end
