"""The page's logic, run by the Node.js that comes inside Playwright's wheel."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import playwright
import pytest

from arcsweep.annotation.provenance import fingerprint, gold_part
from arcsweep.annotation.sentence import HEAD, ID
from arcsweep.conllu import read, read_gold
from tests.validator import is_valid

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def node():
    path = shutil.which("node", path=Path(playwright.__file__).with_name("driver"))
    if not path:
        pytest.skip("this build of Playwright has no Node.js")

    def run(*arguments, stdin=""):
        done = subprocess.run([path, *arguments], input=stdin, capture_output=True, encoding="utf-8", timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def drive(node):
    return lambda action, **asked: json.loads(node(HERE / "drive.mjs", stdin=json.dumps({"action": action, **asked})))


@pytest.fixture(scope="module")
def treebanks(data_folder):
    return [path.read_text(encoding="utf-8") for path in sorted(data_folder.glob("ud/*/*-dev.conllu"))]


def blocks_of(text):
    return [f"{block}\n\n" for block in text.split("\n\n") if block]


def test_the_rules_of_reading_and_correcting(node):
    assert re.search(r"^# pass [1-9]\d", node("--test-reporter=tap", HERE / "logic.test.mjs"), re.MULTILINE)


def check_training(download, path):
    """Training takes the file, and uses of each sentence just what the page says that it will."""
    path.write_text(download["text"], encoding="utf-8")
    for sentence, use, guesses in zip(read(path), download["uses"], download["guesses"], strict=True):
        gold = gold_part(sentence)
        assert (gold is None) == (use in ("none", "unfinished"))
        if gold:
            heads = zip(gold.words, sentence.words, strict=True)
            assert {word[ID] for word, written in heads if word[HEAD] != written[HEAD]} <= set(guesses)
            assert all(word[HEAD] == "_" for word in gold.words if word[ID] in guesses)
    if used := sum(use in ("all", "some") for use in download["uses"]):
        assert len(read_gold(path)) == used


def check_runs(runs, path):
    """Checked sentences are valid. Once those that were refused are mended and checked, the whole file is."""
    refused = total = 0
    for run in runs:
        blocks = blocks_of(run["edited"]["text"])
        passed = [block for block in blocks if "# checked = yes\n" in block]
        assert all(map(is_valid, set(passed) - set(blocks_of(run["mended"]))))
        assert is_valid(run["mended"])
        assert run["mended"].count("# checked = yes\n") == len(blocks)
        check_training(run["edited"], path)
        refused += len(blocks) - len(passed)
        total += len(blocks)
    assert len(runs) // 4 < refused < total - len(runs) // 4


def test_a_file_with_an_enhanced_graph_is_valid_after_any_edits_that_leave_trees(drive, tmp_path):
    downloads = drive("reshape", seeds=100)
    for download in downloads:
        assert is_valid(download["text"]), download["text"]
        check_training(download, tmp_path / "edited.conllu")
    assert {use for download in downloads for use in download["uses"]} == {"all", "some", "none", "unfinished"}


@pytest.mark.slow
def test_real_treebanks_are_valid_after_any_edits_that_leave_trees(drive, treebanks):
    sources = ["".join(blocks_of(text)[:4]) for text in treebanks]
    gapped = [block for text in treebanks for block in blocks_of(text) if re.search(r"(?m)^\d+\.1\t", block)]
    for download in drive("reshape", sources=sources + gapped[:20], seeds=12):
        assert is_valid(download["text"]), download["text"]


def test_the_page_and_the_library_give_a_tree_the_same_fingerprint(drive, tmp_path):
    source = (
        "1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_\n"
        "1\tZoe\u0308\t😀\tX\t_\tb=1|B=2|😀=3|\uff21=4|Aa=5|A=6|A=6,7\t0\troot\t_\tNote=1\n"
        "1.1\tgone\t_\t_\t_\t_\t_\t_\t1:dep\t_\n"
        "2\t \t \t X \t\t_\t_\t_\t_\t_\n\n"
        "# global.columns = FORM HEAD MY:OWN\nשלום\t0\tB\n\n"
    )
    (path := tmp_path / "odd.conllu").write_text(source, encoding="utf-8")
    assert drive("fingerprint", source=source) == [fingerprint(sentence.words) for sentence in read(path)]


def test_the_page_and_the_library_agree_on_the_fingerprints_of_real_treebanks(drive, treebanks, tmp_path):
    source = "".join(block for text in treebanks for block in blocks_of(text)[:100])
    (path := tmp_path / "real.conllu").write_text(source, encoding="utf-8")
    assert drive("fingerprint", source=source) == [fingerprint(sentence.words) for sentence in read(path)] != []


def test_after_seeded_edits_a_checked_sentence_is_valid(drive, tmp_path):
    check_runs(drive("edit", seeds=80), tmp_path / "edited.conllu")


@pytest.mark.slow
def test_after_seeded_edits_of_real_treebanks_a_checked_sentence_is_valid(drive, treebanks, tmp_path):
    sources = ["".join(blocks_of(text)[:4]) for text in treebanks]
    check_runs(drive("edit", sources=sources, seeds=10), tmp_path / "edited.conllu")


def test_real_treebanks_are_written_back_as_they_were_read(drive, treebanks):
    """So a download differs from its file only in the sentences that were edited."""
    sources = ["".join(blocks_of(text)[:100]) for text in treebanks]
    assert drive("rewrite", sources=sources) == sources != []


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shell_gives_curl_the_text_as_it_is(drive, shell, tmp_path):
    body = {"text": 'it\'s "$(touch run)" `touch run` \\ !! $HOME\nJSON\ntouch run\n\x1b\x85\u2028 שלום 😀'}
    command = drive("curl", url="http://127.0.0.1/a'b/v1/parse", body=body)
    script, environment = f'curl() {{ printf "%s\\n" "$@"; cat; }}\n{command}', os.environ | {"ARCSWEEP_TOKEN": "a b"}
    printed = subprocess.check_output([shell], input=script.encode(), cwd=tmp_path, env=environment)
    *arguments, sent = printed.decode().splitlines()
    assert arguments == ["http://127.0.0.1/a%27b/v1/parse", "-H", "Authorization: Bearer a b", "--data-binary", "@-"]
    assert (json.loads(sent), list(tmp_path.iterdir())) == (body, [])
