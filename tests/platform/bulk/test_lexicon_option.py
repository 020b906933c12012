"""`parse --lexicon`, wherever the parsing is done."""

import json
from functools import partial
from types import SimpleNamespace

import pytest

from arcsweep.files.arrays import read_folder
from arcsweep.lexicon import Lexicon
from arcsweep.pipeline.documents import DEFAULT
from arcsweep.pipeline.inputs import InputFormat
from arcsweep.pipeline.parsing import Parsing
from platform.bulk.job import FolderJob
from platform.bulk.record import RECORD


@pytest.fixture
def parse(parse_here, exported):
    return partial(parse_here, "--model", exported / "compact", "--input", "text")


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "ab":
        (tmp_path / "in" / name).write_text("We like zorbs.")
    return tmp_path / "in"


@pytest.fixture
def lexicon(tmp_path):
    (tmp_path / "lexicon").write_text("zorbs\tfirst\tNOUN\n")
    return tmp_path / "lexicon"


@pytest.mark.parametrize("threads", [1, 2])
def test_a_word_gets_the_lexicons_analysis(parse, inbox, lexicon, threads):
    assert parse(inbox, "--lexicon", lexicon, "--threads", threads).stdout.count("\tzorbs\tfirst\tNOUN\t") == 2


def test_a_bad_line_stops_the_run_before_any_output(parse, inbox, lexicon, tmp_path):
    lexicon.write_text("zorbs\tzorb\tNOUN\n" + "a\t" * 7 + "a\n")
    assert "lexicon, line 2" in parse(inbox, "--lexicon", lexicon, "--out", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()


def test_an_output_is_made_again_when_the_lexicon_changes(parse, inbox, lexicon, tmp_path):
    out = tmp_path / "out"
    options = "--out", out, "--lexicon", lexicon
    parse(inbox, "--out", out)
    assert "0 of 2 files are done" in parse(inbox, *options).stderr
    assert "2 of 2 files are done" in parse(inbox, *options).stderr

    lexicon.write_text("zorbs\tsecond\tNOUN\n")
    moved = inbox.rename(tmp_path / "moved")
    assert "0 of 1 files are done" in parse(moved / "a", *options).stderr
    assert "1 of 2 files are done" in parse(moved, *options).stderr
    assert "\tzorbs\tsecond\t" in (out / "b.conllu").read_text()
    assert "0 of 2 files are done" in parse(moved, "--out", out).stderr
    assert not (out / ".replaced").exists()


def test_a_clusters_worker_uses_the_lexicon(exported, inbox, lexicon, tmp_path, monkeypatch):
    from platform.bulk.on_cluster import _ParsingWorker

    def shared(value):
        return SimpleNamespace(get=lambda: value)

    monkeypatch.setattr("trainables.device.device", lambda: "cpu")
    (tmp_path / RECORD).touch()
    job = FolderJob(str(tmp_path), Parsing(InputFormat.TEXT))
    worker = _ParsingWorker(job, {DEFAULT: shared(read_folder(exported / "compact"))}, shared(Lexicon.read(lexicon)))
    worker({"file": json.dumps([str(inbox / "a"), "a"])})
    assert "\tzorbs\tfirst\t" in (tmp_path / "a.conllu").read_text()
