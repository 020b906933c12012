"""Records what a mapper does to dev words and sentences, for the report to draw."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from arcsweep.evaluation.scoring import counted, tally
from arcsweep.family import WordMapping
from arcsweep.model import Model
from arcsweep.model.arcs import parse_tagged
from arcsweep.model.neighbours import find_neighbours
from arcsweep.treebank import Treebank, concatenate
from trainables.job import TaskJob
from trainables.model import Recipe
from trainables.shared import Shared
from trainables.trial_data import TrialData

FORMAT = 1
WORDS = 150  # Of each kind: seen in training, and unseen.
QUERIES, NEIGHBOURS = 12, 5
SHORT, SEARCHED, SHOWN = 12, 2_000, 3  # A sentence's most words; how many are parsed; how many are kept each way.


@dataclass(frozen=True)
class Exhibit(TaskJob[dict[str, Any]]):
    recipe: Recipe
    data: Shared[TrialData]
    domains: list[str]

    def run(self, device: str) -> dict[str, Any]:
        data = self.data.get()
        tagged, gold = (concatenate([banks[domain] for domain in self.domains]) for banks in (data.dev, data.gold))
        return {"format": FORMAT} | exhibits(self.recipe.build(device), data.train, tagged, gold)


def exhibits(model: Model, train: Treebank, tagged: Treebank, gold: Treebank) -> dict[str, Any]:
    """`tagged` and `gold` are the same sentences. The words are their most frequent that have pretrained vectors."""
    parser, vectors = model.parser, model.vectors
    assert isinstance(parser, WordMapping)
    bare = parser.unmapped()
    assert isinstance(bare, WordMapping)
    seen = set(map(vectors.key, train.forms.values))
    counts = Counter(map(vectors.key, gold.forms.tolist()))
    frequent = [word for word, _ in counts.most_common() if word in vectors.index]
    unseen = [word for word in frequent if word not in seen][:WORDS]
    words = [word for word in frequent if word in seen][:WORDS] + unseen
    spaces = {"initial": vectors.lookup(words), "trained": bare.embed(words)[0], "mapped": parser.embed(words)[0]}

    found: dict[str, Any] = {"words": words, "unseen": [word not in seen for word in words]}
    found["spaces"] = {name: table.astype(float).round(4).tolist() for name, table in spaces.items()}
    queries = sorted(unseen, key=lambda word: not word.isalpha())[:QUERIES]
    found["neighbours"] = [asdict(find_neighbours(model, word, NEIGHBOURS)) for word in queries]
    found |= {"helped": [], "hurt": []}
    if not len(short := np.flatnonzero(gold.lengths <= SHORT)):
        return found

    short = short[:: 1 + len(short) // SEARCHED]
    tagged, gold = tagged.select(short), gold.select(short)
    (after, arcs), (before, _) = parse_tagged(model.parser, tagged), parse_tagged(parser.unmapped(), tagged)
    gains = tally(gold, after).attached - tally(gold, before).attached
    trees, scored, sources = {"gold": gold, "unmapped": before, "mapped": after}, counted(gold), arcs.sources.tolist()
    for kind, change in (("helped", gains), ("hurt", -gains)):
        for index in np.argsort(-change, kind="stable")[: min(SHOWN, int((change > 0).sum()))]:
            span, one = slice(*gold.starts[index : index + 2]), np.array([index])
            sentence = {"words": gold.select(one).forms.tolist(), "vectors": sources[span]}
            found[kind].append(
                sentence
                | {"scored": scored[span].tolist()}
                | {
                    name: {"heads": bank.heads[span].tolist(), "labels": bank.select(one).labels.tolist()}
                    for name, bank in trees.items()
                }
            )
    return found
