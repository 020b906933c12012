"""Fills a folder with an output file for each input file, and skips those that are done."""

import json
import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from arcsweep.documents import File
from arcsweep.errors import InputError
from arcsweep.files import folder_hash
from arcsweep.parsing import Models, Parsing
from platform.bulk.places import changed, changed_in, fetched, publishing
from platform.bulk.sources import Source, absolute

RECORD, FORMAT = "_arcsweep.json", 1  # Readers of a Parquet folder pass over a name that starts so.
LOG_SECONDS = 30

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    out: str
    parsing: Parsing

    def output_of(self, source: Source) -> str:
        return f"{source.name}.{self.parsing.table or 'conllu'}"

    def run(self, source: Source, models: Models, cores: int = 1) -> str:
        """Parse one file. Returns what is wrong with it, if anything is."""
        try:
            with (
                fetched(source.location) as path,
                publishing(f"{self.out}/{self.output_of(source)}") as partial,
                partial.open("wb") as out,
            ):
                self.parsing.write(models, [File(path, source.name)], out, cores)
        except InputError as error:
            return str(error)
        return ""


def fill_folder(
    out: str,
    sources: list[Source],
    parsing: Parsing,
    folders: Mapping[str, Path],
    models: Models,
    address: str | None,
    cores: int,
) -> None:
    """`folders` are those of the `models`. A bad file does not stop the others."""
    job, sources = Job(absolute(out), parsing), [Source(absolute(one.location), one.name) for one in sources]
    written, edited = changed_in(job.out), changed(one.location for one in sources)
    _claim(job, sources, written, {domain: folder_hash(folder) for domain, folder in folders.items()})
    waiting = [one for one in sources if written.get(job.output_of(one), -1) < edited[one.location]]
    log.info("%s of %s files are done already.", f"{len(sources) - len(waiting):,}", f"{len(sources):,}")
    if address and waiting:
        from platform.bulk.on_cluster import run_on_cluster

        faults = run_on_cluster(job, waiting, folders, models, address)
    else:
        faults = (job.run(source, models, cores) for source in waiting)
    if failed := _follow(faults, len(waiting)):
        raise InputError(f"{failed:,} of {len(sources):,} files have no new output. Mend them, and run this again.")
    log.info("%s has the output of all %s files.", out, f"{len(sources):,}")


def _claim(job: Job, sources: list[Source], written: Mapping[str, float], models: dict[str, str]) -> None:
    """Record how and from what the folder's files are made, so that those of another job are never mixed in."""
    settings, location = {"format": FORMAT, **asdict(job.parsing), "models": models}, f"{job.out}/{RECORD}"
    if RECORD not in written and any(not name.startswith(".") for name in written):
        raise InputError(f"--out {job.out} is a file, or holds files that `parse` did not write. Name a new folder.")
    earlier, inputs = _recorded(location) if RECORD in written else (settings, {})
    if other := [key for key, value in settings.items() if earlier.get(key) != value]:
        raise InputError(
            f"--out {job.out} was filled by a run that differs in: {', '.join(other)}. Its {RECORD} has that run's "
            "settings. Give the same ones, or name a new folder."
        )
    for one in sources:
        if job.output_of(one) in written and inputs.get(one.name, one.location) != one.location:
            raise InputError(
                f"--out {job.out} has {job.output_of(one)} from {inputs[one.name]}, and {one.location} would take "
                f'its name. Name a new folder. If the input has only moved, delete "inputs" from {RECORD}.'
            )
    if (known := inputs | {one.name: one.location for one in sources}) != inputs:
        try:
            with publishing(location) as partial:
                partial.write_text(json.dumps(settings | {"inputs": known}, indent=2), encoding="utf-8")
        except OSError as error:
            raise InputError(f"--out {job.out} cannot be written: {error.strerror}.") from None


def _recorded(location: str) -> tuple[dict[str, Any], dict[str, str]]:
    """An earlier run's settings, and where each input was, by its name."""
    with fetched(location) as path:
        try:
            record = dict(json.loads(path.read_bytes()))
            return record, dict(record.get("inputs", {}))
        except (TypeError, ValueError):
            raise InputError(f"{location} is damaged. Name a new folder with --out.") from None


def _follow(faults: Iterable[str], count: int) -> int:
    failed, logged = 0, time.monotonic()
    for done, fault in enumerate(faults, 1):
        if fault:
            log.error("%s", fault)
            failed += 1
        if time.monotonic() > logged + LOG_SECONDS:
            logged = time.monotonic()
            log.info("%s of %s files are parsed.", f"{done:,}", f"{count:,}")
    return failed
