"""A trained network in the form that the decoder takes.

Most slots are empty most of the time. So the bias holds what they add when all are, and each table the difference.
"""

import numpy as np

from arcsweep.files.arrays import Arrays
from arcsweep.nn.layers import padded_to_registers
from arcsweep.nn.precomputed import project
from arcsweep.nn.spelling import KINDS
from arcsweep.nn.vocabulary import NOTHING, ROOT
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.system import NODES
from arcsweep.treebank import Floats, Ints, renumbered


class Tabulated:
    def __init__(self, config: TransitionConfig, weights: Arrays) -> None:
        self._weights = weights
        self.word_slots = np.full(NODES, -1, np.int32)
        self.word_slots[config.word_nodes] = range(len(config.word_nodes))
        fixed = np.zeros((2, len(weights.get("project_fixed", ()))), np.float32)
        features = np.zeros((2, KINDS if config.spelling else 1), np.int32)
        root, self._no_word = self._embed(weights["words"][[ROOT, NOTHING]], fixed, features)
        self._no_tag, no_label = weights["upos"][NOTHING] + weights["xpos"][NOTHING], weights["labels"][-1]
        self.root = project((root - self._no_word)[None], weights["from_words"])[0]
        self.label_table = project(weights["labels"][:-1] - no_label, weights["from_labels"])
        empty = {"from_words": self._no_word, "from_tags": self._no_tag, "from_labels": no_label}
        bias = weights["hidden_bias"] + sum(vector @ weights[name].sum(1) for name, vector in empty.items())
        self.layers = bias, *padded_to_registers(weights["output"].T, weights["output_bias"])

    def words(self, trained: Floats, fixed: Floats, features: Ints) -> Floats:
        return project(self._embed(trained, fixed, features) - self._no_word, self._weights["from_words"])

    def tags(self, upos: Ints, xpos: Ints) -> tuple[Floats, Ints]:
        """A table of the pairs of tags that these nodes have, and each node's row in it."""
        weights, size = self._weights, len(self._weights["xpos"])
        used, rows = renumbered(upos * size + xpos)
        embedded = weights["upos"][used // size] + weights["xpos"][used % size]
        return project(embedded - self._no_tag, weights["from_tags"]), rows

    def _embed(self, trained: Floats, fixed: Floats, features: Ints) -> Floats:
        if "project" not in (weights := self._weights):
            return trained
        projected = trained @ weights["project"] + (fixed * weights["vector_scale"]) @ weights["project_fixed"]
        return np.asarray(projected + weights["features"].take(features.T, 0).sum(0))
