"""The page's logic, run by the Node.js that comes inside Playwright's wheel."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import playwright
import pytest

from arcsweep.conllu import read_gold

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


def check_runs(runs, is_valid, path):
    """Sentences that were refused stay out of training. Once they are mended and checked, the whole file is valid."""
    refused = 0
    for run in runs:
        passed = [block for block in blocks_of(run["edited"]) if "# checked = yes\n" in block]
        assert all(map(is_valid, set(passed) - set(blocks_of(run["mended"]))))
        assert is_valid(run["mended"])
        assert run["mended"].count("# checked = yes\n") == len(blocks_of(run["edited"]))
        if passed:
            path.write_text(run["edited"], encoding="utf-8")
            assert [str(one) for one in read_gold(path) if one.comment("checked")] == passed
        refused += len(blocks_of(run["edited"])) - len(passed)
    assert len(runs) // 4 < refused < sum(len(blocks_of(run["edited"])) for run in runs) - len(runs) // 4


def test_after_seeded_edits_a_checked_sentence_is_valid(drive, is_valid, tmp_path):
    check_runs(drive("edit", seeds=80), is_valid, tmp_path / "edited.conllu")


@pytest.mark.cluster
def test_after_seeded_edits_of_real_treebanks_a_checked_sentence_is_valid(drive, treebanks, is_valid, tmp_path):
    sources = ["".join(blocks_of(text)[:4]) for text in treebanks]
    check_runs(drive("edit", sources=sources, seeds=10), is_valid, tmp_path / "edited.conllu")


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
