"""What the commands read and write, on files in the forms that users have."""

import os
import re
import shutil
import stat
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import arcsweep
from arcsweep import conllu
from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.editing import without_empty_nodes
from arcsweep.annotation.sentence import DEPREL, FORM, HEAD, MISC
from arcsweep.conllu import read_gold
from arcsweep.errors import InputError
from arcsweep.files.arrays import save_arrays
from arcsweep.files.vector_files import write_vectors
from arcsweep.files.writing import replacing
from arcsweep.pipeline import batches
from arcsweep.tokeniser import rebuild
from arcsweep.vectors import read_vectors
from platform.serve.formats import conllu_reply
from tests.validator import is_valid


def table(text):
    """Rows are separated by `;`, and cells by spaces."""
    rows = (row.strip() for row in text.split(";"))
    return "".join((row if row.startswith("# ") else row.replace(" ", "\t")) + "\n" for row in rows) + "\n"


CLEAN = table("1 We _ PRON _ _ 2 nsubj _ _; 2 like _ VERB _ _ 0 root _ _; 3 #tea _ NOUN _ _ 2 obj _ _")
MOVED = "# global.columns = FORM MY:TOPIC DEPREL HEAD UPOS ID"
MOVED_ROWS = "We a nsubj 2 PRON 1; like b root 0 VERB 2; #tea c obj 2 NOUN 3"
GRAPH = table(
    "# sent_id = 1; # text = I ran Al too; 1 I I PRON _ _ 2 nsubj 2:nsubj _; 2 ran run VERB _ _ 0 root 0:root _;"
    "3 Al Al PROPN _ _ 2 conj 3.1:nsubj _; 3.1 ran run VERB _ _ _ _ 2:conj _; 4 too too ADV _ _ 3 orphan 3.1:advmod _"
)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    with tarfile.open(Path(__file__).parents[1] / "stored/format-2.tar.xz") as archive:
        wanted = [member for member in archive if {"best-mapper", "keeps-arcs"} & set(Path(member.name).parts[:1])]
        archive.extractall(folder := tmp_path_factory.mktemp("stored"), wanted, filter="data")
    return folder


@pytest.fixture(scope="module")
def tokeniser(models):
    return arcsweep.load(models / "best-mapper").tokeniser


@pytest.fixture
def saved(tmp_path):
    def save(content, name="input"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def parse(parse_here, models):
    def run(*arguments, model="best-mapper", status=0):
        return parse_here("--model", models / model, *arguments, status=status)

    return run


def blocks(text):
    return list(read_blocks(text.split("\n"), "output"))


def unsigned(text):
    """Without the comments that a parse adds."""
    return re.sub(r"(?m)^# (parsed|warning|not_predicted) = .*\n", "", text)


def arcs(sentences):
    return [[(word[FORM], word[HEAD], word[DEPREL].lower()) for word in sentence.words] for sentence in sentences]


@pytest.mark.parametrize(
    "text",
    [
        table(f"{MOVED}; {MOVED_ROWS}"),
        table(MOVED) + table(MOVED_ROWS),
        table("# global.columns = upos form head deprel; PRON We 2 nsubj; VERB like 0 root; NOUN #tea 2 obj"),
    ],
    ids=["moved", "declared apart", "no ID"],
)
def test_declared_columns_are_read_by_name_and_written_back(saved, text):
    (sentence,) = read_gold(saved(text))
    assert [word[:10] for word in sentence.words] == blocks(CLEAN)[0].words
    assert "".join(map(str, conllu.read(saved(text)))) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# global.columns = ID UPOS; 1 X", "line 1: global.columns must name FORM"),
        ("# global.columns = ID FORM FORM; 1 a a", "line 1: .*no column twice"),
        (
            "# global.columns = ID FORM UPOS; 1 a",
            "line 2: expected 3 columns separated by tabs, found 2.*names ID FORM UPOS",
        ),
        ("# global.columns = ID FORM; 1 a; # global.columns = FORM ID; b 2", "line 4: the columns change"),
    ],
    ids=range(4),
)
def test_columns_that_do_not_fit_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_gold(saved(table(text)))


def test_a_parse_keeps_the_declared_columns_in_every_batch(parse, saved, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1)
    words = blocks(parse(saved(CLEAN)).stdout)[0].words
    rows = "; ".join(f"{w[1]} {topic} {w[7]} {w[6]} {w[3]} {w[0]}" for w, topic in zip(words, "abc", strict=True))
    output = parse(saved(table(f"{MOVED}; {MOVED_ROWS}") + table(MOVED_ROWS))).stdout
    assert unsigned(output) == table(f"{MOVED}; {rows}") + table(rows)


def test_a_parse_adds_the_columns_that_it_needs_and_declares_them_first(parse, saved):
    text = table("# global.columns = ID FORM MY:TOPIC; 1 Yes a") + table("1-2 xy _; 1 x b; 2 y c; 3 z d")
    whole = parse(saved(text), "--confidence").stdout
    worst_first = parse(saved(text), "--confidence", "--least-confident", 2).stdout
    for output, order in [(whole, "abcd"), (worst_first, "bcda")]:
        assert output.startswith("# global.columns = ID FORM MY:TOPIC HEAD DEPREL MISC\n")
        assert output.count("# global") == 1
        assert "\n1-2\txy\t_\t_\t_\t_\n" in output
        words = [word for sentence in blocks(output) for word in sentence.words]
        assert "".join(word[10] for word in words) == order
        assert all(word[HEAD].isdigit() and word[MISC].startswith("Confidence=") for word in words)


@pytest.mark.parametrize("option", ["--train", "--dev", "--test", "--also"])
def test_a_sweep_takes_picked_sentences_only_once_they_are_corrected(parse, invoke, saved, sample, tmp_path, option):
    unread = saved("".join(map(str, sample.corpus.dev["email"][:30])))
    picked = saved(parse(unread, "--least-confident", 20).stdout, "next")
    files = {"--train": saved("".join(map(str, sample.corpus.train[:30])), "train"), option: picked}
    line = ["sweep", *(part for pair in files.items() for part in pair), "--dry-run", "--home", tmp_path]
    assert "next, line 1: every sentence is a parser's tree" in invoke(*line, status=2).stderr
    picked.write_text(picked.read_text().replace("\troot\t", "\troot:mine\t", 15))
    assert "next: leaving out 5 of 20 sentences" in invoke(*line).stderr


def test_a_reply_of_the_server_declares_its_columns_before_its_model():
    reply = conllu_reply(SimpleNamespace(version="m/1"), [table(f"{MOVED}; {MOVED_ROWS}").encode()])
    assert reply.decode() == table(f"{MOVED}; # model = m/1; {MOVED_ROWS}")


def test_empty_nodes_go_with_the_graph_and_parse_says_so_once(parse, saved, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1)
    done = parse(saved(GRAPH + GRAPH.replace("sent_id = 1", "sent_id = 2")))
    assert is_valid(done.stdout)
    assert "3.1" not in done.stdout
    assert done.stderr.count("--keep deps") == 1
    assert "graph" not in parse(saved(CLEAN)).stderr


def test_the_graph_can_be_kept_whole(parse, saved):
    done = parse(saved(GRAPH), "--keep", "deps")
    (before,), (after,) = blocks(GRAPH), blocks(unsigned(done.stdout))
    assert (after.non_word_lines, [word[8] for word in after.words]) == (
        before.non_word_lines,
        [word[8] for word in before.words],
    )
    assert is_valid(done.stdout)
    assert "graph" not in done.stderr


@pytest.mark.parametrize("keep", ["", "deps"])
def test_the_second_tree_of_conll_x_is_not_taken_for_deps_and_misc(parse, saved, keep):
    done = parse(saved(table("1 We _ N N _ 2 SBJ 2 SBJ; 2 ran _ V V _ 0 ROOT 0 ROOT")), "--keep", keep)
    assert [word[8:] for word in blocks(done.stdout)[0].words] == [["_", "_"]] * 2
    assert "graph" not in done.stderr


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (CLEAN + table("1 _ _ PRON _ _ 2 nsubj _ _; 2 _ _ VERB _ _ 0 root _ _"), 5),
        (table("# global.columns = FORM; _; _"), 2),
    ],
    ids=["in part", "with no tags"],
)
def test_withheld_forms_are_refused(parse, invoke, saved, text, line):
    for done in (parse(saved(text), status=2), invoke("evaluate", saved(text), saved(text), status=2)):
        assert f"input, line {line}: every FORM of this sentence is _. The words are withheld" in done.stderr


def test_real_underscores_are_words(saved):
    assert read_gold(saved(CLEAN + table("1 _ _ SYM _ _ 0 root _ _; 2 _ _ SYM _ _ 1 dep _ _")))[1].forms == ["_", "_"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_text_with_no_byte_order_mark_is_refused_until_its_encoding_is_named(parse, saved, encoding):
    for read, text in [(read_gold, CLEAN), (read_gold, "# a\n" + CLEAN), (read_vectors, "a 1 2\r\nb 3 4\r\n")]:
        with pytest.raises(InputError, match=r"input, line \d: .*NUL.*--encoding"):
            read(saved(text.encode(encoding)))
        read(saved(text.encode(encoding)), encoding)
    path = saved("мы тут".encode(encoding))
    assert "--encoding" in parse(path, "--input", "text", status=2).stderr
    assert blocks(parse(path, "--input", "text", "--encoding", encoding).stdout)[0].forms == ["мы", "тут"]


@pytest.mark.parametrize(
    "sentences",
    [
        ["وہ آیا۔ ", "ہم گئے۔ ", "کیوں؟"],
        ["Նա եկավ։ ", "Լավ է։"],
        ["वह आया॥ ", "ठीक है।"],
        ["ሰላም፡ነው።", "ደህና፡ነኝ።"],
        ["ខ្ញុំទៅ។", "ល្អ។"],
    ],
    ids=["Urdu", "Armenian", "Hindi", "Amharic", "Khmer"],
)
def test_sentences_end_at_the_stops_of_any_script(tokeniser, sentences):
    assert [one.comment("text") for one in tokeniser.segment(sentences)] == list(map(str.strip, sentences))


@pytest.mark.parametrize(("end", "like"), [*((end, "\n") for end in "\v\f\x85\u2028"), ("\u2029", "\n\n")])
def test_unicode_line_ends_count_as_line_feeds_do(tokeniser, end, like):
    text = "the dog|saw it||> the cat|> ran"
    for segment in (tokeniser.segment, tokeniser.segment_lines):
        ours, plain = (list(segment([text.replace("|", gap)])) for gap in (end, like))
        assert [(one.forms, one.non_word_lines) for one in ours] == [(one.forms, one.non_word_lines) for one in plain]
        assert rebuild(ours) == text.replace("|", end)


def test_cut_keys_are_skipped_and_counted_but_another_encoding_is_refused(saved, caplog):
    text = b"4 2\n" + "да".encode()[:-1] + " 1 2\nд 3 4\n".encode() + "日本".encode()[:-1] + b"\t5 6\nb 7 8\n"
    vectors = read_vectors(saved(text))
    assert (vectors.keys, vectors.table.tolist()) == (["д", "b"], [[3, 4], [7, 8]])
    assert "line 2: the key is cut" in caplog.text
    assert "skipped for this: 2." in caplog.text
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
        read_vectors(saved("naïve 1 2\n".encode("cp1252")))


@pytest.mark.parametrize("umask", [0o022, 0o007])
def test_written_files_follow_the_umask(models, tmp_path, umask):
    before = os.umask(umask)
    try:
        arcsweep.load(models / "best-mapper").save(tmp_path / "model")
        save_arrays(tmp_path / "arrays", {"a": np.zeros(1)})
        write_vectors(tmp_path / "vectors", ["a"], [[1]])
        with replacing(tmp_path / "export of private files") as partial:
            shutil.copytree(models / "keeps-arcs", partial)
    finally:
        os.umask(before)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o777 & ~umask), (False, 0o666 & ~umask)}


@pytest.mark.parametrize(
    ("text", "ours", "theirs"),
    [
        ("# a\n" + CLEAN.replace("like", "love"), "line 3 has 'love'", "line 2 has 'like'"),
        (CLEAN.partition("3\t")[0], "line 3 has the end of the sentence", "line 3 has '#tea'"),
    ],
    ids=["changed", "missing"],
)
def test_evaluate_names_the_first_word_that_differs(invoke, saved, text, ours, theirs):
    gold, parsed = saved(CLEAN, "gold"), saved(text, "parsed")
    assert f"{parsed}, {ours}, but {gold}, {theirs}." in invoke("evaluate", gold, parsed, status=2).stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
@pytest.mark.parametrize("name", ["parse", "evaluate"])
def test_a_full_disk_gets_one_message(models, saved, environment, name):
    line = [sys.executable, "-m", f"platform.{name}", saved(CLEAN)]
    line += ["--model", models / "best-mapper"] if name == "parse" else line[-1:]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True, env=environment, check=False)
    (message,) = (line for line in done.stderr.splitlines() if "synthetic" not in line and "Compiling" not in line)
    assert done.returncode == 1
    assert message.startswith("error: the output cannot be written: No space left on device.")


@pytest.fixture(scope="module")
def examples(data_folder):
    """Reported files. `test_saved_files.py` trains on the odd ones, and checks the other refusals."""
    if not (folder := data_folder.parent / "inputs").is_dir():
        pytest.skip("there is no folder `inputs` beside ARCSWEEP_DATA")
    return folder


def test_examples_of_one_treebank_are_read_and_parsed_alike(examples, parse):
    clean = examples / "treebanks/clean.conllu"
    expected = arcs(blocks(parse(clean).stdout))
    for path in examples.glob("treebanks/same-*"):
        given, output = read_gold(path), blocks(unsigned(parse(path).stdout))
        assert (arcs(given), arcs(output)) == (arcs(read_gold(clean)), expected), path
        for before, after in zip(given, output, strict=True):
            assert after.non_word_lines == without_empty_nodes(before).non_word_lines, path
            assert [word[MISC:] for word in after.words] == [word[MISC:] for word in before.words], path


def test_examples_of_valid_treebanks_are_parsed_and_scored_whole(examples, parse, invoke, saved):
    for path in examples.glob("treebanks/valid-*"):
        output = parse(path).stdout
        assert all([word[HEAD] for word in sentence.words].count("0") == 1 for sentence in blocks(output))
        words = sum(len(sentence.words) for sentence in read_gold(path))
        assert f"({words} words" in invoke("evaluate", path, saved(output), "--convention", "conll18").stdout
    assert is_valid(parse(examples / "treebanks/valid-enhanced-graph.conllu").stdout)


def test_examples_of_bad_heads_are_parsed_and_of_bad_words_refused(examples, parse, invoke, tmp_path):
    for name in ("cycle", "head-out-of-range"):
        assert len(blocks(parse(examples / f"treebanks/error-{name}.conllu").stdout)) == 2
    for name, cause in {"cut-short": "12: expected", "empty-form": "4: the FORM", "withheld-forms": "2: every"}.items():
        assert f"{name}.conllu, line {cause}" in parse(examples / f"treebanks/error-{name}.conllu", status=2).stderr
    withheld = examples / "treebanks/error-withheld-forms.conllu"
    assert "withheld, as in" in invoke("sweep", "--train", withheld, "--dry-run", "--home", tmp_path, status=2).stderr


def test_the_example_with_missing_heads_gets_only_those(examples, parse):
    path = examples / "treebanks/partial-heads.conllu"
    output = blocks(parse(path, "--keep", "arcs", model="keeps-arcs").stdout)
    before, after = ([arc for sentence in arcs(one) for arc in sentence] for one in (read_gold(path), output))
    assert [old[1] for old, new in zip(before, after, strict=True) if old != new] == ["_", "_"]


def test_examples_of_text_and_of_a_cut_key(examples, parse):
    for name, paragraphs in {"urdu-full-stop": [True, False, False], "paragraph-separator": [True] * 4}.items():
        sentences = blocks(parse(examples / f"text/{name}.txt", "--input", "text").stdout)
        assert [sentence.comment("newpar") is not None for sentence in sentences] == paragraphs
    cut, clean = (read_vectors(examples / f"vectors/{name}.txt") for name in ("valid-cut-key", "clean"))
    assert cut.digest == clean.digest
