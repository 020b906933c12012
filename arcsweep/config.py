"""The base class of typed settings, such as a model's hyperparameters."""

import reprlib
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from arcsweep.errors import InputError, unknown_name


class Config(BaseModel):
    """Immutable settings that refuse a key they do not know.

    A sweep names each trial by a hash of its config, and trains no trial twice. Two class attributes let a subclass
    gain keys without renaming the trials that are stored. Neither may change once it is released.

    Attributes:
        released_keys: The keys that the class had when it was first released, with spaces between them.
        earlier_values: For each later key whose default trains in a new way, the value that trains as before.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    released_keys: ClassVar[str] = ""
    earlier_values: ClassVar[dict[str, Any]] = {}

    @classmethod
    def upgraded(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Return stored values, with the keys that were added since set so as to train as they did then."""
        missing = {key: value for key, value in cls.earlier_values.items() if key not in stored}
        return stored | missing

    @classmethod
    def changed_defaults(cls) -> dict[str, Any]:
        """Return the defaults that must be written out wherever values are stored, or `upgraded` would replace them."""
        return {key: cls.model_fields[key].default for key in cls.earlier_values}

    @classmethod
    def identity(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Return those of a config's values that a sweep hashes to name a trial.

        A key that was added after the class's release is left out while it has the value that trains as before. A class
        that names no released keys has all of its keys hashed.
        """
        as_before = cls._values_that_train_as_before()
        return {key: value for key, value in values.items() if key not in as_before or value != as_before[key]}

    @classmethod
    def _values_that_train_as_before(cls) -> dict[str, Any]:
        """Return, for each key that was added after release, its value in `earlier_values` or else its default.

        Only the keys of the class that sets `released_keys` count. A subclass in another package may have released
        keys of its own at any time, so those are always hashed.
        """
        owner = next(base for base in cls.__mro__ if issubclass(base, Config) and "released_keys" in vars(base))
        released = owner.released_keys.split()
        defaults = {key: field.default for key, field in owner.model_fields.items() if key not in released}
        return defaults | cls.earlier_values

    @classmethod
    def check(cls, values: object, where: object) -> Self:
        """Validate what a user wrote. If it is wrong, raise an `InputError` whose message begins with `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(cls._explain(error, str(where))) from None

    @classmethod
    def _explain(cls, error: ValidationError, where: str) -> str:
        """Return a message about one of the problems that pydantic found."""
        problems = error.errors()
        # A misspelt key also leaves the right one missing, and is the more useful of the two to report.
        unknown_keys = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        problem = (unknown_keys or problems)[0]
        key = ".".join(map(str, problem["loc"]))
        if unknown_keys and len(problem["loc"]) == 1:
            return f"{where}: {unknown_name('key', key, cls.model_fields)}"

        if problem["type"] == "model_type" and not key:
            cause = f"expected `key: value` lines, with keys from {', '.join(cls.model_fields)}"
        else:
            cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if not isinstance(problem["input"], dict):
            cause += f" (found {reprlib.repr(problem['input'])})"
        return ": ".join(part for part in (where, key, f"{cause}.") if part)
