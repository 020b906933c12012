"""Puts experiments in order, by what each says that it needs and gives."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from arcsweep.errors import InputError, unknown_name
from platform.sweep.experiments.base import Experiment


def in_order(kinds: Sequence[type[Experiment]]) -> list[type[Experiment]]:
    """Sort experiments so that each follows all those that give what it needs.

    One that both needs and gives a thing refines it. It follows those that only give that thing, and comes before those
    that only need it. Where the order is left open, the experiments go by name.

    Raises:
        InputError: One does not say what it needs and gives, or needs what none gives, or some need one another.
    """
    _check_declarations(kinds)
    sorter = TopologicalSorter({kind: [other for other in kinds if _follows(kind, other)] for kind in kinds})
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = ", ".join(kind.__name__ for kind in error.args[1][1:])
        raise InputError(f"the experiments {cycle} wait for one another. Change their `needs` or `gives`.") from None
    ordered = []
    while sorter.is_active():
        ready = sorted(sorter.get_ready(), key=lambda kind: kind.__name__)
        ordered += ready
        sorter.done(*ready)
    return ordered


def _follows(kind: type[Experiment], other: type[Experiment]) -> bool:
    refined_by_both = kind.gives & other.needs
    return bool((kind.needs & other.gives) - refined_by_both)


def _check_declarations(kinds: Sequence[type[Experiment]]) -> None:
    for kind in kinds:
        if not all(isinstance(getattr(kind, name, None), set | frozenset) for name in ("needs", "gives")):
            raise InputError(
                f"the experiment {kind.__name__} must say where it runs, with the sets `needs` and `gives`. "
                'To run between the parsers and their mappers, write `needs = gives = {"parsers"}`.'
            )
    for kind in kinds:
        given = {product for other in kinds if other is not kind for product in other.gives}
        for need in sorted(kind.needs - given):
            raise InputError(f"the experiment {kind.__name__}: {unknown_name('need', need, sorted(given))}")
