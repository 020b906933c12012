"""Every file in `deploy/` against its schema, and every command in them against the program that it calls."""

import json
import re
import shlex
import shutil
import subprocess
import threading
from getopt import getopt
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import resources
from pathlib import Path
from urllib.parse import urlsplit

import jsonschema
import pytest
from ruamel.yaml import YAML
from yaml import CSafeLoader, load

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SECRETS = ["ARCSWEEP_TOKEN", "GRAFANA_PASSWORD", "POSTGRES_PASSWORD", "RAY_AUTH_TOKEN", "S3_SECRET"]
SLURM_JOB = {"SLURM_JOB_NAME": "night", "SLURM_JOB_NODELIST": "n[1-2]", "SLURM_JOB_NUM_NODES": "2"}
SLURM_JOB |= {"SLURM_CPUS_PER_TASK": "3", "MLFLOW_TRACKING_URI": "http://mlflow"}
MANUAL = (ROOT / "docs/operate/clusters.md").read_text()
yaml = YAML(typ="safe")


@pytest.fixture
def check(invoke, tmp_path):
    """A sweep is run dry. Other commands go through their program's own parser, and their options are returned."""
    from mlflow.cli import cli as mlflow
    from ray.scripts.scripts import cli as ray
    from typer.main import get_command

    from platform.main import app

    def run(program, command, *arguments):
        if (program, command) == ("arcsweep", "sweep"):
            small = ["--corpus", "sample", "--home", tmp_path / "home", "--dry-run", "--json"]
            return json.loads(invoke(command, *arguments, *small).stdout)
        commands = {"ray": ray, "mlflow": mlflow, "arcsweep": get_command(app)}[program].commands
        return commands[command].make_context(command, list(arguments)).params

    return run


@pytest.fixture
def calls(environment, tmp_path):
    """Runs a script in which some programs only note their arguments."""

    def run(script, replies, **settings):
        (folder := tmp_path / "bin").mkdir(exist_ok=True)
        (noted := tmp_path / "calls").write_text("")
        for name, reply in replies.items():
            (folder / name).write_text(f'#!/bin/bash\necho {name} "${{@@Q}}" >>{noted}\n{reply}\n')
            (folder / name).chmod(0o755)
        settings |= {"HOME": str(tmp_path), "PATH": f"{folder}:{environment['PATH']}"}
        subprocess.run(["bash", "-c", script], env=environment | settings, cwd=ROOT, check=True)
        return list(map(shlex.split, noted.read_text().splitlines()))

    return run


@pytest.mark.parametrize("cloud", ["aws", "gcp"])
def test_a_launcher_file_scales_spot_gpus_from_zero(cloud, calls, check, tmp_path):
    from ray.autoscaler._private.util import prepare_config

    config = yaml.load(DEPLOY / f"launcher/{cloud}.yaml")
    schema = Path(prepare_config.__code__.co_filename).parents[1] / "ray-schema.json"
    jsonschema.validate(config, json.loads(schema.read_text()))
    head, gpu = config["available_node_types"].values()
    assert (head["resources"], gpu["min_workers"], gpu["resources"]["GPU"]) == ({"CPU": 0}, 0, 1)
    assert "spot" in json.dumps(gpu["node_config"]).lower()
    assert config["auth_mode"] == "token"

    (tmp_path / "arcsweep").symlink_to(ROOT)
    replies = {"ray": "", "tmux": "[[ $* != *has-session* ]]", "hostname": "echo 10.0.0.1 172.17.0.1"}
    *_, tmux, start = calls(*config["head_start_ray_commands"], replies)
    assert check(*tmux[tmux.index("server") - 1 :])["host"] == "10.0.0.1"
    assert check(*start).items() >= {"head": True, "port": 6379}.items()
    assert check(*calls(*config["worker_start_ray_commands"], replies, RAY_HEAD_IP="10.0.0.9")[-1])["address"] == (
        "10.0.0.9:6379"
    )


@pytest.mark.parametrize("cloud", ["aws", "gcp"])
def test_attaching_to_a_head_does_not_land_in_mlflow(cloud, calls, tmp_path):
    """`ray attach --tmux` runs `tmux attach || tmux new`, which joins any session of the server `default`."""
    (tmp_path / "arcsweep").symlink_to(ROOT)
    (start,) = yaml.load(DEPLOY / f"launcher/{cloud}.yaml")["head_start_ray_commands"]
    lines = calls(start, {"ray": "", "tmux": "[[ $* != *has-session* ]]", "hostname": "echo 10.0.0.1"})
    servers = {dict(getopt(line[1:], "L:")[0]).get("-L", "default") for line in lines if line[0] == "tmux"}
    assert servers == {"mlflow"}
    assert "`tmux -L mlflow attach`" in MANUAL


def test_the_gcp_account_may_do_what_tune_does_with_a_bucket():
    """Tune makes its folder with PyArrow. Here the bucket is on loopback, and refuses everything."""
    from pyarrow.fs import GcsFileSystem

    asked = []

    class Bucket(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(urlsplit(self.path).path)
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        files = GcsFileSystem(anonymous=True, scheme="http", endpoint_override=f"127.0.0.1:{server.server_port}")
        with pytest.raises(PermissionError):
            files.create_dir("BUCKET/sweeps/night")
        server.shutdown()
    assert "/storage/v1/b/BUCKET" in asked  # The call `buckets.get`, which only these of the storage roles allow:
    allowing = {f"roles/storage.{name}" for name in ("admin", "bucketViewer", "legacyBucketReader")}
    role, member = re.search(r"add-iam-policy-binding gs://BUCKET --role (\S+) \\\s+--member (\S+)", MANUAL).groups()
    launcher = (resources.files("ray") / "autoscaler/_private/gcp/config.py").read_text()  # It imports Google's client.
    assert allowing & {role, *re.findall(r"roles/[\w.]+", launcher)}
    version = re.search(r'^VERSION = "(\w+)"', launcher, re.MULTILINE)[1]
    account = f"ray-autoscaler-sa-{version}@PROJECT.iam.gserviceaccount.com"
    assert member == f"serviceAccount:{account}"
    (worker,) = yaml.load(DEPLOY / "launcher/gcp.yaml")["available_node_types"]["gpu"]["node_config"]["serviceAccounts"]
    assert worker["email"] == account.replace("PROJECT", "your-project")


@pytest.mark.parametrize("shown", ["2", "0,1,2,3"])
def test_under_slurm_ray_counts_the_gpus_that_its_step_is_shown(shown, calls, check, monkeypatch):
    """The job holds all four GPUs of an exclusive node. Ray refuses to start with more than it can see."""
    from ray._private.accelerators import NvidiaGPUAcceleratorManager as Nvidia
    from ray._private.resource_and_label_spec import ResourceAndLabelSpec

    line = calls("deploy/slurm.sh", {"scontrol": "echo n1", "srun": ""}, **SLURM_JOB, SLURM_GPUS_ON_NODE="4")[-1]
    options = check("ray", "start", *check(*line[line.index("ray") : line.index("--")])["ray_args_and_entrypoint"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", shown)
    monkeypatch.setattr(Nvidia, "get_current_node_num_accelerators", lambda: 4)
    monkeypatch.setattr("ray._private.accelerators.get_all_accelerator_resource_names", lambda: ["GPU"])
    monkeypatch.setattr("ray._private.accelerators.get_accelerator_manager_for_resource", lambda name: Nvidia)
    assert ResourceAndLabelSpec._get_current_node_accelerator(options["num_gpus"], {})[1] == len(shown.split(","))


def test_the_slurm_script_stays_in_its_allocation_and_resumes(calls, check, tmp_path):
    script, replies = "deploy/slurm.sh --domain email", {"scontrol": "printf 'n1\\nn2\\n'", "srun": ""}
    line = calls(script, replies, **SLURM_JOB)[-1]
    ray, sweep = line[line.index("ray") : line.index("--")], line[line.index("--") + 1 :]
    cluster = check(*ray)
    assert (cluster["address"], cluster["min_nodes"]) == ("n1:6379", 2)
    assert check("ray", "start", *cluster["ray_args_and_entrypoint"])["num_cpus"] == 3
    assert sweep[2:4] == ["--address", "n1:6379"]
    assert check(*sweep[:2], *sweep[4:])["sweep"] == "night"
    (folder := tmp_path / ".arcsweep/sweeps/night").mkdir(parents=True)
    (folder / "journal.jsonl").touch()
    assert calls(script, replies, **SLURM_JOB)[-1][-4:] == ["--resume", "night", "--domain", "email"]


def check_serve_config(config):
    from ray.serve._private.utils import import_attr
    from ray.serve.schema import ServeDeploySchema

    from platform.serve.settings import ServerSettings

    (application,) = ServeDeploySchema.model_validate(config).applications
    assert import_attr(application.import_path)(ServerSettings(**application.args))


def test_the_serve_config_builds_and_listens_on_loopback():
    check_serve_config(config := yaml.load(DEPLOY / "serve.yaml"))
    assert config["http_options"]["host"] == "127.0.0.1"


def test_no_pod_of_the_kuberay_service_starts_without_a_token():
    cluster = yaml.load(DEPLOY / "kuberay/service.yaml")["spec"]["rayClusterConfig"]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        variables = {variable["name"]: variable for variable in group["template"]["spec"]["containers"][0]["env"]}
        required = {"secretKeyRef": {"name": "arcsweep-settings", "key": "ARCSWEEP_TOKEN"}}
        assert variables["ARCSWEEP_TOKEN"]["valueFrom"] == required


def closed(schema):
    """Kubernetes drops a key that it does not know. Here it is an error."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return (
        {"additionalProperties": False} | inner if schema.get("type") == "object" and "properties" in schema else inner
    )


@pytest.mark.parametrize("name", ["cluster", "job", "service"])
def test_a_kuberay_file_fits_its_schema(name, data_folder):
    if not (path := data_folder.parent / f"kuberay/ray.io_ray{name}s.yaml").exists():
        pytest.skip("KubeRay's schemas are not in the folder kuberay, beside ARCSWEEP_DATA")
    definition = load(path.read_bytes(), CSafeLoader)["spec"]  # It is a megabyte, which takes ruamel.yaml seconds.
    resource = yaml.load(DEPLOY / f"kuberay/{name}.yaml")
    (version,) = (one for one in definition["versions"] if f"ray.io/{one['name']}" == resource["apiVersion"])
    assert resource["kind"] == definition["names"]["kind"]
    jsonschema.Draft4Validator(closed(version["schema"]["openAPIV3Schema"])).validate(resource)


def test_kuberay_files_keep_the_rules_that_their_schemas_lack(calls, check):
    import ray

    cluster, job, service = (yaml.load(DEPLOY / f"kuberay/{name}.yaml") for name in ("cluster", "job", "service"))
    for resource, longest in ((cluster, 53), (job, 47), (service, 47)):
        assert len(resource["metadata"]["name"]) <= longest
    assert job["spec"]["shutdownAfterJobFinishes"] or "ttlSecondsAfterFinished" not in job["spec"]
    check_serve_config(yaml.load(service["spec"]["serveConfigV2"]))
    resume, start = calls(job["spec"]["entrypoint"], {"arcsweep": '[ "$2" != --resume ]'})
    assert check(*start)["sweep"] == resume[-1]

    deployment, address, policy = yaml.load_all(DEPLOY / "kuberay/mlflow.yaml")
    pod, url = deployment["spec"]["template"], f"{address['metadata']['name']}:{address['spec']['ports'][0]['port']}"
    assert url in check(*pod["spec"]["containers"][0]["command"])["allowed_hosts"]
    assert pod["metadata"]["labels"] == address["spec"]["selector"] == policy["spec"]["podSelector"]["matchLabels"]
    for spec in (cluster["spec"], job["spec"]["rayClusterSpec"], service["spec"]["rayClusterConfig"]):
        assert spec["rayVersion"].split(".")[:2] == ray.__version__.split(".")[:2]
        assert (spec["enableInTreeAutoscaling"], spec["authOptions"]) == (True, {"mode": "token"})
        assert all(group["minReplicas"] < group["maxReplicas"] for group in spec["workerGroupSpecs"])
        for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"]):
            assert group["template"]["spec"]["containers"][0]["env"][0]["value"] == f"http://{url}"
            admitted = policy["spec"]["ingress"][0]["from"][0]["podSelector"]["matchLabels"]
            assert group["template"]["metadata"]["labels"] == admitted


def test_our_secret_is_not_one_that_kuberay_keeps_a_token_in():
    """Such a Secret has its cluster's name. A job or a service names its clusters after itself, with a suffix."""
    files = list(DEPLOY.glob("kuberay/*.yaml"))
    (secret,) = {name for path in files for name in re.findall(r"secretRef: \{name: ([\w-]+)", path.read_text())}
    assert f"kubectl create secret generic {secret} " in MANUAL
    for resource in (one for path in files for one in yaml.load_all(path) if one["kind"].startswith("Ray")):
        suffix = "" if resource["kind"] == "RayCluster" else "-.*"
        assert not re.fullmatch(resource["metadata"]["name"] + suffix, secret)
    assert "KubeRay 1.5.1 or later" in MANUAL  # The first with `authOptions`.


@pytest.mark.slow
def test_compose_accepts_the_stack_only_with_secrets_and_publishes_on_loopback(environment, check):
    installed = Path(environment.get("XDG_CACHE_HOME", Path.home() / ".cache"), "arcsweep/services/bin")
    program = shutil.which("docker-compose", path=f"{environment['PATH']}:{installed}")
    line = [program, "-f", DEPLOY / "compose.yaml", "--env-file", "/dev/null", "--profile", "gpu", "config"]
    secrets = {name: f"secret-{name}" for name in SECRETS}
    for missing in SECRETS:
        assert missing in subprocess.run(line, env=secrets | {missing: ""}, capture_output=True, text=True).stderr
    stack = json.loads(subprocess.check_output([*line, "--format", "json"], env=secrets))
    for service in stack["services"].values():
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}
        if service["image"].startswith("arcsweep"):
            assert check(*service["command"])
        assert all(Path(one["source"]).exists() for one in service.get("volumes", []) if one["type"] == "bind")
    (scrape,) = yaml.load(stack["configs"]["prometheus"]["content"])["scrape_configs"]
    assert scrape["authorization"]["credentials"] == stack["services"]["serve"]["environment"]["ARCSWEEP_TOKEN"]


def test_the_image_has_the_torch_and_the_extra_that_the_project_has():
    image = (DEPLOY / "Dockerfile").read_text()
    assert re.search(r"torch==[\d.]+", image)[0] in (ROOT / "run").read_text()
    extra = re.search(r"/source\[(\w+)", image)[1]
    assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text()


def test_the_image_looks_for_the_driver_where_gke_mounts_it():
    (folders,) = re.findall(r"^ENV .*\bLD_LIBRARY_PATH=(\S+)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    assert "/usr/local/nvidia/lib64" in folders.split(":")


def test_no_file_gives_a_secret_a_value():
    assignment = re.compile(r"""(?:PASSWORD|SECRET|SECRET_ACCESS_KEY|TOKEN)(?:=|: )["']?[^\s"'$%]""")
    assert assignment.search("POSTGRES_PASSWORD: hunter2")
    files = [path for path in DEPLOY.rglob("*") if path.is_file() and path.name != ".env"]
    assert not [path for path in files if assignment.search(path.read_text())]
