"""What a request leaves to its preset: options that were not given, the unlabelled text, and the search space."""

import logging

from arcsweep.corpora.published import UNLABELLED
from arcsweep.errors import InputError
from arcsweep.family import capabilities
from platform.sweep.spec.encoders import with_given_encoder
from platform.sweep.spec.models import Parent
from platform.sweep.spec.option_values import NO_BORROWING, UnlabelledText
from platform.sweep.spec.request import DEFAULT_CORPUS, Request
from platform.sweep.spec.tasks import check_task
from search_spaces.catalogue import SearchMethod, catalogue
from search_spaces.presets import Preset
from search_spaces.sections import Sections

log = logging.getLogger(__name__)


def with_preset(request: Request, preset: Preset) -> Request:
    """Fill in the options that were not given from the preset. A sweep that teaches takes the corpus's own text."""
    defaults = dict(preset.options)
    if request.sizes:
        defaults["metric"] = "uas"  # The paper's learning curves are of UAS.
    request = Request.check(defaults | request.model_dump(exclude_unset=True), "sweep")
    teaches = request.teacher or (preset.teaches and request.task in ("all", "parser", "mapper"))
    own_text = None if request.train else UNLABELLED.get(request.corpus or DEFAULT_CORPUS)
    if teaches and own_text and not request.unlabelled:
        return request.model_copy(update={"unlabelled": [UnlabelledText(source=own_text)]})
    for field in ("teacher", "unlabelled_words", "unlabelled_input"):
        if getattr(request, field) and not request.texts:
            raise InputError(f"{Request.flag(field)} needs text. Name some with --unlabelled.")
    if teaches and not request.unlabelled:
        log.info("Nothing will be taught: this corpus has no unlabelled text. Name some with --unlabelled.")
    return request


def sections_of(request: Request, preset: Preset, method: SearchMethod, parent: Parent | None) -> Sections:
    """Return the search space of a new sweep. It has the teacher's section only if that is asked for.

    Args:
        request: The request, with its preset's options filled in.
        preset: Its preset.
        method: How the space will be searched.
        parent: The model of `--from`, if there is one.
    """
    check_task(request.task)
    teacher = catalogue().teacher
    asked_for = [request.task] if request.task in catalogue().systems else []
    if parent:
        asked_for.append(parent.manifest.family)
    with_encoder = [name for name in asked_for if capabilities(catalogue().entry(name).family).has_encoder]
    if not with_encoder and _trains_a_teacher(request, preset):
        asked_for.append(teacher.name)
    elif not with_encoder and request.encoder:
        remedy = f"Use --task {teacher.name}, or teach with --unlabelled."
        raise InputError(f"--encoder is the {teacher.title}'s. {remedy}")
    options = {"from": parent, "also": request.also, "borrow": request.borrow != NO_BORROWING}
    optional = [name for name, given in options.items() if given]
    sections = preset.sections(method, request.space, request.encoding, asked_for, optional)
    encoded = catalogue().entry(with_encoder[0]) if with_encoder else teacher
    return with_given_encoder(sections, encoded, request, parent)


def _trains_a_teacher(request: Request, preset: Preset) -> bool:
    if request.teacher:
        return False
    wants_encoder = preset.teaches or bool(request.encoder) or request.borrow != NO_BORROWING
    return bool(request.texts) or (request.task == "all" and wants_encoder)
