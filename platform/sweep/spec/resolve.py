"""Turns a request into the spec of a new sweep. All its input is read and checked here."""

import logging
import secrets
import time
from typing import Any

from arcsweep.columns import MORPHOLOGY
from arcsweep.corpora.downloads import Unreachable
from arcsweep.errors import InputError
from arcsweep.evaluation.metrics import ANNOTATIONS, DEFINITIONS
from platform.cluster.connection import local_cores
from platform.store.home import Home
from platform.sweep.spec.borrowing import with_start
from platform.sweep.spec.budgets import Budgeting, with_requested_trials
from platform.sweep.spec.default_vectors import with_default_vectors
from platform.sweep.spec.encoders import EncoderHardware, with_suitable_encoder, within_memory
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.licences import Licences
from platform.sweep.spec.models import Parent
from platform.sweep.spec.reading import read_inputs
from platform.sweep.spec.request import Request
from platform.sweep.spec.settings import Settings, Spec
from platform.sweep.spec.space import sections_of, with_preset
from search_spaces.catalogue import catalogue
from search_spaces.presets import Preset
from search_spaces.sections import Sections, Spaces

# Optuna is asked for at least this many mappers at a time, and for more if there are more cores.
LEAST_BATCH = 4

log = logging.getLogger(__name__)


def new_spec(
    home: Home, request: Request, cores: int | None = None, may_download: bool = True, sharers: int = 1
) -> Spec:
    """Resolve a request against its preset, its data and the hardware.

    Args:
        home: Where caches and registered models are.
        request: The options.
        cores: The number of the cluster's cores. The default is this machine's, and `--parallel` overrides both.
        may_download: Whether data may be downloaded, and an autoscaler made to start a node. A dry run does neither.
        sharers: The number of sweeps that divide those cores. This one is planned for its part.

    Raises:
        InputError: An option or a file is wrong.
    """
    preset = Preset.named(request.preset)
    method = request.search or preset.search
    request = with_preset(request, preset)
    parent = Parent.open(home, request)
    sections = sections_of(request, preset, method, parent)
    spaces = Spaces.check(sections, request.space or f"the preset {request.preset}")
    request, inputs = _read_or_use_sample(home, request, sections, parent, may_download)
    if inputs.teacher and inputs.teacher.manifest.synthetic and not inputs.corpus.synthetic:
        raise InputError(f"--teacher: {inputs.teacher.name} was trained on synthetic data, and knows no real text.")
    request = _settled(request, inputs)
    _check_metric(request, inputs)
    if preset.makes_vectors:
        request, inputs = with_default_vectors(home, request, sections, inputs, may_download)
    hardware = EncoderHardware.of(
        sections, request, _own_cores(request, cores, sharers), is_local=cores is None, may_launch=may_download
    )
    with_encoders = with_suitable_encoder(sections, request, inputs, hardware)
    request = within_memory(request, with_encoders, hardware)
    cores = _own_cores(request, cores, sharers)
    budget = Budgeting(request, preset, method, spaces, inputs, cores).budget()
    settings = Settings(
        request=request,
        name=sweep_name(request, inputs),
        search=method,
        sections=with_encoders,
        encoder_speed_up=hardware.speed_up,
        trials=budget.trials,
        sentences=budget.sentences,
        batch=max(cores, LEAST_BATCH),
        cores=cores,
        work=budget.work,
        combines=len(inputs.train.heads) <= preset.combines_up_to,
        lead=preset.lead,
        replays=not request.time_budget,
        stops_early=not request.arms,
        data=inputs.hashes(request.holds_out),
        licences=Licences.of(request, inputs),
    )
    spec = with_requested_trials(Spec(settings, inputs))
    named_encoders = sections.get(catalogue().teacher.section, {}).get("encoder") or [None]
    return with_start(home, spec, named_encoders[0], hardware, may_download)


def _own_cores(request: Request, cluster_cores: int | None, sharers: int) -> int:
    return max((request.parallel or cluster_cores or local_cores()) // sharers, 1)


def sweep_name(request: Request, inputs: Inputs) -> str:
    """Return `--name`, or else a new name that begins with the corpus's."""
    return request.name or fresh_name(inputs.corpus.name)


def fresh_name(stem: str) -> str:
    """Return a name for a sweep that is made of a stem, the time and four random characters."""
    return f"{stem[:44]}-{time.strftime('%Y%m%d-%H%M')}-{secrets.token_hex(2)}"


def _read_or_use_sample(
    home: Home, request: Request, sections: Sections, parent: Parent | None, may_download: bool
) -> tuple[Request, Inputs]:
    """Read the inputs. A first run that names no data falls back on the synthetic corpus if its downloads fail."""
    store = home.store(request.data, may_download)
    try:
        return request, read_inputs(home, store, request, sections, parent)
    except Unreachable as error:
        if _names_data(request) or not may_download or _has_real_models(home, request):
            raise
        log.warning("%s Running on the synthetic corpus `sample` instead.", error)
    request = request.model_copy(update={"corpus": "sample"})
    return request, read_inputs(home, store, request, sections, parent)


def _names_data(request: Request) -> bool:
    corpus_options = request.corpus, request.corpus_name, request.train, request.data
    other_data = request.vectors, request.lexicon, request.texts, request.also, request.parent
    return any(corpus_options) or any(other_data)


def _has_real_models(home: Home, request: Request) -> bool:
    """Return whether a model of real data is registered. If so, a synthetic one is not what the user wants."""
    if not (request.tracking_uri or home.database.exists()):
        return False
    from platform.store.registry import Registry  # MLflow loads slowly.

    return bool(Registry.open(home, request.tracking_uri).real_models())


def _settled(request: Request, inputs: Inputs) -> Request:
    """Write into the request what its data decides: the models' versions, the folds and the metric."""
    settled: dict[str, Any] = {**inputs.model_names, "folds": inputs.corpus.folds}
    if "metric" not in request.model_fields_set and "las" not in inputs.metrics:
        log.info("Models will be chosen by UAS, because the training or the dev sentences have no labels.")
        settled["metric"] = "uas"
    return request.model_copy(update=settled)


def _check_metric(request: Request, inputs: Inputs) -> None:
    """Raise `InputError` if the options or the corpus cannot give the score that models are to be chosen by."""
    option = f"--metric {request.metric}"
    definition = DEFINITIONS[request.metric]
    if request.gold_tags and definition.reads_tags:
        raise InputError(f"{option} scores what a tagger predicts, and --gold-tags passes over it. Leave one out.")
    lacking = [need for need in definition.needs if need not in inputs.annotations]
    if not lacking:
        return
    needed = ANNOTATIONS[lacking[0]]
    if request.no_morphology and lacking[0] in MORPHOLOGY:
        raise InputError(f"{option} needs {needed}, and --no-morphology learns none. Leave one out.")
    raise InputError(
        f"{option} needs {needed}, and the training sentences or a dev set have none. "
        f"This corpus allows: {', '.join(inputs.metrics)}."
    )
