"""Shortens training sentences as headlines are shortened.

"The bank has cut its rates , which were high ." becomes "bank cuts rates".
"""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from arcsweep.scores import Flags, Indices
from arcsweep.treebank import Column, Treebank

MOST_WORDS = 12
# The share of headlines that get another verb. Few verbs are ever the root of a short sentence, so a parser that saw
# only those would take "Cuts" or "Blocks" for a noun.
_OTHER_VERB_SHARE = 0.5
# A headline leaves out the words that have these labels, with all that depends on them.
_LEFT_OUT = {
    *("det", "aux", "aux:pass", "punct", "nmod:poss", "discourse", "vocative"),
    *("acl:relcl", "advcl:relcl", "appos", "cc", "conj", "parataxis"),
}
_NOUNS = ("NOUN", "PROPN")


def headlines(bank: Treebank, rng: np.random.Generator) -> tuple[Treebank, Indices]:
    """Make a headline of each sentence that has a verb for its root and a noun for its subject, if it is short enough.

    Returns:
        The headlines, and the (n_words,) index in `bank` of the word whose tags and lemma each of their words has.
    """
    head_words = bank.head_words
    is_subject = _is_among(bank.labels, ["nsubj"]) & _is_among(bank.upos, _NOUNS) & (bank.heads > 0)
    subject_of = np.full(len(bank.heads), -1)
    subject_of[head_words[is_subject]] = np.flatnonzero(is_subject)
    is_verb = _is_among(bank.upos, ["VERB"]) & (subject_of >= 0)
    is_negation = bank.column("feats").map(partial(_has_features, {"Polarity=Neg"}), np.bool_) & (bank.heads > 0)
    is_verb[head_words[is_negation]] = False  # It may need its auxiliary.

    is_kept = _descendants(is_verb & (bank.heads == 0), head_words, ~_is_among(bank.labels, _LEFT_OUT))
    is_kept &= (np.add.reduceat(is_kept, bank.starts[:-1]) <= MOST_WORDS).repeat(bank.lengths)
    shortened = bank.only(is_kept)
    words = np.flatnonzero(is_kept)
    verbs = np.flatnonzero(is_verb[words])
    inflected = words.copy()
    inflected[verbs] = _in_present_tense(bank, words[verbs], subject_of[words[verbs]], rng)
    return replace(bank.rearranged(shortened.starts, inflected, shortened.heads), labels=shortened.labels), inflected


def _is_among(column: Column, values: Collection[str]) -> Flags:
    return column.map(values.__contains__, np.bool_)


def _descendants(is_top: Flags, head_words: Indices, may_follow: Flags) -> Flags:
    """Flag some top words, and those that they reach through words that `may_follow`. All arrays are (n_words,)."""
    is_reached = is_top
    while True:
        further = is_top | (is_reached[head_words] & may_follow & (head_words >= 0))
        if (further == is_reached).all():
            return is_reached
        is_reached = further


def _in_present_tense(bank: Treebank, verbs: Indices, subjects: Indices, rng: np.random.Generator) -> Indices:
    """Return a word to stand for each verb, which is in the present and suits the verb's subject.

    It has the verb's lemma, or now and then another. The verb itself stays if the treebank has no such word.
    """
    lemmas = bank.column("lemmas")
    feats = bank.column("feats")
    is_plural = feats.map(partial(_has_features, {"Number=Plur"}), np.bool_)
    is_present = feats.map(partial(_has_features, {"Tense=Pres", "Person=3", "VerbForm=Fin"}), np.bool_)
    present = np.flatnonzero(is_present & _is_among(bank.upos, ["VERB"]) & ~_is_among(lemmas, ["_"]))
    examples = dict(
        zip(zip(lemmas.at(present), is_plural[present].tolist(), strict=True), present.tolist(), strict=True)
    )
    wanted = zip(lemmas.at(verbs), is_plural[subjects].tolist(), strict=True)
    chosen = np.array([examples.get(key, -1) for key in wanted], np.intp)

    gets_other_verb = (chosen < 0) | (rng.random(len(verbs)) < _OTHER_VERB_SHARE)
    for plural in (False, True):
        others = [word for (_, has_plural), word in examples.items() if has_plural == plural]
        places = np.flatnonzero(gets_other_verb & (is_plural[subjects] == plural))
        if others:
            chosen[places] = rng.choice(others, len(places))
    return np.where(chosen < 0, verbs, chosen)


def _has_features(wanted: set[str], feats: str) -> bool:
    return wanted.issubset(feats.split("|"))
