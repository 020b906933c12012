"""Brings results that earlier releases stored to their present shape. No other code knows of those shapes."""

from typing import Any


def upgraded_result(result: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a stored `result.json` as this release would have written it."""
    upgraded: dict[str, Any] = _with_teachers_family(result)
    upgraded.setdefault("metric", "uas")  # Every sweep chose by UAS until the metric was recorded.
    return upgraded


def upgraded_counts(counts: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a file of counts in format 3."""
    version = counts.get("format", 1)
    if version < 2:  # Each sentence was a passage of its own.
        counts = counts | {"passages": list(range(len(counts["sentences"])))}
    if version < 3:  # Only UAS and LAS were counted.
        counts = counts | {"format": 3, "further": {}}
    return counts


def _with_teachers_family(value: Any) -> Any:
    """Return a copy in which every record of model-labelled trees names its teacher's family.

    The family went unrecorded while only the biaffine parser could teach.
    """
    if not isinstance(value, dict):
        return value
    copy = {key: _with_teachers_family(item) for key, item in value.items()}
    if isinstance(copy.get("model_labelled"), dict):
        copy["model_labelled"].setdefault("family", "biaffine")
    return copy
