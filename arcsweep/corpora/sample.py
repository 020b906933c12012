"""A seeded synthetic treebank with matching vectors, for trying the commands without any data.

Some attachments follow a noun's hidden kind, which its vector shows and its tag does not. Each domain brings words that
training never saw, so there is something for a mapper to do.

Stored sweeps hold the hash of this corpus, so the random numbers must always be drawn in the same order.
"""

import random
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from arcsweep.annotation.sentence import MISC, Sentence
from arcsweep.corpora import SOURCE, Corpus
from arcsweep.corpora.published import WEB_DOMAINS
from arcsweep.vectors import Vectors

DIM = 24  # The number of dimensions of the vectors.
_TRAINING_SENTENCES = 600
_HELD_OUT_SENTENCES = 60  # Each domain has so many for dev, and so many for test.
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_WORD_SYLLABLES = 3


class _WordKind(NamedTuple):
    upos: str
    xpos: str
    words: int | list[str]  # The words of this kind, or how many to invent for each domain.


_KINDS = {
    "thing": _WordKind("NOUN", "NN", 60),
    "tool": _WordKind("NOUN", "NN", 60),
    "verb": _WordKind("VERB", "VBD", 50),
    "quality": _WordKind("ADJ", "JJ", 40),
    "manner": _WordKind("ADV", "RB", 15),
    "article": _WordKind("DET", "DT", ["the", "a", "this"]),
    "relation": _WordKind("ADP", "IN", ["with", "by", "near"]),
    "person": _WordKind("PRON", "PRP", ["we", "they", "she"]),
    "joint": _WordKind("CCONJ", "CC", ["and", "but"]),
    "stop": _WordKind("PUNCT", ".", [".", "!"]),
}


@dataclass(eq=False)
class _Node:
    """A word whose form is not chosen yet, with its dependents on either side."""

    kind: str
    label: str
    left: list["_Node"] = field(default_factory=list)
    right: list["_Node"] = field(default_factory=list)

    def in_order(self, head: "_Node | None" = None) -> list[tuple["_Node", "_Node | None"]]:
        """Return each node of this subtree with its head, in the order of the sentence."""
        before = [pair for child in self.left for pair in child.in_order(self)]
        after = [pair for child in self.right for pair in child.in_order(self)]
        return [*before, (self, head), *after]


def sample_corpus() -> Corpus:
    """Make the synthetic corpus, which has the domains of the English Web Treebank. It is the same every time."""
    rng = random.Random(0)
    domains = (*WEB_DOMAINS, SOURCE)
    dev = {domain: _sentences(rng, domain, "dev", _HELD_OUT_SENTENCES) for domain in domains}
    test = {domain: _sentences(rng, domain, "test", _HELD_OUT_SENTENCES) for domain in domains}
    train = _sentences(rng, SOURCE, "train", _TRAINING_SENTENCES)
    return Corpus("sample", train, dev, test, licences={"synthetic sample": "MIT"}, vectors="sample", synthetic=True)


def sample_vectors() -> Vectors:
    """Make a vector for every word of the synthetic corpus. The words of one kind lie around one centre."""
    rng = np.random.default_rng(0)
    centres = {kind: rng.normal(size=DIM) for kind in _KINDS}
    kind_of = {word: kind for (_, kind), words in _vocabulary().items() for word in words}
    table = [0.4 * (centres[kind] + 0.7 * rng.normal(size=DIM)) for kind in kind_of.values()]
    return Vectors(list(kind_of), np.array(table, np.float16))


@cache
def _vocabulary() -> dict[tuple[str, str], list[str]]:
    """Return the words of each domain and kind. No invented word occurs twice."""
    word_numbers = iter(random.Random(0).sample(range(len(_SYLLABLES) ** _WORD_SYLLABLES), 5_000))
    vocabulary = {}
    for domain in (SOURCE, *WEB_DOMAINS):
        for name, kind in _KINDS.items():
            if isinstance(kind.words, int):
                vocabulary[domain, name] = [_spell(next(word_numbers)) for _ in range(kind.words)]
            else:
                vocabulary[domain, name] = kind.words
    return vocabulary


def _spell(number: int) -> str:
    """Write a number with syllables for its digits, lowest first."""
    word = ""
    for _ in range(_WORD_SYLLABLES):
        number, digit = divmod(number, len(_SYLLABLES))
        word += _SYLLABLES[digit]
    return word


def _sentences(rng: random.Random, domain: str, split: str, count: int) -> list[Sentence]:
    return [_sentence(rng, domain, f"{domain}-{split}-{number}") for number in range(1, count + 1)]


def _sentence(rng: random.Random, domain: str, name: str) -> Sentence:
    """Draw a tree, and then a form for each of its words. Half of the forms are the domain's own."""
    nodes = _tree(rng).in_order()
    id_of = {None: 0} | {node: word_id for word_id, (node, _) in enumerate(nodes, 1)}
    words = []
    for node, head in nodes:
        choices = _vocabulary()[rng.choice([SOURCE, domain]), node.kind]
        form = choices[int(len(choices) * rng.random() ** 2)]  # Squaring makes the first words the commonest.
        kind = _KINDS[node.kind]
        words.append([str(id_of[node]), form, "_", kind.upos, kind.xpos, "_", str(id_of[head]), node.label, "_", "_"])
    words[-2][MISC] = "SpaceAfter=No"  # The last word is the stop.
    return Sentence(words, [(0, f"# sent_id = synthetic-{name}")])


def _tree(rng: random.Random) -> _Node:
    root = _clause(rng, "root")
    if rng.random() < 0.25:
        conjunct = _clause(rng, "conj")
        conjunct.left.insert(0, _Node("joint", "cc"))
        root.right.append(conjunct)
    root.right.append(_Node("stop", "punct"))
    return root


def _clause(rng: random.Random, label: str) -> _Node:
    """Draw a clause. A phrase after its object attaches to the verb if its noun is a tool, and else to the object."""
    subject = _Node("person", "nsubj") if rng.random() < 0.4 else _noun_phrase(rng, "nsubj")
    direct_object = _noun_phrase(rng, "obj")
    verb = _Node("verb", label, [subject], [direct_object])
    chance = rng.random()
    if chance < 0.35:
        verb.right.append(_noun_phrase(rng, "obl", "tool"))
    elif chance < 0.7:
        direct_object.right.append(_noun_phrase(rng, "nmod"))
    if rng.random() < 0.3:
        verb.right.append(_Node("manner", "advmod"))
    return verb


def _noun_phrase(rng: random.Random, label: str, kind: str = "thing") -> _Node:
    noun = _Node(kind, label)
    if label in ("obl", "nmod"):
        noun.left.append(_Node("relation", "case"))
    noun.left.append(_Node("article", "det"))
    adjective_count = rng.choice([0, 0, 1, 2])
    noun.left += [_Node("quality", "amod") for _ in range(adjective_count)]
    return noun
