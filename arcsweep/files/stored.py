"""A JSON file that says which version of its format it is in."""

from typing import Any, Self

from pydantic import BaseModel

from arcsweep.errors import InputError


class Stored(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """The base class of JSON files that have a version.

    A subclass raises the default of `format` when its keys change, and goes on reading the older versions.
    """

    format: int = 1

    @classmethod
    def read(cls, content: dict[str, Any], where: object) -> Self:
        """Validate a file's content. A format that is too new is refused first, in a message that names `where`."""
        newest_known = cls.model_fields["format"].default
        if content.get("format", 1) > newest_known:
            raise InputError(
                f"{where}: its format, {content['format']}, is newer than this release reads. Upgrade Arcsweep."
            )
        return cls.model_validate(content)
