"""The F1 scores of the CoNLL 2018 shared task, for a parse whose words and sentences may not be the gold ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from arcsweep.annotation.passages import passages_of
from arcsweep.annotation.sentence import FEATS, LEMMA, UPOS, XPOS, Sentence
from arcsweep.conllu import to_treebank
from arcsweep.evaluation.alignment import Span, Text, align
from arcsweep.evaluation.scoring import Tally
from arcsweep.treebank import NO_HEAD

FUNCTION_RELATIONS = {"aux", "case", "cc", "clf", "cop", "det", "mark"}
CONTENT_RELATIONS = {
    *("acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep", "discourse"),
    *("dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod", "nsubj", "nummod", "obj", "obl"),
    *("orphan", "parataxis", "reparandum", "root", "vocative", "xcomp"),
}
UNIVERSAL_FEATURES = {
    *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender", "Mood", "Number"),
    *("NumType", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex", "Tense", "VerbForm", "Voice"),
}
# What must agree between two paired words.
METRICS = {
    "Words": ("name",),
    "UPOS": ("upos",),
    "XPOS": ("xpos",),
    "UFeats": ("feats",),
    "AllTags": ("upos", "xpos", "feats"),
    "Lemmas": ("lemma",),
    "UAS": ("head",),
    "LAS": ("head", "relation"),
    "CLAS": ("head", "relation"),
    "MLAS": ("head", "relation", "upos", "feats", "function_words"),
    "BLEX": ("head", "relation", "lemma"),
}
OF_CONTENT_WORDS = {"CLAS", "MLAS", "BLEX"}
ROOT = "root"


@dataclass(slots=True)
class _Word:
    """Words refer to each other by name. A gold word's is its index, and a word that pairs with it has the same."""

    name: int
    upos: str
    xpos: str
    feats: list[str]
    lemma: str
    head: int | str | None
    relation: str
    function_words: list[tuple[int, str, str, list[str]]]


@dataclass(frozen=True)
class Scores:
    f1: dict[str, float]  # Percentages, by the shared task's names.
    tally: Tally  # By gold sentence. It counts the words of both files, so its scores are the F1 of UAS and LAS.


def score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Scores:
    """Both must spell the same `Text`. Words with no gold head are left out of the scores that look at heads."""
    ours, theirs = Text.of(gold), Text.of(system)
    if ours.characters != theirs.characters:
        raise ValueError("the two analyses are of different texts")
    partners = {other: one for one, other in align(ours.words, theirs.words)}
    expected = list(_words(gold, range(len(ours.words))))
    found = list(_words(system, [partners.get(index, -1 - index) for index in range(len(theirs.words))]))
    found = [
        replace(word, lemma="_") if word.name >= 0 and expected[word.name].lemma == "_" else word for word in found
    ]

    # Each word belongs to the gold sentence in which it starts.
    openings = np.array([start for start, _ in ours.sentences])
    owners = openings.searchsorted([word.start for word in [*ours.words, *theirs.words]], "right") - 1
    f1 = {"Tokens": _span_f1(ours.tokens, theirs.tokens), "Sentences": _span_f1(ours.sentences, theirs.sentences)}
    totals, hits = {}, {}
    for metric in METRICS:
        counted, right = _judge(metric, expected, found)
        totals[metric] = np.bincount(owners[counted], minlength=len(gold))
        hits[metric] = 2 * np.bincount(owners[right], minlength=len(gold))
        f1[metric] = 100 * int(hits[metric].sum()) / max(int(totals[metric].sum()), 1)
    return Scores(f1, Tally(totals["UAS"], hits["UAS"], hits["LAS"], passages_of(gold)))


def _words(sentences: Sequence[Sentence], names: Sequence[int]) -> Iterator[_Word]:
    bank = to_treebank(sentences)
    arcs = zip(bank.split(bank.heads.tolist()), bank.split(bank.labels.tolist()), strict=True)
    for sentence, own, (heads, labels) in zip(sentences, bank.split(list(names)), arcs, strict=True):
        words = []
        for columns, name, head, label in zip(sentence.words, own, heads, labels, strict=True):
            feats = sorted(pair for pair in columns[FEATS].split("|") if pair.partition("=")[0] in UNIVERSAL_FEATURES)
            above = None if head == NO_HEAD else own[head - 1] if head else ROOT
            words.append(
                _Word(name, columns[UPOS], columns[XPOS], feats, columns[LEMMA], above, label.split(":")[0], [])
            )
        for word, head in zip(words, heads, strict=True):
            if head > 0 and word.relation in FUNCTION_RELATIONS:
                words[head - 1].function_words.append((word.name, word.relation, word.upos, word.feats))
        yield from words


def _judge(metric: str, gold: list[_Word], system: list[_Word]) -> tuple[list[bool], list[int]]:
    """Which words count, of the gold ones and then the system's, and the gold words that the system has right."""
    compared = attrgetter(*METRICS[metric])

    def counts(word: _Word) -> bool:
        if "head" in METRICS[metric] and word.name >= 0 and gold[word.name].head is None:
            return False
        return metric not in OF_CONTENT_WORDS or word.relation in CONTENT_RELATIONS

    paired = (word for word in system if word.name >= 0 and counts(word))
    right = [word.name for word in paired if compared(word) == compared(gold[word.name])]
    return list(map(counts, [*gold, *system])), right


def _span_f1(gold: list[Span], system: list[Span]) -> float:
    return 200 * (Counter(gold) & Counter(system)).total() / (len(gold) + len(system))
