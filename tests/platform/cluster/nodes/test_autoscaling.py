"""Ray's own autoscaler, with nodes that are processes and GPUs that are only numbers."""

import json

import psutil
import pytest
from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID, FakeMultiNodeProvider

pytestmark = pytest.mark.cluster

# A job that is given a GPU that torch cannot use fails. So these workers are told to compute on the CPU.
PRETEND = """
import sys
if any(word.endswith("default_worker.py") for word in sys.orig_argv[:3]):
    sys.modules["trainables.device"] = module = type(sys)("trainables.device")
    module.device = lambda: "cpu"
    module.UnusableGpu = type("UnusableGpu", (RuntimeError,), {})
    import trainables
    trainables.device = module
"""


def test_a_cluster_grows_from_nothing_under_a_sweep_and_shrinks_back(
    new_cluster, new_sweep, undisturbed, wait_for, tmp_path
):
    def kind(most, **resources):
        resources["object_store_memory"] = 200_000_000
        return {"resources": resources, "node_config": {}, "min_workers": 0, "max_workers": most}

    (tmp_path / "sitecustomize.py").write_text(PRETEND)
    with new_cluster() as cluster:
        provider = {"type": "external", "module": f"{FakeMultiNodeProvider.__module__}.FakeMultiNodeProvider"}
        provider |= {"gcs_address": cluster.environment["RAY_ADDRESS"], "launch_multiple": True}
        provider |= {"use_node_id_as_ip": True, "disable_node_updaters": True, "disable_launch_config_check": True}
        config = {"cluster_name": "fake", "provider": provider, "max_workers": 2, "idle_timeout_minutes": 0.2}
        config["available_node_types"] = {"ray.head.default": kind(0, CPU=0), "cpu": kind(1, CPU=1)}
        config["available_node_types"]["gpu"] = kind(1, CPU=2, GPU=1)
        for step in ("initialization", "setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray"):
            config[f"{step}_commands"] = []
        config |= {"file_mounts": {}, "cluster_synced_files": []}
        (tmp_path / "cluster.yaml").write_text(json.dumps(config | {"head_node_type": "ray.head.default", "auth": {}}))
        cluster.start_head(
            *("--include-dashboard", "false", "--autoscaling-config", tmp_path / "cluster.yaml"),
            PYTHONPATH=str(tmp_path),
            RAY_FAKE_CLUSTER="1",
            RAY_enable_autoscaler_v2="1",
            RAY_CLOUD_INSTANCE_ID=FAKE_HEAD_NODE_ID,
            RAY_OVERRIDE_NODE_ID_FOR_TESTING=FAKE_HEAD_NODE_ID,
            AUTOSCALER_UPDATE_INTERVAL_S="1",
        )
        seen = {}

        def workers():
            """Whether each worker has a GPU, by the end of its node's id."""
            found = {}
            for process in cluster.head.children(recursive=True):
                try:
                    flags = dict(word.split("=", 1) for word in process.cmdline() if "=" in word)
                    if process.name() == "raylet" and flags["--node_id"] != FAKE_HEAD_NODE_ID:
                        found[flags["--node_id"][-8:]] = "GPU" in flags["--static_resource_list"]
                except (psutil.Error, KeyError):  # It has just ended.
                    continue
            seen.update(found)
            return found

        assert not workers()
        homeless = new_sweep("homeless", cluster.environment | {"ARCSWEEP_STORAGE": ""})
        homeless.end(homeless.start(), status=2)
        assert "no workers yet" in homeless.log.read_text()
        sweep = new_sweep("autoscaled", cluster.environment)
        with sweep.start() as process:
            wait_for(lambda: len(workers()) == 2)
            wait_for(lambda: (workers(), process.poll())[1] is not None, seconds=300)
            assert sweep.record(sweep.end(process)) == undisturbed
        for result in sweep.journal.results.values():
            job = result.job
            assert result.gpu == (job.family != "lowrank" and job.config.get("method") != "unknown")
            assert seen[result.node[-8:]] or not result.gpu
        wait_for(lambda: not workers())
