"""Fills numba's cache with every loop that parsing can use. The runtime's image runs it when it is built.

Loops are compiled for the types of their arguments, and not for a model. So the tiny models that the tests keep serve.
"""

import tarfile
import tempfile
from pathlib import Path

import numpy as np

import arcsweep
from arcsweep.decoders import decode_sparse
from arcsweep.parsers.graph.shortlist import Shortlist, list_block
from arcsweep.parsers.lowrank.scorer import best_labels
from arcsweep.tokeniser.counts import Counts
from arcsweep.treebank import Treebank

STORED = Path(__file__).parents[1] / "tests/stored/format-5.tar.xz"


def precompile() -> None:
    with tempfile.TemporaryDirectory() as folder, tarfile.open(STORED) as archive:
        archive.extractall(folder, filter="data")
        for name in ("compact", "transition", "keeps-arcs"):  # The last is a low-rank parser.
            arcsweep.load(Path(folder, name)).parse_text("Great tacos, thanks! I didn't see them.")

    # Those models have no trees that cross, encoder, labelled arc scores or tokens of several words.
    zero, keys = np.zeros(1, np.int32), np.zeros(1, np.uint32)
    decode_sparse(zero, zero, np.zeros(1), "chu-liu-edmonds")
    list_block(Shortlist.empty(Treebank.of_words([["One"]])), 0, 0, np.zeros((1, 2), np.float32))
    best_labels(np.zeros((1, 2, 2, 1), np.float32), zero, zero, zero)
    Counts.of([keys])(keys)


if __name__ == "__main__":
    precompile()
