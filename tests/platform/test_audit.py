"""The command `audit`, on Ray."""

import json
from copy import deepcopy

import pytest

import arcsweep
from arcsweep.annotation.sentence import DEPREL
from arcsweep.conllu import read_gold

KEYS = {"line", "sent_id", "word", "form", "column", "annotated", "suggested", "score", "phrase", "other_line"}


@pytest.fixture
def spoilt(inflecting, write_treebank, tmp_path):
    """A treebank in which one determiner is labelled as a subject, and that word's line."""
    sentences = deepcopy(inflecting.train[:150])
    number, index = next(
        (number, index)
        for number, sentence in enumerate(sentences)
        for index, word in enumerate(sentence.words)
        if word[DEPREL] == "det"
    )
    sentences[number].words[index][DEPREL] = "nsubj"
    path = write_treebank(tmp_path / "trees.conllu", sentences)
    return path, read_gold(path)[number].line_of(index)


@pytest.mark.slow
def test_an_audit_trains_its_folds_once_and_registers_nothing(spoilt, command, tmp_path):
    path, line = spoilt
    home, out = tmp_path / "home", tmp_path / "audited.conllu"
    options = "--home", home, "--vectors", "none", "--folds", 2, "--time-budget", "3m"
    done = command("audit", path, "--json", "--top", 20, "--out", out, *options)
    findings = json.loads(done.stdout)
    assert [set(finding) for finding in findings] == [KEYS] * 20
    assert (line, "DEPREL", "det") in [(row["line"], row["column"], row["suggested"]) for row in findings]
    assert {entry.name for entry in home.iterdir()} == {"audits", "cache"}
    assert out.read_text().count("Audit") == 20
    (model,) = home.glob("audits/*/model")
    assert f"serve --model {model}" in done.stderr
    assert "det" in arcsweep.load(model).parser.classes.labels

    (journal,) = home.glob("audits/*/journal.jsonl")
    lines = out.read_text().split("\n")
    lines[line - 1] = lines[line - 1].rpartition("\t")[0] + "\tAuditDEPREL=dismissed"
    out.write_text("\n".join(lines))
    table = command("audit", out, "--top", 20, *options).stdout
    assert journal.read_text().count(', "result":') == 2
    listed = [row.split()[0] for row in table.splitlines() if "DEPREL" in row]
    assert listed
    assert str(line) not in listed


@pytest.mark.slow
def test_the_folds_of_a_sweep_are_used(spoilt, sweep, command, tmp_path):
    path, line = spoilt
    home = tmp_path / "home"
    (space := tmp_path / "space.yaml").write_text("compact: {word_dim: 32, lstm: 32, layers: 1, epochs: 15}")
    options = "--home", home, "--vectors", "none"
    sweep("--train", path, "--folds", 2, "--task", "compact", "--trials", 1, "--space", space, "--name", "cv", *options)
    done = command("audit", path.rename(tmp_path / "moved.conllu"), "--json", *options)
    assert "from the sweep cv" in done.stderr
    assert line in [finding["line"] for finding in json.loads(done.stdout)[:10]]
    assert not (home / "audits").exists()


def test_bad_input_is_refused_before_any_training(spoilt, invoke, write_treebank, tmp_path):
    path, _ = spoilt
    before = path.read_bytes()
    tiny = write_treebank(tmp_path / "tiny.conllu", read_gold(path)[:4])
    causes = {
        "names the treebank itself": [path, "--out", path],
        "is a folder, or is in none": [path, "--out", tmp_path / "missing/out.conllu"],
        "is not a file": [tmp_path],
        "soon": [path, "--time-budget", "soon"],
        "too few distinct sentences": [tiny, "--vectors", "none"],
    }
    for cause, arguments in causes.items():
        assert cause in invoke("audit", *arguments, "--home", tmp_path / "home", status=2).stderr
    assert path.read_bytes() == before


def test_picking_among_the_training_sentences_says_why_it_finds_none(
    exported, inflecting, write_treebank, parse_here, tmp_path
):
    learnt = write_treebank(tmp_path / "learnt.conllu", inflecting.train[:20])
    done = parse_here("--model", exported / "compact", "--least-confident", 5, learnt)
    assert done.stdout == ""
    assert "learnt from 20 of these sentences" in done.stderr
    assert "arcsweep audit" in done.stderr
