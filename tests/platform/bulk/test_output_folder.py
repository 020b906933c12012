"""`parse --out`, on one machine."""

import json
import os
import shutil
from functools import partial
from pathlib import Path

import pytest

from arcsweep.files.writing import replacing
from arcsweep.pipeline.parsing import Parsing
from platform.bulk.job import FolderJob

RECORD = "_arcsweep.json"


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "in/more").mkdir(parents=True)
    (tmp_path / "in/a b.txt").write_text("One")
    (tmp_path / "in/more/b.txt").write_text("Two")
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def parse(parse_here, exported):
    return partial(parse_here, "--model", exported / "compact", "--input", "text")


@pytest.fixture
def after_each_parse(monkeypatch):
    """Sets what happens once a file has been read and parsed, and before its output is published."""

    def set_action(action):
        write = Parsing.write

        def write_and_act(parsing, models, files, *others):
            write(parsing, models, files, *others)
            action(files[0].path)

        monkeypatch.setattr(Parsing, "write", write_and_act)

    return set_action


def texts_in(folder):
    files = (file for file in folder.rglob("*.conllu") if ".replaced" not in file.relative_to(folder).parts)
    lines = (line for file in files for line in file.read_text().splitlines())
    return sorted(line.removeprefix("# text = ") for line in lines if line.startswith("# text"))


def test_a_folder_is_filled_once_and_a_bad_file_stops_no_other(parse, inbox, tmp_path):
    out = inbox / "out"
    (inbox / "bad.txt").write_bytes(b"\xff")
    (inbox / "gone.txt").symlink_to("nowhere")
    said = parse(inbox, "--out", out, status=2).stderr
    assert "bad.txt, line 1 or later: the bytes are not utf-8" in said
    assert "2 of 4 files have no new output" in said
    (inbox / "bad.txt").unlink()
    (inbox / "gone.txt").unlink()
    whole = "".join(file.read_text() for file in sorted(out.rglob("*.conllu")))
    assert whole == parse(shutil.copytree(inbox, tmp_path / "copy", ignore=shutil.ignore_patterns("out"))).stdout
    (out / "a b.txt.conllu").write_text("# text = Corrected")
    (out / "more/b.txt.conllu").unlink()
    assert "1 of 2 files are done already" in parse(inbox, "--out", out).stderr
    assert texts_in(out) == ["Corrected", "Two"]


def test_what_is_done_goes_by_content_and_not_by_time(parse, inbox, out):
    parse(inbox, "--out", out)
    (inbox / "a b.txt").write_text("Old")
    os.utime(inbox / "a b.txt", (0, 0))
    os.utime(inbox / "more/b.txt", (2**32, 2**32))
    assert "1 of 2 files are done already" in parse(inbox, "--out", out).stderr
    assert texts_in(out) == ["Old", "Two"]
    assert not (out / ".replaced").exists()


def test_corrections_are_set_aside_when_their_input_changes(parse, inbox, out):
    parse(inbox, "--out", out)
    for text in ("Three", "Four"):
        (out / "more/b.txt.conllu").write_text(f"# text = Corrected before {text}")
        (inbox / "more/b.txt").write_text(text)
        assert ".replaced" in parse(inbox, "--out", out).stderr
    assert texts_in(out) == ["Four", "One"]
    assert texts_in(out / ".replaced") == ["Corrected before Four", "Corrected before Three"]


def test_an_output_that_a_killed_run_did_not_record_is_not_taken_for_a_corrected_one(parse, inbox, out):
    parse(inbox, "--out", out)
    (out / RECORD).write_text(json.dumps(json.loads((out / RECORD).read_text()) | {"inputs": {}}))
    assert "0 of 2 files are done already" in parse(inbox, "--out", out).stderr
    assert not (out / ".replaced").exists()


def test_an_input_that_is_edited_during_its_parse_is_parsed_again(parse, inbox, out, after_each_parse):
    after_each_parse(lambda path: path.read_text() == "One" and path.write_text("New"))
    parse(inbox, "--out", out)
    assert texts_in(out) == ["New", "Two"]
    assert "2 of 2 files are done already" in parse(inbox, "--out", out).stderr


def test_an_input_that_keeps_changing_gets_no_output(parse, inbox, out, after_each_parse):
    after_each_parse(lambda path: path.name == "a b.txt" and path.write_text(path.read_text() + "!"))
    assert "a b.txt: it keeps changing" in parse(inbox, "--out", out, status=2).stderr
    assert texts_in(out) == ["Two"]


def test_a_run_that_dies_after_replacing_an_output_does_not_leave_it_as_the_old_inputs(parse, inbox, out, monkeypatch):
    parse(inbox, "--out", out)
    (inbox / "a b.txt").write_text("New")
    run = FolderJob.run
    with monkeypatch.context() as patch:
        patch.setattr(FolderJob, "run", lambda *arguments: run(*arguments) and 1 / 0)
        with pytest.raises(ZeroDivisionError):
            parse(inbox, "--out", out)
    (inbox / "a b.txt").write_text("One")
    parse(inbox, "--out", out)
    assert texts_in(out) == ["One", "Two"]


def test_runs_that_share_a_folder_keep_each_others_records(parse, inbox, out, after_each_parse):
    after_each_parse(lambda path: path.name == "a b.txt" and parse(inbox / "more", "--out", out))
    parse(inbox / "a b.txt", "--out", out)
    assert "2 of 2 files are done already" in parse(inbox / "a b.txt", inbox / "more", "--out", out).stderr


def test_a_folder_of_the_first_format_is_parsed_again(parse, inbox, out):
    out.mkdir()
    stored = json.loads((Path(__file__).parents[2] / "stored/output-folder-1.json").read_text())
    (out / RECORD).write_text(json.dumps(stored | {"inputs": {"a b.txt": str(inbox / "a b.txt")}}))
    (out / "a b.txt.conllu").write_text("# text = Stale or corrected")
    parse(inbox, "--out", out)
    assert texts_in(out / ".replaced") == ["Stale or corrected"]
    assert texts_in(out) == ["One", "Two"]
    assert "2 of 2 files are done already" in parse(inbox, "--out", out).stderr


def test_a_folder_takes_no_output_of_other_options(parse, inbox, out):
    assert "did not write" in parse(inbox / "a b.txt", "--out", inbox / "more", status=2).stderr
    assert "is a file" in parse(inbox / "more", "--out", inbox / "a b.txt", status=2).stderr
    parse(inbox, "--out", out)
    assert "differs in: table." in parse(inbox, "--out", out, "--output", "csv", status=2).stderr
    assert "differs in: morphology." in parse(inbox, "--out", out, "--no-morphology", status=2).stderr
    (out / RECORD).write_text('{"format": 2}')
    assert "is damaged" in parse(inbox, "--out", out, status=2).stderr


def test_a_model_is_known_by_its_content_without_its_card(parse_here, exported, inbox, out, tmp_path):
    model = shutil.copytree(exported / "compact", tmp_path / "model")
    options = inbox, "--input", "text", "--model", model, "--out", out
    parse_here(*options)
    (model / "MODEL_CARD.md").write_text("Ours.")
    assert "2 of 2 files are done" in parse_here(*options).stderr
    shutil.rmtree(model)
    shutil.copytree(exported / "transition", model)
    assert "differs in: models." in parse_here(*options, status=2).stderr


def test_an_input_may_move_but_another_may_not_take_its_name(parse, inbox, out, tmp_path):
    parse(inbox, "--out", out)
    moved = inbox.rename(tmp_path / "moved")
    assert "2 of 2 files are done already" in parse(moved, "--out", out).stderr
    (other := tmp_path / "a b.txt").write_text("Other")
    assert f"has a b.txt.conllu from {moved / 'a b.txt'}" in parse(other, "--out", out, status=2).stderr
    (out / "a b.txt.conllu").unlink()
    parse(other, "--out", out)
    assert texts_in(out) == ["Other", "Two"]


def test_odd_names_each_get_an_output(parse, tmp_path):
    latin = [os.fsdecode(name) for name in (b"caf\xe9", b"caf\xe8")]
    names = [*latin, "é" * 125 + "1", "é" * 125 + "2", "a::b.txt", "*[1]?.txt", "two\nlines"]
    inbox, out = tmp_path / latin[0], tmp_path / latin[1]
    (inbox / latin[0]).mkdir(parents=True)
    for number, name in enumerate(names):
        (inbox / latin[0] / name).write_text(str(number))
    parse(inbox, "--out", out)
    assert texts_in(out) == list("0123456")
    assert "7 of 7 files are done already" in parse(inbox, "--out", out).stderr
    assert "# newdoc id = caf\\xe9/caf\\xe8\n" in parse(inbox).stdout


def test_an_output_that_cannot_be_written_stops_no_other(parse, inbox, out):
    parse(inbox / "more", "--out", out)
    (out / "a b.txt.conllu").mkdir()
    assert "a b.txt.conllu: cannot be written" in parse(inbox, "--out", out, status=2).stderr
    assert (out / "more/b.txt.conllu").exists()


def test_a_killed_jobs_partial_files_are_reclaimed_and_a_running_ones_stay(parse, inbox, out):
    parse(inbox, "--out", out)
    (out / "more/.partial-killed").mkdir()
    (out / "more/.partial-killed/b.txt.conllu").write_text("half")
    for path in [out / "more/.partial-killed", out / "more/.partial-killed/b.txt.conllu"]:
        os.utime(path, (0, 0))
    with replacing(out / "more/running") as running:
        running.write_text("whole")
        parse(inbox, "--out", out)
    assert sorted(path.name for path in (out / "more").iterdir()) == ["b.txt.conllu", "running"]


def test_another_machines_partial_file_stays_while_it_grows(parse, inbox, out):
    parse(inbox, "--out", out)
    (folder := out / ".partial-00000000-elsewhere").mkdir()
    (out / f"{folder.name}.lock").touch()  # It looks free from here.
    (folder / "b.txt.conllu").write_text("half")
    os.utime(folder, (0, 0))
    parse(inbox, "--out", out)
    assert (folder / "b.txt.conllu").exists()


@pytest.mark.parametrize("place", ["in", "moved"])
def test_the_outputs_of_renamed_and_deleted_inputs_are_set_aside(parse, inbox, out, tmp_path, place):
    (inbox / "c.txt").write_text("Three")
    parse(inbox, "--out", out)
    (inbox / "more/b.txt").rename(inbox / "b.txt")
    (inbox / "c.txt").unlink()
    inbox = inbox.rename(tmp_path / place)
    assert "2 of the earlier inputs" in parse(inbox, "--out", out).stderr
    assert (texts_in(out), texts_in(out / ".replaced")) == (["One", "Two"], ["Three", "Two"])
    assert "earlier inputs" not in parse(inbox, "--out", out).stderr


def test_an_input_that_a_wider_folder_names_anew_has_one_output(parse, inbox, out):
    parse(inbox / "more", "--out", out)
    parse(inbox, "--out", out)
    assert texts_in(out) == ["One", "Two"]


def test_outputs_stay_if_their_inputs_were_in_no_given_folder(parse, inbox, out):
    parse(inbox, "--out", out)
    (inbox / "more/b.txt").unlink()
    parse(inbox / "a b.txt", "--out", out)
    assert texts_in(out) == ["One", "Two"]


def test_a_worker_that_does_not_see_the_folder_says_so(tmp_path):
    from platform.bulk.on_cluster import _ParsingWorker

    said = _ParsingWorker(FolderJob(str(tmp_path), Parsing()), {})({})
    assert (said["is_fatal"], "does not see" in said["outcome"]) == (True, True)
