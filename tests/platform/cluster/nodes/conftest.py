"""Real clusters and services on loopback. Nodes and MLflow run the commands in `deploy/compose.yaml`."""

import json
import os
import pickle
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen

import boto3
import psutil
import pytest
from filelock import FileLock
from ruamel.yaml import YAML

from platform.store.home import Home
from platform.store.registry import Registry
from platform.sweep.engine.journal import Journal

DEPLOY = Path(__file__).parents[4] / "deploy"
COMPOSE = YAML(typ="safe").load(DEPLOY / "compose.yaml")["services"]
SERVICES = "127.0.6.1"  # An address of their own, so that their usual ports are free.
# The parser of eight epochs lasts long enough for a fault to strike between its checkpoints.
SPACE = """
tagger: {hidden: 16, epochs: 1, min_steps: 50}
parser: {hidden: 64, epochs: [1, 8], min_steps: 0, batch_size: 96}
mapper: {alpha: [0, 0.5], l2: [0.1, 10], hidden: 50, iterations: 20}
baselines: [{method: unknown}]
lowrank: {steps: 1, tree_loss: false}
compact: {word_dim: 8, ngrams: 0, lstm: 8, layers: 1, arc_dim: 8, label_dim: 8, epochs: 1}
"""
# The setting that keeps Ray on loopback also makes `ray start` refuse to be a worker. Only the latter is undone.
RAY_ON_LOOPBACK = """
from types import SimpleNamespace
from ray.scripts import scripts
scripts.ray_constants = SimpleNamespace(**vars(scripts.ray_constants) | {"ENABLE_RAY_CLUSTER": True})
scripts.main()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Node(psutil.Popen):
    """A process that, with all that it started, is killed at the end of a `with` block."""

    def __init__(self, line, environment, **options):
        line = ["env", "--default-signal=INT", *line]  # A shell's background jobs, such as CI, ignore Ctrl-C.
        super().__init__(list(map(str, line)), env=environment, start_new_session=True, **options)

    def __exit__(self, *_):
        self.lose()

    def lose(self):
        with suppress(psutil.NoSuchProcess):
            for process in [self, *self.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.wait()


@pytest.fixture(scope="session")
def drivers(tmp_path_factory):
    """The folder for sweeps' homes, which workers cannot see."""
    return tmp_path_factory.mktemp("drivers")


@pytest.fixture(scope="package")
def services(environment, tmp_path_factory):
    """The environment in which PostgreSQL and S3 are found."""
    folder = tmp_path_factory.mktemp("services")
    with Node([DEPLOY / "services.sh", folder, SERVICES], environment, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"Ready")
        settings = dict(line.split("=", 1) for line in (folder / "env").read_text().splitlines())
        yield environment | settings | {"AWS_EC2_METADATA_DISABLED": "true"}


@pytest.fixture(scope="package")
def bucket(services):
    return boto3.resource(
        "s3",
        endpoint_url=services["AWS_ENDPOINT_URL"],
        region_name=services["AWS_DEFAULT_REGION"],
        aws_access_key_id=services["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=services["AWS_SECRET_ACCESS_KEY"],
    ).Bucket("arcsweep")


@pytest.fixture(scope="package")
def mlflow_server(services, wait_for):
    line = [*shlex.split(COMPOSE["mlflow"]["command"]), "--host", SERVICES, "--workers", 1]
    server = SimpleNamespace(uri=f"http://{SERVICES}:5000")
    settings = {"MLFLOW_SERVER_ALLOWED_HOSTS": f"{SERVICES}:5000", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}

    def start():
        server.node = Node(line, services | settings, stdout=subprocess.DEVNULL)
        wait_for(lambda: urlopen(f"{server.uri}/health", timeout=5).read())

    server.start = start
    start()
    yield server
    server.node.lose()


@pytest.fixture(scope="package")
def shared(services, mlflow_server, toy_package):
    """What every node of a cluster is told."""
    return services | {
        "MLFLOW_TRACKING_URI": mlflow_server.uri,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(toy_package), services.get("PYTHONPATH")])),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_worker_niceness": "0",
    }


class Cluster:
    """Each node has its own home, working and temporary folder. A worker has an empty disk where the drivers' is."""

    def __init__(self, stack, environment, drivers, wait_for):
        self._stack, self._drivers, self._wait_for, self.port = stack, drivers, wait_for, free_port()
        self.environment = environment | {"RAY_ADDRESS": f"127.0.0.1:{self.port}"}
        self.workers = []

    def start_head(self, *options, **settings):
        line = [*shlex.split(COMPOSE["head"]["command"]), "--dashboard-host", "127.0.0.1", "--port", self.port]
        self.head = self._start([*line, "--ray-client-server-port", free_port(), *options], settings)

    def add_worker(self):
        hide = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
        options = [*shlex.split(COMPOSE["worker"]["command"])[1:], "--address", self.environment["RAY_ADDRESS"]]
        line = [*hide, self._drivers, sys.executable, "-c", RAY_ON_LOOPBACK, *options, "--num-cpus", 1]
        self.workers.append(self._start(line, {}))

    def _start(self, line, settings):
        folder = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="n", dir="/tmp"))
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")  # Or a head asks cloud metadata addresses.
        environment = self.environment | settings | {"HOME": folder, "TMPDIR": folder, "PYTHONUNBUFFERED": "1"}
        del environment["RAY_ADDRESS"]
        ports = ["--min-worker-port", 0, "--max-worker-port", 0, "--dashboard-agent-listen-port", free_port()]
        with (log := Path(folder, "log")).open("w") as file:
            line = [*line, *ports, "--object-store-memory", 200_000_000, "--include-log-monitor", "false"]
            node = self._stack.enter_context(Node(line, environment, cwd=folder, stdout=file))
        self._wait_for(lambda: "block forever" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
        return node


@pytest.fixture(scope="package")
def new_cluster(shared, drivers, wait_for):
    @contextmanager
    def new():
        with ExitStack() as stack:
            yield Cluster(stack, shared, drivers, wait_for)

    return new


class Sweep:
    """A small grid on the sample corpus. Its models and its runs are named after it."""

    def __init__(self, name, home, environment, space):
        self.name, self.home, self.environment = name, home, environment
        self.options = ["--corpus", "sample", "--corpus-name", name, "--domain", "email,reviews", "--search", "grid"]
        self.options += ["--space", space, "--name", name]

    def start(self, *options):
        line = [sys.executable, "-m", "platform.sweep", "--json", "--home", self.home, *(options or self.options)]
        self.log = Path(tempfile.mkstemp(dir=self.options[-3].parent)[1])
        with self.log.open("w") as file:
            return Node(line, self.environment, stdout=subprocess.PIPE, stderr=file)

    def resume(self):
        return self.start("--resume", self.name)

    def end(self, process, status=0):
        """The printed result, if there is one."""
        with process:
            printed = process.communicate(timeout=300)[0]
        assert process.returncode == status, self.log.read_text()
        assert "Traceback" not in self.log.read_text()
        return printed and json.loads(printed)

    @property
    def journal(self):
        return Journal(self.home / "sweeps" / self.name)

    @property
    def registry(self):
        return Registry.open(Home.at(self.home), self.environment.get("MLFLOW_TRACKING_URI"))

    def runs(self):
        registry = self.registry
        return registry.client.search_runs([registry.experiment], f"tags.`arcsweep.sweep` = '{self.name}'")

    def record(self, result):
        """What no fault may change. Every champion must load."""
        registry, winners = self.registry, {}
        for domain, report in result["domains"].items():
            champion = registry.holder(f"{result['corpus']}.{domain}", "champion")
            winners[domain] = report["key"], report["dev"], report["test"], registry.load(champion).manifest.scores
        return {
            "winners": winners,
            "trials": (result["trials"]["finished"], result["trials"]["failed"]),
            "journal": self.journal.path.read_text().count('"result":'),
            "runs": [run.info.status for run in self.runs()],
        }


@pytest.fixture(scope="session")
def common(tmp_path_factory, worker_id):
    """The folder in which pytest's processes keep what they share."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session")
def new_sweep(environment, few_workers, drivers, common):
    (space := drivers / "space.yaml").write_text(SPACE)

    def new(name, environment=environment | few_workers, home=None):
        home = home or drivers / name
        if (prepared := common / "prepared").exists():
            shutil.copytree(prepared, home / "cache", dirs_exist_ok=True)
        return Sweep(name, home, environment, space)

    return new


@pytest.fixture(scope="session")
def undisturbed(new_sweep, common):
    """The first process to need this sweep runs it."""
    with FileLock(common / "undisturbed.lock"):
        if not (kept := common / "undisturbed.pickle").exists():
            sweep = new_sweep("undisturbed")
            kept.write_bytes(pickle.dumps(sweep.record(sweep.end(sweep.start()))))
            shutil.copytree(sweep.home / "cache", common / "prepared")
    record = pickle.loads(kept.read_bytes())
    assert record["trials"] == (record["journal"], 0)
    assert record["runs"] == ["FINISHED"] * (1 + record["journal"])
    return record


@pytest.fixture(scope="package")
def cluster(new_cluster, undisturbed):
    """A head with no cores and with a dashboard, and two workers with one core each."""
    with new_cluster() as cluster:
        cluster.dashboard = f"http://127.0.0.1:{(port := free_port())}"
        cluster.http_port = free_port()
        cluster.start_head("--dashboard-port", port)
        cluster.add_worker()
        cluster.add_worker()
        yield cluster


@pytest.fixture
def small_disk(tmp_path):
    if os.geteuid() or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "none", tmp_path]).returncode:
        pytest.skip("a small disk cannot be mounted without root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)
