"""Runs a packed encoder's graph in ONNX Runtime. Import that package through this module alone."""

import os
from concurrent.futures import ThreadPoolExecutor
from threading import Event

# ONNX Runtime reports to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from threadpoolctl import ThreadpoolController

from arcsweep.files.arrays import Arrays
from arcsweep.treebank import Floats

INPUT_NAME = "piece_vectors"
_ERRORS_ONLY = 3

# A process that was forked is one of several workers, and keeps to one core.
_has_forked = Event()
os.register_at_fork(after_in_child=_has_forked.set)


class EncoderSession:
    """A graph with its weights. It keeps no threads between calls, and so has none to lose in a fork."""

    def __init__(self, graph: bytes, weights: Arrays) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _ERRORS_ONLY
        options.enable_mem_pattern = False  # It would keep a plan for every shape of input.
        self._values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), self._values)
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._blas = ThreadpoolController().select(user_api="blas")

    def run(self, piece_vectors: Floats) -> Floats:
        """Encode (windows, pieces, dim) vectors from the table as (windows, pieces, layers, width)."""
        encoded: Floats = self._session.run(None, {INPUT_NAME: piece_vectors})[0]
        return encoded

    def run_each(self, inputs: list[Floats]) -> list[Floats]:
        """Return what `run` does for each input, on as many threads as NumPy may use."""
        threads = min((library["num_threads"] for library in self._blas.info()), default=1)
        if threads == 1 or len(inputs) == 1 or _has_forked.is_set():
            return [self.run(piece_vectors) for piece_vectors in inputs]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(self.run, inputs))
