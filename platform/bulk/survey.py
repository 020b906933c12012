"""Compares a run's inputs with an output folder, to learn which outputs are done, outdated or no longer wanted."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import compress

from arcsweep.errors import InputError
from arcsweep.files.paths import printable
from platform.bulk.job import FolderJob
from platform.bulk.places import absolute, content_hash, is_file
from platform.bulk.record import FolderRecord, InputEntry
from platform.bulk.sources import InputFile

_HASHING_THREADS = 8  # Inputs are hashed side by side, since an object store is slow to answer.


class FolderSurvey:
    """The state of an output folder at the start of a run. Making a survey hashes each input that has an output.

    Args:
        job: It says where each input's output belongs.
        files: The run's inputs, with absolute locations.
        present: The paths, within the folder, of the files that it holds.
        record: The folder's record from earlier runs.
        lexicon: The digest of the run's lexicon, if it has one.

    Attributes:
        entries: What the record should say of each input, by its name. An entry has a `sha256` only if the input's
            output is there and was made from its present bytes, with this run's lexicon.
    """

    def __init__(
        self, job: FolderJob, files: list[InputFile], present: set[str], record: FolderRecord, lexicon: str | None
    ) -> None:
        self._job = job
        self._files = files
        self._present = present
        self._earlier = record.inputs
        self._lexicon = lexicon
        with ThreadPoolExecutor(_HASHING_THREADS) as pool:
            self._unchanged = set(compress(files, pool.map(self._is_unchanged, files)))
        self.entries = {file.name: self._entry_for(file) for file in files}

    def waiting(self) -> list[InputFile]:
        """Return the inputs that must be parsed."""
        return [file for file in self._files if not self.entries[file.name].sha256]

    def outdated(self) -> dict[str, str | None]:
        """Return the recorded hash of each output that parsing will replace, by its input's name."""
        return {file.name: self.entries[file.name].output_sha256 for file in self.waiting() if self._has_output(file)}

    def departed(self, given: list[str]) -> Iterator[InputFile]:
        """Yield the earlier inputs that still have an output, but are gone or have another name in this run.

        Args:
            given: The files and folders on the command line. Only inputs that were in those folders count.
        """
        present = tuple(f"{absolute(location).rstrip('/')}/" for location in given)
        folders = (*present, *self._former_folders(present))
        locations = {entry.location for entry in self.entries.values()}
        for name, earlier in self._earlier.items():
            file = InputFile(earlier.location, name)
            if name in self.entries or not self._has_output(file) or not file.location.startswith(folders):
                continue
            has_new_name = file.location in locations
            places = [file.location, *(folder + name for folder in present)]  # --include may have passed over it.
            if has_new_name or not any(map(is_file, places)):
                yield file

    def _has_output(self, file: InputFile) -> bool:
        return self._job.output_of(file) in self._present

    def _is_unchanged(self, file: InputFile) -> bool:
        """Return whether an input has an output that was made from its present bytes."""
        earlier = self._earlier.get(file.name)
        if not earlier or not earlier.sha256 or not self._has_output(file):
            return False
        try:
            return earlier.sha256 == content_hash(file.location)
        except InputError:  # A file that cannot be read is reported when its turn comes to be parsed.
            return False

    def _entry_for(self, file: InputFile) -> InputEntry:
        earlier = self._earlier.get(file.name)
        if not earlier or not self._has_output(file):
            return InputEntry(location=file.location)
        if file in self._unchanged and earlier.lexicon == self._lexicon:
            return earlier.model_copy(update={"location": file.location})
        if file not in self._unchanged and earlier.location != file.location:
            raise InputError(
                f"--out {printable(self._job.out)} has {self._job.output_of(file)} from {printable(earlier.location)}, "
                f"and {printable(file.location)} would take its name. "
                "Name a new folder, or delete that output to replace it."
            )
        return InputEntry(location=file.location, output_sha256=earlier.output_sha256)

    def _former_folders(self, present: tuple[str, ...]) -> set[str]:
        """Return the places that some folders have moved from. The names of both end in a slash.

        An unchanged input whose location is not the recorded one shows where its folder was before.
        """
        former = set()
        for file in self._unchanged:
            earlier_location = self._earlier[file.name].location
            if file.location.startswith(present) and earlier_location != file.location:
                former.add(earlier_location.removesuffix(file.name))
        return former
