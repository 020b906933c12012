"""Says whether the connected Ray cluster has, or can launch, a node with some resources."""

import re

import ray

from platform.cluster.autoscaler import can_launch

# This matches a chip such as M2-Pro. It does not match NVIDIA's M10 and M60, which have two digits.
_APPLE_CHIP = re.compile(r"accelerator_type:M\d(-\w+)?")


def node_resources(count_apple_gpus: bool = False) -> list[dict[str, float]]:
    """Return the resources of each live node.

    Args:
        count_apple_gpus: Whether to count Apple Silicon as a GPU, as Ray does although it has no CUDA.
    """
    nodes = []
    for node in ray.nodes():
        if not node["Alive"]:
            continue
        resources = node["Resources"]
        is_apple = any(_APPLE_CHIP.fullmatch(name) for name in resources)
        if is_apple and not count_apple_gpus:
            resources = resources | {"GPU": 0}
        nodes.append(resources)
    return nodes


def can_place(bundle: dict[str, float], joined: bool, if_unknown: bool) -> bool:
    """Return whether one node has all the resources of a bundle, or such a node can be launched.

    Args:
        bundle: The amount of each resource, such as `{"CPU": 1, "GPU": 0.25}`.
        joined: Whether the cluster was joined by its address. A local Ray can launch nothing.
        if_unknown: The result if no such node is there and the autoscaler does not say whether it can launch one.
    """
    if _has_node_for(bundle):
        return True
    if not joined:
        return False
    if _has_node_for(bundle, count_apple_gpus=True):
        return if_unknown  # Ray would place the bundle there, and the autoscaler would never be asked.
    answer = can_launch(bundle)
    if _has_node_for(bundle):  # A node may have joined while the autoscaler was being asked.
        return True
    return if_unknown if answer is None else answer


def _has_node_for(bundle: dict[str, float], count_apple_gpus: bool = False) -> bool:
    return any(
        all(resources.get(name, 0) >= amount for name, amount in bundle.items())
        for resources in node_resources(count_apple_gpus)
    )
