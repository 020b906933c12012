"""How the parts of a spaCy pipeline keep their files in a saved pipeline, on disk or as bytes."""

import io
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Generic, Self, TypeVar
from zipfile import BadZipFile, ZipFile, ZipInfo

from arcsweep.errors import InputError
from arcsweep.files.arrays import read_folder
from arcsweep.files.partials import partial_folder

_SAVED_FOLDER = "model"  # The folder for a part's files, inside the one that spaCy gives it.

Held = TypeVar("Held")


class Holder(ABC, Generic[Held]):
    """Holds a model, or a part of one, and has spaCy's four methods for storing it.

    To load a saved pipeline, spaCy first makes each part from the config, whose folder may be long gone, and only then
    gives the part its saved files. So a folder that does not open is an error only once the part is used without them.

    A saved pipeline that has no files or bytes for a part goes on using the folder in its config.
    """

    def __init__(self, from_config: Callable[[], Held]) -> None:
        self._held: Held | None = None
        self._problem = ""  # Why the config's folder did not open.
        try:
            self._held = from_config()
        except InputError as error:
            self._problem = str(error)

    @property
    def is_empty(self) -> bool:
        """Whether the config's folder did not open, and no saved files have come yet."""
        return self._held is None

    @property
    def held(self) -> Held:
        """The model or part. If there is none, this raises the error that the config's folder gave."""
        if self._held is None:
            raise InputError(self._problem)
        return self._held

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Write what it holds to a new folder."""

    @abstractmethod
    def read(self, folder: Path) -> Held:
        """Open what `write` wrote."""

    def to_disk(self, path: str | PathLike[str], *, exclude: Iterable[str] = ()) -> None:
        """Save what it holds under `path`. An earlier save is replaced only once the new files are whole."""
        Path(path).mkdir(parents=True, exist_ok=True)
        saved = Path(path, _SAVED_FOLDER)
        with partial_folder(Path(path)) as scratch:
            new = scratch / _SAVED_FOLDER
            self.write(new)
            if saved.exists():
                shutil.rmtree(saved)
            new.rename(saved)

    def from_disk(self, path: str | PathLike[str], *, exclude: Iterable[str] = ()) -> Self:
        """Hold what `to_disk` saved under `path`, if that exists."""
        if Path(path).exists():
            self._held = self.read(Path(path, _SAVED_FOLDER))
        elif self.is_empty:
            raise InputError(f"the saved pipeline has no {path}, and {self._problem}")
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Return a zip of what `to_disk` writes. It has no dates, so the same model always gives the same bytes."""
        content = io.BytesIO()
        with TemporaryDirectory() as scratch, ZipFile(content, "w") as archive:
            self.to_disk(scratch)
            for name, file in read_folder(Path(scratch)).items():
                archive.writestr(ZipInfo(name), file.data)
        return content.getvalue()

    def from_bytes(self, content: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """Hold what `to_bytes` returned, unless there are no bytes."""
        if not content:
            return self
        with TemporaryDirectory() as scratch:
            try:
                with ZipFile(io.BytesIO(content)) as archive:
                    archive.extractall(scratch)
            except BadZipFile as error:
                raise InputError(f"the bytes of the pipeline's model are damaged: {error}. Save it again.") from None
            return self.from_disk(scratch)
