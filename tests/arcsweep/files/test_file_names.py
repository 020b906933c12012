"""Files with odd names, and those that are left half written."""

import errno
import gzip
import os
import subprocess
import sys
from unittest.mock import patch

import pytest

from arcsweep.files.opening import open_bytes
from arcsweep.files.partials import reclaim
from arcsweep.files.text import read_lines
from arcsweep.files.vector_files import write_vectors
from arcsweep.files.writing import replacing
from arcsweep.vectors import read_vectors

NAMES = ["a::b", "zip::file", "a*[1]?", os.fsdecode(b"caf\xe9"), "n" * 252]


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_a_name_is_taken_as_it_is_written(tmp_path, name):
    (folder := tmp_path / name).mkdir()
    (file := folder / f"{name}.gz").write_bytes(gzip.compress(b"Yes\n"))
    assert list(read_lines(file)) == ["Yes\n"]
    with open_bytes(file) as opened:
        assert opened.read() == b"Yes\n"
    write_vectors(file, ["a"], [[1]])
    assert read_vectors(file).keys == ["a"]


def test_the_next_writer_reclaims_a_killed_ones_files_and_no_others(tmp_path):
    script = (
        "import os, pathlib, sys; from arcsweep.files.writing import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])) as partial:\n"
        "    partial.write_text('half'); os._exit(0)"
    )
    (tmp_path / ".partial-of the user's").mkdir()
    with replacing(tmp_path / "running") as partial:
        partial.write_text("whole")
        for name in ("first", "second"):
            subprocess.run([sys.executable, "-c", script, tmp_path / name], check=True)
        assert sorted(path.name for path in tmp_path.glob("*/*")) == ["running", "second"]
    assert (tmp_path / "running").read_text() == "whole"
    assert (tmp_path / ".partial-of the user's").exists()


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_files_are_written_where_there_are_no_locks(tmp_path, code):
    with patch("fcntl.flock", side_effect=OSError(code, os.strerror(code))), replacing(tmp_path / "a") as partial:
        partial.write_text("whole")
        reclaim(partial.parent)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "whole")]
