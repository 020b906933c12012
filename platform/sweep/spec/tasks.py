"""What each `--task` trains. A task is one of `GENERAL_TASKS`, or the name of a system."""

import logging

from arcsweep.errors import InputError, unknown_name
from arcsweep.family import any_of_families_with
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.request import Request
from search_spaces.catalogue import catalogue
from search_spaces.sections import Spaces, System

# All but the first of these train the catalogue's reference parser.
GENERAL_TASKS = ("all", "parser", "mapper", "sentiment")

log = logging.getLogger(__name__)


def check_task(task: str) -> None:
    """Raise `InputError` if there is no task of this name."""
    tasks = [*GENERAL_TASKS, *catalogue().systems]
    if task not in tasks:
        raise unknown_name("task", task, tasks)


def systems_to_train(request: Request, spaces: Spaces, inputs: Inputs) -> list[System]:
    """Return the systems of a new sweep. The slowest come first, and the others fill the cores beside them.

    Raises:
        InputError: The task does not go with the other options, or with the data.
    """
    names = _systems_of_task(request, spaces, inputs)
    if inputs.unlabelled:
        names = _with_teacher_and_students(names, request, spaces)
    if request.joint:
        names = _for_joint_corpus(names, request, spaces)
    if inputs.parent and inputs.parent.manifest.family not in names:
        family = inputs.parent.manifest.family
        raise InputError(f"--from is a {family} model, which this sweep does not train. Use --task {family}.")
    systems = _trainable([spaces.systems[name] for name in names], inputs)
    return sorted(systems, key=lambda system: (not system.encoders, -system.entry.cost))


def fits_mappers(request: Request, systems: list[System]) -> bool:
    """Return whether a sweep of these systems searches mappers. Learning curves try only the default mapper.

    Raises:
        InputError: --mappers was given, and the sweep can search none.
    """
    can_search = not request.sizes and any(system.capabilities.takes_mapper for system in systems)
    if request.mappers and not can_search:
        raise InputError(f"--mappers needs a {any_of_families_with('takes_mapper')} parser, and no --sizes.")
    is_usual = request.task != "parser" and catalogue().entry(request.task).mappers_when_alone
    return can_search and (is_usual or request.mappers)


def _systems_of_task(request: Request, spaces: Spaces, inputs: Inputs) -> list[str]:
    reference = catalogue().reference.name
    if request.task == "all":
        return [name for name, system in spaces.systems.items() if not system.entry.joins_task]
    if request.task in GENERAL_TASKS:
        return [reference]
    has_vectors = any(table.keys for table in inputs.tables.values())
    names = [
        entry.name
        for entry in catalogue().in_task_of(request.task)
        if entry.name == request.task or has_vectors or not entry.needs_vectors
    ]
    if request.sizes and has_vectors:  # Learning curves also show the reference parser, with its mapper.
        return [reference, *names]
    return names


def _with_teacher_and_students(names: list[str], request: Request, spaces: Spaces) -> list[str]:
    """Give a task that has no teacher one, unless --teacher is given. A task that has no student gets them all."""
    every_student = [name for name, system in spaces.systems.items() if system.capabilities.can_be_taught]
    students = [name for name in names if name in every_student]
    teachers = [name for name in names if spaces.systems[name].capabilities.can_teach]
    if request.sizes or request.task == "sentiment" or not (students or teachers):
        raise InputError(f"--task {request.task} teaches nothing. Leave out --unlabelled.")
    if request.teacher:
        if not students:
            choices = ", ".join(every_student)
            raise InputError(f"--task {request.task} has no student for --teacher. Choose from: {choices}.")
        return [name for name in names if name in students or name not in teachers]
    if not teachers:
        return [*names, catalogue().teacher.name]
    return names if students else [*names, *every_student]


def _for_joint_corpus(names: list[str], request: Request, spaces: Spaces) -> list[str]:
    """Keep the systems whose models can be narrowed to the labels and tags of one treebank."""
    able = [name for name in names if spaces.systems[name].capabilities.can_be_narrowed]
    if not able:
        families = any_of_families_with("can_be_narrowed")
        raise InputError(f"--joint needs a {families} parser, and --task {request.task} trains none.")
    return able


def _trainable(systems: list[System], inputs: Inputs) -> list[System]:
    """Leave out the systems that need a whole tree, if the corpus has none and the sweep can do without them."""
    demanding = [system for system in systems if system.entry.needs_a_whole_tree]
    if not demanding or inputs.has_trees():
        return systems
    others = [system for system in systems if not system.entry.needs_a_whole_tree]
    cause = f"the {demanding[0].entry.title} needs a training sentence of two or more words that all have heads"
    if not others or inputs.unlabelled:
        raise InputError(f"{cause}. Complete some, or use --task {catalogue().for_tiny_corpora.name}.")
    log.info("Only the other parsers will be trained: %s.", cause)
    return others
