"""A lemma is never another word, whichever scripts the network prefers."""

import itertools
from dataclasses import replace

import pytest

from arcsweep.morphology import Morphology
from arcsweep.morphology.lemmas import Lemmatiser
from arcsweep.morphology.scripts import Script
from arcsweep.treebank import Column, Treebank

LEMMAS = {
    "VERB": {
        **{f"{verb}ed": verb for verb in ["walk", "talk", "jump", "look", "play"]},
        "broke": "break",
        "spoke": "speak",
    },
    "NOUN": {f"{noun}s": noun for noun in ["dog", "cat", "town", "book"]},
    "NUM": {"20,000": "20000", "30,000": "30000", "1,000": "1000", "4,000": "4000", "1990s": "1990"},
}


@pytest.fixture(scope="module")
def lemma_by():
    """Returns the lemma of a word for which the network prefers the script between an example and its lemma."""
    words = [(form, tag, lemma) for tag, lemmas in LEMMAS.items() for form, lemma in lemmas.items()] * 3
    forms, tags, lemmas = zip(*words, strict=True)
    bank = replace(Treebank.of_words([forms]), upos=Column.of(tags), morphology={"lemmas": Column.of(lemmas)})
    morphology = Morphology.of(bank)
    lemmatiser = Lemmatiser(morphology)
    scripts = [Script(*script) for script in morphology.scripts]

    def lemma(form, tag, example):
        preferred = scripts.index(Script.between(example, LEMMAS[tag][example]))
        ranked = [(preferred, 0.0), *zip(range(len(scripts)), itertools.repeat(-20.0))]
        return lemmatiser.look_up(form, tag) or lemmatiser.best_edit(form, tag, ranked)

    return lemma


def test_a_regular_edit_applies_to_new_words(lemma_by):
    assert lemma_by("kicked", "VERB", "walked") == "kick"
    assert lemma_by("broke", "VERB", "walked") == "break"


def test_the_edit_of_a_few_irregular_forms_does_not(lemma_by):
    assert lemma_by("froze", "VERB", "broke") == "froze"
    assert lemma_by("smoke", "VERB", "broke") == "smoke"


@pytest.mark.parametrize("example", LEMMAS["NUM"])
@pytest.mark.parametrize("number", ["53,000", "1,240", "12.75", "1987"])
def test_a_number_keeps_its_value(lemma_by, number, example):
    assert lemma_by(number, "NUM", example) in (number, number.replace(",", ""))


@pytest.mark.parametrize(
    "form", ["https://example.org/Guides/settings", "Orders@example.org", "a.org/cats", "X.us", "😍"]
)
def test_an_address_or_an_emoji_keeps_its_form(lemma_by, form):
    assert lemma_by(form, "NOUN", "dogs") == form
