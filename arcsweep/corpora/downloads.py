"""Finds published files: in the user's data folder, then in the cache, then on the web."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from arcsweep.errors import InputError
from arcsweep.files.writing import replacing

TIMEOUT_SECONDS = 10


class Unreachable(InputError):
    """A file is not on this machine, and was not downloaded."""

    def __init__(self, message: str, file: "Published | None" = None) -> None:
        super().__init__(message)
        self.file = file


@dataclass(frozen=True)
class Published:
    """A file on the web, such as a treebank or word vectors."""

    url: str
    checksum: str | None  # `sha256:…`, `md5:…`, `git:…` for a git blob id, or None if its makers publish none.
    places: tuple[str, ...]  # Glob patterns for where a data folder keeps it, best first.

    @property
    def name(self) -> str:
        """The file's name, which it also has in the cache."""
        return self.url.rpartition("/")[2]

    def matches(self, path: Path) -> bool:
        """Say whether a local file has this checksum. Any file does if there is none."""
        if self.checksum is None:
            return True
        algorithm, _, expected = self.checksum.partition(":")
        git_header = b"blob %d\0" % path.stat().st_size  # Git hashes this before the content.
        hasher = hashlib.sha1(git_header) if algorithm == "git" else hashlib.new(algorithm)
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: hasher).hexdigest() == expected


@dataclass(frozen=True)
class Store:
    """The places on this machine where published files are kept.

    Checksums apply to downloads only, since a data folder may hold another release of a file.
    """

    cache: Path  # The folder that downloads go into.
    data: Path | None = None  # The user's own folder, which is only read.
    may_download: bool = True

    def __post_init__(self) -> None:
        if self.data and not self.data.is_dir():
            raise InputError(f"the data folder {self.data} does not exist. Correct --data or ARCSWEEP_DATA.")

    def in_data_folder(self, patterns: tuple[str, ...]) -> list[Path]:
        """Return the paths in the data folder that match glob patterns, those of earlier patterns first."""
        if not self.data:
            return []
        return [path for pattern in patterns for path in sorted(self.data.glob(pattern))]

    def find(self, file: Published) -> Path | None:
        """Return the copy of a file that this machine has, if it has one."""
        for path in [*self.in_data_folder(file.places), self.cache / file.name]:
            if path.is_file():
                return path
        return None

    def fetch(self, file: Published) -> Path:
        """Return a local copy of a file, and download it into the cache if there is none yet.

        Raises:
            Unreachable: If there is no copy, and downloading fails or is not allowed.
        """
        if path := self.find(file):
            return path
        if not self.may_download:
            raise Unreachable(f"{file.name} is not on this machine yet", file)
        from arcsweep.corpora.transfer import download  # Its libraries load slowly, and the runtime lacks them.

        cached = self.cache / file.name
        with replacing(cached) as partial:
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
        return cached
