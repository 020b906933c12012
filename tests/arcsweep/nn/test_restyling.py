"""Training sentences in other styles keep their annotation."""

import numpy as np
import pytest

from arcsweep.annotation.trees import find_cycle
from arcsweep.nn.headlines import headlines
from arcsweep.nn.restyling import restyle
from tests.arcsweep.grammar.test_rules import trees

PAST = (
    "The/DET/2/det/the bank/NOUN/4/nsubj/bank has/AUX/4/aux/have cut/VERB/0/root/cut/VerbForm=Part "
    "its/PRON/6/nmod:poss/its rates/NOUN/4/obj/rate ./PUNCT/4/punct/."
)
PRESENT = "She/PRON/2/nsubj/she cuts/VERB/0/root/cut/Person=3|Tense=Pres|VerbForm=Fin ./PUNCT/2/punct/."
ITEM = "-/PUNCT/2/punct/- Go/VERB/0/root/go :)/SYM/2/discourse/:)"
NEGATED = "Dogs/NOUN/4/nsubj/dog do/AUX/4/aux/do not/PART/4/advmod/not/Polarity=Neg cut/VERB/0/root/cut"


def texts(bank):
    return [" ".join(forms) for forms in bank.split(bank.forms.tolist())]


def test_a_headline_is_short_and_in_the_present():
    shortened, _ = headlines(trees(PAST, PRESENT, NEGATED), np.random.default_rng(0))
    assert texts(shortened) == ["bank cuts rates"]
    assert (shortened.heads.tolist(), shortened.labels.tolist()) == ([2, 0, 2], ["nsubj", "root", "obj"])
    assert "Tense=Pres" in shortened.column("feats").tolist()[1]


def test_some_headlines_get_another_verb_that_suits_the_subject():
    singular = "She/PRON/2/nsubj/she blocks/VERB/0/root/block/Person=3|Tense=Pres|VerbForm=Fin"
    plural = "They/PRON/2/nsubj/they see/VERB/0/root/see/Number=Plur|Person=3|Tense=Pres|VerbForm=Fin"
    shortened, _ = headlines(trees(*[PAST] * 50, PRESENT, singular, plural), np.random.default_rng(0))
    assert set(texts(shortened)) == {"bank cuts rates", "bank blocks rates"}
    assert set(shortened.column("lemmas").tolist()[1::3]) == {"cut", "block"}


def test_a_headline_gets_a_verb_whose_present_the_treebank_has_only_as_a_noun():
    verbs = "She/PRON/2/nsubj/she blocked/VERB/0/root/block watched/VERB/2/conj/watch"
    noun = "blocks/NOUN/0/root/block"
    shortened, _ = headlines(trees(*[PAST] * 50, PRESENT, verbs, noun), np.random.default_rng(0))
    assert set(texts(shortened)) == {"bank cuts rates", "bank blocks rates"}
    assert set(shortened.column("lemmas").tolist()[1::3]) == {"cut", "block"}
    assert set(shortened.upos.tolist()[1::3]) == {"VERB"}


def test_every_style_comes_and_each_word_keeps_its_annotation():
    bank = trees(*[PAST, PRESENT, ITEM] * 1000)
    restyled, words = restyle(bank, 0.5, np.random.default_rng(0))
    styles = {"She cuts .", "she cuts", "She Cuts .", "SHE CUTS .", "• she cuts .", "Bank Cuts Rates"}
    assert ("🙂", "SYM") in zip(restyled.forms.tolist(), restyled.upos.tolist(), strict=True)
    assert styles <= set(texts(restyled))
    assert not any(text[0].isdigit() for text in texts(restyled))  # The treebank does not show how to annotate that.
    assert restyled.upos.tolist() == bank.upos.take(words).tolist()
    assert restyled.column("lemmas").tolist() == bank.column("lemmas").take(words).tolist()

    assert not any(find_cycle(heads) for heads in restyled.split(restyled.heads.tolist()))
    is_dependent = restyled.heads > 0
    head_tags = restyled.upos.take(restyled.head_words[is_dependent]).tolist()
    assert head_tags == bank.upos.take(bank.head_words[words[is_dependent]]).tolist()


def test_a_treebank_with_no_lists_gets_bullets_that_are_annotated_as_its_dashes():
    bank = trees(*["İyi/ADJ/0/root -/PUNCT/1/punct ได้/AUX/1/aux"] * 500)
    restyled = restyle(bank, 1, np.random.default_rng(0)).bank
    assert "• iyi - ได้" in texts(restyled)
    assert all(text.endswith("ได้") for text in texts(restyled))


@pytest.mark.parametrize("sentence", [PAST, "word/NOUN/_/_", "./PUNCT/0/root"])
def test_no_sentence_is_lost(sentence):
    bank = trees(*[sentence] * 50)
    assert len(restyle(bank, 1, np.random.default_rng(0)).bank) >= 50
    assert restyle(bank, 0, None).bank is bank
