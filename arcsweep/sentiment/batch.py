"""Orders the nodes of many trees by depth, so that a network takes one step for each depth."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from arcsweep.sentiment.forest import Forest
from arcsweep.treebank import starts_of


@dataclass(frozen=True)
class TreeBatch:
    """The nodes of some trees, in levels of one depth each, deepest first.

    Every node's head is in the next level. The last level has the roots, in the order of their sentences.

    Attributes:
        words: (nodes,). Each node's place in the forest.
        sizes: The number of nodes in each level.
        heads: (nodes - sentences,). For each node but the roots, its head's place in the batch.
        heads_by_level: For each level but the last, (its nodes,): the place of each one's head within the next level.
    """

    words: NDArray[np.intp]
    sizes: list[int]
    heads: torch.Tensor
    heads_by_level: tuple[torch.Tensor, ...]

    @classmethod
    def of(cls, forest: Forest, sentences: NDArray[np.intp], device: torch.device) -> Self:
        """Batch the forest's trees at these (sentences,) indices, with the tensors on the device."""
        # The words are first listed sentence by sentence.
        lengths = forest.starts[sentences + 1] - forest.starts[sentences]
        sentence_starts = np.repeat(starts_of(lengths)[:-1], lengths)
        places_in_sentence = np.arange(len(sentence_starts)) - sentence_starts
        words = np.repeat(forest.starts[sentences], lengths) + places_in_sentence
        listed_heads = sentence_starts + forest.heads[words] - 1

        # That list is then sorted into levels.
        depths = forest.depths[words]
        deepest_first = np.argsort(-depths, kind="stable")
        sizes = np.bincount(depths)[::-1]
        places_in_batch = np.argsort(deepest_first)
        dependents = deepest_first[: -len(sentences)]
        heads = places_in_batch[listed_heads[dependents]]

        sizes_below_roots = sizes[:-1]
        next_level_starts = np.repeat(np.cumsum(sizes_below_roots), sizes_below_roots)
        heads_in_level = torch.from_numpy(heads - next_level_starts).to(device)
        return cls(
            words=words[deepest_first],
            sizes=sizes.tolist(),
            heads=torch.from_numpy(heads).to(device),
            heads_by_level=heads_in_level.split(sizes_below_roots.tolist()),
        )
