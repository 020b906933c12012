import io
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arcsweep.tokeniser import Tokeniser, rebuild
from tests.arcsweep.tokeniser.sketches import cut, seeded, texts, with_trees


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The cat saw C++, but (C++) did.", "The|cat|saw|C++|,|but|(|C++|)|did|."),
        ("The anti-TNF's dog", "The|anti-TNF|'s|dog"),
        ("The cat saw New\nYork's dog", "The|cat|saw|New York|'s|dog"),
        ("The cat saw New Yorkers", "The|cat|saw|New|Yorkers"),
        ("E.g. the cat, e.g. Ann", "E.g.|the|cat|,|e.g.|Ann"),
        ("We ate du \ufb01sh-bone", "We|ate|du|fish-bone"),
        ("Ann didn't see the well-fed cat", "Ann|did|n't|see|the|well|-|fed|cat"),
        ("Ann didn't see the dog.", "Ann|did|n't|see|the|dog|."),
    ],
)
def test_the_words_of_a_lexicon_are_not_cut_where_they_stand_as_words(tokeniser, text, words):
    forms = ["C++", "e.g.", "anti-TNF", "New York", "du", "fish-bone", "didn", "well-", "dog", "dog.", ".", ""]
    sentences = list(tokeniser.keeping_whole(iter(forms)).segment([text]))
    assert "|".join(form for sentence in sentences for form in sentence.forms) == words
    assert rebuild(sentences) == text


def test_a_form_that_the_treebank_reads_both_ways_is_still_chosen_if_the_lexicon_has_its_parts(romance):
    text = "Il vend des clés. Le prix des clés monte."
    assert cut(romance.keeping_whole(["des", "de", "le", "les", ".", "prix"]), text) == cut(romance, text)
    assert cut(romance.keeping_whole(["des"]), text)[1] == "Le prix des clés monte ."


def test_a_lexicon_is_pickled_but_not_saved(tokeniser, tmp_path):
    keeping = tokeniser.keeping_whole(["well-fed"])
    keeping.save(tmp_path / "tokeniser")
    assert cut(pickle.loads(pickle.dumps(keeping)), "a well-fed cat") == ["a well-fed cat"]
    assert cut(Tokeniser.load(tmp_path / "tokeniser"), "a well-fed cat") == ["a well - fed cat"]


@settings(seeded, max_examples=60)
@given(texts, st.lists(st.tuples(st.integers(0, 30), st.integers(1, 12)), max_size=8))
def test_any_lexicon_leaves_the_output_valid_and_the_text_whole(romance, validator, text, spans):
    keeping = romance.keeping_whole(text[start : start + length] for start, length in spans)
    sentences = list(keeping.segment([f"{text}."]))
    assert rebuild(sentences) == f"{text}."
    assert validator.validate_file_handle(io.StringIO(with_trees(sentences))).passed()
