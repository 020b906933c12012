"""Finds published files: in the user's data folder, then in the cache, then on the web."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from arcsweep.errors import InputError
from arcsweep.files import replacing

TIMEOUT_SECONDS = 10


class Unreachable(InputError):
    """A file is not on this machine, and was not downloaded."""

    def __init__(self, message: str, file: "Published | None" = None) -> None:
        super().__init__(message)
        self.file = file


@dataclass(frozen=True)
class Published:
    url: str
    checksum: str | None  # `sha256:…`, `md5:…`, `git:…` for a git blob id, or None if its makers publish none.
    places: tuple[str, ...]  # Patterns for where a data folder keeps it, best first.

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def matches(self, path: Path) -> bool:
        if self.checksum is None:
            return True
        algorithm, _, expected = self.checksum.partition(":")
        state = hashlib.sha1(b"blob %d\0" % path.stat().st_size) if algorithm == "git" else hashlib.new(algorithm)
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: state).hexdigest() == expected


@dataclass(frozen=True)
class Store:
    """Checksums apply to downloads only: a data folder may hold another release of a file."""

    cache: Path
    data: Path | None = None
    may_download: bool = True

    def __post_init__(self) -> None:
        if self.data and not self.data.is_dir():
            raise InputError(f"the data folder {self.data} does not exist. Correct --data or ARCSWEEP_DATA.")

    def find(self, file: Published) -> Path | None:
        found = [path for place in file.places for path in sorted(self.data.glob(place))] if self.data else []
        return next((path for path in [*found, self.cache / file.name] if path.is_file()), None)

    def fetch(self, file: Published) -> Path:
        if path := self.find(file):
            return path
        if not self.may_download:
            raise Unreachable(f"{file.name} is not on this machine yet", file)
        from arcsweep.corpora.transfer import download  # Its libraries load slowly, and are seldom needed.

        with replacing(self.cache / file.name) as partial:
            try:
                download(file.url, partial, TIMEOUT_SECONDS)
            except OSError as error:
                raise Unreachable(
                    f"{file.name} is not in {self.data or 'the cache'}, and {file.url} cannot be downloaded "
                    f"({error}). Save it as {file.places[0]} in a --data folder.",
                    file,
                ) from None
            if not file.matches(partial):
                raise InputError(f"the download of {file.url} does not have the checksum {file.checksum}. Try again.")
        return self.cache / file.name
