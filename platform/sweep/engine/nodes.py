"""Checks that a cluster's nodes can run a sweep's trials."""

import secrets
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import arcsweep
from arcsweep.errors import InputError
from trainables.storage import Storage


def check_nodes(storage: Storage, is_named: bool) -> None:
    """Check that every node that can run a trial has this release, and sees the storage that the driver sees.

    Args:
        storage: The sweep's storage.
        is_named: Whether the user gave it with --storage. It is then trusted in a cluster that has no workers yet.
    """
    marker = f"marker-{secrets.token_hex(8)}"
    storage.write(marker, b"")
    try:
        answers = {}
        for node in ray.nodes():
            if node["Alive"] and node["Resources"].get("CPU"):
                there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
                name = f"{node['NodeManagerHostname']} ({node['NodeID'][:8]})"
                answers[name] = _inspect_node.options(scheduling_strategy=there).remote(storage.root, marker)
        if not (answers or is_named):
            raise InputError(
                "the cluster has no workers yet. Give --storage an S3 URI, or a folder that they will see."
            )
        for name, answer in answers.items():
            _check_answer(name, answer, storage)
    finally:
        storage.delete(marker)


@ray.remote(num_cpus=0)
def _inspect_node(root: str, marker: str) -> tuple[str, bool]:
    """Return this node's release, and whether it sees the marker file."""
    return arcsweep.__version__, Storage(root).holds(marker)


def _check_answer(node: str, answer: Any, storage: Storage) -> None:
    try:
        version, sees_marker = ray.get(answer)
    except RayTaskError as error:
        raise InputError(f"the node {node} lacks Arcsweep, or cannot open --storage: {error.cause}") from None
    except RayError:  # The node has just left.
        return
    if version != arcsweep.__version__:
        raise InputError(f"the node {node} has Arcsweep {version}. Install {arcsweep.__version__} there.")
    if not sees_marker:
        raise InputError(f"the node {node} does not see {storage.root}. Give --storage an S3 URI, or a shared folder.")
