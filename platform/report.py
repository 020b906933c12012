"""`python -m platform.report`: one HTML page about a corpus's sweeps, from the tracking store alone."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from arcsweep.errors import InputError
from arcsweep.files.paths import expanded
from platform.cli import DEFAULT_HOME, CorpusOption, HomeOption, TrackingOption, new_app, reporting
from platform.store.home import Home

log = logging.getLogger("platform.report")
app = new_app()


@app.command()
@reporting
def report(
    out: Annotated[Path, typer.Option(help="The folder for index.html, and for each table's and figure's files.")],
    corpus: CorpusOption = None,
    sweep: Annotated[str | None, typer.Option(help="Use only this sweep. Default: each section's latest.")] = None,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
    against: Annotated[str | None, typer.Option(help="Compare --sweep, or the latest sweep, with this one.")] = None,
) -> None:
    """Write the report, and log it to the parent run of each sweep that it shows."""
    from dashboards.report import build, files_of  # Matplotlib and MLflow load slowly.
    from dashboards.report.folder import replace_report
    from platform.store.records import log_report, read_sweeps
    from platform.store.registry import Registry

    registry, out = Registry.open(place := Home.at(home), tracking_uri), expanded(out)
    named = "" if place == Home.at(DEFAULT_HOME) else str(place.root)
    sweeps = [replace(one, home=named) for one in read_sweeps(registry, corpus, sweep)]
    rival = replace(read_sweeps(registry, None, against)[0], home=named) if against else None
    if rival and rival.run == sweeps[0].run:
        raise InputError(f"sweep {against} would be compared with itself. Name the other one with --sweep.")
    log.info("Reporting on the corpus %s.", name := sweeps[0].result.corpus)
    files = files_of(sections := build(sweeps, rival), name)
    try:
        replace_report(files, out)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}. Name a writable folder.") from None
    log_report(registry, {section.sweep.run for section in sections if section.sweep}, files)
    print(out / "index.html")


if __name__ == "__main__":
    app()
