"""`python -m platform.audit`: lists the likely annotation errors in a treebank."""

import json
import logging
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from arcsweep.annotation.gold import only_gold
from arcsweep.conllu import read_whole, to_treebank
from arcsweep.errors import InputError
from arcsweep.evaluation.audit import ranked_findings
from arcsweep.evaluation.audit.doubts import Doubt
from arcsweep.evaluation.audit.findings import Finding
from arcsweep.evaluation.audit.marks import check_has_misc, with_suggestions
from arcsweep.files.paths import expanded
from arcsweep.files.text import DEFAULT_ENCODING, read_lines
from arcsweep.files.writing import replacing
from arcsweep.results.tables import Cell, Table
from arcsweep.treebank import Treebank
from platform.cli import DEFAULT_HOME, DataOption, EncodingOption, HomeOption, new_app, reporting
from platform.store.home import Home

SHOWN = 50  # The number of rows that a table has, unless --top says otherwise.

app = new_app()
log = logging.getLogger("platform.audit")


@app.command()
@reporting
def audit(
    file: Annotated[Path, typer.Argument(help="The treebank, in CoNLL-U.", show_default=False)],
    top: Annotated[int | None, Option(min=1, help="List only this many errors.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list, with an object for each error.")] = False,
    out: Annotated[Path | None, Option(help="Write the treebank here, with the suggestions in MISC.")] = None,
    time_budget: Annotated[str, Option(help="The most time to take, such as 90s, 20m or 2h.")] = "10m",
    folds: Annotated[int, Option(min=2, help="The number of parsers. Each judges the part that it did not see.")] = 6,
    new_folds: Annotated[bool, Option("--new-folds", help="Train the parsers, even if the home has some.")] = False,
    vectors: Annotated[str | None, Option(help="The parsers' word vectors, as for a sweep.")] = None,
    address: Annotated[str | None, Option(envvar="RAY_ADDRESS", help="A Ray cluster: HOST:PORT, or auto.")] = None,
    storage: Annotated[
        str | None, Option(envvar="ARCSWEEP_STORAGE", help="An S3 URI or a folder that the cluster's nodes see.")
    ] = None,
    parallel: Annotated[int | None, Option(min=1, help="The most parsers to train at once.")] = None,
    encoding: EncodingOption = DEFAULT_ENCODING,
    data: DataOption = None,
    home: HomeOption = DEFAULT_HOME,
) -> None:
    """List the heads, labels, tags, features and lemmas that are likeliest to be wrong.

    Each sentence is judged by a parser that learnt from the rest of the treebank. No model is registered.
    """
    file = expanded(file)
    out = expanded(out) if out else None
    if file.exists() and not file.is_file():
        raise InputError(f"{file} is not a file. An audit reads its treebank twice, so it cannot come through a pipe.")
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"--out: {out} is a folder, or is in none. Name a file in a folder that exists.")
    sentences = read_whole(file, encoding)
    gold = only_gold(sentences, str(file))
    if out and out.exists() and out.samefile(file):
        raise InputError(
            "--out names the treebank itself, and would undo any edits that are made meanwhile. Name another."
        )
    if out:
        check_has_misc(sentences, str(file))
    lines = list(read_lines(file, encoding, allow_nul=True))
    options = {
        "train": file,
        "folds": folds,
        "time_budget": time_budget,
        "vectors": vectors,
        "address": address,
        "storage": storage,
        "parallel": parallel,
        "encoding": encoding,
        "data": data,
    }
    doubts, serve = _held_out_doubts(Home.at(home), options, to_treebank(gold), reuses=not new_folds)
    findings = ranked_findings(gold, doubts)

    if out:
        with replacing(out) as partial:
            partial.write_text(with_suggestions(lines, sentences, findings[:top]), encoding="utf-8", newline="")
        log.info("To go through the suggestions, open %s in the page that this command serves: %s", out, serve)
    if as_json:
        print(json.dumps([asdict(finding) for finding in findings[:top]]))
    else:
        _print_tables(findings, top or SHOWN)


def _held_out_doubts(home: Home, options: dict[str, Any], bank: Treebank, reuses: bool) -> tuple[list[Doubt], str]:
    """Return what `held_out_doubts` does, for a sweep with those of these options that are not None."""
    from platform.sweep.driver.auditing import held_out_doubts, judging_family  # Optuna loads slowly.
    from platform.sweep.driver.launch import reporting_interruption
    from platform.sweep.spec.request import Request

    given = {name: value for name, value in options.items() if value is not None}
    request = Request.check(given | {"task": judging_family()}, "audit")
    with reporting_interruption(), redirect_stdout(sys.stderr):  # Ray prints its news, such as a node's death.
        return held_out_doubts(home, request, bank, reuses)


def _print_tables(findings: list[Finding], count: int) -> None:
    """Print so many of the likeliest errors, and then as many of the phrases that are annotated in two ways."""
    if not findings:
        print("No likely error was found.")
        return
    headings = ["Line", "Sentence", "Word", "Column", "Annotated", "Suggested", "Score"]
    print(f"The likeliest errors, {min(count, len(findings)):,} of {len(findings):,}:\n")
    Table(headings, [_row(finding) for finding in findings[:count]]).print()
    if varying := [finding for finding in findings if finding.phrase]:
        print(f"\nPhrases that are annotated in two ways, {min(count, len(varying)):,} of {len(varying):,}:\n")
        rows = [[*_row(finding), finding.phrase, str(finding.other_line)] for finding in varying[:count]]
        Table([*headings, "Phrase", "Otherwise at"], rows).print()


def _row(finding: Finding) -> list[Cell]:
    word = f"{finding.word} {finding.form}"
    return [
        str(finding.line),
        finding.sent_id,
        word,
        finding.column,
        finding.annotated,
        finding.suggested,
        finding.score,
    ]


if __name__ == "__main__":
    app()
