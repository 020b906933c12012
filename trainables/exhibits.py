"""Records what a mapper does to dev words and sentences, for the report to draw."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from arcsweep.evaluation.scoring import counted, tally
from arcsweep.family import Parser, WordMapping
from arcsweep.model import Model
from arcsweep.model.arcs import parse_tagged
from arcsweep.model.neighbours import find_neighbours
from arcsweep.treebank import Treebank, concatenate
from trainables.job import TaskJob
from trainables.model import Recipe
from trainables.shared import Shared
from trainables.trial_data import TrialData

FORMAT = 1
WORDS_OF_EACH_KIND = 150  # The number of words that were seen in training, and again of those that were not.
QUERIES = 12  # The number of unseen words whose neighbours are listed.
NEIGHBOURS = 5  # The number of neighbours of each.
MOST_WORDS_IN_EXAMPLE = 12
MOST_SENTENCES_SEARCHED = 2_000
EXAMPLES_OF_EACH_KIND = 3  # The number of sentences that the mapper helped, and again of those that it hurt.


@dataclass(frozen=True)
class Exhibit(TaskJob[dict[str, Any]]):
    """A task whose result is the content of `exhibits.json` for one mapper, on the dev sets of some domains."""

    recipe: Recipe
    data: Shared[TrialData]
    domains: list[str]

    def run(self, device: str) -> dict[str, Any]:
        data = self.data.get()
        tagged = concatenate([data.dev[domain] for domain in self.domains])
        gold = concatenate([data.gold[domain] for domain in self.domains])
        return {"format": FORMAT} | exhibits(self.recipe.build(device), data.train, tagged, gold)


def exhibits(model: Model, train: Treebank, tagged: Treebank, gold: Treebank) -> dict[str, Any]:
    """Return JSON values that show where a mapper puts words, and which sentences it changes most.

    Args:
        model: A model whose parser has a mapper.
        train: The sentences that it learnt from.
        tagged: Dev sentences as its parser gets them.
        gold: The same sentences with their gold trees.
    """
    assert isinstance(model.parser, WordMapping)
    unmapped = model.parser.unmapped()
    return _word_exhibits(model, unmapped, train, gold) | _sentence_exhibits(model.parser, unmapped, tagged, gold)


def _word_exhibits(model: Model, unmapped: Parser, train: Treebank, gold: Treebank) -> dict[str, Any]:
    """Return the most frequent dev words that have pretrained vectors, with their vectors at each stage."""
    assert isinstance(model.parser, WordMapping)
    assert isinstance(unmapped, WordMapping)
    vectors = model.vectors
    in_training = {vectors.key(form) for form in train.forms.values}
    counts = Counter(vectors.key(form) for form in gold.forms.tolist())
    frequent = [word for word, _ in counts.most_common() if word in vectors]
    seen = [word for word in frequent if word in in_training][:WORDS_OF_EACH_KIND]
    unseen = [word for word in frequent if word not in in_training][:WORDS_OF_EACH_KIND]
    words = seen + unseen
    spaces = {
        "initial": vectors.lookup(words),
        "trained": unmapped.embed(words)[0],
        "mapped": model.parser.embed(words)[0],
    }
    alphabetic_first = sorted(unseen, key=lambda word: not word.isalpha())
    return {
        "words": words,
        "unseen": [word not in in_training for word in words],
        "spaces": {name: table.astype(float).round(4).tolist() for name, table in spaces.items()},
        "neighbours": [asdict(find_neighbours(model, word, NEIGHBOURS)) for word in alphabetic_first[:QUERIES]],
    }


def _sentence_exhibits(mapped: Parser, unmapped: Parser, tagged: Treebank, gold: Treebank) -> dict[str, Any]:
    """Return the short sentences in which mapping gained the most right heads, and those in which it lost the most."""
    short = np.flatnonzero(gold.lengths <= MOST_WORDS_IN_EXAMPLE)
    if not len(short):
        return {"helped": [], "hurt": []}
    searched = short[:: 1 + len(short) // MOST_SENTENCES_SEARCHED]
    tagged = tagged.select(searched)
    gold = gold.select(searched)
    after, arcs = parse_tagged(mapped, tagged)
    before, _ = parse_tagged(unmapped, tagged)
    gains = tally(gold, after).attached - tally(gold, before).attached
    banks = {"gold": gold, "unmapped": before, "mapped": after}
    sources = arcs.sources.tolist()

    examples: dict[str, Any] = {}
    for kind, changes in (("helped", gains), ("hurt", -gains)):
        largest = np.argsort(-changes, kind="stable")[:EXAMPLES_OF_EACH_KIND]
        examples[kind] = [_example(index, banks, sources) for index in largest if changes[index] > 0]
    return examples


def _example(index: int, banks: dict[str, Treebank], sources: list[str]) -> dict[str, Any]:
    """Return one sentence with its tree in each treebank. `sources` says where every word's vector came from."""
    gold = banks["gold"]
    span = slice(gold.starts[index], gold.starts[index + 1])
    example: dict[str, Any] = {
        "words": gold.forms.tolist()[span],
        "vectors": sources[span],
        "scored": counted(gold)[span].tolist(),
    }
    for name, bank in banks.items():
        example[name] = {"heads": bank.heads[span].tolist(), "labels": bank.labels.tolist()[span]}
    return example
