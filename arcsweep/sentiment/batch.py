"""Orders the nodes of many trees by depth, so that a network takes one step for each depth."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from arcsweep.sentiment.forest import Forest
from arcsweep.treebank import starts_of


@dataclass(frozen=True)
class Batch:
    """Nodes in levels, deepest first. Every node's head is in the next level; the last has the roots, in order."""

    words: NDArray[np.intp]  # Each node's place in the forest.
    sizes: list[int]  # Of the levels.
    heads: torch.Tensor  # For each node but the roots, its head's place in the batch.
    heads_by_level: tuple[torch.Tensor, ...]  # The same, a level at a time and counted within the next level.

    @classmethod
    def of(cls, forest: Forest, sentences: NDArray[np.intp], device: torch.device) -> Self:
        lengths = forest.starts[sentences + 1] - forest.starts[sentences]
        firsts = np.repeat(starts_of(lengths)[:-1], lengths)
        words = np.repeat(forest.starts[sentences], lengths) + np.arange(len(firsts)) - firsts
        order = np.argsort(-forest.depths[words], kind="stable")
        sizes = np.bincount(forest.depths[words])[::-1]
        heads = np.argsort(order)[(firsts + forest.heads[words] - 1)[order[: sizes[:-1].sum()]]]
        within = torch.from_numpy(heads - np.repeat(np.cumsum(sizes)[:-1], sizes[:-1])).to(device)
        return cls(words[order], sizes.tolist(), torch.from_numpy(heads).to(device), within.split(sizes[:-1].tolist()))
