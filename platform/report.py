"""`python -m platform.report`: one HTML page about a corpus's sweeps, from the tracking store alone."""

import logging
import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from arcsweep.errors import InputError
from platform.cli import DEFAULT_HOME, CorpusOption, HomeOption, TrackingOption, new_app, reporting
from platform.store.home import Home

log = logging.getLogger("platform.report")
app = new_app()


@app.command()
@reporting
def report(
    out: Annotated[Path, typer.Option(help="The folder for index.html, and each table's CSV and LaTeX file.")],
    corpus: CorpusOption = None,
    sweep: Annotated[str | None, typer.Option(help="Use only this sweep. Default: each section's latest.")] = None,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
) -> None:
    """Write the report, and log it to the parent run of each sweep that it shows."""
    from dashboards.report import build, write  # Matplotlib and MLflow load slowly.
    from platform.store.records import read_sweeps
    from platform.store.registry import Registry

    registry = Registry.open(Home.at(home), tracking_uri)
    sweeps = read_sweeps(registry, corpus, sweep)
    name, sections = sweeps[0].result.corpus, build(sweeps)
    log.info("Reporting on the corpus %s.", name)
    with tempfile.TemporaryDirectory() as scratch:
        write(sections, name, Path(scratch))
        try:
            out.mkdir(parents=True, exist_ok=True)
            for path in Path(scratch).iterdir():
                shutil.copyfile(path, out / path.name)
        except OSError as error:
            raise InputError(f"{out} cannot be written: {error.strerror}. Name a writable folder.") from None
        for run in {section.sweep.run for section in sections if section.sweep}:
            registry.client.log_artifacts(run, scratch, "report")
    print(out / "index.html")


if __name__ == "__main__":
    app()
