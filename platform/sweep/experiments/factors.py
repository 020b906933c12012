"""The factors of an ablation: the searched keys that `--arms` names, and each trial's value for them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any, Final

from arcsweep.errors import InputError, unknown_name
from platform.sweep.engine.journal import Result
from platform.sweep.results.choice import Choice
from platform.sweep.spec.settings import Spec
from search_spaces.catalogue import catalogue
from search_spaces.space import Range, Space, without_rounding_error

# The value of a factor in a trial that it does not apply to, as a mapper's key does not apply to a parser.
NO_VALUE: Final = object()

# One value of each of some factors, in the factors' order.
FactorValues = tuple[Any, ...]


@dataclass(frozen=True)
class Factor:
    """Something that a sweep varies."""

    # The section of the search space. It is empty for `system`, `vectors` and `thresholds`, which are in none.
    section: str
    key: str
    # The values that a grid would try.
    values: tuple[Any, ...]
    # Whether Optuna may draw other values too. It keeps to a range's `step`, but ignores its `points`.
    is_continuous: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.section}.{self.key}" if self.section else self.key

    @property
    def is_of_mappers(self) -> bool:
        """Whether it varies among the mappers of one parser."""
        return self.section == "mapper" or self.key == "thresholds"

    @property
    def is_in_config(self) -> bool:
        """Whether it is a key of a parser's or a mapper's own config."""
        return self.section not in ("", "tagger")

    def value_in(self, result: Result, choice: Choice) -> Any:
        """Return a trial's value for this factor, or `NO_VALUE`. A mapper has its parser's values too."""
        return _rounded(self._section_of(result, choice).get(self.key, NO_VALUE))

    def _section_of(self, result: Result, choice: Choice) -> dict[str, Any]:
        job = result.job
        spaces = choice.spec.spaces
        if not self.section:
            return job.params()
        if self.section == "tagger":
            return {} if job.dataset.tagger is None else dict(spaces.taggers[job.dataset.tagger])
        if self.section == "mapper":
            # A baseline ignores the keys of the mapper's section.
            methods = spaces.mapper.values("method") if "method" in spaces.mapper.keys else ["network"]
            return job.config if job.base and job.variant in methods else {}
        if self.section == catalogue().entry(job.system).section:
            return choice.parser_of(result).job.config
        return {}


def combinations(factors: Iterable[Factor]) -> list[FactorValues]:
    """Return every combination of the factors' values, in the order of the space."""
    return list(product(*([_rounded(value) for value in factor.values] for factor in factors)))


def named_factors(spec: Spec) -> dict[str, Factor]:
    """Return the factors of `--arms`, by the names that the user gave.

    Raises:
        InputError: A name is not that of one searched key, or the key's values cannot be listed.
    """
    searched = {factor.full_name: factor for factor in _every_factor(spec) if len(factor.values) != 1}
    factors = {}
    for name in spec.request.arms:
        factor = _find(name, searched)
        if not factor.values or (factor.is_continuous and spec.settings.search == "optuna"):
            raise InputError(f"--arms {name}: Optuna may pick any value in its range. List some, or give a `step`.")
        factors[name] = factor
    return factors


def _find(name: str, searched: dict[str, Factor]) -> Factor:
    """Return the factor of this name. The name may leave out its section if no other section searches that key."""
    if name in searched:
        return searched[name]
    matches = [factor for factor in searched.values() if factor.key == name]
    yielding = {entry.section for entry in catalogue().systems.values() if entry.yields_shared_keys}
    matches = [factor for factor in matches if factor.section not in yielding] or matches
    if len(matches) != 1:
        choices = [factor.full_name for factor in matches] or list(searched)
        raise InputError(f"--arms: {unknown_name('searched key', name, choices)}")
    return matches[0]


def _every_factor(spec: Spec) -> list[Factor]:
    factors = [Factor("", "system", tuple(spec.systems)), Factor("", "vectors", tuple(spec.inputs.tables))]
    if spec.mappings:
        factors.append(Factor("", "thresholds", tuple(spec.spaces.thresholds)))
    taggers = [dict(tagger) for tagger in spec.spaces.taggers]
    for key in taggers[0]:
        factors.append(Factor("tagger", key, tuple(dict.fromkeys(tagger[key] for tagger in taggers))))
    for system in spec.systems.values():
        factors += _factors_of(system.entry.section, system.space)
    if spec.mappings:
        factors += _factors_of("mapper", spec.spaces.mapper)
    return factors


def _factors_of(section: str, space: Space) -> list[Factor]:
    return [
        Factor(section, key, tuple(space.values(key)), is_continuous=isinstance(given, Range) and not given.step)
        for key, given in space.keys.items()
    ]


def _rounded(value: Any) -> Any:
    """Round a float, because Optuna's third step of 0.1 is not quite 0.3."""
    return without_rounding_error(value) if isinstance(value, float) else value
