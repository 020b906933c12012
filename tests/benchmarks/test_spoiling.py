import pytest

from arcsweep.annotation.sentence import FORM, HEAD, MISC, surface_tokens
from arcsweep.conllu import read_gold
from benchmarks.messy_text import score
from benchmarks.spoiling import KINDS, spoil

WORDS = """The office in December shipped 5 pounds of wonderful furniture to https://example.org/a and another
wonderful department within 3 days ."""


@pytest.fixture
def gold(tmp_path):
    """Three sentences in one paragraph. Every word depends on the first."""
    blocks = []
    for forms in (["Good", "news", "."], WORDS.split(), WORDS.split()):
        lines = [f"{i}\t{form}\t{form}\tX\tX\t_\t{int(i > 1)}\tdep\t_\t_\n" for i, form in enumerate(forms, 1)]
        blocks.append("".join(lines) + "\n")
    (tmp_path / "gold.conllu").write_text("".join(blocks), encoding="utf-8")
    return read_gold(tmp_path / "gold.conllu")


@pytest.mark.parametrize("kind", KINDS)
def test_the_gold_is_spoiled_in_step_with_the_text(gold, kind):
    text, spoiled = spoil(gold, kind)
    _, perfect = spoil(gold, kind)
    start = 0
    for token, _ in (pair for sentence in perfect for pair in surface_tokens(sentence)):
        start = text.index(token[FORM][0], start)
        token[MISC] = f"TokenRange={start}:{start + len(token[FORM])}"
        start += len(token[FORM])
    assert (text == spoil(gold, "clean")[0]) == (kind == "clean")
    assert all([word[HEAD] for word in sentence.words].count("0") == 1 for sentence in spoiled)
    scores = score(text, spoiled, perfect)
    assert [scores[metric] for metric in ("Sentences", "UPOS", "Lemmas", "LAS")] == [100] * 4
