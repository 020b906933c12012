import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arcsweep.annotation.plain import plain_form


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("o\ufb03ce", "office"),
        ("\u0132ssel", "IJssel"),
        ("\ufeb3\ufefc\ufee1", "\u0633\u0644\u0627\u0645"),
        ("govern\xadment", "government"),
        ("\ufeffThe\u200b", "The"),
        ("Auf\u200clage", "Auflage"),
        ("\u200fword\u200e", "word"),
    ],
)
def test_ligatures_are_spelt_out_and_invisible_characters_go(written, plain):
    assert plain_form(written) == plain


@pytest.mark.parametrize(
    "form",
    ["می\u200cخواهم", "र्\u200dया", "അവന്\u200d", "👩🏽\u200d🔬", "🏳\ufe0f\u200d🌈", "œuf", "m²", "½", "\u200b", ""],
)
def test_what_carries_meaning_stays(form):
    assert plain_form(form) == form


@settings(derandomize=True, database=None, max_examples=50)
@given(st.text("a \xad\u200b\u200d\ufb01\ufdfa", min_size=1, max_size=5))
def test_no_form_becomes_empty_or_gains_a_space(form):
    assert plain_form(form)
    assert plain_form(form).count(" ") == form.count(" ")
