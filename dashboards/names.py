"""Plain names for systems. One from another package keeps its own."""

from collections.abc import Mapping
from typing import Any

SYSTEMS = {
    "lowrank": "low-rank parser",
    "lowrank-vectors": "low-rank parser with vectors",
    "no-matrix": "low-rank parser without its matrix",
    "mst": "MST parser",
    "mst-labelled": "labelled MST parser",
}
# Leaving unseen words the unknown vector is what a parser does by itself.
METHODS = {
    "unknown": "no mapping",
    "untouched": "untouched pretrained vectors",
    "knn": "the k-NN shift",
    "linear": "a linear map",
    "network": "the mapper network",
}


def parser_name(system: str) -> str:
    return SYSTEMS.get(system, f"{system} parser")


def mapping_name(method: str | None) -> str:
    return METHODS[method or "unknown"]


def model_in_words(config: Mapping[str, Any]) -> str:
    """Such as `compact parser with the k-NN shift`, from the config that a sweep puts in a manifest."""
    method = config.get("mapper", {}).get("method", "unknown")
    name: str = parser_name(config.get("system", "registered"))
    name += f" with {mapping_name(method)}" * (method != "unknown")
    return f"{name}, taught with model-labelled trees" if "model_labelled" in config else name


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
