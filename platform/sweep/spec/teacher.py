"""The model that `--teacher` names."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import arcsweep
from arcsweep.errors import InputError
from arcsweep.files import digest, file_hash
from arcsweep.model import Manifest
from platform.store.home import Home
from platform.sweep.spec.request import Request


@dataclass(frozen=True)
class Teacher:
    name: str  # Its folder, or the URI of its version.
    folder: Path
    manifest: Manifest
    digest: str  # Without the manifest, in which alone one network's models for several domains differ.
    inflects: bool  # Whether it predicts lemmas or features.

    @classmethod
    def open(cls, home: Home, request: Request) -> Self:
        name = str(request.teacher)
        try:
            name, folder = _registered(home, request, name) if name.startswith("models:/") else (name, Path(name))
            model = arcsweep.load(folder)
        except InputError as error:
            raise InputError(f"--teacher: {error}") from None
        files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / "manifest.json")
        return cls(name, folder, model.manifest, digest(list(map(file_hash, files))), bool(model.morphology_columns))


def _registered(home: Home, request: Request, uri: str) -> tuple[str, Path]:
    from platform.store.registry import Registry, uri_of  # MLflow loads slowly.

    registry = Registry.open(home, request.tracking_uri)
    return uri_of(version := registry.resolve(uri)), registry.folder(version)
