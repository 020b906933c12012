"""What a request leaves to its preset and its hardware: the search space, the encoder and the unlabelled text."""

import logging
from pathlib import Path
from typing import Any

from arcsweep.config import read_yaml
from arcsweep.corpora.published import UNLABELLED
from arcsweep.errors import InputError, unknown_name
from arcsweep.family import capabilities
from arcsweep.nn.encoders import DEFAULT_ENCODERS, MULTILINGUAL_ENCODERS
from platform.sweep.spec.budgets import TINY
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.models import Parent
from platform.sweep.spec.request import Request, Text, encoder_at
from search_spaces.presets import FOLDER, Preset, Search
from search_spaces.sections import BIAFFINE, known_systems, listed

TASKS = ("all", "parser", "mapper", "lowrank", "sentiment")  # Any one family or system is a task too.

log = logging.getLogger(__name__)


def with_preset(request: Request, preset: Preset) -> Request:
    """The preset's options fill in for those not given. One that teaches takes the corpus's own unlabelled text."""
    defaults = preset.options | ({"metric": "uas"} if request.sizes else {})  # Learning curves are the paper's.
    request = Request.check(defaults | request.model_dump(exclude_unset=True), "sweep")
    teaches = request.teacher or (preset.teaches and request.task in ("all", "parser", "mapper"))
    if teaches and not (request.unlabelled or request.train) and (name := UNLABELLED.get(request.corpus or "gum-ewt")):
        return request.model_copy(update={"unlabelled": [Text(source=name)]})
    for option in ("teacher", "unlabelled_words", "unlabelled_input"):
        if not request.texts and getattr(request, option):
            raise InputError(f"--{option.replace('_', '-')} needs text. Name some with --unlabelled.")
    if teaches and not request.unlabelled:
        log.info("Nothing will be taught: this corpus has no unlabelled text. Name some with --unlabelled.")
    return request


def sections_of(request: Request, preset: Preset, search: Search, parent: Parent | None) -> dict[str, Any]:
    """The search space. It has a biaffine section only if that is asked for."""
    if request.task not in (tasks := dict.fromkeys([*TASKS, *known_systems()])):
        raise unknown_name("task", request.task, tasks)
    alone = [request.task] if request.task in known_systems() else []
    alone += [parent.manifest.family] if parent else []
    encoded = [name for name in alone if capabilities(known_systems()[name][0]).has_encoder]
    needs_teacher = request.texts or (request.task == "all" and (preset.teaches or request.encoder))
    if needs_teacher and not (encoded or request.teacher):
        encoded = [BIAFFINE]
    if request.encoder and not encoded:
        raise InputError("--encoder is the biaffine parser's. Use --task biaffine, or teach with --unlabelled.")
    options = [*["from"] * bool(parent), *["also"] * bool(request.also)]
    sections = preset.sections(search, request.space, request.encoding, [*alone, *encoded, *options])
    if not isinstance(keys := sections.get(system := encoded[0] if encoded else BIAFFINE), dict):
        return sections
    if parent and parent.manifest.family == system and not (request.encoder or keys.get("encoder")):
        keys |= _for_encoder(parent.config) | _for_encoder(keys)
    if names := request.encoder or keys.get("encoder"):
        base = request.space.parent if request.space and not request.encoder else Path()
        keys["encoder"] = [encoder_at(name, base) if isinstance(name, str) else name for name in listed(names)]
    return sections


def with_encoder(sections: dict[str, Any], request: Request, inputs: Inputs, may_launch: bool) -> dict[str, Any]:
    """A biaffine section that names no encoder gets one that suits the corpus's language and size, and the hardware."""
    if BIAFFINE not in sections or (keys := sections[BIAFFINE]).get("encoder"):
        return sections
    device = _device(request, may_launch)
    if device == "cpu" and len(inputs.train) <= TINY and not (inputs.is_english or _for_encoder(keys)):
        return sections | {BIAFFINE: read_yaml(FOLDER / "optional/frozen.yaml")[BIAFFINE] | keys}
    name = (DEFAULT_ENCODERS if inputs.is_english else MULTILINGUAL_ENCODERS)[device]
    return sections | {BIAFFINE: keys | {"encoder": [name]}}


def _for_encoder(keys: dict[str, Any]) -> dict[str, Any]:
    """Those that say which encoder to use or how."""
    return {key: value for key, value in keys.items() if key.startswith("encoder")}


def _device(request: Request, may_launch: bool) -> str:
    """The only way to learn whether an autoscaler has GPUs is to ask for one, which starts a node."""
    if request.gpus_per_trial is not None:
        has_gpu = request.gpus_per_trial > 0
    elif request.address:
        from platform.cluster.placement import can_place  # Ray is connected by now.

        has_gpu = can_place({"CPU": 1, "GPU": 0.01}, may_launch, if_unknown=False)
    else:
        import torch

        has_gpu = torch.cuda.is_available()
    return "cuda" if has_gpu else "cpu"
