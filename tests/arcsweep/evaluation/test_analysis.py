"""`evaluate --errors` against the official scorer's counts, on random analyses and on a real treebank."""

import json
import random
import runpy
from collections import Counter
from pathlib import Path

import pytest
from udtools import udeval

from arcsweep.conllu import read_gold

analysis = runpy.run_path(str(Path(__file__).parents[2] / "platform/test_evaluate.py"))["analysis"]


@pytest.fixture
def errors(invoke):
    def run(*arguments):
        found = json.loads(invoke("evaluate", *arguments, "--errors", "--json").stdout)["errors"]
        return {name: {row["name"]: row for row in rows} for name, rows in found["tables"].items()}, found["sentences"]

    return run


def official(gold, parsed, wanted=None):
    """Its scores. It has a filter of words for CLAS, which `wanted` replaces: so CLAS is the LAS of those words."""
    files = [udeval.load_conllu_file(str(path)) for path in (gold, parsed)]
    for word in (word for file in files for word in file.words) if wanted else ():
        word.is_content_deprel = wanted(word)
    return udeval.evaluate(*files)


def check_totals(tables, gold, parsed, system):
    scores = official(gold, parsed)
    for name in ("arc_length", "sentence_length"):
        assert sum(row["words"] for row in tables[name].values()) == scores["UAS"].gold_total
        for key, metric in {"attached": "UAS", "labelled": "LAS"}.items():
            assert sum(row["systems"][system][key] for row in tables[name].values()) == scores[metric].correct
    assert sum(row["systems"][system]["predicted"] for row in tables["labels"].values()) == scores["LAS"].system_total
    assert tables["columns"].keys() >= {"UPOS", "UFeats", "Lemmas"}
    for name, row in tables["columns"].items():
        assert (row["words"], row["systems"][system]["right"]) == (scores[name].gold_total, scores[name].correct)


def check_label(tables, gold, parsed, system, label):
    score, row = official(gold, parsed, lambda word: word.columns[7] == label)["CLAS"], tables["labels"][label]
    ours = row["systems"][system]
    assert (row["words"], ours["predicted"], ours["right"]) == (score.gold_total, score.system_total, score.correct)
    shares = [ours.get(name, 0) / 100 for name in ("precision", "recall", "f1")]
    assert shares == pytest.approx([score.precision, score.recall, score.f1])


@pytest.mark.parametrize("seed", range(4))
def test_counts_are_the_official_scorers_where_words_and_sentences_differ(errors, tmp_path, seed):
    gold, *parses = paths = [tmp_path / name for name in "abc"]
    for variant, (path, noise) in enumerate(zip(paths, [0, 0.05, 0.4], strict=True)):
        path.write_text(analysis(seed, variant, noise))
    tables, _ = errors(gold, parses[0], "--against", parses[1], "--convention", "conll18")
    assert tables["labels"].keys() == {"root", "nsubj", "obj", "det", "case", "punct"}
    assert "Words" in tables["columns"]
    for system, parsed in enumerate(parses):
        check_totals(tables, gold, parsed, system)
        for label in tables["labels"]:
            check_label(tables, gold, parsed, system, label)


def damaged(sentences):
    """A fifth of the words get another word's lemma, tag, features or label, and some go under their grandparent."""
    rng, words = random.Random(0), [word for sentence in sentences for word in sentence.words]
    for sentence in sentences:
        for word in sentence.words:
            if rng.random() < 0.2:
                column = rng.choice([2, 3, 4, 5, 7])
                word[column] = rng.choice(words)[column]
            if rng.random() < 0.2 and word[6] != "0" and (above := sentence.words[int(word[6]) - 1][6]) != "0":
                word[6] = above
    return sentences


@pytest.mark.parametrize("source", ["synthetic", "French"])
def test_every_row_is_a_plain_count_of_the_same_words(errors, request, inflecting, write_treebank, tmp_path, source):
    sentences = inflecting.dev
    if source == "French":
        sentences = read_gold(request.getfixturevalue("data_folder") / "ud/UD_French-Sequoia/fr_sequoia-ud-dev.conllu")
    train = write_treebank(tmp_path / "train", sentences[:20])
    gold = write_treebank(tmp_path / "gold", sentences := sentences[20:100])
    parsed = write_treebank(tmp_path / "parsed", theirs := damaged(read_gold(gold)))
    tables, _ = errors(gold, parsed, "--convention", "conll18")
    check_totals(tables, gold, parsed, 0)
    for label in list(tables["labels"])[:4]:
        check_label(tables, gold, parsed, 0, label)

    tables, shown = errors(gold, parsed, "--train", train)
    known = {form.lower() for sentence in read_gold(train) for form in sentence.forms}

    def rows_of(length, ours, other):
        """For each table, the rows that a word counts in."""
        distance, label, given = abs(int(ours[6]) - int(ours[0])), ours[7].split(":")[0], other[7].split(":")[0]
        arcs = ["root"] if ours[6] == "0" else [*"123", *["4–6"] * 3, *["7–10"] * 4, "11+"][min(distance, 11) - 1 :]
        lengths = {5: "1–5", 10: "6–10", 20: "11–20", 30: "21–30", 40: "31–40", 999: "41+"}
        scored = {
            "arc_length": arcs[:1],
            "sentence_length": [next(name for most, name in lengths.items() if length <= most)],
            "vocabulary": ["seen" if ours[1].lower() in known else "unseen"],
            "confusions": [f"{label} → {given}"] * (label != given),
        }
        left, right = ({pair.split("=")[0]: pair for pair in w[5].split("|") if pair != "_"} for w in (ours, other))
        pairs = [(left.get(name, "none"), right.get(name, "none")) for name in left | right]
        return {name: rows * (ours[3] != "PUNCT") for name, rows in scored.items()} | {
            "tags": [f"{ours[3]} → {other[3]}"] * (ours[3] != other[3]),
            "lemmas": [f"{ours[2]} → {other[2]}"] * (other[2] != ours[2] != "_"),
            "features": [f"{one} → {two}" for one, two in pairs if one != two],
        }

    words = {
        (number, place): (rows_of(len(one.words), ours, other), ours[6] == other[6])
        for number, (one, two) in enumerate(zip(sentences, theirs, strict=True), 1)
        for place, (ours, other) in enumerate(zip(one.words, two.words, strict=True), 1)
    }
    for name in words[1, 1][0]:
        counts = Counter(row for rows, _ in words.values() for row in rows[name])
        figures = {row: found["systems"][0] for row, found in tables[name].items()}
        if name in ("arc_length", "sentence_length", "vocabulary"):
            right = Counter(row for rows, is_right in words.values() for row in rows[name] * is_right)
            assert {row: found["words"] for row, found in tables[name].items()} == counts
            assert {row: one["uas"] for row, one in figures.items()} == {r: 100 * right[r] / counts[r] for r in counts}
        else:
            assert [one["count"] for one in figures.values()] == sorted(counts.values(), reverse=True)[:12]
            assert all(one["count"] == counts[row] for row, one in figures.items())
        for row, found in tables[name].items():
            assert found["examples"]
            for example in found["examples"]:
                assert row in words[example["sentence"], example["word"]][0][name]
                assert shown[str(example["sentence"])]["words"] == sentences[example["sentence"] - 1].forms


def test_the_printed_tables_cite_lines_and_skip_what_is_not_annotated(invoke, tmp_path):
    def saved(name, *rows):
        lines = ("{}\t{}\t_\t{}\t_\t_\t{}\t{}\t_\t_\n".format(*row.split()) for row in rows)
        (tmp_path / name).write_text("# text = Мы видим [b]их\n" + "".join(lines), encoding="utf-8")
        return tmp_path / name

    gold = saved("gold", "1 Мы PRON 2 nsubj", "2 видим VERB 0 root", "3 [b]их _ _ _")
    parsed = saved("parsed", "1 Мы _ 2 obj", "2 видим _ 0 root", "3 [b]их _ 2 obj")
    printed = invoke("evaluate", gold, parsed, "--against", gold, "--errors").stdout
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    assert "nsubj → obj 1 1 0 line 2: [Мы] видим [b]их" in lines
    assert "obj 0 0.00 0.00 line 2: [Мы] видим [b]их" in lines
    assert "UPOS 2 100.00 line 2: [Мы] видим [b]их" in lines
    assert "Lemmas" not in printed
    assert "--train" in printed
    assert "Add --errors" in invoke("evaluate", gold, parsed, "--train", gold, status=2).stderr
