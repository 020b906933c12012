"""The lexicon that an English corpus brings, and the part of any lexicon that a network learns from."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from arcsweep.corpora.related import conformed
from arcsweep.lexicon import NO_LEXICON, UNKNOWN, Lexicon, one_word_sentences
from arcsweep.treebank import Column, Treebank

_IRREGULAR_FORMS = Path(__file__).with_name("english_irregular.tsv")
_PENN_TAGS = {"VBD", "VBN", "NNS"}
# A network learns from at most so many of a lexicon's words. More would swamp the trees.
LISTED_WORDS_A_GOLD_WORD = 0.5


def english_irregular_forms(train: Treebank) -> Lexicon:
    """Return the irregular verbs and plurals of English, for a treebank that has lemmas and UD's tags.

    They have XPOS only if the treebank's are those of the Penn Treebank.
    """
    if "lemmas" not in train.morphology or not {"NOUN", "VERB", "ADJ"}.issubset(train.upos.values):
        return NO_LEXICON
    lexicon = _read_irregular_forms()
    if _PENN_TAGS.issubset(train.xpos.values):
        return lexicon
    entries = lexicon.entries.items()
    return Lexicon({form: tuple(row._replace(xpos=UNKNOWN) for row in analyses) for form, analyses in entries})


@cache
def _read_irregular_forms() -> Lexicon:
    return Lexicon.read(_IRREGULAR_FORMS)


def listed_sentences(lexicon: Lexicon, train: Treebank, seed: int) -> Treebank:
    """Return one-word sentences that teach a lexicon's analyses of words that the training sentences lack.

    An analysis is left out unless it tells which of the treebank's pairs of tags it has. Features that the treebank
    never has with those tags are not taught, or words outside the lexicon could get them.
    """
    known_forms = set(train.forms.values)
    words = [(form, analysis) for form, analysis in lexicon if form not in known_forms and analysis.upos != UNKNOWN]
    most = round(LISTED_WORDS_A_GOLD_WORD * len(train.heads))
    chosen = np.sort(np.random.default_rng(seed).permutation(len(words))[:most])
    listed = one_word_sentences([words[number] for number in chosen.tolist()], train.morphology)
    tagged = replace(conformed(listed, train, is_tagged_first=False), morphology=listed.morphology)
    taught = tagged.select(np.flatnonzero(tagged.upos.map(lambda upos: upos != UNKNOWN, np.bool_)))
    return _with_known_features(taught, train)


def _with_known_features(listed: Treebank, train: Treebank) -> Treebank:
    """Blank the features of each listed word, unless training has the same with its tags."""
    if "feats" not in listed.morphology:
        return listed
    known = set(_tags_and_features(train))
    feats = Column.of(analysis[-1] if analysis in known else UNKNOWN for analysis in _tags_and_features(listed))
    return replace(listed, morphology={**listed.morphology, "feats": feats})


def _tags_and_features(bank: Treebank) -> Iterator[tuple[str, str, str]]:
    return zip(bank.upos.tolist(), bank.xpos.tolist(), bank.column("feats").tolist(), strict=True)
