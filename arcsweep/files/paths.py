"""The paths that users type, and how messages spell them."""

import os
import select
import sys
from pathlib import Path

STDIN = Path("-")


def expanded(path: str | os.PathLike[str]) -> Path:
    """Return the path with a leading `~` replaced by the home folder."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on a name such as ~draft)


def printable(name: str | os.PathLike[str]) -> str:
    r"""Spell a file's name so that it can be written as UTF-8. A byte that is not UTF-8 becomes such as `\xe9`."""
    return os.fspath(name).encode(errors="surrogateescape").decode(errors="backslashreplace")


def describe(path: Path) -> str:
    """Return what a message calls this input."""
    return "standard input" if path == STDIN else printable(path)


def is_idle(path: Path) -> bool:
    """Return whether the path is standard input, and more of it would have to be waited for."""
    if path != STDIN:
        return False
    readable, _, _ = select.select([sys.stdin], [], [], 0)
    return not readable
