import os
import subprocess
import sys

FIT = """
import sys
import numpy as np
from arcsweep.tokeniser.classifier import BoundaryExamples, fit_classifier

rng = np.random.default_rng(0)
features = rng.integers(500, size=(43, 300), dtype=np.uint32)
guesses, answers = rng.integers(3, size=(2, 300))
examples = BoundaryExamples(np.arange(300), features, guesses)
np.save(sys.argv[1], fit_classifier([examples], [answers], n_classes=3, seed=0))
"""


def test_a_fresh_compilation_and_a_cached_one_learn_the_same_weights(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for name in ("fresh.npy", "cached.npy"):
        subprocess.run([sys.executable, "-c", FIT, tmp_path / name], env=environment, check=True)
    assert (tmp_path / "fresh.npy").read_bytes() == (tmp_path / "cached.npy").read_bytes()
