"""A parser family from outside Arcsweep. An arc scores by how often its tags, at its distance, were joined."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from arcsweep.config import Config
from arcsweep.decoders import decode_sparse
from arcsweep.family import Arcs, Fit
from arcsweep.treebank import Column


class ToyConfig(Config):
    reach: int = 4


def kinds(tags, reach):
    """Each possible arc, as its word and its head, with what is counted of it."""
    tags = ["", *tags]
    return {
        (word, head): f"{tags[word]} {tags[head]} {max(-reach, min(head - word, reach)) if head else 0}"
        for word, head in permutations(range(len(tags)), 2)
        if word
    }


@dataclass
class ToyParser:
    config_type = ToyConfig

    reach: int
    shares: dict
    labels: dict
    root_label: str

    @classmethod
    def fit(cls, config, training):
        bank, seen, labels = training.bank, Counter(), defaultdict(Counter)
        columns = (bank.split(column.tolist()) for column in (bank.xpos, bank.heads, bank.labels))
        for tags, heads, names in zip(*columns, strict=True):
            for (word, head), kind in kinds(tags, config.reach).items():
                seen[kind] += 1
                if heads[word - 1] == head and names[word - 1] != "_":
                    labels[kind][names[word - 1]] += 1
        shares = {kind: found.total() / seen[kind] for kind, found in labels.items()}
        commonest = {kind: found.most_common(1)[0][0] for kind, found in labels.items()}
        yield Fit(cls(config.reach, shares, commonest, bank.labels.tolist()[bank.heads.tolist().index(0)]), 1.0)

    def parse(self, bank):
        heads, labels, confidence = [], [], []
        for tags in bank.split(bank.xpos.tolist()):
            arcs = kinds(tags, self.reach)
            words, sources = np.array(list(arcs)).T
            scores = np.array([self.shares.get(kind, 0.0) for kind in arcs.values()])
            for word, head in enumerate(decode_sparse(words - 1, sources, scores, "eisner").tolist(), 1):
                heads.append(head)
                labels.append(self.labels.get(arcs[word, head], "dep") if head else self.root_label)
                confidence.append(self.shares.get(arcs[word, head], 0))
        sources = Column.of(["unknown"] * len(heads))
        return Arcs(np.array(heads, np.int32), Column.of(labels), np.array(confidence, np.float32), sources)

    def save(self, folder):
        (folder / "toy.json").write_text(json.dumps(vars(self)))

    @classmethod
    def load(cls, folder, vectors):
        return cls(**json.loads((folder / "toy.json").read_text()))
