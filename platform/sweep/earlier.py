"""Trials that other sweeps in the same home have run already."""

from contextlib import suppress

import arcsweep
from arcsweep.errors import InputError
from platform.home import Home
from platform.sweep.journal import Journal, Result
from platform.sweep.settings import Settings


def storage_of(home: Home, settings: Settings) -> str:
    """The folder or URI that holds a sweep's checkpoints."""
    root = settings.request.storage
    return f"{root.rstrip('/')}/{settings.name}" if root else str(home.sweep(settings.name) / "trials")


def earlier_results(home: Home, settings: Settings) -> dict[str, tuple[Result, str]]:
    """Results by job id, with their checkpoints' locations. A refit wants its own, and another release's may differ."""
    found = {}
    for folder in [] if settings.refit else sorted(home.sweep("").glob("*")):
        with suppress(InputError, OSError):
            journal = Journal(folder)
            other = journal.settings
            if other and (other.version, other.request.storage) == (arcsweep.__version__, settings.request.storage):
                for job, result in journal.results.items():
                    if not result.error:
                        found[job] = result, f"{storage_of(home, other)}/{result.checkpoint}"
    return found
