"""`python -m platform.parse`: parse files or standard input to CoNLL-U or a table."""

import gc
import logging
import os
import signal
import sys
from concurrent.futures import BrokenExecutor
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from fsspec.utils import infer_compression
from threadpoolctl import threadpool_limits
from typer import Option

import arcsweep
from arcsweep.annotation.keep import Keep
from arcsweep.annotation.provenance import SYNTHETIC_WARNING
from arcsweep.annotation.seen import sentence_key
from arcsweep.conllu import read
from arcsweep.corpora.names import match_domain
from arcsweep.errors import InputError
from arcsweep.family import capabilities
from arcsweep.files.paths import expanded, printable
from arcsweep.files.rows import RowFormat, RowReader
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.files.workbooks import has_workbook_name
from arcsweep.model import Model
from arcsweep.pipeline.documents import DEFAULT, File
from arcsweep.pipeline.inputs import InputFormat
from arcsweep.pipeline.parsing import Parsing, write_conllu
from arcsweep.pipeline.picking import pick
from platform.bulk.sources import file_names, sources_of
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
from platform.store.home import Home

log = logging.getLogger("platform.parse")
app = new_app()

_TABLES = ("csv", "tsv", "xlsx")  # They mean the same, since each file shows which it is.
Input = StrEnum("Input", [*map(str, InputFormat), *_TABLES, "jsonl", "parquet"])  # type: ignore[misc]
Output = StrEnum("Output", ["conllu", *(one.value for one in RowFormat)])  # type: ignore[misc]
_FORMATS = (
    "conllu also reads CoNLL-U Plus and CoNLL-X. text is raw text, and lines is raw text with a sentence a line. "
    "In the others, each row has a raw text. Default: what the names of such files say, or else conllu."
)
_FORMS_BY_SUFFIX = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".parquet": "parquet"}
_TRAIN_ONE = "A compact or lowrank model can: train one with `python -m platform.sweep --task compact`."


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
    input_format: Annotated[Input | None, Option("--input", help=_FORMATS)] = None,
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
    device: Annotated[str, Option(help="Where a biaffine model parses: cpu, cuda, or such as cuda:1.")] = "cpu",
    no_morphology: Annotated[bool, Option("--no-morphology", help="Predict no lemmas or features.")] = False,
    exclude: Annotated[
        list[Path] | None, Option(help="A CoNLL-U file of sentences not to pick. May be repeated.")
    ] = None,
    output: Annotated[Output, Option(help="CoNLL-U, or a table with a row for each word.")] = Output["conllu"],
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
) -> None:
    """Tag and parse from the words alone, streaming CoNLL-U or a table to stdout in UTF-8.

    Every column that the model predicts is replaced, and the others stay. The enhanced graph (DEPS and empty nodes)
    is left out. In a column that --keep names, only the blanks are filled in.
    """
    address = address or (os.environ.get("RAY_ADDRESS") if out else None)
    files = files or ["-"]
    form = input_format or _form_by_name(files, out)
    reader = _reader(form, delimiter, text=text_column, id=id_column, domain=domain_column)
    table = None if output == "conllu" else RowFormat(output)
    parsing = Parsing(reader, table, encoding, Keep.named(keep), confidence, not no_morphology)
    for is_wrong, message in [
        (model and (domain or corpus), "--model names the model itself. Leave out --domain and --corpus."),
        (model and domain_column, "--domain-column picks among a corpus's registered models. Leave out --model."),
        (threads > 1 and device != "cpu", "--threads is for the CPU. Leave it out, or --device."),
        (exclude and not least_confident, "--exclude needs --least-confident."),
        (
            least_confident and (table or out),
            "--least-confident writes CoNLL-U to stdout. Leave out --output and --out.",
        ),
        (
            parsing.keep != Keep() and reader != InputFormat.CONLLU,
            f"--keep needs CoNLL-U input: {form} input has no annotation.",
        ),
        (form == "xlsx" and "-" in files, "a workbook cannot be read from a pipe. Name a file."),
        (address and not out, "--address needs --out: a folder or S3 URI that every node can write to."),
        (
            address and (threads > 1 or device != "cpu"),
            "a cluster picks its own cores and GPUs. Leave out --threads and --device, or --address and RAY_ADDRESS.",
        ),
        (
            table == RowFormat.PARQUET and not out and sys.stdout.isatty(),
            "Parquet cannot be shown in a terminal. Send it to a file, with > words.parquet.",
        ),
    ]:
        if is_wrong:
            raise InputError(message)
    sources = sources_of(files, out, form == "parquet")
    excluded = {sentence_key(sentence.forms) for path in exclude or [] for sentence in read(path, encoding)}
    if model and not model.startswith("models:/"):
        folders, remedy = {DEFAULT: expanded(model)}, _TRAIN_ONE
    else:
        folders, remedy = _registered(Home.at(home), tracking_uri, model, corpus, domain, alias, bool(domain_column))
    loaded = {folder: _open(folder, device, parsing, remedy) for folder in dict.fromkeys(folders.values())}
    models = {name: loaded[folder] for name, folder in folders.items()}
    if any(one.manifest.synthetic for one in loaded.values()):
        log.warning(SYNTHETIC_WARNING)
    for one in loaded.values() if least_confident else []:
        excluded.update(one.seen.trained_on if one.seen else [])
        if not one.seen:
            log.warning("This model does not record its training sentences. Name their file with --exclude.")
    try:
        with threadpool_limits(1):
            if out:
                from platform.bulk.folder import fill_folder

                fill_folder(out, files, sources, parsing, folders, models, address, threads)
                return
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly when the reader does, as `head` will.
            gc.disable()  # `Parsing` collects between batches.
            # A file that comes alone gets no `# newdoc`, and its rows are named by their numbers alone.
            is_alone = [one.location for one in sources] == files and len(files) == 1
            is_named = not is_alone or (table and isinstance(reader, InputFormat))
            given = [File(Path(one.location), one.name if is_named else "") for one in sources]
            if least_confident:
                sentences = chain.from_iterable(parsing.completed(models, given, threads))
                write_conllu([pick(sentences, least_confident, excluded)], sys.stdout.buffer)
            else:
                parsing.write(models, given, sys.stdout.buffer, threads)
    except BrokenExecutor:
        sys.exit("error: a worker was killed, perhaps for want of memory. Try fewer --threads.")


def _form_by_name(files: list[str], out: str | None) -> str:
    """The format that the names of all the files imply, those in folders too."""
    examples = {_form_of(Path(name)): name for name in file_names(files, out)}
    if len(examples) > 1:
        found = ", and ".join(f"{printable(name)} as {form}" for form, name in examples.items())
        raise InputError(f"the files' names imply several formats: {found}. Parse each kind apart, or give --input.")
    return next(iter(examples), "conllu")


def _form_of(path: Path) -> str:
    """The format of rows that a name ends in, before any suffix of compression. Otherwise it is CoNLL-U."""
    if has_workbook_name(path):
        return "csv"
    unpacked = path.with_suffix("") if infer_compression(path.name) else path
    return _FORMS_BY_SUFFIX.get(unpacked.suffix.lower(), "conllu")


def _reader(form: str, delimiter: str | None, **columns: str | None) -> InputFormat | RowReader:
    named = {role: name for role, name in columns.items() if name is not None}
    if form in _TABLES:
        form = RowFormat.CSV
    if delimiter is not None and form != RowFormat.CSV:
        raise InputError("--delimiter needs --input csv.")
    if form not in list(RowFormat):
        if named:
            raise InputError(f"--{next(iter(named))}-column needs --input csv, jsonl or parquet.")
        return InputFormat(form)
    if delimiter in ("tab", r"\t"):
        delimiter = "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(f"--delimiter {delimiter!r}: give one character, such as ';', or the word tab.")
    return RowReader(RowFormat(form), delimiter=delimiter, **named)


def _registered(
    home: Home, store: str | None, uri: str | None, corpus: str | None, domain: str | None, alias: str, every: bool
) -> tuple[dict[str, Path], str]:
    """The folders of the model that was named and, with `every`, of each domain's. Also, which model keeps arcs."""
    from platform.store.registry import KEEPS_ARCS, Registry, uri_of  # MLflow loads slowly.

    registry = Registry.open(home, store)
    uris = {name: f"models:/{one.name}@{alias}" for name, one in registry.models(corpus).items()} if every else {}
    if not every:
        uris[DEFAULT] = uri or f"models:/{registry.find(corpus, domain).name}@{alias}"
    elif domain:
        uris[DEFAULT] = uris[match_domain(domain, uris)]
    versions = {name: registry.resolve(one) for name, one in uris.items()}
    other = registry.holder(next(iter(versions.values())).name, KEEPS_ARCS)
    remedy = f"{uri_of(other)} can: use --alias {KEEPS_ARCS}." if other else _TRAIN_ONE
    return {name: registry.folder(version) for name, version in versions.items()}, remedy


def _open(folder: Path, device: str, parsing: Parsing, remedy: str) -> Model:
    model = arcsweep.load(folder, device)
    if parsing.keep.arcs and not capabilities(model.manifest.family).keeps_arcs:
        raise InputError(f"this {model.manifest.family} model cannot keep arcs. {remedy}")
    return model


if __name__ == "__main__":
    app()
