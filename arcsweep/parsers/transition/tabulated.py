"""A trained network in the form that the decoder takes, with its first layer as tables.

Most slots are empty most of the time. So the hidden bias holds what they add when all are empty, and each table holds
the difference that filling a slot makes.
"""

import numpy as np

from arcsweep.files.arrays import Arrays
from arcsweep.nn.layers import padded_to_registers
from arcsweep.nn.precomputed import project
from arcsweep.nn.spelling import KINDS
from arcsweep.nn.vocabulary import NOTHING, ROOT
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.slots import DenseLayers
from arcsweep.parsers.transition.system import NODES
from arcsweep.treebank import Floats, Ints, renumbered


class TabulatedNetwork:
    """Makes the tables of what words, tags and labels add to the hidden layer.

    Attributes:
        word_slots: (NODES,). Each slot's place among those that see words, or -1.
        root: (n_word_slots, hidden). What the root adds from each of those slots.
        label_table: (n_labels, LABELLED_NODES, hidden).
        layers: The rest of the network.
    """

    def __init__(self, config: TransitionConfig, weights: Arrays) -> None:
        self._weights = weights
        self._is_projected = "project" in weights
        self.word_slots = np.full(NODES, -1, np.int32)
        self.word_slots[config.word_nodes] = range(len(config.word_nodes))

        # Neither the root nor an empty slot has a pretrained vector or a spelling.
        no_vectors = np.zeros((2, len(weights["project_fixed"]) if self._is_projected else 0), np.float32)
        no_spelling = np.zeros((2, KINDS if config.spelling else 1), np.int32)
        root, self._no_word = self._embed(weights["words"][[ROOT, NOTHING]], no_vectors, no_spelling)
        self._no_tag = weights["upos"][NOTHING] + weights["xpos"][NOTHING]
        no_label = weights["labels"][-1]

        self.root = project((root - self._no_word)[None], weights["from_words"])[0]
        self.label_table = project(weights["labels"][:-1] - no_label, weights["from_labels"])
        from_empty_slots = (
            self._no_word @ weights["from_words"].sum(1)
            + self._no_tag @ weights["from_tags"].sum(1)
            + no_label @ weights["from_labels"].sum(1)
        )
        output, output_bias = padded_to_registers(weights["output"].T, weights["output_bias"])
        self.layers = DenseLayers(weights["hidden_bias"] + from_empty_slots, output, output_bias)

    def words(self, trained: Floats, fixed: Floats, features: Ints) -> Floats:
        """Return the table of some words.

        Args:
            trained: (n_forms, word_dim). Their vectors in the trained space.
            fixed, features: As `TransitionLexicon.additions` gives them.

        Returns:
            (n_forms, n_word_slots, hidden).
        """
        return project(self._embed(trained, fixed, features) - self._no_word, self._weights["from_words"])

    def tags(self, upos: Ints, xpos: Ints) -> tuple[Floats, Ints]:
        """Return the table of the pairs of tags that some nodes have.

        Args:
            upos, xpos: (n_nodes,). Rows of the tags' embeddings.

        Returns:
            The (n_pairs, NODES, hidden) table, and each node's row in it, as (n_nodes,).
        """
        weights = self._weights
        n_xpos = len(weights["xpos"])
        pairs, rows = renumbered(upos * n_xpos + xpos)
        embedded = weights["upos"][pairs // n_xpos] + weights["xpos"][pairs % n_xpos]
        return project(embedded - self._no_tag, weights["from_tags"]), rows

    def _embed(self, trained: Floats, fixed: Floats, features: Ints) -> Floats:
        """Return the (n_forms, dim) embeddings that the torch network's `embed` would."""
        if not self._is_projected:
            return trained
        weights = self._weights
        projected = trained @ weights["project"] + (fixed * weights["vector_scale"]) @ weights["project_fixed"]
        spelling = weights["features"].take(features.T, 0).sum(0)
        return np.asarray(projected + spelling)
