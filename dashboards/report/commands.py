"""The command lines that the report offers, for a reader to paste into a shell."""

import ast
import shlex

from arcsweep.files.text import DEFAULT_ENCODING
from dashboards.report.records import ReportedSweep

# The options that say which data a sweep reads, besides --corpus.
_DATA_OPTIONS = ("train", "dev", "test", "corpus_name", "language", "vectors", "encoding", "data")
# The options that a follow-up must repeat if its scores are to be comparable, with their defaults.
_SCORING_OPTIONS: dict[str, object] = {
    "domain": "all",
    "preset": "default",
    "folds": 1,
    "seed": 0,
    "search": None,
    "min_words_per_second": None,
    "max_megabytes": None,
    "gold_tags": None,
    "no_morphology": None,
    "no_test": None,
}


def command_line(sweep: ReportedSweep, command: str, options: str) -> str:
    """Return the line that runs a command, such as `parse`, in this sweep's home."""
    line = f"python -m platform.{command} {options}"
    if sweep.home:
        line += f" --home {shlex.quote(sweep.home)}"
    return line


def resume_command(sweep: ReportedSweep, *options: str) -> str:
    """Return the line that resumes this sweep."""
    return command_line(sweep, "sweep", " ".join(["--resume", sweep.result.sweep, *options]))


def sweep_command(sweep: ReportedSweep, options: str) -> str:
    """Return the line that starts a sweep of the same data, with other options."""
    return command_line(sweep, "sweep", f"{shlex.join(_data_arguments(sweep.params))} {options}")


def follow_up_command(sweep: ReportedSweep, options: str, **changes: object) -> str:
    """Return the line that starts a sweep of the same data, which is scored in the same way.

    Args:
        sweep: The sweep to follow up.
        options: Options to add, already quoted for a shell.
        changes: Values to use in place of the sweep's own options. None leaves an option out.
    """
    request = sweep.settings.get("request", {}) | changes
    arguments = ["--metric", sweep.result.metric]
    for key, default in _SCORING_OPTIONS.items():
        value = request.get(key)
        if not value or value == default:
            continue
        arguments.append(flag_of(key))
        if value is not True:
            arguments.append(str(value))
    if request.get("preset") == "best":  # The advice is about parsers that learnt from the corpus alone.
        arguments += ["--borrow", "none"]
    return sweep_command(sweep, f"{shlex.join(arguments)} {options}")


def flag_of(key: str) -> str:
    """Return the flag that sets a key of a request, such as `--gold-tags` for `gold_tags`."""
    if key == "parent":
        return "--from"
    return "--" + key.replace("_", "-")


def _data_arguments(params: dict[str, str]) -> list[str]:
    given = {key: params[key] for key in _DATA_OPTIONS if params.get(key) not in (None, DEFAULT_ENCODING)}
    arguments = []
    if "train" in given:
        for path in _training_files(given.pop("train")):
            arguments += ["--train", path]
    else:
        arguments += ["--corpus", params["corpus_option"]]
    if params.get("joint") == "True":
        arguments.append("--joint")
    for key, value in given.items():
        arguments += [flag_of(key), value]
    return arguments


def _training_files(logged: str) -> list[str]:
    """Return the paths in the parameter `train`, which is one path or the text of a Python list of them."""
    return list(ast.literal_eval(logged)) if logged.startswith("[") else [logged]
