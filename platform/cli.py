"""What the commands share: their common options, and how they report bad input."""

import atexit
import errno
import functools
import gc
import io
import logging
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ParamSpec, cast

import typer
from rich.console import Console
from typer.core import TyperCommand, TyperOption

from arcsweep.errors import InputError
from arcsweep.model.extras import NotInstalledError, naming_what_to_install

# MLflow reads these when it is imported, and every command imports this module first.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # With the default, a dead server takes minutes to fail.

# Our libraries make a million objects that live to the end. Searching them for garbage, as they load and at exit,
# would take a third as long as loading them.
gc.set_threshold(10_000)
atexit.register(gc.freeze)

P = ParamSpec("P")
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # These errors mean that the disk, a quota or a file is full.

DEFAULT_HOME = Path("~/.arcsweep")
HomeOption = Annotated[
    Path, typer.Option(envvar="ARCSWEEP_HOME", help="Where caches, sweeps and the MLflow store live.")
]
DataOption = Annotated[
    Path | None,
    typer.Option(envvar="ARCSWEEP_DATA", help="A folder with ud/ and embeddings/, used before downloading."),
]
TrackingOption = Annotated[
    str | None, typer.Option(envvar="MLFLOW_TRACKING_URI", help="An MLflow server or database, in place of the home's.")
]
CorpusOption = Annotated[
    str | None, typer.Option(help="The corpus that the model was trained on. Default: the latest sweep's.")
]
AliasOption = Annotated[
    str,
    typer.Option(
        help="`champion`: the best model. `fastest`: the quickest whole model. "
        "`best-mapper`: the best that has a mapper. `keeps-arcs`: for --keep arcs."
    ),
]
EncodingOption = Annotated[str, typer.Option(help="The encoding of the text files that you give.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _StderrHandler(logging.Handler):
    """Prints log records through the shared console, so that they appear above a progress bar and not across it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        stderr.print(prefix + self.format(record))


class _StrictCommand(TyperCommand):
    """Refuses a second, different value for an option that takes one. Typer would drop the first in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [param for param in self.params if isinstance(param, TyperOption) and not param.is_flag]
        for option, values in _values_given(options, args).items():
            if len(values) > 1 and not option.multiple:
                ctx.fail(f"{option.opts[0]} takes one value, but was given {len(values)}. Keep one.")
        return super().parse_args(ctx, args)


def _values_given(options: list[TyperOption], args: list[str]) -> dict[TyperOption, set[str]]:
    """Return the values that a command line gives each of some options, as `--flag value` or `--flag=value`."""
    by_flag = {flag: option for option in options for flag in option.opts}
    values = defaultdict(set)
    remaining = iter(args)
    for argument in remaining:
        if argument == "--":  # No option comes after this.
            break
        flag, equals_sign, attached_value = argument.partition("=")
        if flag in by_flag:
            value = attached_value if equals_sign else next(remaining, None)
            if value is not None:
                values[by_flag[flag]].add(value)
    return values


class _StrictApp(typer.Typer):
    def command(self, name: str | None = None, **options: Any) -> Any:
        return super().command(name, cls=_StrictCommand, **options)


def new_app(help: str | None = None) -> typer.Typer:
    """Return a Typer application with plain help, whose commands refuse an option that is given two values."""
    return _StrictApp(help=help, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def reporting(command: Callable[P, None]) -> Callable[P, None]:
    """Decorate a command so that it logs to stderr, and reports its failures without a traceback.

    Bad input, or a package that the runtime lacks, gets one message and status 2. A full disk gets status 1.
    """

    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        _set_up_output()
        try:
            try:
                with naming_what_to_install():
                    command(*args, **kwargs)
            finally:
                _flush_stdout()
        except (InputError, NotInstalledError) as error:
            stderr.print(f"error: {error}")
            raise typer.Exit(2) from None
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            what = error.filename or "the output"
            stderr.print(f"error: {what} cannot be written: {error.strerror}. Make room, or write somewhere else.")
            raise typer.Exit(1) from None

    return run


def _set_up_output() -> None:
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="replace")  # Tables hold arrows, which a locale may lack.
    for name in ("arcsweep", "platform"):
        logger = logging.getLogger(name)
        logger.handlers = [_StderrHandler()]
        logger.propagate = False
        logger.setLevel(logging.INFO)


def _flush_stdout() -> None:
    """Flush stdout, and close it if that fails. Otherwise Python would try again at exit and print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()
        raise
