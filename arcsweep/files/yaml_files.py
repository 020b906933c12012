"""Reads the YAML files that users write."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from arcsweep.errors import InputError
from arcsweep.files.opening import check_size
from arcsweep.files.text import DEFAULT_ENCODING, read_lines

MAX_YAML_BYTES = 2**20
MAX_YAML_VALUES = 2**20  # Aliases that are nested let a small file stand for very many values.


def read_yaml(path: Path, encoding: str = DEFAULT_ENCODING) -> dict[Any, Any]:
    """Read a YAML 1.2 mapping, in which `1e-3` is a number and a duplicate key is an error."""
    check_size(path, MAX_YAML_BYTES)
    text = "".join(read_lines(path, encoding))
    try:
        content = YAML(typ="safe", pure=True).load(text)
    except Exception as error:  # Beside its own errors, the loader lets out whatever building a value raises.
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        cause = str(getattr(error, "problem", None) or error).partition("\n")[0]
        raise InputError(f"{where}: not valid YAML: {cause}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected YAML of the form `key: value`.")
    if _has_too_many_values(content):
        raise InputError(f"{path}: its aliases stand for over {MAX_YAML_VALUES:,} values. Nest them less deeply.")
    return content


def _has_too_many_values(content: object) -> bool:
    """Count the values as if every alias were written out, and stop at the limit."""
    values = [content]
    for value in values:  # The list grows as it is walked.
        if isinstance(value, dict):
            values.extend(value.values())
        elif isinstance(value, list):
            values.extend(value)
        if len(values) > MAX_YAML_VALUES:
            return True
    return False
