"""The F1 scores of the CoNLL 2018 shared task, for a parse whose words and sentences may not be the gold ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from arcsweep.annotation.passages import passages_of
from arcsweep.annotation.sentence import FEATS, LEMMA, UPOS, XPOS, Sentence
from arcsweep.annotation.trees import relation
from arcsweep.conllu import to_treebank
from arcsweep.evaluation.alignment import Span, Text, align
from arcsweep.evaluation.metrics import CONTENT_RELATIONS, FUNCTION_RELATIONS
from arcsweep.evaluation.metrics import universal_features as universal_features
from arcsweep.evaluation.scoring import Tally
from arcsweep.treebank import NO_HEAD

# For each metric, the fields of `_ScoredWord` that must agree between two paired words.
METRICS = {
    "Words": ("identity",),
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
CONTENT_WORD_METRICS = {"CLAS", "MLAS", "BLEX"}
_ROOT = "root"


@dataclass(slots=True)
class _ScoredWord:
    """A word of either side, in a form that can be compared with the other side's.

    Attributes:
        identity: A gold word's index in its file. A system's word has that of the gold word that it pairs with, or a
            negative number of its own if there is none.
        feats: Its universal features, sorted.
        head: The identity of its head, `_ROOT`, or None if it has no head.
        relation: Its label without the subtype.
        function_words: The identity, relation, UPOS and features of each function word that depends on it.
    """

    identity: int
    upos: str
    xpos: str
    feats: tuple[str, ...]
    lemma: str
    head: int | str | None
    relation: str
    function_words: list[tuple[int, str, str, tuple[str, ...]]] = field(default_factory=list)

    @property
    def has_gold_word(self) -> bool:
        """Whether it is a gold word, or pairs with one."""
        return self.identity >= 0


@dataclass(frozen=True)
class Scores:
    """The result of scoring a parse as the shared task does."""

    f1: dict[str, float]  # Percentages, by the shared task's names.
    tally: Tally  # It counts the words of both files by gold sentence, so its scores are the F1 of UAS and LAS.


def score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Scores:
    """Score a system's sentences against the gold ones, which must spell the same `Text`.

    Words with no gold head are left out of the scores that look at heads.
    """
    gold_text = Text.of(gold)
    system_text = Text.of(system)
    if gold_text.characters != system_text.characters:
        raise ValueError("the two analyses are of different texts")

    gold_index_of = {in_system: in_gold for in_gold, in_system in align(gold_text.words, system_text.words)}
    system_identities = [gold_index_of.get(index, -1 - index) for index in range(len(system_text.words))]
    gold_words = _scored_words(gold, list(range(len(gold_text.words))))
    system_words = _scored_words(system, system_identities)
    for word in system_words:
        if word.has_gold_word and gold_words[word.identity].lemma == "_":
            word.lemma = "_"  # Any lemma is right where the gold word has none.

    # Each word of either side belongs to the gold sentence in which it starts.
    sentence_starts = np.array([start for start, _ in gold_text.sentences])
    word_starts = [word.start for word in [*gold_text.words, *system_text.words]]
    sentence_of = sentence_starts.searchsorted(word_starts, "right") - 1

    f1 = {
        "Tokens": _span_f1(gold_text.tokens, system_text.tokens),
        "Sentences": _span_f1(gold_text.sentences, system_text.sentences),
    }
    totals = {}
    hits = {}
    for metric in METRICS:
        is_counted, right = _judge(metric, gold_words, system_words)
        totals[metric] = np.bincount(sentence_of[is_counted], minlength=len(gold))
        hits[metric] = 2 * np.bincount(sentence_of[right], minlength=len(gold))  # A right pair has a word on each side.
        f1[metric] = 100 * int(hits[metric].sum()) / max(int(totals[metric].sum()), 1)
    return Scores(f1, Tally(totals["UAS"], hits["UAS"], hits["LAS"], passages_of(gold)))


def _scored_words(sentences: Sequence[Sentence], identities: list[int]) -> list[_ScoredWord]:
    """Convert all the words of one side. `identities` has one item a word."""
    bank = to_treebank(sentences)
    heads = bank.split(bank.heads.tolist())
    labels = bank.split(bank.labels.tolist())
    words = []
    for columns in zip(sentences, bank.split(identities), heads, labels, strict=True):
        words += _sentence_words(*columns)
    return words


def _sentence_words(
    sentence: Sentence, identities: list[int], heads: list[int], labels: list[str]
) -> list[_ScoredWord]:
    identity_of_head: dict[int, int | str | None] = {NO_HEAD: None, 0: _ROOT}
    identity_of_head.update(enumerate(identities, 1))
    words = [
        _ScoredWord(
            identity=identity,
            upos=columns[UPOS],
            xpos=columns[XPOS],
            feats=universal_features(columns[FEATS]),
            lemma=columns[LEMMA],
            head=identity_of_head[head],
            relation=relation(label),
        )
        for columns, identity, head, label in zip(sentence.words, identities, heads, labels, strict=True)
    ]
    for word, head in zip(words, heads, strict=True):
        if head > 0 and word.relation in FUNCTION_RELATIONS:
            words[head - 1].function_words.append((word.identity, word.relation, word.upos, word.feats))
    return words


def _judge(metric: str, gold: list[_ScoredWord], system: list[_ScoredWord]) -> tuple[list[bool], list[int]]:
    """Apply one metric to the words of both sides.

    Returns:
        Whether each word counts, first for the gold words and then for the system's, and the indices of the gold words
        that the system has right.
    """
    compared_fields = attrgetter(*METRICS[metric])
    needs_gold_head = "head" in METRICS[metric]

    def counts(word: _ScoredWord) -> bool:
        if needs_gold_head and word.has_gold_word and gold[word.identity].head is None:
            return False
        return metric not in CONTENT_WORD_METRICS or word.relation in CONTENT_RELATIONS

    paired = [word for word in system if word.has_gold_word and counts(word)]
    right = [word.identity for word in paired if compared_fields(word) == compared_fields(gold[word.identity])]
    return [counts(word) for word in [*gold, *system]], right


def _span_f1(gold: list[Span], system: list[Span]) -> float:
    shared = (Counter(gold) & Counter(system)).total()
    return 200 * shared / (len(gold) + len(system))
