"""Turns the recorded settings of a sweep into a spec, for `--resume` and `--refit`. Its data must not have changed."""

import logging
import time
from collections.abc import Sequence
from typing import Any

from arcsweep.errors import InputError
from platform.store.home import Home
from platform.sweep.spec.budgets import with_requested_trials
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.models import Parent
from platform.sweep.spec.moving import keeping_names, keeping_vector_names, may_move
from platform.sweep.spec.reading import read_inputs
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import sweep_name
from platform.sweep.spec.settings import Settings, Spec
from trainables.job import TrialJob

# The options with which a resumed sweep may ask for more trials.
EXTENDING = {"trials", "repeats", "arms", "time_budget", "min_words_per_second", "max_megabytes"}
# All the options that a resumed sweep may be given anew.
CHANGEABLE = EXTENDING | {"no_test", "address", "tracking_uri", "data", "parallel", "gpus_per_trial"}

log = logging.getLogger(__name__)


def resumed_spec(home: Home, recorded: Settings, now: Request, typed: dict[str, Any], done: Sequence[TrialJob]) -> Spec:
    """Return the spec with which a sweep goes on.

    Args:
        home: Where caches and registered models are.
        recorded: The latest settings in its journal.
        now: The present command's request. Its environment renews the options that the sweep took from an
            environment, and the address of the cluster's head.
        typed: The options that the user typed.
        done: The jobs that the journal has.

    Raises:
        InputError: An option that must stay was changed, or the data was.
    """
    renewable = set(recorded.request.inherited)
    if recorded.request.address:
        renewable.add("address")
    renewed = {field: getattr(now, field) for field in now.inherited if field in renewable & CHANGEABLE}
    return with_requested_trials(_repeated(home, recorded, renewed | typed, done))


def refit_spec(home: Home, recorded: Settings, typed: dict[str, Any]) -> Spec:
    """Return a new sweep that runs only the jobs `recorded.refit`, on the data of the sweep that they come from.

    Args:
        home: Where caches and registered models are.
        recorded: That sweep's settings, with the jobs to run.
        typed: The options that the user typed.
    """
    cleared = {field: Request.model_fields[field].get_default() for field in EXTENDING}
    request = recorded.request.model_copy(update=cleared | {"name": typed.get("name")})
    spec = _repeated(
        home, recorded.model_copy(update={"request": request, "measures_sizes": True}), typed, recorded.refit
    )
    return spec.with_settings(name=sweep_name(spec.request, spec.inputs), started=time.time(), trials={})


def _repeated(home: Home, recorded: Settings, typed: dict[str, Any], jobs: Sequence[TrialJob]) -> Spec:
    """Lay the typed options over the recorded ones, and read the same data again, wherever it lies."""
    request = Request.check(recorded.request.model_dump() | typed, "sweep")
    _check_options(recorded, request, typed)
    try:
        store = home.store(request.data)
        inputs = read_inputs(home, store, request, recorded.sections, Parent.open(home, request))
    except InputError as error:
        raise InputError(f"{error} If a file has moved, give its option again with the new path.") from None
    inputs = keeping_vector_names(inputs, jobs)
    request, inputs = keeping_names(recorded.request, request, inputs)
    request = request.model_copy(update=inputs.model_names)
    _check_data(recorded, request, inputs)
    spec = Spec(recorded, inputs).with_settings(request=request)
    for job in jobs:
        if job.dataset.encoder and job.data != spec.data_hash(job.dataset):
            raise InputError(f"the encoder {job.dataset.encoder} changed since that sweep began. Start a new sweep.")
    return spec


def _check_options(recorded: Settings, request: Request, typed: dict[str, Any]) -> None:
    for field in typed:
        is_changed = getattr(request, field) != getattr(recorded.request, field)
        if is_changed and field not in CHANGEABLE and not may_move(field, recorded.request, request):
            flag = Request.flag(field)
            raise InputError(f"{flag} must stay as it was in sweep {recorded.name}. Or start a new sweep.")
    if request.min_words_per_second and not recorded.keeps_fast_trials:
        raise InputError(
            f"--min-words-per-second: sweep {recorded.name} kept only its most accurate trials. Start a new sweep."
        )
    if request.max_megabytes and not recorded.measures_sizes:
        raise InputError(f"--max-megabytes: sweep {recorded.name} did not record its trials' sizes. Start a new sweep.")


def _check_data(recorded: Settings, request: Request, inputs: Inputs) -> None:
    hashes: dict[str, str | None] = dict(inputs.hashes(request.holds_out))
    hashes.setdefault("morphology", None)  # Lemmas and features that have gone are a change too.
    if "unlabelled" in hashes and not recorded.hashes_text_as_read:
        del hashes["unlabelled"]
        log.warning("Sweep %s has no hash of its text as read, so the text is taken to be unchanged.", recorded.name)
    changed = [part for part, found in hashes.items() if recorded.data.get(part) != found]
    if changed:
        raise InputError(
            f"the {' and '.join(changed)} data of sweep {recorded.name} changed since it began. Start a new sweep."
        )
