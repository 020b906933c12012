"""What a request leaves to its preset and its hardware: the search space, the encoder and the unlabelled text."""

import logging
from pathlib import Path
from typing import Any

from arcsweep.corpora.published import UNLABELLED
from arcsweep.encoders import DEFAULT_ENCODERS
from arcsweep.errors import InputError
from platform.sweep.settings import Request, Text, encoder_at
from search_spaces.presets import Preset, Search
from search_spaces.sections import BIAFFINE, listed

log = logging.getLogger(__name__)


def with_corpus_text(request: Request, preset: Preset) -> Request:
    """A preset that teaches takes the corpus's own unlabelled text, unless the user names some or `none`."""
    if not preset.teaches or request.unlabelled or request.task not in ("all", "parser", "mapper"):
        return request
    if not request.train and (name := UNLABELLED.get(request.corpus or "gum-ewt")):
        return request.model_copy(update={"unlabelled": [Text(source=name)]})
    log.info("Nothing will be taught: this corpus has no unlabelled text. Name some with --unlabelled.")
    return request


def sections_of(request: Request, preset: Preset, search: Search, may_launch: bool) -> dict[str, Any]:
    """The search space. It has a biaffine section only if that is asked for, and then names its encoders."""
    asked = request.task == "biaffine" or bool(request.texts)
    asked |= request.task == "all" and bool(preset.teaches or request.encoder)
    if request.encoder and not asked:
        raise InputError("--encoder is the biaffine parser's. Use --task biaffine, or teach with --unlabelled.")
    sections = preset.sections(search, request.space, request.encoding, [BIAFFINE] * asked)
    if isinstance(keys := sections.get(BIAFFINE), dict):
        names = request.encoder or keys.get("encoder") or DEFAULT_ENCODERS[_device(request, may_launch)]
        base = request.space.parent if request.space and not request.encoder else Path()
        keys["encoder"] = [encoder_at(name, base) if isinstance(name, str) else name for name in listed(names)]
    return sections


def _device(request: Request, may_launch: bool) -> str:
    """The only way to learn whether an autoscaler has GPUs is to ask for one, which starts a node."""
    if request.gpus_per_trial is not None:
        has_gpu = request.gpus_per_trial > 0
    elif request.address:
        from platform.placement import can_place  # Ray is connected by now.

        has_gpu = can_place({"CPU": 1, "GPU": 0.01}, may_launch, if_unknown=False)
    else:
        import torch

        has_gpu = torch.cuda.is_available()
    return "cuda" if has_gpu else "cpu"
