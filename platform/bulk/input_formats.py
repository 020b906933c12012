"""Chooses how `parse` reads its input, from `--input` and its related options, or from the files' names."""

from pathlib import Path

from fsspec.utils import infer_compression

from arcsweep.errors import InputError
from arcsweep.files.kinds import has_unread_name
from arcsweep.files.markup import MarkupFormat
from arcsweep.files.paths import printable
from arcsweep.files.rows import RowFormat, RowReader
from arcsweep.files.workbooks import has_workbook_name
from arcsweep.pipeline.inputs import InputFormat

_TABLE_NAMES = ("csv", "tsv", "xlsx")  # These mean the same, since each file's content shows which it is.
_FORMAT_BY_SUFFIX = {
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".parquet": "parquet",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".md": "markdown",
    ".markdown": "markdown",
}

# The values that `--input` takes.
FORMAT_NAMES = [*map(str, InputFormat), *map(str, MarkupFormat), *_TABLE_NAMES, "jsonl", "parquet"]


def format_of_names(names: list[str]) -> str:
    """Return the one of `FORMAT_NAMES` that the names of all the input files imply.

    The name of a PDF or the like implies none, since such a file is refused whatever the format is.
    """
    examples = {_format_of_name(Path(name)): name for name in names if not has_unread_name(Path(name))}
    if len(examples) > 1:
        found = ", and ".join(f"{printable(name)} as {format_name}" for format_name, name in examples.items())
        raise InputError(
            f"the files' names imply several formats: {found}. "
            "Parse each kind apart, as with --include '*.html', or give --input."
        )
    return next(iter(examples), "conllu")


def choose_reader(
    format_name: str, delimiter: str | None, **columns: str | None
) -> InputFormat | MarkupFormat | RowReader:
    """Return the format of the sentences, or a reader for input in which each row holds a raw text.

    Args:
        format_name: One of `FORMAT_NAMES`.
        delimiter: The value of `--delimiter`, if it was given.
        **columns: The values of `--text-column` and its like, by their roles: `text`, `id` and `domain`.
    """
    named_columns = {role: name for role, name in columns.items() if name is not None}
    if format_name in _TABLE_NAMES:
        return RowReader(RowFormat.CSV, delimiter=_delimiter_character(delimiter), **named_columns)
    if delimiter is not None:
        raise InputError("--delimiter needs --input csv.")
    if format_name in list(RowFormat):
        return RowReader(RowFormat(format_name), delimiter=None, **named_columns)
    if named_columns:
        role = next(iter(named_columns))
        raise InputError(f"--{role}-column needs --input csv, jsonl or parquet.")
    if format_name in list(MarkupFormat):
        return MarkupFormat(format_name)
    return InputFormat(format_name)


def _format_of_name(path: Path) -> str:
    """Return the format that a name ends in, before any suffix of compression. Otherwise it is CoNLL-U."""
    if has_workbook_name(path):
        return "csv"
    unpacked = path.with_suffix("") if infer_compression(path.name) else path
    return _FORMAT_BY_SUFFIX.get(unpacked.suffix.lower(), "conllu")


def _delimiter_character(option: str | None) -> str | None:
    if option is None:
        return None
    if option in ("tab", r"\t"):
        return "\t"
    if len(option) != 1 or option in '"\r\n':
        raise InputError(f"--delimiter {option!r}: give one character, such as ';', or the word tab.")
    return option
