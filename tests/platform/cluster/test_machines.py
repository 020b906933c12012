"""Machines as people have them. Other tests' homes have spaces in their paths, and one has a long TMPDIR."""

import os
import socket
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from platform.cluster.connection import local_cores
from platform.store.database import warn_if_on_network


def test_loops_compile_where_numba_has_nowhere_to_write(tmp_path):
    """Files stand where numba's folders would go, which stops root as a read-only disk would."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "loop.py").write_text("from arcsweep.compiled import compiled\nprint(compiled(lambda x: x + 1)(1))")
    environment = os.environ | dict.fromkeys(["XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "__pycache__"))
    assert subprocess.check_output([sys.executable, tmp_path / "loop.py"], env=environment, text=True) == "2\n"


def test_only_the_cores_that_were_granted_count():
    script = "from platform.cluster.connection import local_cores; print(local_cores())"
    line = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), sys.executable, "-c", script]
    assert subprocess.check_output(line, text=True) == "1\n"


@pytest.mark.parametrize(("granted", "cores"), [("4", 4), ("128", 64), ("", 64), ("0", 64), ("4(x2)", 64)])
def test_slurms_grant_counts_where_no_affinity_enforces_it(monkeypatch, granted, cores):
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", granted)
    assert local_cores() == cores


@pytest.mark.parametrize("name", ["serve", "ui"])
def test_a_port_that_is_taken_is_named(swept, invoke, name):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refusal = invoke(name, "--port", port, "--home", swept.home, status=2).stderr
    assert f"{port} cannot be used: Address already in use" in refusal


def test_a_damaged_store_is_named(invoke, tmp_path):
    (tmp_path / "mlflow.db").write_text("Not a database. " * 100)
    assert "MLflow store cannot be opened" in invoke("models", "list", "--home", tmp_path, status=2).stderr


@pytest.mark.parametrize("name", ["why?", "my%20files"])
def test_a_home_that_mlflow_would_misplace_is_refused(invoke, tmp_path, name):
    assert "reads as a URL" in invoke("sweep", "--corpus", "sample", "--home", tmp_path / name, status=2).stderr


@pytest.mark.parametrize(("folder", "warns"), [("shared/me", True), ("shared/scratch/me", False), ("shared2", False)])
def test_a_home_on_a_network_file_system_gets_a_warning(tmp_path, monkeypatch, caplog, folder, warns):
    kinds = {"/": "ext4", tmp_path / "shared": "nfs4", tmp_path / "shared/scratch": "xfs"}
    mounts = [SimpleNamespace(mountpoint=str(path), fstype=kind) for path, kind in kinds.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    warn_if_on_network(tmp_path / folder)
    assert ("is on nfs4" in caplog.text) == warns
