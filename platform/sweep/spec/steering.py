"""What a Python program may give a sweep that no command line can: its own sampler, and its own objective."""

from collections.abc import Callable
from dataclasses import dataclass

from optuna.samplers import BaseSampler

from arcsweep.errors import InputError


@dataclass(frozen=True)
class TrialFigures:
    """What an objective is told of a trial.

    Attributes:
        scores: Its dev scores by metric, such as `las`, as means over the domains that are being chosen for.
        words_per_second: The speed at which its model tags and parses, on one core.
        megabytes: The size of its model's folder.
    """

    scores: dict[str, float]
    words_per_second: float
    megabytes: float


Objective = Callable[[TrialFigures], float]


@dataclass(frozen=True)
class Steering:
    """A program's own parts of a search. A sweep cannot record them, so a resumed one must be given them again."""

    # Each of Optuna's studies gets a copy.
    sampler: BaseSampler | None = None
    # What is searched for and chosen by, in place of the metric. Higher is better.
    objective: Objective | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.sampler, BaseSampler | None):
            raise InputError(f"sampler: give one of Optuna's, such as `TPESampler()`, and not {self.sampler!r}.")
        if self.objective is not None and not callable(self.objective):
            raise InputError(
                f"objective: give a function of a trial's figures, and not {self.objective!r}. "
                "To choose by another score, give `metric`."
            )

    @property
    def given(self) -> list[str]:
        """The names of the parts that were given."""
        return [name for name, part in vars(self).items() if part is not None]


NO_STEERING = Steering()
