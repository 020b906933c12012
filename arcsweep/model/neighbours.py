"""A word's nearest training words, before and after the mapper."""

from dataclasses import dataclass

import numpy as np

from arcsweep.errors import InputError
from arcsweep.family import WordMapping, any_of_families_with
from arcsweep.forking import between_forks
from arcsweep.model import Model
from arcsweep.treebank import Floats


@dataclass(frozen=True)
class Neighbour:
    """A word with a trained vector, and the cosine between it and the word that was asked about."""

    word: str
    cosine: float


@dataclass(frozen=True)
class Neighbours:
    """Both lists hold words with trained vectors, nearest first. A list is empty if the word has no vector there."""

    word: str
    vector: str  # Where the parser gets the word's vector: "trained", "mapped" or "unknown".
    initial: list[Neighbour]  # The nearest words by their pretrained vectors.
    mapped: list[Neighbour]  # The nearest words by the vectors that the parser sees.


@between_forks()
def find_neighbours(model: Model, word: str, count: int = 10) -> Neighbours:
    """Find the `count` training words that are nearest to a word, in the pretrained space and in the parser's."""
    parser = model.parser
    if not isinstance(parser, WordMapping):
        raise InputError(
            f"a {model.network_family} model has no trained word vectors to compare. "
            f"Use a {any_of_families_with('takes_mapper')} model, such as the one with the alias `best-mapper`."
        )
    key = model.vectors.key(word)
    others = [other for other in parser.vocabulary() if other != key]
    embedded, sources = parser.embed([word, *others])
    source = sources.values[sources.codes[0]]
    return Neighbours(
        word,
        source,
        initial=_nearest(model.vectors.lookup([key, *others]), others, count),
        mapped=[] if source == "unknown" else _nearest(embedded, others, count),
    )


def _nearest(table: Floats, words: list[str], count: int) -> list[Neighbour]:
    """Rank words by their cosines with a query. A row of zeros is near nothing.

    Args:
        table: (1 + len(words), dim). Row 0 is the query, and row i is `words[i - 1]`.
        words: The candidates.
        count: The most to return.
    """
    norms = np.linalg.norm(table, axis=1)
    norm_products = norms[1:] * norms[0]
    comparable = np.flatnonzero(norm_products)
    cosines = (table[1:] @ table[0])[comparable] / norm_products[comparable]
    best = np.argsort(-cosines, kind="stable")[:count]
    return [Neighbour(words[comparable[index]], round(float(cosines[index]), 4)) for index in best]
