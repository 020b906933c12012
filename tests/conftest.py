import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Tests never use the developer's own home, cluster or tracking server.
for _name in ("ARCSWEEP_HOME", "ARCSWEEP_TOKEN", "MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
    os.environ.pop(_name, None)


@pytest.fixture(scope="session")
def data_folder():
    folder = Path(os.environ.get("ARCSWEEP_DATA", "no data")).absolute()
    if not (folder / "ud").is_dir():
        pytest.skip("ARCSWEEP_DATA does not name a folder of treebanks")
    return folder


@pytest.fixture(scope="session")
def sample():
    """The synthetic corpus, with its vectors and its training and e-mail dev treebanks."""
    from types import SimpleNamespace

    from arcsweep.conllu import to_treebank
    from arcsweep.corpora.sample import sample_corpus, sample_vectors

    corpus = sample_corpus()
    train, dev = to_treebank(corpus.train), to_treebank(corpus.dev["email"])
    return SimpleNamespace(corpus=corpus, vectors=sample_vectors(), train=train, dev=dev)


@pytest.fixture(scope="session")
def command():
    """Runs `python -m platform.NAME` in a new process."""

    def run(name, *arguments, stdin=None, status=0):
        line = [sys.executable, "-m", f"platform.{name}", *map(str, arguments)]
        done = subprocess.run(line, input=stdin, capture_output=True, encoding="utf-8", timeout=500)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@dataclass
class Swept:
    home: Path
    result: dict
    stderr: str


@pytest.fixture(scope="session")
def swept(command, tmp_path_factory):
    """One quick sweep of the sample corpus, on real Ray and MLflow. Tests leave its aliases as they find them."""
    home = tmp_path_factory.mktemp("a home")
    done = command(
        "sweep",
        "--domain",
        "all",
        "--corpus",
        "sample",
        "--preset",
        "quick",
        "--name",
        "first",
        "--home",
        home,
        "--json",
    )
    return Swept(home, json.loads(done.stdout), done.stderr)


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic", rules])
