"""Where a parser that never saw a sentence would rather have annotated it otherwise."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arcsweep.family import Parser
from arcsweep.scores import AnalysisScores, ArcScores, Flags, Indices
from arcsweep.treebank import NO_HEAD, Column, Floats, Ints, Treebank

HEADS_TRIED = 4  # How many of a word's likeliest heads are scored with its label.
MOST_HEADS = 32  # A head that is not among so many of the likeliest counts as the last of them.
# A head that would break the tree is right only if another arc is wrong too. This is taken from its log probability.
COST_OF_BROKEN_TREE = 2.0
# This is taken from the log probability of a head under which the word's label is all but impossible.
COST_OF_WRONG_LABEL = 4.0
# This is taken from the log probability of a UPOS that does not go with the word's XPOS.
COST_OF_WRONG_XPOS = 4.0
# This is added to the number of other words that have a word's lemma, which may be zero.
LEMMA_SMOOTHING = 0.2


class Doubt(NamedTuple):
    """A value that may be wrong.

    Attributes:
        word: The word's index among all the words of its treebank.
        column: The column's heading in CoNLL-U.
        suggested: The likeliest other value.
        score: The natural logarithm of how many times as likely that is as the annotated one.
    """

    word: int
    column: str
    suggested: str
    score: float


def doubts_of(parser: Parser, bank: Treebank) -> list[Doubt]:
    """Return a graph parser's doubts of some annotated sentences, but for their lemmas.

    A wrong head makes its label look wrong too, and a wrong tag its features. So a word has one doubt of each pair.
    """
    doubts = []
    words_before = 0
    for chunk in bank.chunks():
        arcs = parser.parse(chunk.words_alone())
        assert arcs.arc_scores
        assert arcs.analysis_scores
        of_arcs = [*_head_doubts(chunk, arcs.arc_scores), *_label_doubts(chunk, arcs.arc_scores)]
        of_tags = list(_tag_doubts(chunk, arcs.analysis_scores))
        for pair in (of_arcs, of_tags):
            strongest = {doubt.word: doubt for doubt in sorted(pair, key=lambda doubt: doubt.score)}
            doubts += [doubt._replace(word=words_before + doubt.word) for doubt in strongest.values()]
        words_before += len(chunk.heads)
    return doubts


def lemma_doubts(bank: Treebank) -> Iterator[Doubt]:
    """Doubt a lemma if the same form with the same UPOS mostly has another. That is how a model looks one up."""
    lemmas = bank.column("lemmas").tolist()
    tagged_forms = list(zip(bank.forms.tolist(), bank.upos.tolist(), strict=True))
    counts: dict[tuple[str, str], Counter[str]] = {}
    for tagged_form, lemma in zip(tagged_forms, lemmas, strict=True):
        if lemma != "_":
            counts.setdefault(tagged_form, Counter())[lemma] += 1
    for word, (tagged_form, lemma) in enumerate(zip(tagged_forms, lemmas, strict=True)):
        if lemma != "_":
            seen = counts[tagged_form]
            ((usual, count),) = seen.most_common(1)
            if count > seen[lemma]:
                elsewhere = seen[lemma] - 1
                yield Doubt(word, "LEMMA", usual, math.log(count / (elsewhere + LEMMA_SMOOTHING)))


def _head_doubts(bank: Treebank, scores: ArcScores) -> Iterator[Doubt]:
    """Compare each word's head with the likeliest others, each together with the word's annotated label."""
    words = np.flatnonzero(bank.heads != NO_HEAD)
    annotated = bank.heads[words]
    heads, log_probabilities = scores.best_heads(words, MOST_HEADS)
    is_listed = np.isfinite(log_probabilities)
    least = np.where(is_listed, log_probabilities, 0).min(1)
    of_annotated = np.where(is_listed & (heads == annotated[:, None]), log_probabilities, least[:, None]).max(1)
    of_annotated += _label_support(bank, scores, words, annotated)

    others = heads[:, :HEADS_TRIED]
    of_others = log_probabilities[:, :HEADS_TRIED].copy()
    for rank, other in enumerate(others.T):
        of_others[:, rank] += _label_support(bank, scores, words, other)
        of_others[:, rank] -= COST_OF_BROKEN_TREE * _breaks_tree(bank, words, other)
    of_others[others == annotated[:, None]] = -np.inf
    best = np.take_along_axis(others, of_others.argmax(1)[:, None], 1)[:, 0]
    return _doubts("HEAD", words, list(map(str, best)), of_others.max(1) - of_annotated)


def _label_support(bank: Treebank, scores: ArcScores, words: Indices, heads: Ints) -> Floats:
    """Return the (n,) log probability of each word's annotated label, if it had its head in `heads`.

    The label may be wrong as well, so it can cost a head no more than `COST_OF_WRONG_LABEL`.
    """
    is_annotated = _matches(scores.labels, bank.labels, words)
    of_label = np.where(is_annotated, scores.label_scores(words, heads), -np.inf).max(1)
    support: Floats = np.logaddexp(of_label, -COST_OF_WRONG_LABEL, dtype=np.float32)
    return support


def _breaks_tree(bank: Treebank, words: Indices, heads: Ints) -> Flags:
    """Return (n,) flags for where that head for that word would make a cycle, or change which word is the root."""
    first_words = bank.starts[:-1].repeat(bank.lengths)[words]
    head_words = np.append(bank.head_words, -1)  # So the head of -1, which stands for none, is none.
    breaks: Flags = (heads == 0) | (bank.heads[words] == 0)
    ancestors = np.where(heads > 0, first_words + heads - 1, -1)
    while (ancestors >= 0).any():
        breaks |= ancestors == words
        ancestors = head_words[ancestors]
    return breaks


def _label_doubts(bank: Treebank, scores: ArcScores) -> Iterator[Doubt]:
    """Compare each word's label with the others, under its annotated head."""
    words = np.flatnonzero((bank.heads != NO_HEAD) & _is_filled(bank.labels))
    log_probabilities = scores.label_scores(words, bank.heads[words])
    return _compared("DEPREL", words, scores.labels, log_probabilities, _matches(scores.labels, bank.labels, words))


def _tag_doubts(bank: Treebank, scores: AnalysisScores) -> Iterator[Doubt]:
    """Compare each word's UPOS with the others, and its features with the others that go with its tags."""
    words = np.flatnonzero(_is_filled(bank.upos))
    logits = scores.scores(words)
    upos, xpos, feats = zip(*((known.upos, known.xpos, known.feats) for known in scores.known.listed), strict=True)
    has_upos = _matches(list(upos), bank.upos, words)
    has_xpos = _matches(list(xpos), bank.xpos, words)
    yield from _compared("UPOS", words, list(upos), logits - COST_OF_WRONG_XPOS * ~has_xpos, has_upos)

    rows = np.flatnonzero(bank.annotated("feats")[words] & (has_upos & has_xpos).any(1))
    of_own_tags = np.where(has_upos & has_xpos, logits, -np.inf)[rows]
    has_feats = _matches(list(feats), bank.column("feats"), words[rows])
    yield from _compared("FEATS", words[rows], list(feats), of_own_tags, has_feats)


def _compared(column: str, words: Indices, values: list[str], logits: Floats, is_annotated: Flags) -> Iterator[Doubt]:
    """Yield a doubt for each word that has a likelier value than its annotated one.

    A value that the parser never saw has the chance that such values have among all these words.

    Args:
        column: The column's heading.
        words: (n,).
        values: The value of each of the parser's classes. Several classes may share one.
        logits: (n, n_classes).
        is_annotated: (n, n_classes). Whether the class has the word's annotated value.
    """
    of_annotated = np.where(is_annotated, logits, -np.inf).max(1)
    of_others = np.where(is_annotated, -np.inf, logits)
    is_unseen = np.isinf(of_annotated)
    if is_unseen.any():
        of_annotated[is_unseen] = np.logaddexp.reduce(logits[is_unseen], 1) + np.log(is_unseen.mean())
    return _doubts(column, words, [values[best] for best in of_others.argmax(1)], of_others.max(1) - of_annotated)


def _doubts(column: str, words: Indices, suggested: list[str], scores: Floats) -> Iterator[Doubt]:
    for row in np.flatnonzero(scores > 0):
        yield Doubt(int(words[row]), column, suggested[row], float(scores[row]))


def _matches(values: list[str], column: Column, words: Indices) -> Flags:
    """Return (n_words, n_values) flags for the values that equal each word's."""
    table: Flags = np.array(column.values, object)[:, None] == np.array(values, object)
    return table[column.codes[words]]


def _is_filled(column: Column) -> Flags:
    return column.map(lambda value: value != "_", np.bool_)
