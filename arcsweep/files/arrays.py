"""Named arrays: saved as safetensors, or holding the bytes of a folder's files."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

from arcsweep.files.writing import replacing

Arrays = dict[str, NDArray[Any]]


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], **facts: object) -> None:
    """Write arrays of any shape as one safetensors file, with `facts` as JSON in its header."""
    with replacing(path) as partial:
        tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        save_file(tensors, partial, metadata={"facts": json.dumps(facts)})


def load_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """Return the arrays and the facts that `save_arrays` wrote."""
    with safe_open(path, "numpy") as file:
        names = file.keys()
        arrays = {name: file.get_tensor(name) for name in names}
        facts = json.loads(file.metadata()["facts"])
    return arrays, facts


def read_folder(folder: Path) -> Arrays:
    """Return each file's bytes, by its path within the folder. As arrays, processes can share them without copies."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): np.fromfile(path, np.uint8) for path in paths}


def write_folder(files: Arrays, folder: Path) -> None:
    """Write the files which `read_folder` read into a folder, which is made if need be."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.data)


@contextmanager
def as_folder(files: Arrays) -> Iterator[Path]:
    """Give a temporary folder that holds the files which `read_folder` read."""
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(files, Path(scratch))
        yield Path(scratch)
