"""`evaluate --convention conll18` against the official scorer, on analyses that differ in everything but their text."""

import json
import random
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from udtools import udeval

from arcsweep.conllu import read_gold
from arcsweep.evaluation import conll18
from arcsweep.evaluation.scoring import Tally
from arcsweep.evaluation.significance import bootstrap

NAMES = ["Tokens", "Sentences", "Words", "UPOS", "XPOS", "UFeats", "AllTags", "Lemmas"]
NAMES += ["UAS", "LAS", "CLAS", "MLAS", "BLEX"]
FEATS = ["_", "Case=Nom|Number=Sing", "Number=Sing|Case=Nom", "Case=Nom|Number=Sing|Typo=Yes", "Number[psor]=Sing"]
LABELS = ["nsubj", "nsubj:pass", "obj", "det", "case", "punct"]


def analysis(seed, variant, noise=0.15, size=400):
    """Of the text that `seed` gives. Each choice depends on its place, and a variant makes a share of them anew."""
    own, text = random.Random(f"{seed} {variant}"), "".join(random.Random(seed).choices("abA", k=size))

    def pick(options, *place):
        return (own if variant and own.random() < noise else random.Random(f"{seed} {place}")).choice(options)

    cuts = [0, *(at for at in range(1, size) if pick([0, 1], "cut", at)), size]
    sentences, rows, count = [], [], 0
    for start, end in pairwise(cuts):
        form = pick(["", "", " "], "space", start).join(text[start:end])
        words = pick([[form]] * 5 + [["a", "b"], ["b", form], ["A", "b", "a"]], "words", start)
        if words[1:]:
            rows.append(f"{count + 1}-{count + len(words)}\t{form}" + "\t_" * 8)
        for part, word in enumerate(words):
            options = ["x", "y", "_"], ["NOUN", "VERB"], ["N", "V"], FEATS, [1, 1, 1, 2], LABELS
            *tags, back, label = (pick(values, start, part, column) for column, values in enumerate(options))
            head, count = count and max(count + 1 - back, 1), count + 1
            rows.append("\t".join([str(count), word, *tags, str(head), label if head else "root", "_", "_"]))
        if end == size or pick([0] * 7 + [1], "end", end):
            sentences, rows, count = [*sentences, "\n".join(rows) + "\n\n"], [], 0
    return "".join(sentences)


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save


def official(gold, parsed):
    scores = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, parsed)))
    return pytest.approx({name: 100 * scores[name].f1 for name in NAMES})


def table(*rows):
    """Each row is ID, FORM and HEAD."""
    return "".join("{}\t{}\t_\t_\t_\t_\t{}\tdep\t_\t_\n".format(*row.split()) for row in rows) + "\n"


@pytest.mark.parametrize("noise", [0.02, 0.15, 0.6])
def test_every_score_is_the_official_scorers(saved, noise):
    for seed in range(8):
        gold, parsed = saved("gold", analysis(seed, 0)), saved("parsed", analysis(seed, 1, noise))
        assert conll18.score(read_gold(gold), read_gold(parsed)).f1 == official(gold, parsed)


def test_the_command_gives_them_all_and_tests_both_gains(saved, invoke):
    gold, good, poor = (saved(str(n), analysis(0, n, noise, 200)) for n, noise in enumerate([0, 0.02, 0.3]))
    line = ["evaluate", gold, good, "--convention", "conll18"]
    result = json.loads(invoke(*line, "--against", poor, "--json").stdout)
    assert list(result["conll18"]) == NAMES
    assert (result["conll18"], result["against"]["conll18"]) == (official(gold, good), official(gold, poor))
    for name, test in {"UAS": result, "LAS": result["las_test"]}.items():
        assert result[name.lower()] == result["conll18"][name]
        assert test["gain"] == pytest.approx(result["conll18"][name] - result["against"]["conll18"][name])
        assert 0 < test["low"] < test["gain"] < test["high"]
    assert ["MLAS", f"{result['conll18']['MLAS']:.2f}"] in map(str.split, invoke(*line).stdout.splitlines())


def test_labels_alone_move_only_the_las_test(saved, invoke):
    gold = saved("gold", text := analysis(0, 0))
    relabelled = saved("other", text.replace("\tobj\t", "\tiobj\t"))
    result = json.loads(invoke("evaluate", gold, gold, "--against", relabelled, "--json").stdout)
    assert (result["gain"], result["p_value"]) == (0, 1)
    assert result["las_test"]["p_value"] < 0.01


def test_the_bootstrap_of_parses_with_other_words_is_that_of_drawing_passages():
    rng = np.random.default_rng(0)
    words = rng.integers(5, 20, (2, 40))
    right = rng.binomial(words, [[0.8], [0.6]])
    test = bootstrap(*map(Tally, words, right, right), samples=10_000)
    drawn = rng.integers(40, size=(10_000, 40))
    gains = np.subtract(*(100 * right[:, drawn].sum(2) / words[:, drawn].sum(2)))
    widening = stats.t.ppf(0.975, 39) * np.sqrt(40 / 39) / stats.norm.ppf(0.975)
    expected = test.gain + widening * np.percentile(gains - test.gain, [2.5, 97.5])
    assert [test.low, test.high] == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize(
    ("gold", "parsed"),
    [
        (["1-2 du _", "1 de 3", "2 le 3", "3 pain 0"], ["1 de 3", "2 le 3", "3 pain 0"]),
        (["1 Zoë 0", "2 ran _"], ["1 Zoe\u0308 0", "2 ran 1"]),
        (["1 a 0", "2 b 0", "3-9 c _", "3 c 1"], ["1 a 0", "2 b 0", "3 c 1", "4-5 d _"]),
    ],
    ids=["no range line", "decomposed, and no gold head", "two roots, and ranges that overrun"],
)
def test_right_parses_that_the_official_scorer_refuses_score_in_full(saved, invoke, gold, parsed):
    files = saved("gold", table(*gold)), saved("parsed", table(*parsed))
    result = json.loads(invoke("evaluate", *files, "--convention", "conll18", "--json").stdout)
    assert result["conll18"] == dict.fromkeys(NAMES, 100)


@pytest.mark.parametrize(
    ("rows", "found"), [(["1 We 0", "2 run 1"], ", line 2 has 'run'"), (["1 Wer 0"], " has ended")], ids=range(2)
)
def test_another_text_is_refused_where_it_first_differs(saved, invoke, rows, found):
    gold, parsed = saved("gold", table("1 W 0", "2 e 1", "3 ran 1")), saved("parsed", table(*rows))
    refusal = invoke("evaluate", gold, parsed, "--convention", "conll18", status=2).stderr
    assert f"the texts differ: {parsed}{found}, but {gold}, line 3 has 'ran'." in refusal


def sentences_of(text):
    return [block + "\n\n" for block in text.split("\n\n")[:-1]]


@pytest.mark.parametrize("convention", ["no-punct", "conll18"])
def test_only_the_gold_files_sentences_are_left_out(saved, invoke, parse_here, exported, sample, convention):
    def parse(path):
        return saved(f"{path.name}.parsed", parse_here("--model", exported / "compact", path).stdout)

    def scores(*files):
        return json.loads(invoke("evaluate", *files, "--convention", convention, "--json").stdout)

    first, second, third, fourth = map(str, sample.corpus.dev["email"][:4])
    guess = parse(saved("second", second)).read_text(encoding="utf-8")
    gold, mixed = saved("gold", first + fourth), saved("mixed", f"{first}{guess}# checked = no\n{third}{fourth}")
    expected = scores(gold, parse(gold))
    assert expected["sentences"] == 2
    assert scores(mixed, parse(mixed)) == scores(mixed, parse(gold)) == expected
    assert "none is gold" in invoke("evaluate", parse(gold), gold, status=2).stderr


def test_a_parse_of_a_gold_file_gets_no_credit_for_its_lemmas_or_features(saved, invoke, parse_here, exported):
    gold = saved("gold", "1\tWe\tmine\tPRON\t_\tCase=Mine\t0\troot\t_\t_\n\n")
    for model in "compact", "transition":
        parsed = saved("parsed", parse_here("--model", exported / model, gold).stdout)
        scores = json.loads(invoke("evaluate", gold, parsed, "--convention", "conll18", "--json").stdout)["conll18"]
        assert (scores["UAS"], scores["Lemmas"], scores["UFeats"]) == (100, 0, 0)


def test_a_parse_of_raw_text_is_cut_where_the_gold_sentences_end(saved, invoke):
    """Its first sentence, and its token `cd`, run on into text that is not gold."""
    left_out = "# checked = no\n" + table("1 d 2", "2 e 1")
    gold = saved("gold", table("1-2 ab _", "1 a 0", "2 b 1", "3 c 1") + left_out + table("1 f 0", "2 g 1"))
    parsed = table("1-2 ab _", "1 a 0", "2 b 1", "3 cd 1") + table("1 e 0", "2 f 1", "3 g 2")
    line = ["evaluate", gold, saved("parsed", parsed), "--convention", "conll18", "--errors", "--json"]
    result = json.loads(invoke(*line).stdout)
    assert (result["words"], result["conll18"]["Words"], result["uas"]) == (5, 100, 80)


def test_any_parse_of_the_whole_text_is_scored_on_its_gold_part(saved, invoke):
    for seed in range(4):
        sentences = sentences_of(analysis(seed, 0))
        sentences[::3] = ["# checked = no\n" + sentence for sentence in sentences[::3]]
        gold, parsed = saved("gold", "".join(sentences)), saved("parsed", analysis(seed, 1, 0.05))
        result = json.loads(invoke("evaluate", gold, parsed, "--convention", "conll18", "--json").stdout)
        assert result["sentences"] == len(sentences) - len(sentences[::3])
        assert 50 < result["conll18"]["Words"] < 100
