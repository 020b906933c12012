"""A word's nearest training words, before and after the mapper."""

from dataclasses import dataclass

import numpy as np

from arcsweep.errors import InputError
from arcsweep.family import WordMapping
from arcsweep.forking import between_forks
from arcsweep.model import Model
from arcsweep.treebank import Floats


@dataclass(frozen=True)
class Neighbour:
    word: str
    cosine: float


@dataclass(frozen=True)
class Neighbours:
    """Both lists hold words with trained vectors, nearest first. A list is empty if the word has no vector there."""

    word: str
    vector: str  # "trained", "mapped" or "unknown".
    initial: list[Neighbour]  # By pretrained vectors.
    mapped: list[Neighbour]  # By the vectors that the parser sees.


@between_forks()
def find_neighbours(model: Model, word: str, count: int = 10) -> Neighbours:
    parser, vectors = model.parser, model.vectors
    if not isinstance(parser, WordMapping):
        raise InputError(
            f"a {model.manifest.family} model has no trained word vectors to compare. "
            "Use a compact or a transition model, such as the one with the alias `best-mapper`."
        )
    key = vectors.key(word)
    others = [other for other in parser.vocabulary() if other != key]
    embedded, sources = parser.embed([word, *others])
    source = sources.values[sources.codes[0]]
    return Neighbours(
        word,
        source,
        initial=_nearest(vectors.lookup([key, *others]), others, count),
        mapped=[] if source == "unknown" else _nearest(embedded, others, count),
    )


def _nearest(table: Floats, words: list[str], count: int) -> list[Neighbour]:
    """The words nearest to row 0 of a (1 + len(words), dim) table. A row of zeros is near nothing."""
    lengths = np.linalg.norm(table, axis=1)
    scales = lengths[1:] * lengths[0]
    present = np.flatnonzero(scales)
    cosines = (table[1:] @ table[0])[present] / scales[present]
    best = np.argsort(-cosines, kind="stable")[:count]
    return [Neighbour(words[present[place]], round(float(cosines[place]), 4)) for place in best]
