import pytest

from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.provenance import SYNTHETIC_WARNING, Kept, gold_part, signed, with_synthetic_warning
from arcsweep.annotation.sentence import HEAD, UPOS


def sentence(first_tag):
    (block,) = read_blocks(
        [f"1\tAnn\t_\t{first_tag}\t_\t_\t2\tnsubj\t_\t_", "2\tran\t_\tVERB\t_\t_\t0\troot\t_\t_"], "a"
    )
    return block


@pytest.mark.parametrize(("kept", "is_gold"), [(Kept.NOTHING, False), (Kept.OTHER_COLUMNS, True), (Kept.ARCS, True)])
def test_an_unchanged_sentence_stays_gold_only_if_the_parse_kept_something(kept, is_gold):
    assert (gold_part(signed(sentence("PROPN"), sentence("PROPN"), kept)) is not None) == is_gold


def test_a_changed_sentence_has_gold_arcs_only_if_they_were_kept():
    parsed, given = sentence("PROPN"), sentence("_")
    assert gold_part(signed(parsed, given, Kept.OTHER_COLUMNS)) is None
    gold = gold_part(signed(parsed, given, Kept.ARCS))
    assert [(word[UPOS], word[HEAD]) for word in gold.words] == [("_", "2"), ("VERB", "0")]


def test_the_synthetic_warning_is_added_once_and_signs_nothing():
    warned = with_synthetic_warning(with_synthetic_warning(sentence("PROPN")))
    assert warned.non_word_lines == [(0, f"# warning = {SYNTHETIC_WARNING}")]
    assert gold_part(warned) is warned
