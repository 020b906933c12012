"""Seven treebanks from raw text, by the CoNLL 2018 scorer, beside the published LAS of UDPipe 2, Stanza and Trankit.

    python -m benchmarks.suite HOME --data DATA
    python -m benchmarks.suite HOME --treebanks Wolof-WTB,Thai-TUD --time-budget 10m -- --seed 1

Each treebank is swept in turn, so that it has the machine to itself. Options after `--` go to every new sweep. Given
the same home again, it only reads the sweeps that have ended, and resumes any that was interrupted. So another budget
or other options need another home.
"""

import logging
import subprocess
import sys
from pathlib import Path
from statistics import fmean
from typing import Annotated, NamedTuple

import typer

from arcsweep.corpora.ud import DOMAIN, PREFIX, treebank_names, without_release
from arcsweep.model.manifest import system_name
from arcsweep.results.sweep import SweepResult
from arcsweep.results.tables import Cell, Table, format_gain
from platform.cli import DataOption, new_app, reporting
from platform.store.home import Home
from platform.sweep.driver.timing import clock_time
from platform.sweep.engine.journal import open_journal, stored_results
from platform.sweep.spec.request import treebank_sweep_name


class Published(NamedTuple):
    """Other systems' test LAS from raw text, as their makers give it."""

    udpipe_2: float | None = None
    stanza: float | None = None  # With no pretrained encoder.
    trankit_base: float | None = None  # With XLM-R base.
    trankit_large: float | None = None  # With XLM-R large.


PUBLISHED = {
    "French-Sequoia": Published(92.58, 91.57, 93.59, 94.85),
    "Turkish-IMST": Published(69.18, 64.07, 70.75, 73.14),
    "Wolof-WTB": Published(78.02),
    "Afrikaans-AfriBooms": Published(87.56),
    "Vietnamese-VTB": Published(49.57),
    "Thai-TUD": Published(50.87),
    "Marathi-UFAL": Published(59.85),
}
AVERAGED = ("Wolof-WTB", "Afrikaans-AfriBooms", "Vietnamese-VTB", "Thai-TUD", "Marathi-UFAL")
RELEASES = (
    "The UD releases differ, so this is no side-by-side run: UDPipe 2's figures are on UD 2.17, Stanza's and Trankit's "
    "on 2.5 or as their own pages give them, and ours on the files that were swept."
)
HEADINGS = [
    *("Treebank", "Words", "Sentences", "LAS", "UDPipe 2", "Lead", "Stanza", "Trankit base", "Trankit large"),
    *("Champion", "Megabytes", "Preset", "Budget"),
]

app = new_app()
log = logging.getLogger("platform.suite")


def sweep_name(treebank: str) -> str:
    return treebank_sweep_name("suite", treebank)


def finished_result(home: Home, treebank: str) -> SweepResult | None:
    """Return the result of a treebank's sweep, if that has ended with a winner."""
    return next((result for result in stored_results(home, None, sweep_name(treebank)) if result.domains), None)


def sweep(home: Home, treebank: str, options: list[str]) -> None:
    """Start a treebank's sweep with these options, or resume it with its own. All that it prints goes to stderr."""
    name = sweep_name(treebank)
    if open_journal(home, None, name).settings:
        arguments = ["--resume", name]
    else:
        arguments = ["--corpus", PREFIX + treebank, "--name", name, *options]
    command = [sys.executable, "-m", "platform.sweep", *arguments, "--home", str(home.root)]
    if status := subprocess.run(command, stdout=sys.stderr, check=False).returncode:
        log.error("The sweep of %s exited with status %d.", treebank, status)


def lead_of(result: SweepResult) -> float | None:
    """Return the points of LAS by which a sweep's winner leads UDPipe 2, if both are known."""
    theirs = PUBLISHED.get(result.corpus, Published()).udpipe_2
    scores = result.domains[DOMAIN].conll18
    return scores["LAS"] - theirs if scores and theirs else None


def row_of(home: Home, treebank: str, result: SweepResult | None) -> list[Cell]:
    udpipe, *others = PUBLISHED.get(result.corpus if result else without_release(treebank), Published())
    if not result:
        return [treebank, None, None, None, udpipe, None, *others, "not finished"]
    winner = result.domains[DOMAIN]
    scores = [(winner.conll18 or {}).get(name) for name in ("Words", "Sentences", "LAS")]
    kind = ", ".join(filter(None, [system_name(winner.config) or winner.family, winner.config.get("encoder")]))
    settings = open_journal(home, None, result.sweep).settings
    assert settings
    request = settings.request
    budget = clock_time(request.time_budget) if request.time_budget else None
    lead = format_gain(lead_of(result))
    return [treebank, *scores, udpipe, lead, *others, kind, winner.megabytes, request.preset, budget]


def mean_lead_in_words(results: list[SweepResult]) -> str:
    """Return a line on the mean lead, which says so if some of the five treebanks are not in it."""
    leads = {result.corpus: lead_of(result) for result in results if result.corpus in AVERAGED}
    known = {treebank: lead for treebank, lead in leads.items() if lead is not None}
    lacking = [treebank for treebank in AVERAGED if treebank not in known]
    if not known:
        return f"There is no mean lead over UDPipe 2, which is of {', '.join(AVERAGED)}."
    line = f"The mean lead over UDPipe 2 on {', '.join(known)} is {format_gain(fmean(known.values()))}."
    return f"{line} It lacks {', '.join(lacking)}." if lacking else line


@app.command(help=__doc__)
@reporting
def main(
    home: Annotated[Path, typer.Argument(help="The home of the sweeps.")],
    sweep_options: Annotated[list[str] | None, typer.Argument(help="Further options of the sweeps, after --.")] = None,
    treebanks: Annotated[str, typer.Option(help="UD treebanks, with commas between.")] = ",".join(PUBLISHED),
    time_budget: Annotated[str, typer.Option(help="The budget of each treebank.")] = "45m",
    preset: str = "best",
    data: DataOption = None,
    only_read: Annotated[bool, typer.Option("--only-read", help="Sweep nothing, and show what the home has.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Write the table in Markdown.")] = False,
) -> None:
    sweeps_home = Home.at(home)
    options = ["--preset", preset, "--time-budget", time_budget, *(sweep_options or [])]
    if data:
        options += ["--data", str(data)]
    results = {}
    for treebank in treebank_names(PREFIX + treebanks):
        if not (only_read or finished_result(sweeps_home, treebank)):
            sweep(sweeps_home, treebank, options)
        results[treebank] = finished_result(sweeps_home, treebank)

    table = Table(HEADINGS, [row_of(sweeps_home, treebank, result) for treebank, result in results.items()])
    print("Test F1 from raw text, by the CoNLL 2018 scorer. The published figures are LAS.\n")
    if markdown:
        print(table.markdown())
    else:
        table.print()
    print(f"\n{mean_lead_in_words([result for result in results.values() if result])}\n{RELEASES}")
    if not all(results.values()):
        raise typer.Exit(1)


if __name__ == "__main__":
    app()
