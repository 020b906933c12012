"""Converts an `_arcsweep.json` of an earlier format to the present one. No other module knows of those formats."""

from typing import Any

_OPTIONS_OF_FORMAT_1 = ("input", "table", "encoding", "confidence", "morphology")


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """Return a record's JSON in the present format. That of a present or newer format is returned as it is."""
    if content.get("format") == 1:
        content = _from_format_1(content)
    if content.get("format") == 2:
        content = _from_format_2(content)
    if content.get("format") == 3:
        content = _from_format_3(content)
    return content


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held no hashes of the inputs, so nothing shows that any of its folder's output is current."""
    options = {name: content[name] for name in _OPTIONS_OF_FORMAT_1}
    options["keep"] = content["keep"] | {"lemmas": False, "feats": False}
    if isinstance(options["input"], dict):
        options["input"] = {key: value for key, value in options["input"].items() if key != "delimiter"}
    locations = dict(content.get("inputs", {}))
    inputs = {name: {"location": location} for name, location in locations.items()}
    return {"format": 2, "options": options, "models": content["models"], "inputs": inputs}


def _from_format_2(content: dict[str, Any]) -> dict[str, Any]:
    """No output of format 2 was made with a lexicon, which is what an entry that names none says."""
    return content | {"format": 3}


def _from_format_3(content: dict[str, Any]) -> dict[str, Any]:
    """Format 3 had no enhanced graphs. Its tables lack the columns of each word's head, so none of them is current."""
    inputs = content.get("inputs", {})
    if content["options"]["table"]:
        inputs = {name: entry | {"sha256": None} for name, entry in inputs.items()}
    return content | {"format": 4, "options": content["options"] | {"enhanced": False}, "inputs": inputs}
