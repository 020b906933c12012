"""Opens the encoder of a saved model, which is packed or else in float32. Equal encoders are in memory once.

Each kind imports packages that load slowly, and that the runtime may lack. So a kind is imported once it is needed.
"""

from pathlib import Path
from typing import Protocol, runtime_checkable
from weakref import WeakValueDictionary

from arcsweep.files.hashes import folder_hash
from arcsweep.nn.pieces import PieceBatch, PieceVocabulary
from arcsweep.treebank import Floats

ENCODER_FOLDER = "encoder"  # Its name within the folder of a saved parser.
GRAPH_FILE = "graph.onnx"  # Only a packed encoder's folder has it.


class StoredEncoder(Protocol):
    """A pretrained encoder that a model reads its words through."""

    @property
    def vocabulary(self) -> PieceVocabulary: ...

    @property
    def scripts(self) -> frozenset[str] | None:
        """The scripts that it has the pieces of, or None if it dropped no piece."""

    @property
    def layers(self) -> int:
        """How many of its highest layers are read."""

    @property
    def width(self) -> int:
        """The size of their vectors."""

    @property
    def batch_words(self) -> int:
        """About how many words a batch should have when it parses."""

    def words(self, batch: PieceBatch) -> Floats:
        """Return the (n_words, layers, width) vectors of a batch's words."""

    def on(self, device: str) -> "StoredEncoder":
        """Return an encoder with the same weights that computes on this device."""

    def save(self, folder: Path) -> None:
        """Write it into a new folder."""


@runtime_checkable
class Encoding(Protocol):
    """A parser that reads its words through such an encoder."""

    @property
    def encoder(self) -> StoredEncoder: ...


_in_memory = WeakValueDictionary[tuple[str, int, str], StoredEncoder]()


def load_encoder(folder: Path, layers: int, device: str) -> StoredEncoder:
    """Read a saved encoder, of which so many layers are read, and which is to compute on this device."""
    key = (folder_hash(folder), layers, device)
    return _in_memory.get(key) or _in_memory.setdefault(key, _load(folder, layers))


def _load(folder: Path, layers: int) -> StoredEncoder:
    if (folder / GRAPH_FILE).exists():
        from arcsweep.nn.packed import PackedEncoder

        return PackedEncoder.load(folder)
    from arcsweep.nn.torch_encoder import TorchEncoder

    return TorchEncoder.load(folder, layers)
