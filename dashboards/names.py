"""Plain English for systems, mappers, lists and counts."""

from collections.abc import Mapping, Sequence
from typing import Any

from dashboards.systems import SystemCatalogue

NO_MAPPING = "unknown"  # The method that leaves unseen words the unknown vector, as a parser does by itself.
_MAPPING_NAMES = {
    NO_MAPPING: "no mapping",
    "untouched": "untouched pretrained vectors",
    "knn": "the k-NN shift",
    "linear": "a linear map",
    "network": "the mapper network",
}


def mapping_name(method: str | None) -> str:
    """Return a phrase for a mapper's method. None stands for a parser with no mapper."""
    return _MAPPING_NAMES[method or NO_MAPPING]


def model_in_words(config: Mapping[str, Any], catalogue: SystemCatalogue) -> str:
    """Return a phrase for a model's parser, mapper and teaching, from the config that a sweep puts in a manifest."""
    words = catalogue.entry(config.get("system", "registered")).title
    method = config.get("mapper", {}).get("method", NO_MAPPING)
    if method != NO_MAPPING:
        words += f" with {mapping_name(method)}"
    if "model_labelled" in config:
        words += ", taught with model-labelled trees"
    return words


def list_in_words(items: Sequence[str]) -> str:
    """Return a phrase such as `a, b and c`."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def count_in_words(count: int, noun: str) -> str:
    """Return a phrase such as `1 trial` or `1,200 trials`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def capitalised(text: str) -> str:
    """Return the text with a capital first letter. Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[0].upper() + text[1:]
