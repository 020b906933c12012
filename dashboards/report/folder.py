"""Replaces the report in a folder, and leaves alone every file that no report wrote."""

import hashlib
import logging
import re
from pathlib import Path

from arcsweep.errors import InputError
from arcsweep.files.hashes import file_hash

LIST_FILE = ".report.sha256"  # It lists the files that the report wrote, in the format of sha256sum.

log = logging.getLogger("platform.report")


def replace_report(files: dict[str, bytes], folder: Path) -> None:
    """Write a report's files, and delete those of the report before it.

    A file belongs to a report only while it has the name and the content that the report gave it.

    Args:
        files: The content of each file, by its path within the folder.
        folder: It is made if it does not exist.

    Raises:
        InputError: If a file that belongs to no report would be overwritten. Nothing is written then.
    """
    folder.mkdir(parents=True, exist_ok=True)
    old_entries = _read_list(folder)
    new_entries = {(hashlib.sha256(content).hexdigest(), name) for name, content in files.items()}
    entries = old_entries | new_entries

    names = {name for _, name in entries}
    present = {name for name in names if _is_file_within(folder, name)}
    foreign = {name for name in present if (file_hash(folder / name), name) not in entries}
    if in_the_way := sorted(foreign & files.keys()):
        raise InputError(
            f"{folder / in_the_way[0]} is not as a report left it, so it is not overwritten. "
            "Move it, or name another folder with --out."
        )
    for name in sorted(foreign):
        log.warning("%s is from an earlier report. It is kept, because it has been changed.", folder / name)

    _write_list(folder, entries)  # With both reports listed, the next one can replace a report that is cut short.
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    for name in present - files.keys() - foreign:
        (folder / name).unlink()
    _write_list(folder, new_entries)


def _is_file_within(folder: Path, name: str) -> bool:
    """Anyone can edit the list, so a name in it must not lead out of the folder."""
    path = Path(name)
    return not path.is_absolute() and ".." not in path.parts and (folder / path).is_file()


def _read_list(folder: Path) -> set[tuple[str, str]]:
    """Return the hash and the name of each file that a report wrote in this folder."""
    path = folder / LIST_FILE
    if not path.is_file():
        return set()
    return set(re.findall(r"(\w+)  (.+)", path.read_text("utf-8", "replace")))


def _write_list(folder: Path, entries: set[tuple[str, str]]) -> None:
    lines = [f"{content_hash}  {name}\n" for content_hash, name in sorted(entries)]
    (folder / LIST_FILE).write_text("".join(lines), encoding="utf-8")
