"""Turns the recorded settings of a sweep into a spec, for `--resume`. Its data must not have changed."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from arcsweep.errors import InputError
from platform.store.home import Home
from platform.sweep.spec.budgets import with_requested_trials
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.models import Parent
from platform.sweep.spec.moving import keeping_names, keeping_vector_names, may_move
from platform.sweep.spec.reading import read_inputs
from platform.sweep.spec.request import Request
from platform.sweep.spec.settings import Settings, Spec
from platform.sweep.spec.starts import StartingModel
from search_spaces.presets import sections_in
from search_spaces.sections import Spaces, with_changed_defaults
from trainables.job import TrialJob

_LIMITS = {"min_words_per_second", "max_megabytes"}
# The options with which a resumed sweep asks for a longer or wider search.
SEARCHING_ON = {"trials", "time_budget", "space"}
# The options with which a resumed sweep may ask for more trials.
EXTENDING = SEARCHING_ON | _LIMITS | {"repeats", "arms"}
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
    spec = repeated_spec(home, recorded, renewed_options(recorded.request, now) | typed, done)
    if "space" in typed:
        spec = _with_new_space(spec)
    if spec.request.time_budget:
        spec = spec.with_settings(replays=False)
    elif spec.settings.work and typed.keys() & _LIMITS:
        spec = _with_no_new_parsers(spec, done)
    spec = with_requested_trials(spec)
    return spec if spec.settings.work == recorded.work else spec.with_settings(replays=False)


def renewed_options(before: Request, now: Request) -> dict[str, Any]:
    """Return the options that a resumed sweep takes from the present environment, in place of the recorded ones."""
    renewable = set(before.inherited)
    if before.address:
        renewable.add("address")
    return {field: getattr(now, field) for field in now.inherited if field in renewable & CHANGEABLE}


def without_time_budget(spec: Spec) -> Spec:
    """Return a sweep that has used its time budget with its searches of parsers closed, and no limit on other work."""
    request = spec.request.model_copy(update={"time_budget": None})
    return spec.with_settings(request=request, trials=spec.settings.trials | dict.fromkeys(spec.systems, 0))


def _with_no_new_parsers(spec: Spec, done: Sequence[TrialJob]) -> Spec:
    """A budget of work would be spent differently under other limits, so the trials that it has are to stand."""
    tried = Counter(job.system for job in done if job.stage == "parser")
    counts = {name: min(tried[name], spec.settings.trials[name]) for name in spec.systems if tried[name]}
    return spec.with_settings(trials=spec.settings.trials | counts, replays=False)


def _with_new_space(spec: Spec) -> Spec:
    """Lay the sections of --space over the recorded ones. Only those that are searched may differ."""
    request = spec.request
    assert request.space
    recorded = spec.settings.sections
    sections = with_changed_defaults(recorded | sections_in(request.space, request.encoding))
    searched = {spec.spaces.systems[name].entry.section for name in spec.settings.trials if name in spec.spaces.systems}
    changed = [name for name, section in sections.items() if (section or None) != (recorded.get(name) or None)]
    for name in set(changed) - searched - {"mapper", "baselines", "sampler"}:
        raise InputError(f"--space: the section `{name}` must stay as it was in sweep {spec.settings.name}.")
    if not changed:
        return spec
    spaces = Spaces.check(sections, request.space)
    trials = dict(spec.settings.trials)
    if spec.settings.search == "grid":
        for name, system in spaces.systems.items():
            if name in trials and system.entry.section in changed:
                trials[name] += system.space.grid_size()  # The count takes in the points of the old grid.
        if "mapper" in trials and "mapper" in changed:
            trials["mapper"] = spaces.mapper.grid_size()
    return spec.with_settings(sections=sections, trials=trials, replays=False)


def repeated_spec(home: Home, recorded: Settings, typed: dict[str, Any], jobs: Sequence[TrialJob]) -> Spec:
    """Lay the typed options over the recorded ones, and read the same data again, wherever it lies."""
    request = Request.check(recorded.request.model_dump() | typed, "sweep")
    check_options(recorded, request, typed)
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
    if recorded.start:
        spec = spec.starting_from(StartingModel.in_home(home, store, recorded.start))
    for job in jobs:
        if job.dataset.encoder and job.data != spec.data_hash(job.dataset):
            raise InputError(f"the encoder {job.dataset.encoder} changed since that sweep began. Start a new sweep.")
    return spec


def check_changes(sweep: str, before: Request, now: Request, typed: Iterable[str]) -> None:
    """Raise `InputError` if a typed option changes what no sweep that goes on may change."""
    for field in typed:
        is_changed = getattr(now, field) != getattr(before, field)
        if is_changed and field not in CHANGEABLE and not may_move(field, before, now):
            raise InputError(f"{Request.flag(field)} must stay as it was in sweep {sweep}. Or start a new sweep.")


def check_options(recorded: Settings, request: Request, typed: Iterable[str]) -> None:
    """Raise `InputError` if a typed option changes what must stay as it was in a recorded sweep."""
    check_changes(recorded.name, recorded.request, request, typed)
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
