"""Settles which pretrained encoders a new sweep uses, and writes them into the search space."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from arcsweep.errors import InputError
from arcsweep.family import Costed, find_family
from arcsweep.nn.encoder_sizes import size_of
from arcsweep.nn.encoders import DEFAULT_ENCODERS, ENGLISH_ENCODERS, MULTILINGUAL_ENCODERS, check_encoder
from platform.cluster.connection import local_memory
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.models import Parent
from platform.sweep.spec.option_values import locate_encoder
from platform.sweep.spec.request import Request
from search_spaces.catalogue import SystemEntry, catalogue
from search_spaces.portfolio import portfolio
from search_spaces.sections import Sections
from search_spaces.space import as_list

# How much faster an encoder is taken to train than on the reference core, until a fit has been timed.
GPU_TRAINING_SPEED_UP = 25
BFLOAT16_SPEED_UP = 1.5  # On a processor that has that type.
# What a GPU gains at the least. It holds for parsing, and for brief fits, in which loading and packing weigh more.
LEAST_GPU_SPEED_UP = 8
DRIVER_GIGABYTES = 4  # The memory that the driver and Ray take, with their copies of an encoder.
TRIAL_SHARE = 0.4  # An encoder is tried if a good trial of it takes no more than this share of a time budget.

log = logging.getLogger(__name__)


def with_given_encoder(sections: Sections, system: SystemEntry, request: Request, parent: Parent | None) -> Sections:
    """Give a system the encoder of `--encoder`, or else of its section, or else of the model of `--from`.

    A folder's path is made absolute. In a space file, it is relative to that file.
    """
    keys = sections.get(system.section)
    if not isinstance(keys, dict):
        return sections
    is_named = request.encoder or keys.get("encoder")
    if parent and parent.manifest.family == system.family and not is_named:
        as_parent = {} if _training_keys(keys) else _training_keys(parent.config)
        keys = keys | as_parent | {"encoder": parent.config["encoder"]}
    if names := request.encoder or keys.get("encoder"):
        base = request.space.parent if request.space and not request.encoder else Path()
        # A value that is no string is left for the check of the space to refuse.
        located = [locate_encoder(name, base) if isinstance(name, str) else name for name in as_list(names)]
        keys = keys | {"encoder": located}
    return sections | {system.section: keys}


@dataclass(frozen=True)
class EncoderHardware:
    """What a sweep's fits with an encoder will run on.

    Attributes:
        device: `cpu` or `cuda`.
        speed_up: About how many times as fast such a fit is there as on the core that costs are predicted for.
        cores: How many fits run at once.
        gigabytes: The memory that they share. It is infinite unless they run on this machine's CPU.
    """

    device: str = "cpu"
    speed_up: float = 1
    cores: int = 1
    gigabytes: float = math.inf

    @classmethod
    def of(cls, sections: Sections, request: Request, cores: int, is_local: bool, may_launch: bool) -> Self:
        """Look at the hardware, if the search space has the teacher. See `training_device` for `may_launch`."""
        if catalogue().teacher.section not in sections:
            return cls()
        if training_device(request, may_launch) == "cuda":
            return cls("cuda", GPU_TRAINING_SPEED_UP, cores)
        from arcsweep.nn.devices import has_bfloat16  # It imports torch.

        is_known_to_be_fast = not request.address and has_bfloat16("cpu")
        gigabytes = local_memory() / 1e9 - DRIVER_GIGABYTES if is_local else math.inf
        return cls("cpu", BFLOAT16_SPEED_UP if is_known_to_be_fast else 1, cores, gigabytes)

    def fits_at_once(self, encoder: str) -> int:
        """Return how many fits over an encoder have both a core and the memory. It may be 0."""
        return int(min(self.cores, self.gigabytes / size_of(encoder).training_gigabytes))


def with_suitable_encoder(sections: Sections, request: Request, inputs: Inputs, hardware: EncoderHardware) -> Sections:
    """If the teacher's section names no encoder, give it those that suit the language, the time and the hardware."""
    teacher = catalogue().teacher
    keys = sections.get(teacher.section)
    if keys is None or keys.get("encoder"):
        return sections
    if hardware.device == "cpu" and not inputs.is_english and not _training_keys(keys):
        keys = teacher.frozen_encoder | keys
    return sections | {teacher.section: keys | {"encoder": _suitable_encoders(request, inputs, hardware)}}


def within_memory(request: Request, sections: Sections, hardware: EncoderHardware) -> Request:
    """Set `--parallel`, if this machine has more cores than it has memory for fits over the sweep's encoders."""
    encoders = sections.get(catalogue().teacher.section, {}).get("encoder")
    if request.parallel or not encoders:
        return request
    most = max(min(map(hardware.fits_at_once, as_list(encoders))), 1)
    if most == hardware.cores:
        return request
    log.info("This machine has the memory for only %d of this sweep's fits at once, so that is its --parallel.", most)
    return request.model_copy(update={"parallel": most})


def _suitable_encoders(request: Request, inputs: Inputs, hardware: EncoderHardware) -> list[str]:
    """Return the usual encoder, or else the two dearest that there is the time and the memory for."""
    if not request.time_budget:
        return [DEFAULT_ENCODERS[hardware.device] if inputs.is_english else MULTILINGUAL_ENCODERS[0]]
    cheapest, *others = ENGLISH_ENCODERS if inputs.is_english else MULTILINGUAL_ENCODERS
    turns = math.ceil(inputs.corpus.folds / hardware.cores)
    allowance = TRIAL_SHARE * request.time_budget * hardware.speed_up / turns
    affordable = [name for name in others if _seconds_of_good_fit(name, len(inputs.train.heads)) <= allowance]
    has_memory = [name for name in affordable if hardware.fits_at_once(name) >= min(hardware.cores, 2)]
    return [cheapest, *filter(_can_be_had, has_memory)][-2:]


def _can_be_had(encoder: str) -> bool:
    """An encoder that the user did not name is no reason to refuse a sweep."""
    try:
        check_encoder(encoder)
    except InputError:
        log.warning(
            "There is time for the encoder %s, but it cannot be downloaded. The sweep goes on without.", encoder
        )
        return False
    return True


def _seconds_of_good_fit(encoder: str, words: int) -> float:
    """Predict the cost of what the portfolio would train on an encoder, given ample time."""
    teacher = catalogue().teacher
    best, *_ = portfolio().configs(teacher.name, words, math.inf, [encoder])
    config = find_family(teacher.family).config_type(**best)
    assert isinstance(config, Costed)
    return config.training_seconds(words, 0)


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


def _training_keys(config: dict[str, Any]) -> dict[str, Any]:
    """Return the keys that say how much of an encoder to keep, and how much to change."""
    return {key: config[key] for key in ("encoder_layers", "encoder_learning_rate", "tuning") if key in config}
