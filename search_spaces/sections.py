"""The sections of a search space, each checked against the config that it sets."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeFloat

from arcsweep.config import Config
from arcsweep.errors import InputError, unknown_name
from arcsweep.family import Capabilities, capabilities, family_names, find_family
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.tagger.config import TaggerConfig
from search_spaces.space import Space

TRANSITION, BIAFFINE, COMPACT = "transition", "biaffine", "compact"
# A system is a family with some keys fixed. Any other installed family is a system of its own name.
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "mst": ("mst", {"labelled": False}),
    "mst-labelled": ("mst", {"labelled": True}),
    "no-matrix": ("lowrank", {"matrix_budget": 0}),
    "lowrank": ("lowrank", {}),
    "lowrank-vectors": ("lowrank", {}),
}
_OTHER_SECTIONS = ("vectors", "tagger", "thresholds", "mapper", "baselines", "sentiment", "from", "also")


class _Starts(Config):
    """The sections that go with --from and --also."""

    rates: Annotated[list[Annotated[float, Field(gt=0, le=10)]], Field(alias="from")] = []
    also: list[NonNegativeFloat] = []


@dataclass(frozen=True)
class System:
    family: str
    space: Space

    @property
    def capabilities(self) -> Capabilities:
        return capabilities(self.family)

    @property
    def encoders(self) -> list[str]:
        if not self.capabilities.has_encoder:
            return []
        return listed(self.space.keys.get("encoder", self.space.complete({})["encoder"]))


@dataclass(frozen=True)
class Spaces:
    systems: dict[str, System]
    thresholds: list[str]
    mapper: Space
    baselines: list[dict[str, Any]]
    sentiment: Space
    taggers: list[TaggerConfig]  # They are set, not searched. Each gets its own parsers.
    rates: list[float]  # Of fine-tuning, as multiples of the usual learning rate.
    weights: list[float]  # Of related treebanks.

    @classmethod
    def check(cls, sections: dict[str, Any], where: object) -> Self:
        """`sections` are as a sweep of this or an earlier release recorded them."""
        known = _systems_by_section()
        systems = {}
        for name, written in sections.items():
            if name in known:
                family, fixed = known[name]
                config_type = find_family(family).config_type
                keys = _recorded_keys(config_type, written) | fixed if isinstance(written, dict) else written
                space = Space.check(config_type, keys, f"{where}: {name}")
                systems[TRANSITION if name == "parser" else name] = System(family, space)
            elif name not in _OTHER_SECTIONS:
                raise InputError(f"{where}: {unknown_name('section', name, [*known, *_OTHER_SECTIONS])}")
        for space in (one.space for one in systems.values() if one.capabilities.takes_mapper):
            if "min_count" in space.keys:
                raise InputError(f"{space.where}: min_count is τp. Set it with `thresholds: [t1, t3]` or the like.")
        mapper = Space.check(MapperConfig, sections["mapper"], f"{where}: mapper")
        grids = [Space.check(MapperConfig, grid, f"{where}: baselines") for grid in listed(sections["baselines"])]
        baselines = [grid.complete(point) for grid in grids if grid.grid_size() for point in grid.grid()]
        thresholds = [str(name).replace("∞", "inf") for name in listed(sections["thresholds"])]
        for name in thresholds or [""]:
            if name not in THRESHOLDS:
                raise InputError(f"{where}: thresholds: {unknown_name('setting', name, THRESHOLDS)}")
        sentiment = Space.check(SentimentConfig, sections["sentiment"], f"{where}: sentiment")
        if sentiment.grid_size() and {"model", "classes"} & sentiment.keys.keys():
            raise InputError(f"{where}: sentiment: both models run on both tasks. Leave out `model` and `classes`.")
        taggers = [TaggerConfig.check(keys, f"{where}: tagger") for keys in listed(sections.get("tagger") or {})]
        starts = _Starts.check({name: listed(sections[name]) for name in sections.keys() & {"from", "also"}}, where)
        thresholds, taggers = list(dict.fromkeys(thresholds)), list(dict.fromkeys(taggers))
        return cls(systems, thresholds, mapper, baselines, sentiment, taggers, starts.rates, starts.also)

    def resolved(self, systems: Collection[str]) -> dict[str, Any]:
        """Every key of these systems, which may include `mapper` and `sentiment`, with the defaults filled in."""
        spaces = {section_of(name): self.systems[name].space for name in systems if name in self.systems}
        spaces |= {name: getattr(self, name) for name in ("mapper", "sentiment") if name in systems}
        shared: dict[str, Any] = {"thresholds": self.thresholds, "tagger": [dict(one) for one in self.taggers]}
        if "mapper" in systems:
            shared["baselines"] = [MapperConfig(**one).model_dump(exclude_defaults=True) for one in self.baselines]
        shared |= {name: values for name, values in (("from", self.rates), ("also", self.weights)) if values}
        found = {name: space.resolved() for name, space in spaces.items()}
        mappable = [section_of(name) for name, one in self.systems.items() if one.capabilities.takes_mapper]
        for section, key in [*product(mappable, ["min_count"]), *product(["sentiment"], ["model", "classes"])]:
            found.get(section, {}).pop(key, None)  # The sweep sets these itself.
        return found | shared

    @property
    def stand_ins(self) -> list[str]:
        """The words that mappers may put in the place of unknown numbers."""
        choices = [*listed(self.mapper.keys.get("numbers", [])), *(config["numbers"] for config in self.baselines)]
        return list(filter(None, choices))


def known_systems() -> dict[str, tuple[str, dict[str, Any]]]:
    """Each system's family, and the keys that it fixes."""
    return {name: (name, dict[str, Any]()) for name in family_names()} | VARIANTS


def _systems_by_section() -> dict[str, tuple[str, dict[str, Any]]]:
    return {section_of(name): system for name, system in known_systems().items()}


def with_changed_defaults(sections: dict[str, Any]) -> dict[str, Any]:
    """Write out the defaults that train in a new way, which tells a new sweep's record from an earlier release's."""
    completed = dict(sections)
    for name, (family, _) in _systems_by_section().items():
        if isinstance(written := sections.get(name), dict):
            completed[name] = find_family(family).config_type.changed_defaults() | written
    return completed


def _recorded_keys(config_type: type[Config], recorded: dict[str, Any]) -> dict[str, Any]:
    """The keys of a section's space. A default that was only written out for the record is not among them."""
    defaults = config_type.changed_defaults()
    keys = config_type.upgraded(recorded)
    return {key: given for key, given in keys.items() if key not in defaults or given != defaults[key]}


def section_of(system: str) -> str:
    return "parser" if system == TRANSITION else system


def listed(given: object) -> list[Any]:
    return given if isinstance(given, list) else [given]
