"""Shortens training sentences as headlines are shortened.

"The bank has cut its rates , which were high ." becomes "bank cuts rates".
"""

import statistics
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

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
        The headlines, and the (n_words,) index in `bank` of a word with the same tags and lemma edit as each.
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
    present = _in_present_tense(bank, words[verbs], subject_of[words[verbs]], rng)
    words[verbs] = [verb.example for verb in present]

    tagged = bank.rearranged(shortened.starts, words, shortened.heads)
    forms = tagged.forms.changed(verbs, [verb.form for verb in present])
    lemmas = tagged.column("lemmas").changed(verbs, [verb.lemma for verb in present])
    morphology = {**tagged.morphology, "lemmas": lemmas}
    return replace(tagged, forms=forms, labels=shortened.labels, morphology=morphology), words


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


class _Verb(NamedTuple):
    """A verb that can stand in a headline."""

    form: str
    lemma: str
    example: int  # The index of a word in the treebank with the same tags, features and lemma edit.


def _in_present_tense(bank: Treebank, verbs: Indices, subjects: Indices, rng: np.random.Generator) -> list[_Verb]:
    """Return a word to stand for each verb, which is in the present and suits the verb's subject.

    It has the verb's lemma, or now and then another. The verb itself stays if the treebank has no such word.
    """
    is_plural = bank.column("feats").map(partial(_has_features, {"Number=Plur"}), np.bool_)
    singular_verbs = _present_verbs(bank, ~is_plural)
    plural_verbs = _present_verbs(bank, is_plural)
    by_lemma = {False: singular_verbs, True: plural_verbs}
    stand_ins = {False: list(singular_verbs.values()), True: list(plural_verbs.values())}

    chosen = []
    for original, has_plural_subject in zip(_verbs_at(bank, verbs), is_plural[subjects].tolist(), strict=True):
        present = by_lemma[has_plural_subject].get(original.lemma)
        others = stand_ins[has_plural_subject]
        if others and (not present or rng.random() < _OTHER_VERB_SHARE):
            present = others[rng.integers(len(others))]
        chosen.append(present or original)
    return chosen


def _present_verbs(bank: Treebank, has_number: Flags) -> dict[str, _Verb]:
    """Return verbs in the third person of the present, by their lemmas.

    Args:
        bank: The treebank.
        has_number: (n_words,). It flags the words of the wanted number, which is singular or plural.
    """
    lemmas = bank.column("lemmas")
    is_verb = _is_among(bank.upos, ["VERB"]) & ~_is_among(lemmas, ["_"])
    is_present = bank.column("feats").map(partial(_has_features, {"Tense=Pres", "Person=3", "VerbForm=Fin"}), np.bool_)
    present_words = np.flatnonzero(is_verb & is_present & has_number)
    attested = {verb.lemma: verb for verb in _verbs_at(bank, present_words)}

    verb_lemmas = lemmas.at(np.flatnonzero(is_verb))
    return _inflected_like(attested.values(), verb_lemmas, set(bank.forms.values)) | attested


def _inflected_like(examples: Iterable[_Verb], lemmas: Iterable[str], known_forms: set[str]) -> dict[str, _Verb]:
    """Give each lemma the examples' commonest ending, and keep the verbs whose forms are known.

    So a treebank that has "blocked" and the noun "blocks" gives the verb "blocks".
    """
    regular = [verb for verb in examples if verb.form.startswith(verb.lemma)]
    if not regular:
        return {}
    endings = [verb.form.removeprefix(verb.lemma) for verb in regular]
    ending = statistics.mode(endings)
    example = regular[endings.index(ending)].example
    forms = {lemma: lemma + ending for lemma in lemmas}
    return {lemma: _Verb(form, lemma, example) for lemma, form in forms.items() if form in known_forms}


def _verbs_at(bank: Treebank, words: Indices) -> Iterable[_Verb]:
    """Return these words as they stand. Each is its own example."""
    return map(_Verb, bank.forms.at(words), bank.column("lemmas").at(words), words.tolist())


def _has_features(wanted: set[str], feats: str) -> bool:
    return wanted.issubset(feats.split("|"))
