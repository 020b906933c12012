"""Fills a folder with an output file for each input file, and skips those that are done."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from arcsweep.errors import InputError
from arcsweep.files.hashes import folder_hash
from arcsweep.files.paths import printable
from arcsweep.pipeline.parsing import Models, Parsing
from platform.bulk.job import REPLACED, Job, Outcome
from platform.bulk.places import absolute, content_hash, is_file, names_in, reclaim_partials
from platform.bulk.record import RECORD, FolderRecord, Input, Recorder, load_record, save_record
from platform.bulk.sources import Source

LOG_SECONDS = 30
_READERS = 8  # So many inputs are hashed at once, since an object store is slow to answer.

log = logging.getLogger(__name__)


def fill_folder(
    out: str,
    given: list[str],
    sources: list[Source],
    parsing: Parsing,
    folders: Mapping[str, Path],
    models: Models,
    address: str | None,
    cores: int,
) -> None:
    """The `sources` were found in what was `given`, and `folders` hold the `models`. A bad file stops no other."""
    job = Job(absolute(out), parsing)
    sources = [Source(absolute(source.location), source.name) for source in sources]
    written = names_in(job.out)
    hashes = {domain: folder_hash(folder) for domain, folder in folders.items()}
    record = _claim(job.out, written, FolderRecord.of(parsing, hashes))
    reclaim_partials(job.out)

    inputs = _current_inputs(job, sources, written, record)
    places = _present_and_former_places(given, inputs, record)
    _withdraw_outputs(job, list(_departed(job, places, inputs, written, record)))
    recorder = Recorder(job.out)
    recorder.note(inputs)  # An output that is about to be replaced must not stay recorded as the old input's.
    waiting = [source for source in sources if not inputs[source.name].sha256]
    log.info("%s of %s files are done already.", f"{len(sources) - len(waiting):,}", f"{len(sources):,}")
    outdated = {
        source.name: inputs[source.name].output_sha256 for source in waiting if job.output_of(source) in written
    }
    job = replace(job, outdated=outdated)
    if address and waiting:
        from platform.bulk.on_cluster import run_on_cluster

        outcomes = run_on_cluster(job, waiting, folders, models, address)
    else:
        outcomes = (job.run(source, models, cores) for source in waiting)

    ended = _record(_with_progress(outcomes, len(waiting)), inputs, recorder)
    reclaim_partials(job.out)  # A cluster may have lost a worker.
    if set_aside := sum(outcome.is_set_aside for outcome in ended):
        log.warning(
            "%s of the outputs that were replaced may have been edited. Their copies are in %s.",
            f"{set_aside:,}",
            printable(f"{job.out}/{REPLACED}"),
        )
    if failed := sum(bool(outcome.fault) for outcome in ended):
        raise InputError(f"{failed:,} of {len(sources):,} files have no new output. Mend them, and run this again.")
    log.info("%s has the output of all %s files.", printable(out), f"{len(sources):,}")


def _record(outcomes: Iterable[Outcome], inputs: Mapping[str, Input], recorder: Recorder) -> list[Outcome]:
    """Wait for the outcomes, and note or report each as it comes."""
    ended = []
    try:
        for outcome in outcomes:
            ended.append(outcome)
            if outcome.fault:
                log.error("%s", outcome.fault)
                continue
            location = inputs[outcome.name].location
            entry = Input(location=location, sha256=outcome.sha256, output_sha256=outcome.output_sha256)
            recorder.note({outcome.name: entry})
    finally:
        recorder.save()
    return ended


def _claim(out: str, written: set[str], ours: FolderRecord) -> FolderRecord:
    """Start a new folder's record, or return that of a folder that was filled in the same way."""
    if RECORD not in written:
        if any(not name.startswith(".") for name in written):
            raise InputError(
                f"--out {printable(out)} is a file, or holds files that `parse` did not write. Name a new folder."
            )
        save_record(out, ours)
        return ours
    earlier = load_record(out)
    if differences := ours.differences(earlier):
        raise InputError(
            f"--out {printable(out)} was filled by a run that differs in: {', '.join(differences)}. "
            f"Its {RECORD} has that run's settings. Give the same ones, or name a new folder."
        )
    return earlier


def _current_inputs(job: Job, sources: list[Source], written: set[str], record: FolderRecord) -> dict[str, Input]:
    """Make each source's entry in the record. It has a `sha256` only if its output is of its present bytes."""
    with ThreadPoolExecutor(_READERS) as pool:
        entries = pool.map(partial(_current_input, job, written, record), sources)
        return {source.name: entry for source, entry in zip(sources, entries, strict=True)}


def _current_input(job: Job, written: set[str], record: FolderRecord, source: Source) -> Input:
    output = job.output_of(source)
    earlier = record.inputs.get(source.name)
    if not earlier or output not in written:
        return Input(location=source.location)
    with suppress(InputError):  # A file that cannot be read is reported in its turn.
        if earlier.sha256 and earlier.sha256 == content_hash(source.location):
            return Input(location=source.location, sha256=earlier.sha256, output_sha256=earlier.output_sha256)
    if earlier.location != source.location:
        raise InputError(
            f"--out {printable(job.out)} has {output} from {printable(earlier.location)}, and "
            f"{printable(source.location)} would take its name. Name a new folder, or delete that output to replace it."
        )
    return Input(location=source.location, output_sha256=earlier.output_sha256)


def _present_and_former_places(given: list[str], inputs: Mapping[str, Input], record: FolderRecord) -> tuple[str, ...]:
    """How the locations in the given folders start. An input that has moved shows where its folder was before."""
    present = tuple(f"{absolute(location).rstrip('/')}/" for location in given)
    former = set()
    for name, entry in inputs.items():
        has_moved = entry.sha256 and entry.location != record.inputs[name].location
        if has_moved and entry.location.startswith(present):
            former.add(record.inputs[name].location.removesuffix(name))
    return (*present, *former)


def _departed(
    job: Job, places: tuple[str, ...], inputs: Mapping[str, Input], written: set[str], record: FolderRecord
) -> Iterator[Source]:
    """The earlier inputs in these places that still have an output, but are gone or now have another name."""
    locations = {entry.location for entry in inputs.values()}
    for name, earlier in record.inputs.items():
        source = Source(earlier.location, name)
        if name in inputs or job.output_of(source) not in written or not source.location.startswith(places):
            continue
        has_new_name = source.location in locations
        if has_new_name or not is_file(source.location):
            yield source


def _withdraw_outputs(job: Job, departed: list[Source]) -> None:
    """Otherwise the words of an input that was renamed would be in the folder twice."""
    for source in departed:
        job.withdraw(source)
    if departed:
        log.warning(
            "%s of the earlier inputs have been renamed or deleted. Their outputs are now in %s.",
            f"{len(departed):,}",
            printable(f"{job.out}/{REPLACED}"),
        )


def _with_progress(outcomes: Iterable[Outcome], count: int) -> Iterator[Outcome]:
    logged = time.monotonic()
    for done, outcome in enumerate(outcomes, 1):
        yield outcome
        if time.monotonic() > logged + LOG_SECONDS:
            logged = time.monotonic()
            log.info("%s of %s files are parsed.", f"{done:,}", f"{count:,}")
