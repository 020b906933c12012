"""What a sweep tries, with one file for each experiment. Every file here is found and imported."""

import pkgutil
from importlib import import_module

from platform.sweep.experiments.base import Experiment
from platform.sweep.experiments.ordering import in_order
from platform.sweep.spec.settings import Spec


def experiments_of(spec: Spec) -> list[Experiment]:
    """Return the experiments that a sweep wants, in the order in which they run.

    Raises:
        InputError: One of them refuses the sweep's input, or they cannot be put in order.
    """
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    experiments = [kind(spec) for kind in in_order(Experiment.__subclasses__())]
    wanted = [experiment for experiment in experiments if experiment.is_wanted()]
    for experiment in wanted:
        experiment.check()
    return wanted
