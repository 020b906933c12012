"""`mlflow models serve`, as docs/use/models.md gives it, on a model that a sweep registered."""

import os
import signal
import socket
import subprocess
import tarfile
from pathlib import Path

import pytest
import requests

import arcsweep
from platform.store.home import Home
from platform.store.registry import Registry


@pytest.mark.slow
def test_mlflow_serves_a_registered_model(environment, wait_for, tmp_path):
    with tarfile.open(Path(__file__).with_name("format-3.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    Registry.open(Home.at(tmp_path / "home"), None)  # It mends the paths of a home that has moved.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line = f"mlflow models serve -m models:/sample.email@best-mapper --env-manager local --host 127.0.0.1 --port {port}"
    settings = environment | {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/home/mlflow.db"}
    url, words = f"http://127.0.0.1:{port}", [["Zoë", "sent", "it", "."], ["Yes"]]
    with subprocess.Popen(line.split(), env=settings, cwd=tmp_path, start_new_session=True) as server:
        try:
            wait_for(lambda: server.poll() is not None or requests.get(f"{url}/ping", timeout=5).ok)
            reply = requests.post(f"{url}/invocations", json={"inputs": words}, timeout=60)
        finally:
            os.killpg(server.pid, signal.SIGKILL)
    assert reply.ok, reply.text
    served = [(tree["words"], tree["heads"], tree["labels"]) for tree in reply.json()["predictions"]]
    assert served == [
        (tree.words, tree.heads, tree.labels) for tree in arcsweep.load(tmp_path / "best-mapper").parse(words)
    ]
