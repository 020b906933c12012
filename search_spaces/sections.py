"""The sections of a search space, each checked against the config that it sets."""

from dataclasses import dataclass
from typing import Any, Self

from arcsweep.errors import InputError, unknown_name
from arcsweep.family import family_names, find_family, uses_encoder
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.tagger.config import TaggerConfig
from search_spaces.space import Space

TRANSITION, BIAFFINE = "transition", "biaffine"
# A system is a family with some keys fixed. Any other installed family is a system of its own name.
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "mst": ("mst", {"labelled": False}),
    "mst-labelled": ("mst", {"labelled": True}),
    "no-matrix": ("lowrank", {"matrix_budget": 0}),
    "lowrank": ("lowrank", {}),
    "lowrank-vectors": ("lowrank", {}),
}
_OTHER_SECTIONS = ("vectors", "tagger", "thresholds", "mapper", "baselines", "sentiment")


@dataclass(frozen=True)
class System:
    family: str
    space: Space

    @property
    def encoders(self) -> list[str]:
        if not uses_encoder(self.family):
            return []
        return listed(self.space.keys.get("encoder", self.space.complete({})["encoder"]))


@dataclass(frozen=True)
class Spaces:
    systems: dict[str, System]
    thresholds: list[str]
    mapper: Space
    baselines: list[dict[str, Any]]
    sentiment: Space
    tagger: TaggerConfig  # It is set, not searched.

    @classmethod
    def check(cls, sections: dict[str, Any], where: object) -> Self:
        """The transition parser's section is `parser`. Every other system's has the system's name."""
        known = {"parser": (TRANSITION, dict[str, Any]())} | VARIANTS
        known |= {name: (name, {}) for name in family_names() if name not in (TRANSITION, *known)}
        systems = {}
        for name, written in sections.items():
            if name in known:
                family, fixed = known[name]
                keys = written | fixed if isinstance(written, dict) else written
                space = Space.check(find_family(family).config_type, keys, f"{where}: {name}")
                systems[TRANSITION if name == "parser" else name] = System(family, space)
            elif name not in _OTHER_SECTIONS:
                raise InputError(f"{where}: {unknown_name('section', name, [*known, *_OTHER_SECTIONS])}")
        if "min_count" in systems[TRANSITION].space.keys:
            raise InputError(f"{where}: parser: min_count is τp. Set it with `thresholds: [t1, t3]` or the like.")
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
        tagger = TaggerConfig.check(sections.get("tagger", {}), f"{where}: tagger")
        return cls(systems, list(dict.fromkeys(thresholds)), mapper, baselines, sentiment, tagger)

    @property
    def stand_ins(self) -> list[str]:
        """The words that mappers may put in the place of unknown numbers."""
        choices = [*listed(self.mapper.keys.get("numbers", [])), *(config["numbers"] for config in self.baselines)]
        return list(filter(None, choices))


def listed(given: object) -> list[Any]:
    return given if isinstance(given, list) else [given]
