"""`parse` on folders as people have them: with markup, files to pass over, and bad files."""

import json
import os
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arcsweep
from arcsweep.annotation.blocks import read_blocks
from arcsweep.files.markup import MarkupFormat, visible_text
from arcsweep.pipeline import bad_files
from arcsweep.pipeline.markup import segment_markup
from arcsweep.tokeniser import rebuild
from tests.validator import is_valid

PAGES = {
    "page.html": "<title>No</title>\r\n<h1>Caf&eacute; news</h1>\r\n<p>We <b>lik</b>e <a href=x>it</a>.<!-- No -->",
    "page.md": "---\r\ntitle: No\r\n---\r\n# Caf&eacute; news\r\nWe **lik**e [it](x).",
}
PIECES = [
    *["<p>", "</p>", "<b>", "</b>", "<br>", "<pre>", "<!--", "-->", "<![", "<", ">", "&amp;", "&nvlt;", "&", "&#10;"],
    *["*", "`", "[", "](x)", "![", "# ", "- ", "> ", "|", "|-|\n", "---\n", "$", "\\", "[^1]", ": ", "\t", "\r", "\n"],
    *["\n\n", " ", " ", "didn't", "We", "é", "e\u0301", "😀", ".", "=", "\u00ad", "\u200b", "ﬁ", "co-"],
]
WORD = "1\tYes\t_\t_\t_\t_\t{head}\troot\t_\t_\n\n"


@pytest.fixture
def parse(parse_here, exported):
    return partial(parse_here, "--model", exported / "compact")


@pytest.fixture(scope="module")
def tokeniser(exported):
    return arcsweep.load(exported / "compact").tokeniser


@pytest.fixture
def folder(tmp_path):
    def fill(files):
        for name, content in files.items():
            (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "in"

    return fill


def sentences_in(text):
    return list(read_blocks(text.split("\n"), "output"))


def rows_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def ids_in(done):
    return list(dict.fromkeys(row["id"] for row in rows_of(done)))


@pytest.mark.parametrize("name", PAGES)
def test_markup_is_parsed_as_its_text_and_rebuilt_as_its_source(parse, folder, name):
    inbox = folder({name: PAGES[name], "plain": "Café news\n\nWe like it."})
    output = parse(inbox / name).stdout
    plain = sentences_in(parse(inbox / "plain", "--input", "text").stdout)
    for ours, theirs in zip(sentences_in(output), plain, strict=True):
        assert [word[:8] for word in ours.words] == [word[:8] for word in theirs.words]
        assert ours.non_word_lines == theirs.non_word_lines
    assert rebuild(sentences_in(output)) == PAGES[name]
    assert is_valid(output)


@pytest.mark.parametrize(("name", "like"), [("page.html", "lik</b>e"), ("page.md", "lik**e")])
def test_the_offsets_of_a_table_cut_the_source(parse, folder, name, like):
    rows = rows_of(parse(folder(PAGES) / name, "--output", "jsonl"))
    assert [PAGES[name][row["start"] : row["end"]] for row in rows] == ["Caf&eacute;", "news", "We", like, "it", "."]
    assert {row["id"] for row in rows} == {name}


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from(MarkupFormat))
def test_any_source_that_has_words_is_rebuilt(tokeniser, source, markup):
    sentences = segment_markup(source, visible_text(source, markup), tokeniser)
    read_back = sentences_in("".join(map(str, sentences)))
    assert rebuild(read_back) == (source if read_back else "")


def test_a_folder_of_markup_is_the_same_on_two_cores_and_in_out(parse, folder, tmp_path):
    inbox = folder({"a.md": PAGES["page.md"], "b.MARKDOWN": "    code", "c.md": "Yes"})
    done = parse(inbox)
    assert "b.MARKDOWN: it has only markup and code" in done.stderr
    assert is_valid(done.stdout)
    assert parse(inbox, "--threads", 2).stdout == done.stdout
    parse(inbox, "--out", tmp_path / "out")
    assert "".join(file.read_text() for file in sorted(tmp_path.glob("out/*.conllu"))) == done.stdout
    assert "differs in: input." in parse(inbox, "--out", tmp_path / "out", "--input", "html", status=2).stderr


def test_input_overrules_a_name(parse, folder):
    assert "# text = <b>Yes</b>\n" in parse(folder({"a.html": "<b>Yes</b>"}), "--input", "text").stdout


@pytest.mark.parametrize(
    ("globs", "expected"),
    [
        (["*.md"], ["a.md", "news/b.md", "news/may/c.md"]),
        (["news/*.md"], ["news/b.md"]),
        (["news/**/*.md"], ["news/b.md", "news/may/c.md"]),
        (["a.*", "may/"], ["a.md", "news/may/c.md"]),
        (["*.md", "!b.md"], ["a.md", "news/may/c.md"]),
    ],
    ids=range(5),
)
def test_include_picks_files_and_their_names_choose_the_format(parse, folder, globs, expected):
    inbox = folder(dict.fromkeys(["a.md", "news/b.md", "news/may/c.md", "news/d.css", ".e.md"], "Yes"))
    assert ids_in(parse(inbox, "--output", "jsonl", *(f"--include={glob}" for glob in globs))) == expected


def test_include_is_for_folders_and_must_match(parse, folder):
    inbox = folder({"a.md": "Yes", "b.css": "Yes"})
    assert "as with --include" in parse(inbox, status=2).stderr
    assert "no file that --include *.htm matches" in parse(inbox, "--include", "*.htm", status=2).stderr
    assert "Name a folder" in parse(inbox / "a.md", "--include", "*.md", status=2).stderr
    assert "Give a glob" in parse(inbox, "--include", "a\\", status=2).stderr
    named_too = parse(inbox, inbox / "b.css", "--include", "*.md", "--input", "text", "--output", "jsonl")
    assert ids_in(named_too) == ["a.md", "b.css"]


def test_outputs_stay_if_include_passes_over_their_inputs(parse, folder, tmp_path):
    inbox = folder({"a.md": "Yes", "b.md": "No"})
    parse(inbox, "--out", tmp_path / "out")
    parse(inbox.rename(tmp_path / "moved"), "--out", tmp_path / "out", "--include", "a.md")
    assert (tmp_path / "out/b.md.conllu").exists()


@pytest.mark.parametrize(
    ("options", "good", "late_fault"),
    [
        ("--input text", "Yes", b"We like it.\n" * 4000 + b"We \xff"),
        ("--input html --output csv", "Yes", b"We like it.\n" * 4000 + b"\0"),
        ("--threads 2", WORD.format(head=0), WORD.format(head=0) + "1\tCut"),
        ("--keep arcs", WORD.format(head=0), WORD.format(head=0) + WORD.format(head=7)),
        ("--least-confident 5", WORD.format(head=0), "1\tCut"),
        ("--input csv", "id,text\n1,Yes", "id,text\n1,No\n2,No,never"),
    ],
    ids=["text", "table out", "two cores", "kept arcs", "picking", "rows"],
)
def test_a_bad_file_gives_nothing_and_stops_no_other(parse, folder, monkeypatch, options, good, late_fault):
    monkeypatch.setattr(bad_files, "_BYTES_IN_MEMORY", 100)
    inbox = folder({"a": good, "c": good})
    expected = parse(inbox, *options.split()).stdout
    folder({"b": late_fault, "d.pdf": "%PDF-1.7\n"})
    done = parse(inbox, *options.split(), status=2)
    assert done.stdout == expected != ""
    assert f"error: {inbox / 'b'}, line " in done.stderr
    assert "d.pdf: this is a PDF" in done.stderr
    assert "the output lacks 2 of 4 files" in done.stderr


def test_the_name_of_a_pdf_does_not_decide_a_folders_format(parse, folder, tmp_path):
    inbox = folder({"a.pdf": "%PDF-1.7\n", "b.html": "<p>Yes"})
    assert "# text = Yes\n" in parse(inbox, status=2).stdout
    assert "a.pdf: this is a PDF" in parse(inbox, "--out", tmp_path / "out", status=2).stderr
    assert [file.name for file in tmp_path.glob("out/*.conllu")] == ["b.html.conllu"]


def test_a_missing_file_stops_no_other(parse, folder, tmp_path):
    done = parse(tmp_path / "typo", folder({"a.md": "Yes"}) / "a.md", status=2)
    assert "# text = Yes\n" in done.stdout
    assert "typo: cannot be read: there is no such file" in done.stderr
    assert "lacks 1 of 2 files" in done.stderr


def test_a_folder_that_cannot_be_listed_stops_no_other_and_keeps_its_outputs(parse, folder, tmp_path, monkeypatch):
    inbox = folder({"a.md": "Yes", "locked/b.md": "No"})
    parse(inbox, "--out", tmp_path / "out")
    scandir = os.scandir

    def refusing(path):  # Modes do not hold for root.
        if str(path) == str(inbox / "locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    (inbox / "locked/b.md").unlink()
    folder({"c.md": "New"})
    assert "locked: cannot be read: Permission denied" in parse(inbox, "--out", tmp_path / "out", status=2).stderr
    assert {file.name for file in tmp_path.glob("out/**/*.conllu")} == {"a.md.conllu", "b.md.conllu", "c.md.conllu"}
