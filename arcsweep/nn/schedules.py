"""Learning-rate schedules. Each maps the share of a fit that is done, from 0 to 1, to a share of the peak rate."""

from collections.abc import Callable

Schedule = Callable[[float], float]


def constant(progress: float) -> float:
    """Stay at the peak."""
    return 1.0


def linear_decay(progress: float) -> float:
    """Fall in a line from the peak to zero."""
    return 1 - progress


def warmup_decay(warm_up: float) -> Schedule:
    """Return the schedule that rises in a line from zero for the share `warm_up` of a fit, and then falls to zero."""

    def schedule(progress: float) -> float:
        return min(progress / warm_up, (1 - progress) / (1 - warm_up))

    return schedule
