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
    # Matplotlib and MLflow load slowly, and the runtime has neither.
    from dashboards.report.contents import build_sections, report_files
    from dashboards.report.folder import replace_report
    from platform.store.records import log_report, read_sweeps
    from platform.store.registry import Registry

    resolved_home = Home.at(home)
    registry = Registry.open(resolved_home, tracking_uri)
    home_option = "" if resolved_home == Home.at(DEFAULT_HOME) else str(resolved_home.root)
    sweeps = [replace(record, home=home_option) for record in read_sweeps(registry, corpus, sweep)]
    rival = None
    if against:
        rival = replace(read_sweeps(registry, None, against)[0], home=home_option)
        if rival.run == sweeps[0].run:
            raise InputError(f"sweep {against} would be compared with itself. Name the other one with --sweep.")

    corpus_name = sweeps[0].result.corpus
    log.info("Reporting on the corpus %s.", corpus_name)
    sections = build_sections(sweeps, rival)
    files = report_files(sections, corpus_name)
    folder = expanded(out)
    try:
        replace_report(files, folder)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Name a writable folder.") from None
    shown_runs = {section.sweep.run for section in sections if section.sweep}
    log_report(registry, shown_runs, files)
    print(folder / "index.html")


if __name__ == "__main__":
    app()
