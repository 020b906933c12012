"""A *packed* encoder: one in 8-bit integers, which ONNX Runtime runs on a CPU with no torch.

`packing` makes one from a Hugging Face model, and turns it back into one for a GPU or for further training. `graph`
writes what ONNX Runtime runs, and `session` runs it. `table` holds the pieces' vectors.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from tokenizers import Tokenizer

from arcsweep.files.arrays import Arrays, load_arrays, save_arrays
from arcsweep.nn.packed.session import EncoderSession
from arcsweep.nn.packed.table import PieceTable
from arcsweep.nn.pieces import PieceBatch, PieceVocabulary
from arcsweep.nn.stored_encoders import GRAPH_FILE, StoredEncoder
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import Floats, Ints, starts_of

SETTINGS_FILE = "config.json"
TOKENIZER_FILE = "tokenizer.json"
VOCABULARY_FILE = "vocabulary.safetensors"
WEIGHTS_FILE = "weights.safetensors"
_PIECES_AT_ONCE = 512  # About the most that one run of the graph reads. More would not fit the processor's cache.


@dataclass(frozen=True, eq=False)
class PackedEncoder(PicklesWithoutCaches):
    """An encoder in 8-bit integers.

    Attributes:
        settings: The content of its Hugging Face `config.json`.
        layers: How many of its highest layers are read.
        width: The size of their vectors.
        vocabulary: Its pieces.
        scripts: The scripts whose pieces it has vectors for, or None if it dropped no piece.
        table: Those vectors.
        weights: All its other weights, by the names that the graph has for them.
        graph: An ONNX model without those weights.
    """

    settings: dict[str, Any]
    layers: int
    width: int
    vocabulary: PieceVocabulary
    scripts: frozenset[str] | None
    table: PieceTable
    weights: Arrays
    graph: bytes

    batch_words: ClassVar[int] = 1_000  # About how many words a batch should have.

    def encode_windows(self, ids: Ints) -> Floats:
        """Return the (windows, pieces, layers, width) vectors of (windows, pieces) ids, which have no padding."""
        return self._session.run(self.table.vectors(ids))

    def words(self, batch: PieceBatch) -> Floats:
        """Return the (n_words, layers, width) vectors of a batch's words.

        Only windows of one length are run together. So none is padded, and no sentence's vectors depend on another's.
        """
        runs = _runs_of_equal_length(batch.windows)
        inputs = [self.table.vectors(np.array([batch.windows[number] for number in run], np.int32)) for run in runs]
        encoded = dict(zip(chain(*runs), chain(*self._session.run_each(inputs)), strict=True))
        window_starts = starts_of(np.array([len(window) for window in batch.windows], np.int32))
        pieces = np.concatenate([encoded[number] for number in range(len(batch.windows))])
        reads = pieces[window_starts[batch.read_windows] + batch.read_places]
        means: Floats = np.add.reduceat(reads, batch.read_starts[:-1])
        means /= np.diff(batch.read_starts)[:, None, None]
        return means

    def has_scripts(self, scripts: frozenset[str] | None) -> bool:
        """Return whether it has the pieces of these scripts, or with None, of all."""
        return self.scripts is None or (scripts is not None and scripts <= self.scripts)

    def on(self, device: str) -> StoredEncoder:
        """Return the encoder itself for a CPU. For a GPU, return it unpacked, which needs torch."""
        return self if device == "cpu" else self._unpacked.on(device)

    @cached_property
    def _unpacked(self) -> StoredEncoder:
        from arcsweep.nn.torch_encoder import TorchEncoder

        return TorchEncoder.unpacked(self)

    @cached_property
    def _session(self) -> EncoderSession:
        return EncoderSession(self.graph, self.weights)

    def save(self, folder: Path) -> None:
        """Write it into a new folder. An equal encoder gives equal files."""
        folder.mkdir()
        (folder / SETTINGS_FILE).write_text(json.dumps(self.settings, indent=2), encoding="utf-8")
        (folder / GRAPH_FILE).write_bytes(self.graph)
        save_arrays(folder / WEIGHTS_FILE, self.weights, layers=self.layers, width=self.width)
        self.table.save(folder)
        vocabulary = self.vocabulary
        vocabulary.backend.save(str(folder / TOKENIZER_FILE), pretty=False)
        save_arrays(
            folder / VOCABULARY_FILE,
            {"is_ordinary": vocabulary.is_ordinary},
            unknown_id=vocabulary.unknown_id,
            padding_id=vocabulary.padding_id,
            window=vocabulary.window,
            scripts=self.scripts and sorted(self.scripts),
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""
        arrays, facts = load_arrays(folder / VOCABULARY_FILE)
        scripts = facts.pop("scripts")
        backend = Tokenizer.from_buffer((folder / TOKENIZER_FILE).read_bytes())
        weights, shape = load_arrays(folder / WEIGHTS_FILE)
        return cls(
            settings=json.loads((folder / SETTINGS_FILE).read_bytes()),
            **shape,
            vocabulary=PieceVocabulary(backend, **facts, is_ordinary=arrays["is_ordinary"]),
            scripts=scripts and frozenset(scripts),
            table=PieceTable.load(folder),
            weights=weights,
            graph=(folder / GRAPH_FILE).read_bytes(),
        )


def _runs_of_equal_length(windows: list[list[int]]) -> list[list[int]]:
    """Group the windows' numbers, so that each group has windows of one length and about `_PIECES_AT_ONCE` at most."""
    by_length = defaultdict(list)
    for number, window in enumerate(windows):
        by_length[len(window)].append(number)
    runs = []
    for length, numbers in by_length.items():
        count = max(_PIECES_AT_ONCE // length, 1)
        runs += [numbers[start : start + count] for start in range(0, len(numbers), count)]
    return runs
