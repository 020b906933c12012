"""Maps words from a pretrained vector space into a task-trained one (Madhyastha, Bansal, Gimpel and Livescu 2016)."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from arcsweep.errors import InputError
from arcsweep.files.arrays import Arrays, load_arrays, save_arrays
from arcsweep.files.integrity import DAMAGED
from arcsweep.forking import between_forks
from arcsweep.mapper import network
from arcsweep.mapper.config import MapperConfig
from arcsweep.mapper.lbfgs import minimise
from arcsweep.treebank import Floats

FORMAT = 1

Table = Mapping[str, ArrayLike] | ArrayLike


@dataclass(frozen=True)
class Mapper:
    """Call it on initial vectors, one or a matrix of rows, to get them in the trained space."""

    config: MapperConfig
    source_dim: int
    target_dim: int
    weights: Arrays

    @between_forks()
    def __call__(self, vectors: ArrayLike) -> Floats:
        given = np.asarray(vectors, np.float32)
        if given.shape[-1:] != (self.source_dim,):
            raise InputError(
                f"the vectors have shape {given.shape}, but the mapper takes {self.source_dim} dimensions."
            )
        rows = given.reshape(-1, self.source_dim)
        if self.config.method == "knn":
            mapped = _shift_like_neighbours(
                rows, self.weights["directions"], self.weights["shifts"], self.config.neighbours
            )
        else:
            sizes = network.widths(self.config, self.source_dim, self.target_dim)
            mapped = network.forward(self.config, network.unpack(self.weights["flat"], sizes), rows)[-1]
        return mapped.reshape(*given.shape[:-1], self.target_dim)

    @classmethod
    @between_forks()
    def fit(cls, config: MapperConfig, initial: Floats, trained: Floats, seed: int = 0, device: str = "cpu") -> Self:
        """Fit on pairs of rows."""
        source_dim, target_dim = initial.shape[1], trained.shape[1]
        if source_dim != target_dim and (config.residual or config.method in ("knn", "untouched")):
            raise InputError(f"this mapper needs two spaces of one size, but they have {source_dim} and {target_dim}.")
        if config.method == "network":
            weights = {"flat": _fit_network(config, initial, trained, seed, device)}
        elif config.method == "knn":
            weights = {"directions": _unit(initial), "shifts": trained - initial}
        else:  # The other baselines are networks with no hidden layer.
            config = config.model_copy(update={"layers": 0, "residual": False})
            weights = {"flat": _fit_affine(config, initial, trained).ravel()}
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


def fit_mapper(initial: Table, trained: Table, *, seed: int = 0, device: str = "cpu", **settings: Any) -> Mapper:
    """Learn to map one embedding table to another, so that words missing from the second can be given vectors.

    Args:
        initial, trained: two matrices whose rows correspond, or two mappings from word to vector, of which the
            words in both are used. Their dimensions may differ.
        settings: keys of `MapperConfig`, such as `alpha`, `l1` and `l2`.
    """
    config = MapperConfig.check(settings, "fit_mapper")
    if isinstance(initial, Mapping) and isinstance(trained, Mapping):
        shared = [word for word in trained if word in initial]
        initial, trained = (cast(ArrayLike, [table[word] for word in shared]) for table in (initial, trained))
    try:
        source, target = np.asarray(initial, np.float32), np.asarray(trained, np.float32)
    except (TypeError, ValueError):
        raise InputError("expected two matrices, or two mappings from word to vector, each of one width.") from None
    if not (source.ndim == target.ndim == 2 and len(source) == len(target) and source.size and target.size):
        raise InputError(f"expected two tables with a row for each shared word, not {source.shape} and {target.shape}.")
    if not (np.isfinite(source).all() and np.isfinite(target).all()):
        raise InputError("the tables hold values that are not finite numbers.")
    if config.method == "unknown":
        raise InputError("the `unknown` baseline is a parser's own vector, and cannot be fitted to two tables.")
    return Mapper.fit(config, source, target, seed, device)


def _fit_network(config: MapperConfig, initial: Floats, trained: Floats, seed: int, device: str) -> Floats:
    xp = np if device == "cpu" else import_module("torch")
    sizes = network.widths(config, initial.shape[1], trained.shape[1])
    arrays = network.starting_point(sizes, seed), initial, trained, *network.dropout_masks(config, len(initial), seed)
    start, source, target, *masks = (xp.asarray(array, device=device) for array in arrays)
    flat, _ = minimise(
        lambda point: network.loss_and_gradient(config, point, source, target, xp, masks),
        start,
        config.l1,
        config.iterations,
        xp,
    )
    for matrix, _ in network.unpack(flat, sizes)[1:]:  # From now on every unit is present.
        matrix *= 1 - config.dropout
    return np.asarray(xp.asarray(flat, device="cpu"))


def _fit_affine(config: MapperConfig, initial: Floats, trained: Floats) -> Floats:
    """A matrix with its bias as the last row: the identity, or the minimum of squared error plus `l2 / 2 * |θ|²`."""
    size = initial.shape[1] + 1
    if config.method == "untouched":
        return np.eye(size, size - 1, dtype=np.float32)
    inputs = np.hstack([initial, np.ones((len(initial), 1))])
    solution = np.linalg.lstsq(inputs.T @ inputs + config.l2 / 2 * np.eye(size), inputs.T @ trained)[0]
    return np.asarray(solution, np.float32)


def _unit(rows: Floats) -> Floats:
    units: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return units


def _shift_like_neighbours(rows: Floats, directions: Floats, shifts: Floats, count: int) -> Floats:
    """Move each row as training moved its nearest neighbours, weighted by their cosines (Tafforeau et al. 2015)."""
    mapped = rows.copy()
    for start in range(0, len(rows), 256):
        cosines = _unit(rows[start : start + 256]) @ directions.T
        each, nearest, weights = np.arange(len(cosines)), [], []
        for _ in range(min(count, len(shifts))):  # For a few neighbours, this is far quicker than a partition.
            nearest.append(cosines.argmax(1))
            weights.append(np.maximum(cosines[each, nearest[-1]], 1e-6))
            cosines[each, nearest[-1]] = -np.inf
        mapped[start : start + 256] += np.einsum("kw,kwd->wd", weights / np.sum(weights, 0), shifts[np.array(nearest)])
    return mapped
