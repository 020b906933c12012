"""Turns a request, or the settings of an earlier sweep, into a spec. All input is read and checked here."""

import logging
import secrets
import time
from collections.abc import Sequence
from typing import Any

from arcsweep.corpora.downloads import Unreachable
from arcsweep.errors import InputError
from platform.cluster.connection import local_cores
from platform.store.home import Home
from platform.sweep.spec.budgets import budgets
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.licences import Licences
from platform.sweep.spec.models import Parent
from platform.sweep.spec.moving import keeping_names, keeping_vector_names, may_move
from platform.sweep.spec.request import Request
from platform.sweep.spec.settings import Settings, Spec
from platform.sweep.spec.space import sections_of, with_encoder, with_preset
from search_spaces.presets import Preset
from search_spaces.sections import Spaces
from trainables.job import TrialJob

# The options that a resumed sweep may be given anew: those that ask for more trials, and the rest.
EXTENDING = {"trials", "repeats", "arms", "time_budget", "min_words_per_second"}
CHANGEABLE = EXTENDING | {"no_test", "address", "tracking_uri", "data", "parallel", "gpus_per_trial"}

log = logging.getLogger(__name__)


def new_spec(home: Home, request: Request, cores: int | None = None, may_download: bool = True) -> Spec:
    preset = Preset.named(request.preset)
    request, search = with_preset(request, preset), request.search or preset.search
    sections = sections_of(request, preset, search, parent := Parent.open(home, request))
    spaces = Spaces.check(sections, request.space or f"the preset {request.preset}")
    store = home.store(request.data, may_download)
    try:
        inputs = Inputs.read(home, store, request, sections, parent)
    except Unreachable as error:
        named = request.corpus, request.train, request.data, request.vectors, request.texts, request.also, parent
        if any(named) or request.corpus_name or not may_download or _has_real_models(home, request):
            raise
        log.warning("%s Running on the synthetic corpus `sample` instead.", error)
        request = request.model_copy(update={"corpus": "sample"})
        inputs = Inputs.read(home, store, request, sections, parent)
    if inputs.teacher and inputs.teacher.manifest.synthetic and not inputs.corpus.synthetic:
        raise InputError(f"--teacher: {inputs.teacher.name} was trained on synthetic data, and knows no real text.")
    models = {"teacher": inputs.teacher, "parent": parent}  # An alias may move, even by this sweep.
    settled = {option: model.name for option, model in models.items() if model} | {"folds": inputs.corpus.folds}
    request = request.model_copy(update=settled)
    if "metric" not in request.model_fields_set and not inputs.has_labels():
        log.info("Models will be chosen by UAS, because the training or the dev sentences have no labels.")
        request = request.model_copy(update={"metric": "uas"})
    cores = request.parallel or cores or local_cores()
    trials, sentences = budgets(request, preset, search, spaces, inputs, cores)
    settings = Settings(
        request=request,
        name=_name(request, inputs),
        search=search,
        sections=with_encoder(sections, request, inputs, may_launch=may_download),
        trials=trials,
        sentences=sentences,
        batch=max(cores, 4),
        stops_early=not request.arms,
        data=inputs.hashes(request.holds_out),
        licences=Licences.of(request, inputs),
        hashes_text_as_read=True,
        keeps_fast_trials=True,
    )
    return _with_trials(Spec(settings, inputs))


def _has_real_models(home: Home, request: Request) -> bool:
    """If it has, this is no first run, and a synthetic model is not what the user wants."""
    if not (request.tracking_uri or home.database.exists()):
        return False
    from platform.store.registry import Registry  # MLflow loads slowly.

    return bool(Registry.open(home, request.tracking_uri).real_models())


def resumed_spec(home: Home, recorded: Settings, now: Request, typed: dict[str, Any], done: Sequence[TrialJob]) -> Spec:
    """`typed` holds the options that the user typed.

    What the sweep took from its environment, and its head's address, it takes from the present one if that has it.
    """
    movable = [*recorded.request.inherited, *["address"] * bool(recorded.request.address)]
    renewed = {key: getattr(now, key) for key in CHANGEABLE.intersection(now.inherited, movable)}
    return _with_trials(_repeated(home, recorded, renewed | typed, done))


def refit_spec(home: Home, recorded: Settings, typed: dict[str, Any]) -> Spec:
    """A new sweep that runs only `recorded.refit`, on the data of the sweep that it comes from."""
    fresh: dict[str, Any] = {"trials": None, "repeats": 0, "arms": [], "time_budget": None, "name": typed.get("name")}
    fresh["min_words_per_second"] = None
    recorded = recorded.model_copy(update={"request": recorded.request.model_copy(update=fresh)})
    spec = _repeated(home, recorded, typed, recorded.refit)
    changes = {"name": _name(spec.request, spec.inputs), "started": time.time(), "trials": {}}
    return Spec(spec.settings.model_copy(update=changes), spec.inputs)


def _repeated(home: Home, recorded: Settings, typed: dict[str, Any], jobs: Sequence[TrialJob]) -> Spec:
    request = Request.check(recorded.request.model_dump() | typed, "sweep")
    for key in typed:
        is_changed = getattr(request, key) != getattr(recorded.request, key)
        if is_changed and key not in CHANGEABLE and not may_move(key, recorded.request, request):
            raise InputError(
                f"--{key.replace('_', '-')} must stay as it was in sweep {recorded.name}. Or start a new sweep."
            )
    if request.min_words_per_second and not recorded.keeps_fast_trials:
        raise InputError(
            f"--min-words-per-second: sweep {recorded.name} is from a release that kept only its most accurate trials. "
            "Start a new sweep."
        )
    try:
        inputs = Inputs.read(home, home.store(request.data), request, recorded.sections, Parent.open(home, request))
    except InputError as error:
        raise InputError(f"{error} If a file has moved, give its option again with the new path.") from None
    request, inputs = keeping_names(recorded.request, request, keeping_vector_names(inputs, jobs))
    models = {"teacher": inputs.teacher, "parent": inputs.parent}
    request = request.model_copy(update={option: model.name for option, model in models.items() if model})
    hashes = inputs.hashes(request.holds_out)
    if not recorded.hashes_text_as_read and "unlabelled" in hashes:
        del hashes["unlabelled"]
        log.warning("Sweep %s is from an earlier release, so its text is taken to be unchanged.", recorded.name)
    parts = hashes | {"morphology": hashes.get("morphology")}  # It may have come or gone.
    if changed := [part for part, found in parts.items() if recorded.data.get(part) != found]:
        raise InputError(
            f"the {' and '.join(changed)} data of sweep {recorded.name} changed since it began. Start a new sweep."
        )
    spec = Spec(recorded.model_copy(update={"request": request}), inputs)
    for job in jobs:
        if job.dataset.encoder and job.data != spec.data_hash(job.dataset):
            raise InputError(f"the encoder {job.dataset.encoder} changed since that sweep began. Start a new sweep.")
    return spec


def _with_trials(spec: Spec) -> Spec:
    """--trials sets the number of mappers, or of parsers if there are no mappers."""
    trials, last = dict(spec.settings.trials), {name: system.space for name, system in spec.systems.items()}
    if wanted := spec.request.trials:
        for name, space in ({"mapper": spec.spaces.mapper} if spec.mappings else last).items():
            trials[name] = min(wanted, space.grid_size()) if spec.settings.search == "grid" else wanted
    return Spec(spec.settings.model_copy(update={"trials": trials}), spec.inputs)


def _name(request: Request, inputs: Inputs) -> str:
    return request.name or f"{inputs.corpus.name[:44]}-{time.strftime('%Y%m%d-%H%M')}-{secrets.token_hex(2)}"
