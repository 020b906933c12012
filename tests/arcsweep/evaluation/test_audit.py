"""An audit ranks planted errors first, finds phrases that are annotated in two ways, and marks only MISC."""

from copy import deepcopy

import numpy as np
import pytest

import arcsweep
from arcsweep.annotation.sentence import FEATS, LEMMA, MISC
from arcsweep.annotation.trees import find_cycle
from arcsweep.conllu import read_gold, read_whole, to_treebank
from arcsweep.errors import InputError
from arcsweep.evaluation.audit import ranked_findings
from arcsweep.evaluation.audit.doubts import Doubt, _breaks_tree, doubts_of
from arcsweep.evaluation.audit.findings import Finding
from arcsweep.evaluation.audit.marks import check_has_misc, with_suggestions
from benchmarks.audit import plant, random_choices
from tests.sketches import sketched

USUAL = "we/PRON/2/nsubj ate/VERB/0/root the/DET/5/det fish/NOUN/5/compound tacos=taco/NOUN/2/obj ./PUNCT/2/punct"


@pytest.fixture(scope="module")
def parser(exported):
    return arcsweep.load(exported / "compact").parser


@pytest.fixture
def audited(write_treebank, tmp_path):
    def run(sentences, parser=None):
        read_back = read_gold(write_treebank(tmp_path / "trees.conllu", sentences))
        return ranked_findings(read_back, doubts_of(parser, to_treebank(read_back)) if parser else []), read_back

    return run


def test_planted_errors_are_found_with_the_true_values(inflecting, parser, audited, monkeypatch):
    monkeypatch.setattr("arcsweep.treebank.CHUNK_WORDS", 500)
    clean = inflecting.train[130:330]
    spoilt, rng = deepcopy(clean), np.random.default_rng(0)
    planted = list(plant(spoilt, random_choices(to_treebank(clean), rng), rng))
    findings, read_back = audited(spoilt, parser)
    places = {"HEAD": 6, "DEPREL": 7, "UPOS": 3}
    true = {
        (read_back[number].line_of(index), column, clean[number].words[index][places[column]])
        for number, index, column in planted
    }
    assert [finding.score for finding in findings] == sorted((finding.score for finding in findings), reverse=True)
    found = true & {(finding.line, finding.column, finding.suggested) for finding in findings[: 2 * len(planted)]}
    assert len(found) > len(planted) / 2  # The stored parser is a weak one.
    assert {column for _, column, _ in found} == set(places)


def test_wrong_features_are_doubted_and_blanks_are_not(inflecting, parser, audited):
    sentences = deepcopy(inflecting.train[:60])
    guesses = parser.parse(to_treebank(sentences[:1]).words_alone()).morphology["feats"].tolist()
    word = next(word for word, guess in zip(sentences[0].words, guesses, strict=True) if word[FEATS] == guess != "_")
    true_features, word[FEATS] = word[FEATS], "Made=Up"
    for blank in sentences[1].words:
        blank[2:8] = ["_"] * 6
    findings, read_back = audited(sentences, parser)
    assert [finding.suggested for finding in findings if finding.annotated == "Made=Up"] == [true_features]
    assert not [finding for finding in findings if read_back[1].line <= finding.line < read_back[2].line]


def test_a_head_breaks_the_tree_if_it_makes_a_cycle_or_moves_the_root(sample):
    bank, rng = sample.train.select(np.arange(40)), np.random.default_rng(0)
    heads = rng.integers(bank.lengths.repeat(bank.lengths) + 1)
    trees = [tree for tree in bank.split(bank.heads.tolist()) for _ in tree]
    expected = []
    for tree, position, head in zip(trees, bank.positions, heads, strict=True):
        changed = [head if word == position else old for word, old in enumerate(tree, 1)]
        expected.append(0 in (head, tree[position - 1]) or bool(find_cycle(changed)))
    assert _breaks_tree(bank, np.arange(len(heads)), heads).tolist() == expected


@pytest.mark.parametrize(
    ("usual", "odd", "row"),
    [
        ("fish/NOUN", "Fish/ADJ", (4, "UPOS", "ADJ", "NOUN")),
        ("5/compound", "5/nmod", (4, "DEPREL", "nmod", "compound")),
        ("DET/5", "DET/4", (3, "HEAD", "4", "5")),
    ],
)
def test_the_minority_of_a_phrases_occurrences_is_listed(audited, usual, odd, row):
    (finding,), sentences = audited([sketched(sketch) for sketch in (USUAL, USUAL.replace(usual, odd), USUAL)])
    assert (finding.word, finding.column, finding.annotated, finding.suggested) == row
    assert finding.line == sentences[1].line_of(row[0] - 1)
    assert (finding.phrase, finding.other_line) == ("we ate the fish tacos .", sentences[0].line_of(row[0] - 1))


@pytest.mark.parametrize(("of_parser", "row"), [("NOUN", ("NOUN", 1.19)), ("X", ("NOUN", 0.69))])
def test_a_phrase_adds_to_a_doubt_only_if_they_agree(of_parser, row):
    sentences = [sketched(sketch) for sketch in (USUAL.replace("fish/NOUN", "fish/ADJ"), USUAL, USUAL)]
    (finding,) = ranked_findings(sentences, [Doubt(3, "UPOS", of_parser, 0.5)])
    assert (finding.suggested, finding.score) == row


def test_an_odd_lemma_is_listed_until_it_is_dismissed(audited):
    sentences = [sketched(USUAL) for _ in range(4)]
    sentences[2].words[4][LEMMA] = "tacos"
    (finding,), _ = audited(sentences)
    assert (finding.line, finding.column, finding.suggested) == (19, "LEMMA", "taco")
    sentences[2].words[4][MISC] = "AuditUPOS=dismissed"
    assert audited(sentences)[0] == [finding]
    sentences[2].words[4][MISC] = "SpaceAfter=No|AuditLEMMA=dismissed"
    assert audited(sentences)[0] == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_marks_replace_earlier_suggestions_and_change_nothing_else(tmp_path, line_end):
    text = (
        "# a comment alone\n\n# text = du x\n1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_\n"
        "1\tde\t_\tX\t_\t_\t0\troot\t_\tAuditHEAD=3.10:2\n"
        "2\tle\t_\tX\t_\t_\t1\tdep\t_\tGloss=the|AuditUPOS=dismissed\n\n"
    )
    text = text.replace("\n", line_end)
    (path := tmp_path / "trees.conllu").write_bytes(text.encode())
    finding = Finding(6, "1", 2, "le", "FEATS", "_", "A=B|C=D", 7.5)
    expected = text.replace("AuditHEAD=3.10:2", "_").replace("=dismissed", r"=dismissed|AuditFEATS=7.50:A=B\pC=D")
    assert with_suggestions(text.splitlines(keepends=True), read_whole(path), [finding]) == expected


def test_conll_x_has_no_room_for_marks():
    with pytest.raises(InputError, match="no column MISC"):
        check_has_misc([sketched("a/X/0/root/_/0")], "trees.conll")
