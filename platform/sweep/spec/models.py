"""The models that `--teacher` and `--from` name."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import arcsweep
from arcsweep.annotation.seen import Seen
from arcsweep.errors import InputError
from arcsweep.family import capabilities, family_names
from arcsweep.files.arrays import Arrays, read_folder
from arcsweep.files.hashes import digest, file_hash
from arcsweep.model import Model
from arcsweep.model.manifest import Manifest
from arcsweep.tagger import Tagger
from arcsweep.tokeniser import Tokeniser
from arcsweep.vectors import Vectors
from platform.card import CARD_FILE
from platform.store.home import Home
from platform.sweep.spec.request import Request
from trainables.parser import PARSER_FOLDER


@dataclass(frozen=True)
class _Given:
    """It is only ever read. The driver does not keep its parser, which may be large."""

    name: str  # Its folder, or the URI of its version.
    folder: Path
    manifest: Manifest
    digest: str  # Without the manifest and card, in which alone one network's models for several domains differ.
    seen: Seen | None  # None if the model does not record what it learnt from.

    def presuming(self, corpus: str, seen: Seen) -> Self:
        """A model that has no record of its own, and is of the corpus with this name, learnt from what was `seen`."""
        return replace(self, seen=seen) if not self.seen and self.manifest.corpus == corpus else self


@dataclass(frozen=True)
class Teacher(_Given):
    inflects: bool  # Whether it predicts lemmas or features.

    @classmethod
    def open(cls, home: Home, request: Request) -> Self:
        given, model = _open(home, request, "--teacher", str(request.teacher))
        return cls(**vars(given), inflects=bool(model.morphology_columns))


@dataclass(frozen=True)
class Parent(_Given):
    config: dict[str, Any]  # Its parser's.
    vectors: Vectors
    tokeniser: Tokeniser
    tagger: Tagger | None

    @classmethod
    def open(cls, home: Home, request: Request) -> Self | None:
        if not request.parent:
            return None
        given, model = _open(home, request, "--from", request.parent)
        if not capabilities(family := model.manifest.family).can_be_tuned:
            able = ", ".join(name for name in family_names() if capabilities(name).can_be_tuned)
            raise InputError(f"--from: {given.name} is a {family} model, and only these can be fine-tuned: {able}.")
        parser: Any = model.parser
        parts = {name: getattr(model, name) for name in ("vectors", "tokeniser", "tagger")}
        return cls(**vars(given), config=parser.config.model_dump(), **parts)

    def weights(self) -> Arrays:
        """The files of its parser."""
        return read_folder(self.folder / PARSER_FOLDER)


def _open(home: Home, request: Request, option: str, name: str) -> tuple[_Given, Model]:
    try:
        name, folder = _registered(home, request, name) if name.startswith("models:/") else (name, Path(name))
        model = arcsweep.load(folder)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None
    described = folder / "manifest.json", folder / CARD_FILE
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path not in described)
    return _Given(name, folder, model.manifest, digest(list(map(file_hash, files))), model.seen), model


def _registered(home: Home, request: Request, uri: str) -> tuple[str, Path]:
    from platform.store.registry import Registry, uri_of  # MLflow loads slowly.

    registry = Registry.open(home, request.tracking_uri)
    return uri_of(version := registry.resolve(uri)), registry.folder(version)
