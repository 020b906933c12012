"""Fills numba's cache with every loop that parsing can use. The runtime's image runs it when it is built.

Loops are compiled for the types of their arguments, and not for a model. So the tiny models that the tests keep serve.
A family with a loop that those models do not reach compiles it in a static method, `precompile`.
"""

import json
import tarfile
import tempfile
from pathlib import Path

import numpy as np

import arcsweep
from arcsweep.decoders import decode_sparse
from arcsweep.family import ENSEMBLE, capabilities, family_names, find_family
from arcsweep.tokeniser.counts import HashCounts

STORED_MODELS = Path(__file__).parents[1] / "tests/stored/format-9.tar.xz"


def parse_with_stored_models() -> None:
    """Parse some text with each stored model that needs no encoder. One that does uses no other loop."""
    with tempfile.TemporaryDirectory() as folder, tarfile.open(STORED_MODELS) as archive:
        archive.extractall(folder, filter="data")
        # Backwards, the models' own text gives trees that must be mended.
        jumbled = " ".join(reversed(Path(folder, "text.txt").read_text(encoding="utf-8").split()))
        for manifest in Path(folder).glob("*/manifest.json"):
            family = json.loads(manifest.read_bytes())["family"]
            if not capabilities(family).has_encoder:
                arcsweep.load(manifest.parent).parse_text(f"Great tacos, thanks! I didn't see them. {jumbled}")


def precompile() -> None:
    parse_with_stored_models()
    for name in [*family_names(), ENSEMBLE]:
        family = find_family(name)
        if hasattr(family, "precompile"):
            family.precompile()

    # The stored models make no trees with crossing arcs.
    zero = np.zeros(1, np.int32)
    decode_sparse(zero, zero, np.zeros(1), "chu-liu-edmonds")
    # The stored models know no tokens of several words.
    keys = np.zeros(1, np.uint32)
    HashCounts.of([keys])(keys)


if __name__ == "__main__":
    precompile()
