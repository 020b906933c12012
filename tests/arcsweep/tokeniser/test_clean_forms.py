import io

import pytest
from udtools import udeval

from arcsweep.annotation.sentence import UPOS
from arcsweep.evaluation.raw_text import text_of
from arcsweep.tokeniser import rebuild, word_offsets
from arcsweep.tokeniser.as_written import spell_as_written
from arcsweep.tokeniser.training import fit_tokeniser
from tests.arcsweep.tokeniser.sketches import annotated, cut, with_trees


@pytest.mark.parametrize(
    "written",
    [
        "The \ufb01sh saw Ann's horse. We ate du \ufb01sh!",
        "The fish saw An\xadn's hor\xadse. We ate d\xadu fish!",
        "\ufeffThe fish\u200b saw \u200bAnn\u2060's ho\u200crse.\u200b \u200b We ate du fish!\u200e",
        "The fish saw Ann's hor-\nse. We ate du fi- \r\n  sh!",
        "The \ufb01\xad\nsh saw Ann's hor\u2010\nse. We ate du fish!",
    ],
    ids=["ligatures", "soft hyphens", "zero width", "hyphens at line ends", "mixed"],
)
def test_typeset_text_has_the_words_of_plain_text(tokeniser, validator, written):
    sentences = list(tokeniser.segment([written]))
    assert cut(tokeniser, written) == ["The fish saw Ann 's horse .", "We ate de le fish !"]
    assert [sentence.comment("text") for sentence in sentences] == ["The fish saw Ann's horse.", "We ate du fish!"]
    assert list(tokeniser.segment(written)) == sentences  # It comes a character at a time.
    assert rebuild(sentences) == written
    assert validator.validate_file_handle(io.StringIO(with_trees(sentences))).passed()


def test_offsets_cut_the_text_as_it_was_given(tokeniser):
    written = "The \ufb01sh \u200bsaw Car-\nla's hor\xadse."
    (sentence,) = tokeniser.segment([written])
    cut_out = [written[start:end] for start, end in word_offsets(sentence)]
    assert cut_out == ["The", "\ufb01sh", "saw", "Car-\nla", "'s", "hor\xadse", "."]


@pytest.mark.parametrize(
    ("broken", "typed"),
    [
        ("well-\nfed", "well-fed"),
        ("anti-\nNATO", "anti-NATO"),
        ("B-\n52", "B-52"),
        ("www.a.org/big-\ncats", "www.a.org/big-cats"),
        ("zor-\nblat or zor-blat", "zor-blat or zor-blat"),
        ("cat-\nfish or catfish", "catfish or catfish"),
        ("cat -\ndog", "cat - dog"),
        ("cat-\n\ndog", "cat- \n\ndog"),
    ],
)
def test_a_hyphen_at_a_line_end_stays_if_the_word_has_it(tokeniser, broken, typed):
    assert cut(tokeniser, f"The dog saw a {broken} here.") == cut(tokeniser, f"The dog saw a {typed} here.")


def test_a_treebank_that_keeps_compounds_whole_gets_them_whole_across_lines():
    other = fit_tokeniser([annotated("The well-fed cat saw a dog+.")] * 20)
    assert cut(other, "The well-\nfed cat.") == ["The well-fed cat ."]


def test_a_hyphen_before_a_conjunction_stands_for_a_later_word():
    sentences = [annotated("The cat and the dog ate+.") for _ in range(5)]
    for sentence in sentences:
        sentence.words[2][UPOS] = "CCONJ"
    learnt = fit_tokeniser(sentences)
    assert cut(learnt, "The pre-\nand post-war cat.") == cut(learnt, "The pre- and post-war cat.")


def test_no_word_goes_on_past_the_end_of_a_line_that_is_a_sentence(tokeniser):
    assert len(list(tokeniser.segment_lines(["The hor-\nse saw"]))) == 2


@pytest.mark.parametrize("word", ["می\u200cخواهم", "र्\u200dया", "👩\u200d🔬"])
def test_joiners_stay_where_they_are_spelling(tokeniser, word):
    assert cut(tokeniser, f"The cat saw {word} here") == [f"The cat saw {word} here"]


def test_a_zero_width_space_parts_the_words_of_a_script_that_has_no_spaces(tokeniser):
    assert cut(tokeniser, "ฉัน\u200bกิน\u200bข้าว") == ["ฉัน กิน ข้าว"]


def test_gold_forms_with_invisible_characters_are_scored(tokeniser, validator):
    gold = [
        annotated("\ufeffThe \ufb01sh saw An\xadn~'s \u200bhor\xadse+."),
        annotated("The cat saw Ann~'s dog+. \u200b"),
    ]
    gold_file = io.StringIO(with_trees(gold))
    text = "".join(map(text_of, gold))
    sentences = list(tokeniser.segment([text]))
    spell_as_written(sentences, text)
    parse = with_trees(sentences)
    scores = udeval.evaluate(udeval.load_conllu(gold_file, "", {}), udeval.load_conllu(io.StringIO(parse), "", {}))
    assert scores["Sentences"].f1 == 1
    assert rebuild(sentences) == text
    assert validator.validate_file_handle(io.StringIO(parse)).passed()
