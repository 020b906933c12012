"""Fills a folder with an output file for each input file, and skips those that are done."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from arcsweep.errors import InputError
from arcsweep.files.hashes import folder_hash
from arcsweep.files.paths import printable
from arcsweep.pipeline.parsing import Parsing
from platform.bulk.job import REPLACED, FileOutcome, FolderJob
from platform.bulk.loading import LoadedModels
from platform.bulk.places import absolute, names_in, reclaim_partials
from platform.bulk.record import RECORD, FolderRecord, InputEntry, RecordKeeper, load_record, save_record
from platform.bulk.sources import InputFile, InputListing
from platform.bulk.survey import FolderSurvey

LOG_SECONDS = 30  # How often progress is reported.

log = logging.getLogger(__name__)


def fill_folder(
    out: str,
    listing: InputListing,
    files: list[InputFile],
    parsing: Parsing,
    loaded: LoadedModels,
    address: str | None,
    cores: int,
) -> None:
    """Parse each input that has no current output in a folder. A bad file stops no other.

    Args:
        out: The output folder's path or URI.
        listing: What the command line names.
        files: The inputs that were found there.
        parsing: What to write.
        loaded: The models to parse with.
        address: The Ray cluster to parse on. With None, this machine parses.
        cores: How many cores this machine parses on.

    Raises:
        InputError: If the folder was filled in another way, or at the end if some files failed.
    """
    job = FolderJob(absolute(out), parsing)
    files = [InputFile(absolute(file.location), file.name) for file in files]
    present = names_in(job.out)
    model_hashes = {domain: folder_hash(folder) for domain, folder in loaded.folders.items()}
    record = _claim(job.out, present, FolderRecord.of(parsing, model_hashes))
    reclaim_partials(job.out)

    lexicon = loaded.lexicon.digest if loaded.lexicon else None
    survey = FolderSurvey(job, files, present, record, lexicon)
    _withdraw_outputs(job, list(survey.departed(listing.fully_listed)))
    keeper = RecordKeeper(job.out)
    keeper.note(survey.entries)  # An output that is about to be replaced must not stay recorded as the old input's.
    waiting = survey.waiting()
    log.info("%s of %s files are done already.", f"{len(files) - len(waiting):,}", f"{len(files):,}")

    job = replace(job, outdated=survey.outdated())
    arriving = _with_progress(_parse(job, waiting, loaded, address, cores), len(waiting))
    outcomes = _record_outcomes(arriving, survey.entries, lexicon, keeper)
    reclaim_partials(job.out)  # A cluster may have lost a worker.
    _report_faults(job, outcomes, len(files), len(listing.faults))
    log.info("%s has the output of all %s files.", printable(out), f"{len(files):,}")


def _claim(out: str, present: set[str], ours: FolderRecord) -> FolderRecord:
    """Start a new folder's record, or return that of a folder that was filled in the same way."""
    if RECORD not in present:
        if any(not name.startswith(".") for name in present):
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


def _withdraw_outputs(job: FolderJob, departed: list[InputFile]) -> None:
    """Move the outputs of departed inputs aside, or the words of a renamed input would be in the folder twice."""
    for file in departed:
        job.withdraw(file)
    if departed:
        log.warning(
            "%s of the earlier inputs have been renamed or deleted. Their outputs are now in %s.",
            f"{len(departed):,}",
            printable(f"{job.out}/{REPLACED}"),
        )


def _parse(
    job: FolderJob, files: list[InputFile], loaded: LoadedModels, address: str | None, cores: int
) -> Iterator[FileOutcome]:
    """Parse the files on a cluster or here, and return each outcome as it comes."""
    if address and files:
        from platform.bulk.on_cluster import run_on_cluster

        return run_on_cluster(job, files, loaded, address)
    return (job.run(file, loaded.models, cores) for file in files)


def _with_progress(outcomes: Iterable[FileOutcome], count: int) -> Iterator[FileOutcome]:
    last_logged = time.monotonic()
    for done, outcome in enumerate(outcomes, 1):
        yield outcome
        if time.monotonic() > last_logged + LOG_SECONDS:
            last_logged = time.monotonic()
            log.info("%s of %s files are parsed.", f"{done:,}", f"{count:,}")


def _record_outcomes(
    arriving: Iterable[FileOutcome], entries: Mapping[str, InputEntry], lexicon: str | None, keeper: RecordKeeper
) -> list[FileOutcome]:
    """Wait for the outcomes and return them. As each comes, record it with the lexicon's digest, or log its fault."""
    outcomes = []
    try:
        for outcome in arriving:
            outcomes.append(outcome)
            if outcome.fault:
                log.error("%s", outcome.fault)
                continue
            location = entries[outcome.name].location
            entry = InputEntry(
                location=location, sha256=outcome.sha256, output_sha256=outcome.output_sha256, lexicon=lexicon
            )
            keeper.note({outcome.name: entry})
    finally:
        keeper.save()
    return outcomes


def _report_faults(job: FolderJob, outcomes: list[FileOutcome], file_count: int, unlisted_count: int) -> None:
    """Warn of edited outputs that were replaced, and raise an error if any input has no new output."""
    set_aside = [outcome for outcome in outcomes if outcome.is_set_aside]
    if set_aside:
        log.warning(
            "%s of the outputs that were replaced may have been edited. Their copies are in %s.",
            f"{len(set_aside):,}",
            printable(f"{job.out}/{REPLACED}"),
        )
    bad_count = unlisted_count + sum(bool(outcome.fault) for outcome in outcomes)
    input_count = unlisted_count + file_count
    if bad_count:
        raise InputError(f"{bad_count:,} of {input_count:,} files have no new output. Mend them, and run this again.")
