"""A process that runs one `arcsweep sweep` command after another, on one local Ray.

A new process spends over 20 CPU seconds on starting Ray and on imports, which is more than a test's sweep trains for.
The fixture `sweep` starts this program once, and gives it the number of a pipe to take commands from.
"""

import io
import os
import sys
import traceback
from contextlib import redirect_stdout
from multiprocessing.connection import Connection

from typer.testing import CliRunner

from platform.cluster.connection import connect
from platform.main import app


def run_sweep(arguments):
    """Return the command's exit status, stdout and stderr."""
    # MLflow leaves the last store that it opened in this variable.
    done = CliRunner().invoke(app, ["sweep", *arguments], env={"MLFLOW_TRACKING_URI": None})
    crashed = done.exception and not isinstance(done.exception, SystemExit)
    crash_report = "".join(traceback.format_exception(done.exception)) if crashed else ""
    return done.exit_code, done.stdout, done.stderr + crash_report


def run_program(code):
    """Return the same for some Python, which finds Ray started as a notebook may."""
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with redirect_stdout(io.StringIO()) as stdout:
        try:
            exec(code, {})
        except Exception:
            return 1, stdout.getvalue(), traceback.format_exc()
    return 0, stdout.getvalue(), ""


if __name__ == "__main__":
    with Connection(int(sys.argv[1])) as pipe, connect(None):
        while arguments := pipe.recv():
            pipe.send(run_program(arguments[1]) if arguments[0] == "-c" else run_sweep(arguments))
