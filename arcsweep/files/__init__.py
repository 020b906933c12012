"""Reading users' text files, and writing ours so that a crash leaves nothing half-made."""

import errno
import hashlib
import io
import json
import lzma
import os
import select
import stat
import sys
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast

import numpy as np
from fsspec.core import OpenFile
from fsspec.implementations.local import LocalFileSystem
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from arcsweep.errors import InputError
from arcsweep.files.partials import partial_folder

DEFAULT_ENCODING = "utf-8-sig"
MAX_LINE_CHARACTERS = 16 * 2**20
STDIN = Path("-")
# What opening and unpacking raise. ValueError is for an impossible name, and RuntimeError for an encrypted zip.
UNREADABLE = (OSError, EOFError, LookupError, ValueError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
DAMAGED = (OSError, LookupError, TypeError, ValueError, SafetensorError)  # What loading a saved part raises.
UNWRITABLE = (OSError, SafetensorError)  # What saving one raises, as on a full disk.

Arrays = dict[str, NDArray[Any]]


def expanded(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on a name such as ~draft)


def printable(name: str | os.PathLike[str]) -> str:
    r"""Spell a file's name so that it can be written as UTF-8. A byte that is not UTF-8 becomes such as `\xe9`."""
    return os.fspath(name).encode(errors="surrogateescape").decode(errors="backslashreplace")


def describe(path: Path) -> str:
    return "standard input" if path == STDIN else printable(path)


def is_idle(path: Path) -> bool:
    """Whether it is standard input, and more of it would have to be waited for."""
    return path == STDIN and not select.select([sys.stdin], [], [], 0)[0]


def open_file(path: Path, mode: str, **text_options: str) -> AbstractContextManager[Any]:
    """Open a file, which is compressed if its name says so. `text_options` are `encoding`, `errors` and `newline`.

    The path is taken as it is written. `fsspec.open` would take it for a URL, in which `::` and `*` have meanings.
    """
    file = OpenFile(LocalFileSystem(), str(path.absolute()), mode, compression="infer", **text_options)
    return cast(AbstractContextManager[Any], file)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a file that cannot be opened or unpacked."""
    try:
        if path.suffix.lower() == ".zip" and path.is_file():
            with zipfile.ZipFile(path) as archive:  # fsspec would take the first of several files in silence.
                if len([name for name in archive.namelist() if not name.startswith("__MACOSX/")]) != 1:
                    raise InputError(f"{path}: a zip must hold one file and no folder. Unpack the one that you mean.")
        yield
    except InputError:
        raise
    except FileNotFoundError:  # For a name with brackets, fsspec's own message is about glob patterns.
        raise InputError(f"{describe(path)}: cannot be read: there is no such file.") from None
    except UNREADABLE as error:
        raise InputError(f"{describe(path)}: cannot be read: {getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a file, which may be compressed, for its unpacked bytes."""
    with reading(path), open_file(path, "rb") as file:
        yield file


def open_seekable(path: Path, kind: str) -> AbstractContextManager[BinaryIO]:
    """Open a file of a `kind` that has its index at the end, and so cannot come through a pipe."""
    if path == STDIN or path.is_fifo():
        raise InputError(f"{describe(path)}: {kind} cannot be read from a pipe. Name a file.")
    return open_bytes(path)


def check_size(path: Path, limit: int) -> None:
    """Refuse a file that unpacks to more bytes than `limit`, before any of it is held in memory. Pipes pass."""
    with reading(path):
        if path == STDIN or not path.is_file():
            return
    with open_bytes(path) as file:
        file.seek(limit)
        if file.read(1):
            raise InputError(f"{path}: larger than the limit of {limit >> 20:,} MiB, unpacked. Is it the right file?")


def _open_text(path: Path, encoding: str, errors: str) -> AbstractContextManager[TextIO]:
    if path == STDIN:
        cast(io.TextIOWrapper, sys.stdin).reconfigure(encoding=encoding, errors=errors, newline="")
        return nullcontext(sys.stdin)
    return open_file(path, "rt", encoding=encoding, errors=errors, newline="")


def check_no_nul(text: str, where: str) -> None:
    """UTF-16 and UTF-32 with no byte-order mark can decode as UTF-8, with NULs between the characters."""
    if "\0" in text:
        raise InputError(
            f"{where}: found a NUL character. The file may be UTF-16 with no byte-order mark. "
            "Name its encoding with --encoding, such as utf-16-le, or remove the character."
        )


def read_lines(
    path: Path, encoding: str = DEFAULT_ENCODING, *, errors: str = "strict", allow_nul: bool = False
) -> Iterator[str]:
    """Stream the lines of a text file, which may be compressed, with their line ends. `-` is standard input.

    `errors` names a codec error handler. A reader that allows NUL in words calls `check_no_nul` on its other fields.
    """
    name, count = describe(path), 0
    with reading(path), _open_text(path, encoding, errors) as file:
        try:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                count += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(f"{name}, line {count}: longer than {MAX_LINE_CHARACTERS:,} characters.")
                if "\0" in line and not allow_nul:
                    check_no_nul(line, f"{name}, line {count}")
                yield line
        except UnicodeError:
            raise InputError(
                f"{name}, line {count + 1} or later: the bytes are not {encoding.removesuffix('-sig')} text. "
                "Name the file's encoding with --encoding, such as cp1252, utf-16 or utf-16-le."
            ) from None


@contextmanager
def replacing(target: Path, shared: bool = False) -> Iterator[Path]:
    """Give a temporary name for a file or a new folder, and rename it to `target` once it is whole.

    A `shared` folder is named by its content, so if another process makes it first, that one serves.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with partial_folder(target.parent) as scratch:
        yield scratch / target.name
        _follow_umask(scratch / target.name)
        try:
            (scratch / target.name).replace(target)
        except OSError as error:
            if error.errno != errno.ENOTEMPTY or not shared:
                raise


def _follow_umask(made: Path) -> None:
    """Give a file, or all of a folder, the modes of new ones. safetensors writes 0600, and copies keep old modes."""
    probe = made.with_name(uuid.uuid4().hex)
    probe.mkdir()  # Reading the umask would mean setting it, for every thread.
    folder_mode = stat.S_IMODE(probe.stat().st_mode)
    for path in [made, *made.rglob("*")]:
        with suppress(OSError):  # Some file systems have no modes.
            path.chmod(folder_mode if path.is_dir() else folder_mode & 0o666)


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], **facts: object) -> None:
    """Write arrays as safetensors, with `facts` as JSON in the header."""
    with replacing(path) as partial:
        tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        save_file(tensors, partial, metadata={"facts": json.dumps(facts)})


def load_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    with safe_open(path, "numpy") as file:
        return {name: file.get_tensor(name) for name in file.keys()}, json.loads(file.metadata()["facts"])  # noqa: SIM118


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_hash(folder: Path) -> str:
    """Notes in Markdown, such as a model's card, do not count."""
    return digest([file_hash(path) for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".md"])


def read_folder(folder: Path) -> Arrays:
    """Each file's bytes by its path within the folder. As arrays, processes can share them without copies."""
    paths = sorted(filter(Path.is_file, folder.rglob("*")))
    return {path.relative_to(folder).as_posix(): np.fromfile(path, np.uint8) for path in paths}


@contextmanager
def as_folder(files: Arrays) -> Iterator[Path]:
    """A temporary copy of what `read_folder` read."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content.data)
        yield Path(scratch)


def digest(*parts: object) -> str:
    """A short hash of arrays and JSON values, for naming things by their content."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(json.dumps(part, sort_keys=True).encode() + b"\0")
    return state.hexdigest()[:20]
