"""Replaces the report in a folder, and leaves alone every file that no report wrote."""

import hashlib
import logging
import re
from pathlib import Path

from arcsweep.errors import InputError
from arcsweep.files.hashes import file_hash

LIST = ".report.sha256"  # What the report wrote, in the format of sha256sum.
# The first release kept no list. These are the names of its tables, and how each kind of file began.
_UNLISTED = re.compile(
    r"(main|best-unmapped|baselines-(dev|test)|sharing|survival|frontier|teaching(-\w+)?|seeds|ablation|thresholds"
    r"|alpha|variants|expected-best|neighbours|sentiment|curves|margins|breakdown)(-synthetic)?\.(csv|tex)"
)
_BEGINNINGS = {
    ".html": re.compile(r"<!doctype html>.*?<title>Arcsweep: ", re.DOTALL),
    ".tex": re.compile(r"% .*\n\\begin\{tabular\}\{lr*\}\n\\toprule\n"),
    ".csv": re.compile("\ufeff"),
}

log = logging.getLogger("platform.report")


def replace_report(files: dict[str, bytes], folder: Path) -> None:
    """A file is a report's only while it has the name and the content that the report gave it."""
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _earlier(folder)
    names = {*files, *(name for _, name in earlier)}
    present = {path.name: file_hash(path) for path in folder.iterdir() if path.name in names and path.is_file()}
    new = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    foreign = {name for name, found in present.items() if (found, name) not in earlier and found != new.get(name)}
    if in_the_way := sorted(foreign & files.keys()):
        raise InputError(
            f"{folder / in_the_way[0]} is not as a report left it, so it is not overwritten. "
            "Move it, or name another folder with --out."
        )
    for name in sorted(foreign):
        log.warning("%s is from an earlier report. It is kept, because it has been changed.", folder / name)
    written = {(found, name) for name, found in new.items()}
    _write_list(folder, earlier | written)  # So that a report which is cut short can be replaced too.
    for name, content in files.items():
        (folder / name).write_bytes(content)
    for name in present.keys() - files.keys() - foreign:
        (folder / name).unlink()
    _write_list(folder, written)


def _earlier(folder: Path) -> set[tuple[str, str]]:
    """The hash and the name of each file that an earlier report wrote."""
    if (folder / LIST).is_file():
        return set(re.findall(r"(\w+)  (.+)", (folder / LIST).read_text("utf-8", "replace")))
    if not _is_first_releases(index := folder / "index.html"):
        return set()
    paths = [index, *(path for path in folder.iterdir() if _UNLISTED.fullmatch(path.name))]
    return {(file_hash(path), path.name) for path in paths if _is_first_releases(path)}


def _is_first_releases(path: Path) -> bool:
    return path.is_file() and bool(_BEGINNINGS[path.suffix].match(path.read_text("utf-8", "replace")))


def _write_list(folder: Path, files: set[tuple[str, str]]) -> None:
    (folder / LIST).write_text("".join(f"{found}  {name}\n" for found, name in sorted(files)), encoding="utf-8")
