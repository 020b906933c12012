"""`./run`, in a copy of its folder, with a stand-in for Python that installs nothing."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LINUX = "64-bit, on Linux x86_64 glibc 2.36"
STAND_IN = """#!/bin/bash
case $* in
"-I -S -c "*) {describe} ;;
"-I -c import pip") [ -d "${{0%/*}}/../lib" ] ;;
"-m venv --clear "*)
    echo made >>"$NOTES"
    rm -rf "$4" && mkdir -p "$4/bin" "$4/lib" && ln -s "$0" "$4/bin/python"
    echo "command = $0 $*" >"$4/pyvenv.cfg" ;;
"-m uv "*--editable*) [ -z "$CUT_SHORT$ONLY_A_MIRROR" ] && echo installed >>"$NOTES" ;;
"-m pip "*--editable*) echo installed >>"$NOTES" && [ -z "$CUT_SHORT" ] ;;
"-m pip "*) ;;
*) exit 1 ;;
esac
"""


class Checkout:
    def __init__(self, folder):
        self.programs, self.root = folder, folder / "my checkout"
        self.root.mkdir()
        shutil.copy(ROOT / "run", self.root)
        (self.root / "pyproject.toml").write_text("first")
        self.python("python3", f"CPython 3.11, {LINUX}")

    def python(self, name, facts=None):
        """Without `facts`, the Python of these tests describes itself."""
        describe = f"echo '{facts}, in /{name}'" if facts else f"'{sys.executable}' \"$@\""
        (self.programs / name).write_text(STAND_IN.format(describe=describe))
        (self.programs / name).chmod(0o755)
        return name

    def run(self, status=0, **settings):
        """What was done to the environment."""
        (notes := self.programs / "notes").write_text("")
        settings |= {"PATH": f"{self.programs}:/usr/bin:/bin", "NOTES": notes}
        line = [self.root / "run", "printenv", "VIRTUAL_ENV"]
        self.done = subprocess.run(line, env=settings, capture_output=True, text=True)
        assert (self.done.returncode, self.done.stdout) == (status, "" if status else f"{self.root}/.venv\n")
        return notes.read_text().split()


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_an_environment_is_made_once_and_updated_in_place(checkout):
    checkout.python("python3")
    assert checkout.run() == ["made", "installed"]
    assert checkout.run() == checkout.run(PYTHON="python3") == []
    (checkout.root / "pyproject.toml").write_text("second")
    assert checkout.run(1, CUT_SHORT="1") == ["installed"]
    (checkout.root / "pyproject.toml").write_text("first")
    assert checkout.run() == ["installed"]


def test_pip_installs_what_uv_cannot_reach(checkout):
    assert checkout.run(ONLY_A_MIRROR="1") == ["made", "installed"]
    assert checkout.run() == []


def test_a_half_made_environment_is_made_again(checkout):
    assert checkout.run(1, CUT_SHORT="1") == checkout.run() == ["made", "installed"]


@pytest.mark.parametrize("lost", ["bin/python", "lib", "pyvenv.cfg"])
def test_an_environment_whose_python_has_gone_or_changed_is_made_again(checkout, lost):
    checkout.run()
    (checkout.root / ".venv" / lost).rename(checkout.root / "lost")
    assert checkout.run() == ["made", "installed"]


def test_a_copied_environment_is_made_again(checkout):
    checkout.run()
    checkout.root = shutil.copytree(checkout.root, checkout.root.with_name("copy"), symlinks=True)
    assert checkout.run() == ["made", "installed"]


def test_the_python_that_was_named_last_is_kept(checkout):
    checkout.run()
    assert checkout.run(PYTHON=checkout.python("other", f"CPython 3.12, {LINUX}")) == ["made", "installed"]
    checkout.python("python3", f"CPython 3.9, {LINUX}")
    assert checkout.run() == []


@pytest.mark.parametrize(
    "facts",
    [
        "CPython 3.14, 64-bit, on Linux aarch64 glibc 2.28",
        "CPython 3.11, 64-bit, on Darwin arm64 14.0",
        "CPython 3.13, 64-bit, on Darwin arm64 26.1",
    ],
)
def test_a_system_with_wheels_is_accepted(checkout, facts):
    assert checkout.run(PYTHON=checkout.python("other", facts)) == ["made", "installed"]


@pytest.mark.parametrize(
    "facts",
    [
        *(f"{python}, {LINUX}" for python in ("CPython 3.10", "CPython 3.15", "CPython 3.14t", "PyPy 3.11")),
        "CPython 3.12, 32-bit, on Linux aarch64 glibc 2.36",
        "CPython 3.12, 64-bit, on Linux ppc64le glibc 2.36",
        "CPython 3.12, 64-bit, on Linux x86_64 glibc 2.17",
        "CPython 3.14, 64-bit, on Linux x86_64 musl 1.2",
        "CPython 3.12, 64-bit, on Darwin x86_64 15.1",
        "CPython 3.12, 64-bit, on Darwin arm64 13.6",
    ],
)
def test_any_other_is_refused_at_once_and_the_environment_is_left_alone(checkout, facts):
    checkout.run()
    assert checkout.run(2, PYTHON=checkout.python("other", facts)) == []
    assert f"other is {facts}" in checkout.done.stderr
    assert checkout.run() == []


def test_the_range_is_stated_alike_everywhere(checkout):
    assert checkout.run(2, PYTHON="absent") == []
    assert "absent is missing" in checkout.done.stderr
    for limit in ("3.11 to 3.14", "glibc 2.28", "macOS 14"):
        assert limit in checkout.done.stderr
        assert limit in (ROOT / "README.md").read_text()
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"] == ">=3.11,<3.15"
