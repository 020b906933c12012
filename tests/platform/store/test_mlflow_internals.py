"""What is used of MLflow beyond its documented interface. These fail if a new release changes any of it."""

import math
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import mlflow
import pytest
from mlflow.entities import Metric

from platform.store import viewer
from platform.store.artifacts import delete_artifacts, local_path
from platform.store.database import RunRecord, insert_runs, relocate
from platform.store.home import Home
from platform.store.registry import Registry


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    return Registry.open(Home.at(tmp_path_factory.mktemp("Zoë's home")), None, create=True)


def test_a_run_inserted_into_the_database_is_the_run_that_mlflows_client_makes(registry):
    metrics = [("loss", 0.5, 1), ("loss", 0.25, 2), ("odd", math.nan, 1), ("huge", -math.inf, 1)]
    run = RunRecord("né", 1000, 3000, "FAILED", {"tag": "it's"}, {"rate": "0.1"}, metrics)
    client, (ours,) = registry.client, insert_runs(registry.database, registry.experiment, [run])
    theirs = client.create_run(registry.experiment, run.start, run.tags, run.name).info.run_id
    client.log_batch(theirs, [Metric(key, value, run.end, step) for key, value, step in metrics])
    client.log_param(theirs, "rate", "0.1")
    client.set_terminated(theirs, run.status, run.end)

    def shown(run_id):
        found = client.get_run(run_id).to_dictionary()
        found["data"] = {name: sorted(pairs.items()) for name, pairs in found["data"].items()}
        history = [(point.value, point.step, point.timestamp) for point in client.get_metric_history(run_id, "loss")]
        return str((found, history)).replace(run_id, "ID")

    assert shown(ours) == shown(theirs)


def test_no_table_keeps_the_old_place_of_a_store_that_has_moved(registry, tmp_path):
    client = registry.client
    run_id = client.create_run(registry.experiment).info.run_id
    logged = client.create_logged_model(registry.experiment, "email", run_id)
    client.create_registered_model("moved")
    client.create_model_version("moved", logged.model_uri, run_id, model_id=logged.model_id)
    old = registry.home.artifacts.as_uri()
    copy = shutil.copy(registry.database, tmp_path)

    def tables_that_have(text):
        with closing(sqlite3.connect(copy)) as connection:
            tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            return {name for name in tables if text in str(connection.execute(f'SELECT * FROM "{name}"').fetchall())}

    before = tables_that_have(old)
    relocate(copy, old, "file:///new")
    assert tables_that_have("file:///new") == before == {"experiments", "runs", "logged_models", "model_versions"}
    assert not tables_that_have(old)


def test_artifacts_are_found_and_deleted(registry):
    run = registry.client.create_run(registry.experiment).info
    for name in ("report/old.txt", "report/kept.txt"):
        registry.client.log_text(run.run_id, "text", name)
    folder = local_path(run.artifact_uri)
    delete_artifacts(run.artifact_uri, "report/old.txt")
    assert [path.name for path in folder.rglob("*.txt")] == ["kept.txt"]
    delete_artifacts(run.artifact_uri)
    assert not folder.exists()
    assert local_path("s3://bucket/models") is local_path("mlflow-artifacts:/1/models") is None


def test_the_ui_reads_the_settings_that_its_page_is_given():
    settings = re.findall(r'"(mlflow[.\w]+)_v1"', viewer._DEFAULTS)
    scripts = [path.read_bytes() for path in Path(mlflow.__file__).parent.glob("server/js/build/static/js/*.js")]
    assert len(settings) == 2
    assert all(any(setting.encode() in script for script in scripts) for setting in settings)
    program = """from platform.store.viewer import create_app
create_app()
from mlflow.server import app
print(app.view_functions[app.url_map.bind("localhost").match("/")[0]]())"""
    assert viewer._DEFAULTS in subprocess.check_output([sys.executable, "-c", program], text=True)
