"""Settles which pretrained encoder a new sweep uses, and writes it into the search space."""

from pathlib import Path
from typing import Any

from arcsweep.nn.encoders import DEFAULT_ENCODERS, MULTILINGUAL_ENCODERS
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.models import Parent
from platform.sweep.spec.option_values import locate_encoder
from platform.sweep.spec.request import Request
from search_spaces.catalogue import SystemEntry, catalogue
from search_spaces.sections import Sections
from search_spaces.space import as_list


def with_given_encoder(sections: Sections, system: SystemEntry, request: Request, parent: Parent | None) -> Sections:
    """Give a system the encoder of `--encoder`, or else of its section, or else of the model of `--from`.

    A folder's path is made absolute. In a space file, it is relative to that file.
    """
    keys = sections.get(system.section)
    if not isinstance(keys, dict):
        return sections
    is_named = request.encoder or keys.get("encoder")
    if parent and parent.manifest.family == system.family and not is_named:
        keys = keys | _encoder_keys(parent.config) | _encoder_keys(keys)
    if names := request.encoder or keys.get("encoder"):
        base = request.space.parent if request.space and not request.encoder else Path()
        # A value that is no string is left for the check of the space to refuse.
        located = [locate_encoder(name, base) if isinstance(name, str) else name for name in as_list(names)]
        keys = keys | {"encoder": located}
    return sections | {system.section: keys}


def with_suitable_encoder(sections: Sections, request: Request, inputs: Inputs, may_launch: bool) -> Sections:
    """If the teacher's section names no encoder, give it one that suits the language, the corpus and the hardware.

    Args:
        sections: The search space, which has been checked.
        request: The request.
        inputs: Its data.
        may_launch: Whether a cluster's autoscaler may be made to start a node, to learn whether it has GPUs.
    """
    teacher = catalogue().teacher
    keys = sections.get(teacher.section)
    if keys is None or keys.get("encoder"):
        return sections
    device = training_device(request, may_launch)
    if device == "cpu" and inputs.is_tiny and not inputs.is_english and not _encoder_keys(keys):
        return sections | {teacher.section: teacher.frozen_encoder | keys}
    by_device = DEFAULT_ENCODERS if inputs.is_english else MULTILINGUAL_ENCODERS
    return sections | {teacher.section: keys | {"encoder": [by_device[device]]}}


def training_device(request: Request, may_launch: bool) -> str:
    """Return `cuda` if trials will get a GPU, and otherwise `cpu`.

    The only way to learn whether an autoscaler has GPUs is to ask for one, which starts a node. That is done only if
    `may_launch` is true.
    """
    if request.gpus_per_trial is not None:
        has_gpu = request.gpus_per_trial > 0
    elif request.address:
        from platform.cluster.placement import can_place  # Ray is connected by this point.

        has_gpu = can_place({"CPU": 1, "GPU": 0.01}, may_launch, if_unknown=False)
    else:
        import torch

        has_gpu = torch.cuda.is_available()
    return "cuda" if has_gpu else "cpu"


def _encoder_keys(config: dict[str, Any]) -> dict[str, Any]:
    """Return the keys that say which encoder to use, or how."""
    return {key: value for key, value in config.items() if key.startswith("encoder")}
