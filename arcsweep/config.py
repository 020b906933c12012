"""Typed settings, and the YAML files that users write them in."""

import reprlib
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML

from arcsweep.errors import InputError, unknown_name
from arcsweep.files.opening import check_size
from arcsweep.files.text import DEFAULT_ENCODING, read_lines

MAX_YAML_BYTES = 2**20


class Config(BaseModel):
    """Immutable settings that refuse a key they do not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    # The keys that the class had when it was first released, with spaces between. Never change them: see `identity`.
    released_keys: ClassVar[str] = ""
    # For each later key whose default trains in a new way, the value that trains as before. Never change these either.
    earlier_values: ClassVar[dict[str, Any]] = {}

    @classmethod
    def upgraded(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Stored values, with the keys that were added since set so as to train as they did then."""
        return stored | {key: value for key, value in cls.earlier_values.items() if key not in stored}

    @classmethod
    def changed_defaults(cls) -> dict[str, Any]:
        """The defaults that must be written out wherever values are stored, or `upgraded` would replace them."""
        return {key: cls.model_fields[key].default for key in cls.earlier_values}

    @classmethod
    def identity(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Those of a config's values that a sweep hashes to name a trial.

        A key that is not among its class's `released_keys` is left out while it has the value that trains as before
        it was added: the one in `earlier_values`, or else its default. So adding a key does not rename stored trials,
        which would be trained again. A class that names no released keys has all of its keys hashed.
        """
        owner = cast(type[Config], next(kind for kind in cls.__mro__ if "released_keys" in vars(kind)))
        released = owner.released_keys.split()
        as_before = {key: field.default for key, field in owner.model_fields.items() if key not in released}
        as_before |= cls.earlier_values
        return {key: value for key, value in values.items() if key not in as_before or value != as_before[key]}

    @classmethod
    def check(cls, values: object, where: object) -> Self:
        """Validate what a user wrote. `where` begins the message if it is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # A misspelt key also leaves the right one missing, and is the more useful of the two to report.
            problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
            key = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
                raise InputError(f"{where}: {unknown_name('key', key, cls.model_fields)}") from None
            cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if problem["type"] == "model_type" and not key:
                cause = f"expected `key: value` lines, with keys from {', '.join(cls.model_fields)}"
            found = "" if isinstance(problem["input"], dict) else f" (found {reprlib.repr(problem['input'])})"
            raise InputError(": ".join(filter(None, [str(where), key, f"{cause}{found}."]))) from None


def read_yaml(path: Path, encoding: str = DEFAULT_ENCODING) -> dict[Any, Any]:
    """Read a YAML 1.2 mapping: `1e-3` is a number, and a duplicate key is an error."""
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
    values: list[object] = [content]
    for value in values:
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
        if len(values) > MAX_YAML_BYTES:
            raise InputError(f"{path}: its aliases stand for over {MAX_YAML_BYTES:,} values. Nest them less deeply.")
    return content
