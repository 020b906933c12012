"""The section `sampler` of a search space, which names one of Optuna's own samplers."""

import inspect
from dataclasses import dataclass, field
from typing import Any, Self

from optuna import samplers

from arcsweep.errors import InputError, unknown_name


@dataclass(frozen=True)
class SamplerChoice:
    """The name of a class in `optuna.samplers`, and the arguments to make it with."""

    name: str = "TPESampler"
    arguments: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def check(cls, written: object, where: str) -> Self:
        """Check a section that is a name, or a mapping with `name` and the sampler's own arguments."""
        arguments = dict(written) if isinstance(written, dict) else {"name": written}
        choice = cls(str(arguments.pop("name", "")), arguments)
        if choice.name not in _sampler_names():
            raise InputError(f"{where}: {unknown_name('sampler', choice.name, _sampler_names())}")
        try:
            choice.build(seed=0)
        except (ImportError, TypeError, ValueError) as error:
            raise InputError(f"{where}: Optuna cannot make a {choice.name} of these arguments: {error}") from None
        return choice

    def build(self, seed: int) -> samplers.BaseSampler:
        """Make the sampler. It gets the seed, unless the arguments have one or it takes none."""
        sampler_class = getattr(samplers, self.name)
        seeded = {"seed": seed} if "seed" in inspect.signature(sampler_class).parameters else {}
        sampler: samplers.BaseSampler = sampler_class(**seeded | self.arguments)
        return sampler


def _sampler_names() -> list[str]:
    return [name for name in samplers.__all__ if name.endswith("Sampler") and not name.startswith("Base")]
