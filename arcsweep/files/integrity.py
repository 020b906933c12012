"""How loading notices that a file of a model is damaged, missing or another model's."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from safetensors import SafetensorError

from arcsweep.errors import InputError
from arcsweep.files.hashes import file_hash

REMEDY = "Copy or export the model again"
# The errors that loading a saved part of a model raises.
DAMAGED = (OSError, LookupError, TypeError, ValueError, SafetensorError)


def hash_files(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of every file in a folder, by its path within the folder."""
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


def check_fit(part: str, wanted: int, other_part: str, found: int) -> None:
    """Refuse two parts that disagree on a number of dimensions, as they can in a model that has no hashes.

    Args:
        part: What a message calls the first part.
        wanted: The size that it needs.
        other_part: What a message calls the second part.
        found: The size that the second part has.
    """
    if wanted != found:
        raise InputError(
            f"{part} does not fit {other_part}: it needs a size of {wanted}, not {found}. "
            f"One of them belongs to another model. {REMEDY}"
        )


@contextmanager
def naming_part(part: str) -> Iterator[None]:
    """Say which part could not be read, since a reader's own error may be no more than the name of a missing key."""
    try:
        yield
    except InputError:
        raise
    except DAMAGED as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{part} is damaged or belongs to another model ({type(error).__name__}: {cause}). {REMEDY}"
        ) from error
