"""`python -m platform.parse`: parse files or standard input to CoNLL-U or a table."""

import os
import sys
from concurrent.futures import BrokenExecutor
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits
from typer import Option

from arcsweep.annotation.keep import Keep
from arcsweep.errors import InputError
from arcsweep.files.rows import RowFormat
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.lexicon import Lexicon
from arcsweep.pipeline.inputs import InputFormat
from arcsweep.pipeline.parsing import Parsing
from platform.bulk.input_formats import FORMAT_NAMES, choose_reader, format_of_names
from platform.bulk.loading import ModelChoice
from platform.bulk.sources import InputListing
from platform.bulk.stream import StdoutRun
from platform.cli import (
    DEFAULT_HOME,
    AliasOption,
    CorpusOption,
    EncodingOption,
    HomeOption,
    TrackingOption,
    new_app,
    reporting,
)

app = new_app()

InputChoice = StrEnum("InputChoice", FORMAT_NAMES)  # type: ignore[misc]
OutputChoice = StrEnum("OutputChoice", ["conllu", *map(str, RowFormat)])  # type: ignore[misc]
_INPUT_HELP = (
    "conllu also reads CoNLL-U Plus and CoNLL-X. text is raw text, and lines is raw text with a sentence a line. "
    "Of html and markdown, only the text is parsed. In the others, each row has a raw text. "
    "Default: what the names of such files say, or else conllu."
)
_INCLUDE_HELP = "Take from folders only the files that match, such as '*.html' or 'news/**/*.md'. May be repeated."


@app.command()
@reporting
def parse(
    files: Annotated[
        list[str] | None, typer.Argument(help="Files or folders. Default: standard input.", show_default=False)
    ] = None,
    domain: Annotated[str | None, Option(help="Use this domain's registered model.")] = None,
    model: Annotated[str | None, Option(help="A model folder, models:/NAME/VERSION or models:/NAME@ALIAS.")] = None,
    alias: AliasOption = "champion",
    corpus: CorpusOption = None,
    input_format: Annotated[InputChoice | None, Option("--input", help=_INPUT_HELP)] = None,
    confidence: Annotated[
        bool, Option("--confidence", help="Write each arc's confidence and each word's kind of vector to MISC.")
    ] = False,
    keep: Annotated[
        str,
        Option(help="What to keep of the input: any of `tags`, `lemmas`, `feats`, `arcs` and `deps`, with commas."),
    ] = "",
    least_confident: Annotated[
        int | None, Option(min=1, help="Write only this many sentences: the ones to annotate next, best first.")
    ] = None,
    threads: Annotated[int, Option(min=1, max=256, help="Cores to parse on.")] = 1,
    encoding: EncodingOption = DEFAULT_ENCODING,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
    device: Annotated[
        str, Option(help="Where a model that can use a GPU parses: cpu, cuda, or such as cuda:1.")
    ] = "cpu",
    no_morphology: Annotated[bool, Option("--no-morphology", help="Predict no lemmas or features.")] = False,
    exclude: Annotated[
        list[Path] | None, Option(help="A CoNLL-U file of sentences not to pick. May be repeated.")
    ] = None,
    output: Annotated[OutputChoice, Option(help="CoNLL-U, or a table with a row for each word.")] = OutputChoice[
        "conllu"
    ],
    text_column: Annotated[str | None, Option(help="The column that holds each row's text. Default: text.")] = None,
    id_column: Annotated[str | None, Option(help="The column that names each row. Default: its number.")] = None,
    domain_column: Annotated[str | None, Option(help="The column that names the domain of each row's model.")] = None,
    delimiter: Annotated[
        str | None, Option(help="Between a CSV input's cells, such as ';' or tab. Default: what its header shows.")
    ] = None,
    out: Annotated[
        str | None, Option(help="A folder or S3 URI, which gets a file for each input. Unchanged inputs are skipped.")
    ] = None,
    address: Annotated[
        str | None, Option(help="The Ray cluster that fills --out: HOST:PORT, or auto. Default: RAY_ADDRESS, if set.")
    ] = None,
    include: Annotated[list[str] | None, Option(metavar="GLOB", help=_INCLUDE_HELP)] = None,
    lexicon: Annotated[
        Path | None,
        Option(metavar="FILE", help="Known words, each with its lemma, UPOS, XPOS and features after tabs."),
    ] = None,
    enhanced: Annotated[
        bool, Option("--enhanced", help="Fill DEPS with the enhanced graph, which has shared and understood subjects.")
    ] = False,
) -> None:
    """Tag and parse from the words alone, streaming CoNLL-U or a table to stdout in UTF-8.

    Every column that the model predicts is replaced, and the others stay. The input's enhanced graph (DEPS and empty
    nodes) is left out. In a column that --keep names, only the blanks are filled in. A bad file among several is
    reported and left out, and the exit status is then 2.
    """
    if out and not address:
        address = os.environ.get("RAY_ADDRESS")
    given = files or ["-"]
    listing = InputListing(given, out, include or [])
    format_name = input_format or format_of_names(listing.names_showing_format())
    reader = choose_reader(format_name, delimiter, text=text_column, id=id_column, domain=domain_column)
    table = None if output == "conllu" else RowFormat(output)
    parsing = Parsing(
        reader, table, encoding, Keep.named(keep), confidence, morphology=not no_morphology, enhanced=enhanced
    )
    choice = ModelChoice(model, corpus, domain, alias, bool(domain_column), home, tracking_uri)

    _check_picking(least_confident, exclude, writes_elsewhere=bool(table or out))
    _check_formats(parsing, format_name, given, out)
    _check_resources(threads, device, address, out)
    inputs = listing.files(skip_markers=format_name == "parquet")
    loaded = choice.load(device, must_keep_arcs=parsing.keep.arcs)
    if lexicon:
        loaded = loaded.with_lexicon(Lexicon.read(lexicon, encoding))
    listing.report_faults()

    try:
        with threadpool_limits(1):
            if out:
                from platform.bulk.folder import fill_folder

                fill_folder(out, listing, inputs, parsing, loaded, address, threads)
                return
            run = StdoutRun(listing, inputs, parsing, loaded.models, threads)
            if least_confident:
                run.write_least_confident(least_confident, exclude or [])
            else:
                run.write_all()
    except BrokenExecutor:
        sys.exit("error: a worker was killed, perhaps for want of memory. Try fewer --threads.")


def _check_picking(least_confident: int | None, exclude: list[Path] | None, writes_elsewhere: bool) -> None:
    """Refuse options that do not go with --least-confident, or that need it."""
    if exclude and not least_confident:
        raise InputError("--exclude needs --least-confident.")
    if least_confident and writes_elsewhere:
        raise InputError("--least-confident writes CoNLL-U to stdout. Leave out --output and --out.")


def _check_formats(parsing: Parsing, format_name: str, given: list[str], out: str | None) -> None:
    """Refuse an input or output format that cannot do what is asked of it."""
    if parsing.keep != Keep() and parsing.input != InputFormat.CONLLU:
        raise InputError(f"--keep needs CoNLL-U input: {format_name} input has no annotation.")
    if format_name == "xlsx" and "-" in given:
        raise InputError("a workbook cannot be read from a pipe. Name a file.")
    if parsing.table == RowFormat.PARQUET and not out and sys.stdout.isatty():
        raise InputError("Parquet cannot be shown in a terminal. Send it to a file, with > words.parquet.")


def _check_resources(threads: int, device: str, address: str | None, out: str | None) -> None:
    """Refuse options that disagree about where to parse."""
    if threads > 1 and device != "cpu":
        raise InputError("--threads is for the CPU. Leave it out, or --device.")
    if address and not out:
        raise InputError("--address needs --out: a folder or S3 URI that every node can write to.")
    if address and (threads > 1 or device != "cpu"):
        raise InputError(
            "a cluster picks its own cores and GPUs. Leave out --threads and --device, or --address and RAY_ADDRESS."
        )


if __name__ == "__main__":
    app()
