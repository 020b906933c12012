"""The hashes of a model's files, by which loading notices a file that is damaged, missing or another model's."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from arcsweep.errors import InputError
from arcsweep.files import file_hash

REMEDY = "Copy or export the model again"


def hash_files(folder: Path) -> dict[str, str]:
    """The SHA-256 of every file in a folder, by its path within the folder."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): file_hash(path) for path in paths}


def check_files(folder: Path, hashes: Mapping[str, str]) -> None:
    """Refuse a folder unless each listed file has its hash. Other files, such as the model's card, do not matter."""
    for name, expected in hashes.items():
        relative = PurePosixPath(name)
        if relative.is_absolute() or ".." in relative.parts:
            raise InputError(f"manifest.json is damaged: it lists {name}, which is outside the folder. {REMEDY}")
        if not (folder / relative).is_file():
            raise InputError(f"{name} is missing. {REMEDY}")
        if file_hash(folder / relative) != expected:
            raise InputError(
                f"{name} does not have the hash that manifest.json gives it, "
                f"so it is damaged or belongs to another model. {REMEDY}"
            )
