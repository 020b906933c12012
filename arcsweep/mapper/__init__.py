"""Maps words from a pretrained vector space into a task-trained one (Madhyastha, Bansal, Gimpel and Livescu 2016)."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from arcsweep.errors import InputError
from arcsweep.files.arrays import Arrays, load_arrays, save_arrays
from arcsweep.files.integrity import DAMAGED
from arcsweep.forking import between_forks
from arcsweep.mapper import baselines, network
from arcsweep.mapper.config import MapperConfig
from arcsweep.treebank import Floats

FORMAT = 1

EmbeddingTable = Mapping[str, ArrayLike] | ArrayLike


@dataclass(frozen=True)
class Mapper:
    """A fitted function from the initial space, of `source_dim` dimensions, to the trained one, of `target_dim`."""

    config: MapperConfig
    source_dim: int
    target_dim: int
    weights: Arrays

    @between_forks()
    def __call__(self, vectors: ArrayLike) -> Floats:
        """Map (…, source_dim) initial vectors to (…, target_dim) vectors in the trained space."""
        given = np.asarray(vectors, np.float32)
        if given.shape[-1:] != (self.source_dim,):
            raise InputError(
                f"the vectors have shape {given.shape}, but the mapper takes {self.source_dim} dimensions."
            )
        rows = given.reshape(-1, self.source_dim)
        if self.config.method == "knn":
            mapped = baselines.shift_like_neighbours(rows, self.weights, self.config.neighbours)
        else:
            sizes = network.widths(self.config, self.source_dim, self.target_dim)
            layers = network.unpack(self.weights["flat"], sizes)
            mapped = network.forward(self.config, layers, rows)[-1]
        return mapped.reshape(*given.shape[:-1], self.target_dim)

    @classmethod
    @between_forks()
    def fit(cls, config: MapperConfig, initial: Floats, trained: Floats, seed: int = 0, device: str = "cpu") -> Self:
        """Fit a mapper that takes each row of `initial` to the same row of `trained`.

        Args:
            config: The mapper's settings. Its `method` must not be `unknown`.
            initial: (n_words, source_dim).
            trained: (n_words, target_dim).
            seed: It sets the network's first weights and its dropout.
            device: `cpu`, or a torch device.
        """
        source_dim = initial.shape[1]
        target_dim = trained.shape[1]
        if source_dim != target_dim and (config.residual or config.method in ("knn", "untouched")):
            raise InputError(f"this mapper needs two spaces of one size, but they have {source_dim} and {target_dim}.")
        if config.method == "network":
            weights = {"flat": network.fit(config, initial, trained, seed, device)}
        elif config.method == "knn":
            weights = baselines.fit_neighbours(initial, trained)
        else:  # The other baselines are networks with no hidden layer.
            config = config.model_copy(update={"layers": 0, "residual": False})
            weights = {"flat": baselines.fit_affine(config, initial, trained).ravel()}
        return cls(config, source_dim, target_dim, weights)

    def save(self, path: str | PathLike[str]) -> None:
        dims = [self.source_dim, self.target_dim]
        save_arrays(Path(path), self.weights, format=FORMAT, config=self.config.model_dump(), dims=dims)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        try:
            weights, facts = load_arrays(Path(path))
            if facts["format"] > FORMAT:
                raise InputError(f"its format, {facts['format']}, is newer than this release reads. Upgrade Arcsweep")
            return cls(MapperConfig(**facts["config"]), facts["dims"][0], facts["dims"][1], weights)
        except DAMAGED as error:
            raise InputError(f"{path} cannot be opened as a mapper: {error}.") from error


def fit_mapper(
    initial: EmbeddingTable, trained: EmbeddingTable, *, seed: int = 0, device: str = "cpu", **settings: Any
) -> Mapper:
    """Learn to map one embedding table to another, so that words missing from the second can be given vectors.

    Args:
        initial, trained: Two matrices whose rows correspond, or two mappings from word to vector, of which the
            words in both are used. Their dimensions may differ.
        seed: It sets the network's first weights and its dropout.
        device: `cpu`, or a torch device.
        settings: Keys of `MapperConfig`, such as `alpha`, `l1` and `l2`.
    """
    config = MapperConfig.check(settings, "fit_mapper")
    source, target = _paired_rows(initial, trained)
    if config.method == "unknown":
        raise InputError("the `unknown` baseline is a parser's own vector, and cannot be fitted to two tables.")
    return Mapper.fit(config, source, target, seed, device)


def _paired_rows(initial: EmbeddingTable, trained: EmbeddingTable) -> tuple[Floats, Floats]:
    """Check a user's two tables, and return them as (n_words, source_dim) and (n_words, target_dim) matrices."""
    if isinstance(initial, Mapping) and isinstance(trained, Mapping):
        shared = [word for word in trained if word in initial]
        initial = cast(ArrayLike, [initial[word] for word in shared])
        trained = cast(ArrayLike, [trained[word] for word in shared])
    try:
        source = np.asarray(initial, np.float32)
        target = np.asarray(trained, np.float32)
    except (TypeError, ValueError):
        raise InputError("expected two matrices, or two mappings from word to vector, each of one width.") from None
    if not (source.ndim == target.ndim == 2 and len(source) == len(target) and source.size and target.size):
        raise InputError(f"expected two tables with a row for each shared word, not {source.shape} and {target.shape}.")
    if not (np.isfinite(source).all() and np.isfinite(target).all()):
        raise InputError("the tables hold values that are not finite numbers.")
    return source, target
