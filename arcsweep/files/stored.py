"""A JSON file that says which version of its format it is in."""

from typing import Any, Self

from pydantic import BaseModel

from arcsweep.errors import InputError


class Stored(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """A subclass raises the default of `format` when its keys change, and goes on reading the older versions."""

    format: int = 1

    @classmethod
    def read(cls, content: dict[str, Any], where: object) -> Self:
        """The version is checked first, since a newer file may have other keys."""
        if content.get("format", 1) > cls.model_fields["format"].default:
            raise InputError(
                f"{where}: its format, {content['format']}, is newer than this release reads. Upgrade Arcsweep."
            )
        return cls.model_validate(content)
