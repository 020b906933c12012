"""Which systems a task trains, and how many trials and sentences each gets."""

import logging

from arcsweep.errors import InputError
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.request import Request
from search_spaces.presets import Preset, Search
from search_spaces.sections import BIAFFINE, COMPACT, TRANSITION, VARIANTS, Spaces
from search_spaces.space import MAX_GRID

MOST_GROWTH = 16  # A growing preset's trials are multiplied by half the cores, up to this.
TINY = 2_000  # The most sentences that first-order parsers train on, unless --sizes says otherwise,
BESIDE_LARGE = 500  # and how many the low-rank parser gets when other parsers have more than that.

log = logging.getLogger(__name__)


def _systems(request: Request, spaces: Spaces, inputs: Inputs) -> list[str]:
    """The slowest to train come first, and the others fill the cores beside them."""
    tiny = [*[TRANSITION] * bool(request.sizes), *VARIANTS]
    if not any(table.keys for table in inputs.tables.values()):
        tiny = [name for name in VARIANTS if name != "lowrank-vectors"]
    others = [name for name in spaces.systems if name not in (TRANSITION, *VARIANTS)]
    tasks = {"all": [TRANSITION, "lowrank", *others], "lowrank": tiny}
    names = tasks.get(request.task, [request.task if request.task in spaces.systems else TRANSITION])
    names = _with_teaching(names, request, spaces) if inputs.unlabelled else names
    if inputs.parent and (family := inputs.parent.manifest.family) not in names:
        raise InputError(f"--from is a {family} model, which this sweep does not train. Use --task {family}.")
    if TRANSITION in names and not inputs.has_trees():
        cause = "the transition parser needs a training sentence of two or more words that all have heads"
        if names == [TRANSITION] or inputs.unlabelled:
            raise InputError(f"{cause}. Complete some, or use --task lowrank.")
        log.info("Only the other parsers will be trained: %s.", cause)
        names.remove(TRANSITION)
    return sorted(names, key=lambda name: (not spaces.systems[name].encoders, name != COMPACT))


def _with_teaching(names: list[str], request: Request, spaces: Spaces) -> list[str]:
    """A task that has no teacher gets one, unless --teacher is given. One that has no student gets them all."""
    teachers = [name for name in names if spaces.systems[name].capabilities.can_teach]
    students = [name for name, system in spaces.systems.items() if system.capabilities.can_be_taught]
    own = [name for name in names if name in students]
    if request.task in ("lowrank", "sentiment") or not (own or teachers):
        raise InputError(f"--task {request.task} teaches nothing. Leave out --unlabelled.")
    if not request.teacher:
        return [*names, *[BIAFFINE] * (not teachers), *students * (not own)]
    if not own:
        raise InputError(f"--task {request.task} has no student for --teacher. Choose from: {', '.join(students)}.")
    return [name for name in names if name in own or name not in teachers]


def budgets(
    request: Request, preset: Preset, search: Search, spaces: Spaces, inputs: Inputs, cores: int
) -> tuple[dict[str, int], dict[str, int]]:
    """How many trials each search gets, and how many sentences the systems get that do not get them all."""
    growth = min(max(cores // 2, 1), MOST_GROWTH) if preset.grows else 1
    trials, sentences = {}, {}
    for name in _systems(request, spaces, inputs):
        system = spaces.systems[name]
        count = preset.trials.lowrank if name in VARIANTS or request.sizes else preset.trials.parser
        count = preset.trials.compact if name == COMPACT != request.task else count
        if system.encoders:
            fits = 1 if name == request.task else inputs.corpus.folds
            count = max(preset.trials.biaffine // fits, len(system.encoders))
        count = system.space.grid_size() if search == "grid" or not system.space.keys else count * growth
        if name in VARIANTS and len(inputs.train) > TINY and not request.sizes:
            sentences[name] = BESIDE_LARGE if request.task == "all" else TINY
            count = min(count, preset.trials.lowrank_beside_large) if request.task == "all" else count
        trials[name] = 1 if request.task == "mapper" else min(count, request.trials or MAX_GRID)
    is_mappable = any(spaces.systems[name].capabilities.takes_mapper for name in trials)
    if is_mappable and request.task not in ("parser", "lowrank", COMPACT):
        trials["mapper"] = spaces.mapper.grid_size() if search == "grid" else preset.trials.mapper * growth
    return trials, sentences
