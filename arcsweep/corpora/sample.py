"""A seeded synthetic treebank with matching vectors, for trying the commands without any data.

Some attachments follow a noun's hidden kind, which its vector shows and its tag does not. Each domain brings words that
training never saw, so there is something for a mapper to do.
"""

import random
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from arcsweep.conllu import MISC, Sentence
from arcsweep.corpora import SOURCE, WEB_DOMAINS, Corpus
from arcsweep.vectors import Vectors

DIM = 24
# Each kind of word: its UPOS, its XPOS, and its words or how many to invent for each domain.
_KINDS: dict[str, tuple[str, str, int | list[str]]] = {
    "thing": ("NOUN", "NN", 60),
    "tool": ("NOUN", "NN", 60),
    "verb": ("VERB", "VBD", 50),
    "quality": ("ADJ", "JJ", 40),
    "manner": ("ADV", "RB", 15),
    "article": ("DET", "DT", ["the", "a", "this"]),
    "relation": ("ADP", "IN", ["with", "by", "near"]),
    "person": ("PRON", "PRP", ["we", "they", "she"]),
    "joint": ("CCONJ", "CC", ["and", "but"]),
    "stop": ("PUNCT", ".", [".", "!"]),
}


@dataclass(eq=False)
class _Node:
    kind: str
    label: str
    left: list["_Node"] = field(default_factory=list)
    right: list["_Node"] = field(default_factory=list)

    def in_order(self, head: "_Node | None" = None) -> list[tuple["_Node", "_Node | None"]]:
        left, right = ([pair for child in side for pair in child.in_order(self)] for side in (self.left, self.right))
        return [*left, (self, head), *right]


@cache
def _words() -> dict[tuple[str, str], list[str]]:
    """The words of each domain and kind."""
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    numbers = iter(random.Random(0).sample(range(len(syllables) ** 3), 5_000))

    def invent() -> str:
        number = next(numbers)
        return "".join(syllables[number // len(syllables) ** place % len(syllables)] for place in range(3))

    return {
        (domain, kind): [invent() for _ in range(words)] if isinstance(words, int) else words
        for domain in (SOURCE, *WEB_DOMAINS)
        for kind, (_, _, words) in _KINDS.items()
    }


def _phrase(rng: random.Random, label: str, kind: str = "thing") -> _Node:
    case = [_Node("relation", "case")] if label in ("obl", "nmod") else []
    return _Node(
        kind,
        label,
        [*case, _Node("article", "det"), *(_Node("quality", "amod") for _ in range(rng.choice([0, 0, 1, 2])))],
    )


def _clause(rng: random.Random, label: str) -> _Node:
    subject = _Node("person", "nsubj") if rng.random() < 0.4 else _phrase(rng, "nsubj")
    target = _phrase(rng, "obj")
    verb = _Node("verb", label, [subject], [target])
    if (draw := rng.random()) < 0.35:
        verb.right.append(_phrase(rng, "obl", "tool"))
    elif draw < 0.7:
        target.right.append(_phrase(rng, "nmod"))
    if rng.random() < 0.3:
        verb.right.append(_Node("manner", "advmod"))
    return verb


def _sentence(rng: random.Random, domain: str, name: str) -> Sentence:
    root = _clause(rng, "root")
    if rng.random() < 0.25:
        root.right.append(_clause(rng, "conj"))
        root.right[-1].left.insert(0, _Node("joint", "cc"))
    root.right.append(_Node("stop", "punct"))
    nodes = root.in_order()
    places = {None: 0} | {node: place for place, (node, _) in enumerate(nodes, 1)}
    words = []
    for node, head in nodes:
        choices = _words()[rng.choice([SOURCE, domain]), node.kind]
        form, (upos, xpos, _) = choices[int(len(choices) * rng.random() ** 2)], _KINDS[node.kind]
        words.append([str(places[node]), form, "_", upos, xpos, "_", str(places[head]), node.label, "_", "_"])
    words[-2][MISC] = "SpaceAfter=No"
    return Sentence(words, [(0, f"# sent_id = synthetic-{name}")])


def sample_corpus() -> Corpus:
    rng = random.Random(0)

    def sentences(domain: str, split: str, count: int) -> list[Sentence]:
        return [_sentence(rng, domain, f"{domain}-{split}-{number + 1}") for number in range(count)]

    dev, test = (
        {domain: sentences(domain, split, 60) for domain in (*WEB_DOMAINS, SOURCE)} for split in ("dev", "test")
    )
    return Corpus("sample", sentences(SOURCE, "train", 600), dev, test, {"synthetic sample": "MIT"}, "sample", True)


def sample_vectors() -> Vectors:
    rng = np.random.default_rng(0)
    centres = {kind: rng.normal(size=DIM) for kind in _KINDS}
    kinds = {word: kind for (_, kind), words in _words().items() for word in words}
    table = [0.4 * (centres[kind] + 0.7 * rng.normal(size=DIM)) for kind in kinds.values()]
    return Vectors(list(kinds), np.array(table, np.float16))
