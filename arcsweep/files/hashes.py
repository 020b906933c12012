"""Hashes of files, folders and values. Models, journals and caches store them, so they must never change."""

import hashlib
import json
from pathlib import Path

import numpy as np

_DIGEST_LENGTH = 20  # In hexadecimal digits.


def file_hash(path: Path) -> str:
    """Return the SHA-256 of a file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_hash(folder: Path) -> str:
    """Return a short hash of all the files in a folder. Notes in Markdown, such as a model's card, do not count."""
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".md"]
    return digest([file_hash(path) for path in paths])


def digest(*parts: object) -> str:
    """Return a short hash of arrays and JSON values, for naming things by their content."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(json.dumps(part, sort_keys=True).encode() + b"\0")
    return state.hexdigest()[:_DIGEST_LENGTH]
