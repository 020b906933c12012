"""Sweeps and servers on nodes that share no disk, with MLflow on PostgreSQL and files in S3."""

import json
import re
import shlex
import subprocess
from itertools import cycle
from pathlib import Path
from threading import Event, Thread
from urllib.request import Request, urlopen

import pytest
from ruamel.yaml import YAML

from benchmarks.serve_load import post, replicas, send

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).parents[4]
yaml = YAML(typ="safe")


@pytest.fixture(scope="module")
def submitted(cluster, new_sweep):
    """The RayJob's own command, through `ray job submit`."""
    sweep = new_sweep("nightly", cluster.environment)
    entrypoint = yaml.load(ROOT / "deploy/kuberay/job.yaml")["spec"]["entrypoint"]
    entrypoint = entrypoint.replace("--domain all --parallel 16", shlex.join(map(str, sweep.options)))
    settings = json.dumps({"env_vars": {"ARCSWEEP_HOME": str(sweep.home)}})
    line = ["ray", "job", "submit", "--address", cluster.dashboard, "--runtime-env-json", settings]
    done = subprocess.run([*line, "--", *shlex.split(entrypoint)], env=cluster.environment, timeout=300)
    assert done.returncode == 0
    sweep.result = json.loads((sweep.home / "sweeps/nightly/result.json").read_text())
    return sweep


def test_a_job_uses_both_workers_and_picks_what_a_laptop_picks(submitted, undisturbed):
    assert submitted.result["trials"]["nodes"] == 2
    assert submitted.record(submitted.result) == undisturbed


@pytest.fixture(scope="module")
def listed(bucket):
    """The keys that have a prefix."""
    return lambda prefix: [one.key for one in bucket.objects.filter(Prefix=prefix)]


def test_models_and_only_useful_checkpoints_are_in_s3(submitted, listed):
    keys = listed("sweeps/nightly/")
    assert any(key.endswith("model/manifest.json") for key in listed("artifacts/"))
    kept = {key.split("/", 2)[2].removesuffix("/outcome.json") for key in keys if key.endswith("outcome.json")}
    checkpoints = {key: result.checkpoint for key, result in submitted.journal.latest.items()}
    assert {checkpoints[report["key"]] for report in submitted.result["domains"].values()} < kept
    assert kept < set(checkpoints.values())
    assert not [key for key in keys if key.endswith(".pkl")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--gpus-per-trial", "0.5"], "autoscaler can launch none"),
        (["--storage", "{home}/private"], "does not see"),
        (["--address", "127.0.0.1:1"], "cannot be joined"),
    ],
)
def test_what_the_cluster_cannot_do_is_refused_before_any_trial(cluster, new_sweep, options, cause):
    sweep = new_sweep("refused", cluster.environment)
    sweep.end(sweep.start(*sweep.options, *(option.format(home=sweep.home) for option in options)), status=2)
    assert cause in sweep.log.read_text()
    assert not sweep.journal.settings


@pytest.fixture(scope="module")
def disturbed(cluster, mlflow_server, new_sweep, undisturbed, wait_for, listed):
    """A sweep that loses its workers in the middle of a trial, and later MLflow until its last trial has ended."""
    sweep = new_sweep("disturbed", cluster.environment)
    with sweep.start(*sweep.options, "--gpus-per-trial", 0) as process:
        wait_for(lambda: sweep.journal.settings)  # By then there is a bucket.
        wait_for(lambda: re.search("checkpoint_00000[1-3]", str(listed(f"sweeps/{sweep.name}/trials/"))))
        while cluster.workers:  # Either may hold that trial.
            cluster.workers.pop().lose()
        cluster.add_worker()
        cluster.add_worker()

        wait_for(lambda: sweep.journal.results)
        mlflow_server.node.lose()
        try:
            wait_for(lambda: len(sweep.journal.results) == undisturbed["journal"])
        finally:
            mlflow_server.start()
        sweep.result = sweep.end(process)
    return sweep


def test_trials_on_a_lost_worker_go_on_from_their_checkpoints(disturbed):
    assert any(0 < result.began < 1 for result in disturbed.journal.results.values())


def test_records_arrive_after_mlflow_was_down(disturbed):
    assert "MLflow does not answer" in disturbed.log.read_text()
    assert {run.info.status for run in disturbed.runs()} == {"FINISHED"}


def test_neither_fault_changes_the_result(disturbed, undisturbed):
    assert disturbed.record(disturbed.result) == undisturbed


def test_a_server_on_other_nodes_loads_the_champions_and_follows_the_load(cluster, submitted, wait_for, tmp_path):
    config, port = yaml.load(ROOT / "deploy/serve.yaml"), cluster.http_port
    config["http_options"]["port"] = port
    config["applications"][0]["args"] |= {"corpus": "nightly", "max_replicas": 2, "idle_seconds": 1}
    yaml.dump(config, tmp_path / "serve.yaml")
    line = ["serve", "deploy", tmp_path / "serve.yaml", "--address", cluster.dashboard]
    subprocess.run(line, env=cluster.environment, check=True)

    def get(path, **body):
        request = Request(f"http://127.0.0.1:{port}{path}", json.dumps(body).encode() if body else None)
        return urlopen(request, timeout=30).read().decode()

    def serving():
        return sum(len(replicas(worker)) for worker in cluster.workers)

    reply = json.loads(wait_for(lambda: get("/v1/parse", text="Any words.", domain="reviews")))
    assert reply["model"] == submitted.result["domains"]["reviews"]["model"]
    assert serving() == 1
    loads, enough, requests = [], Event(), cycle([post("/v1/parse", text="Words that it never saw. " * 200)])
    (load := Thread(target=lambda: loads.append(send(port, requests, 24, enough.is_set)))).start()
    try:
        wait_for(lambda: serving() == 2)
    finally:
        enough.set()
        load.join()
    assert loads[0].ends
    assert not loads[0].failed
    board = set(re.findall(r"ray_\w+", (ROOT / "dashboards/grafana/serving.json").read_text()))
    wait_for(lambda: board <= set(re.findall(r"^\w+", get("/metrics"), re.MULTILINE)), seconds=40)
    wait_for(lambda: serving() == 1)
