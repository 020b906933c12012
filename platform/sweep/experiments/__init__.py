"""What a sweep tries, with one file for each experiment. Every file here is found and imported."""

import pkgutil
from importlib import import_module

from platform.sweep.experiments.base import Experiment
from platform.sweep.spec.settings import Spec


def experiments_of(spec: Spec) -> list[Experiment]:
    """Those that a sweep asks for, checked, in the order in which they run."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    kinds = sorted(Experiment.__subclasses__(), key=lambda kind: kind.order)
    wanted = [experiment for kind in kinds if (experiment := kind(spec)).is_wanted()]
    for experiment in wanted:
        experiment.check()
    return wanted
