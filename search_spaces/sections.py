"""The sections of a search space, each checked against the config that it sets."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeFloat

from arcsweep.config import Config
from arcsweep.errors import InputError, unknown_name
from arcsweep.family import Capabilities, capabilities, find_family
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.tagger.config import TaggerConfig
from search_spaces.borrowing import BorrowingSection
from search_spaces.catalogue import SystemEntry, catalogue
from search_spaces.samplers import SamplerChoice
from search_spaces.space import Space, as_list

# A search space as it is written in YAML and recorded in the journal: each section's content, by the section's name.
Sections = dict[str, Any]

_BORROWING_SECTIONS = ("from", "parent_share", "also")
_MAPPING_SECTIONS = ("thresholds", "mapper", "baselines")
_OTHER_SECTIONS = ("vectors", "tagger", *_MAPPING_SECTIONS, "sentiment", *_BORROWING_SECTIONS, "borrow", "sampler")
# The keys of the sentiment models' config that a sweep sets itself.
_SET_FOR_SENTIMENT = ("model", "classes")


class _BorrowingSections(Config):
    """The sections that go with --from and --also."""

    rates: Annotated[list[Annotated[float, Field(gt=0, le=10)]], Field(alias="from")] = []
    parent_share: list[Annotated[float, Field(gt=0, lt=1)]] = []
    also: list[NonNegativeFloat] = []


@dataclass(frozen=True)
class System:
    """A system of the catalogue, with the space that one sweep searches for it."""

    entry: SystemEntry
    space: Space

    @property
    def family(self) -> str:
        return self.entry.family

    @property
    def capabilities(self) -> Capabilities:
        return capabilities(self.family)

    @property
    def encoders(self) -> list[str]:
        """The pretrained encoders that its space names, or else its config's default. Most systems have none."""
        if not self.capabilities.has_encoder:
            return []
        default = self.space.complete({})["encoder"]
        return as_list(self.space.keys.get("encoder", default))


@dataclass(frozen=True)
class Spaces:
    """A whole search space, checked."""

    # The systems that have a section, by their names.
    systems: dict[str, System]
    # The names of the settings of the mapper's thresholds, such as `t3`.
    thresholds: list[str]
    mapper: Space
    # The whole config of each of the mapper's baselines.
    baselines: list[dict[str, Any]]
    sentiment: Space
    # Taggers are set, not searched. Each gets its own parsers.
    taggers: list[TaggerConfig]
    # The learning rates of fine-tuning, as multiples of the family's default.
    rates: list[float]
    # The shares of the parent's weights that are averaged into a fine-tuned model's.
    parent_shares: list[float]
    # The numbers of words of related treebanks to add for each word of the corpus.
    weights: list[float]
    # How a starting model is made and fine-tuned, if the sweep may borrow.
    borrowing: BorrowingSection | None
    # The sampler that the space names, if any.
    sampler: SamplerChoice | None

    @classmethod
    def check(cls, sections: Sections, where: object) -> Self:
        """Check a search space as a sweep records it.

        Args:
            sections: The space, as `Preset.sections` returns it.
            where: What begins the message of the `InputError` that is raised if it is wrong.
        """
        systems = _checked_systems(sections, where)
        mapper = Space.check(MapperConfig, sections["mapper"], f"{where}: mapper")
        baselines = _checked_baselines(sections["baselines"], f"{where}: baselines")
        thresholds = _checked_thresholds(sections["thresholds"], f"{where}: thresholds")
        sentiment = _checked_sentiment(sections["sentiment"], f"{where}: sentiment")
        taggers = [TaggerConfig.check(keys, f"{where}: tagger") for keys in as_list(sections.get("tagger") or {})]
        lists = {name: as_list(sections[name]) for name in _BORROWING_SECTIONS if name in sections}
        borrowing = _BorrowingSections.check(lists, where)
        return cls(
            systems=systems,
            thresholds=thresholds,
            mapper=mapper,
            baselines=baselines,
            sentiment=sentiment,
            taggers=list(dict.fromkeys(taggers)),
            rates=borrowing.rates,
            parent_shares=borrowing.parent_share,
            weights=borrowing.also,
            borrowing=BorrowingSection.read(sections["borrow"], f"{where}: borrow") if "borrow" in sections else None,
            sampler=SamplerChoice.check(sections["sampler"], f"{where}: sampler") if "sampler" in sections else None,
        )

    def resolved(self, searched: Collection[str]) -> Sections:
        """Return the space with every default filled in, in a form that `--space` takes.

        Args:
            searched: The systems to include. It may also hold `mapper` and `sentiment`.
        """
        sections: Sections = {}
        for system in (self.systems[name] for name in searched if name in self.systems):
            set_by_sweep = ["min_count"] if system.capabilities.takes_mapper else []
            sections[system.entry.section] = _without(system.space.resolved(), set_by_sweep)
        if "mapper" in searched:
            sections["mapper"] = self.mapper.resolved()
        if "sentiment" in searched:
            sections["sentiment"] = _without(self.sentiment.resolved(), _SET_FOR_SENTIMENT)
        sections["thresholds"] = self.thresholds
        sections["tagger"] = [dict(tagger) for tagger in self.taggers]
        if "mapper" in searched:
            baselines = (MapperConfig(**baseline) for baseline in self.baselines)
            sections["baselines"] = [baseline.model_dump(exclude_defaults=True) for baseline in baselines]
        if self.rates:
            sections["from"] = self.rates
        if self.parent_shares:
            sections["parent_share"] = self.parent_shares
        if self.sampler:
            sections["sampler"] = {"name": self.sampler.name, **self.sampler.arguments}
        if self.weights:
            sections["also"] = self.weights
        if self.borrowing:
            sections["borrow"] = self.borrowing.model_dump()
        return sections

    @property
    def stand_ins(self) -> list[str]:
        """The words that mappers may put in the place of unknown numbers."""
        of_network = as_list(self.mapper.keys.get("numbers", []))
        of_baselines = [baseline["numbers"] for baseline in self.baselines]
        return [word for word in of_network + of_baselines if word]


def with_changed_defaults(sections: Sections) -> Sections:
    """Write out each family's `changed_defaults`, as they must be in all that is stored."""
    completed = dict(sections)
    for name, entry in catalogue().by_section.items():
        if isinstance(sections.get(name), dict):
            completed[name] = find_family(entry.family).config_type.changed_defaults() | sections[name]
    return completed


def _checked_systems(sections: Sections, where: object) -> dict[str, System]:
    entries = catalogue().by_section
    systems = {}
    for name, written in sections.items():
        if name in entries:
            systems[entries[name].name] = _checked_system(entries[name], written, f"{where}: {name}")
        elif name not in _OTHER_SECTIONS:
            problem = unknown_name("section", name, [*entries, *_OTHER_SECTIONS])
            raise InputError(f"{where}: {problem} A family from another package has a section once it is installed.")
    return systems


def _checked_system(entry: SystemEntry, written: object, where: str) -> System:
    config_type = find_family(entry.family).config_type
    if isinstance(written, dict):
        # A default that was written out only for the record is no key of the space.
        for_record = config_type.changed_defaults()
        searched = {key: given for key, given in written.items() if key not in for_record or given != for_record[key]}
        written = searched | entry.fixed
    system = System(entry, Space.check(config_type, written, where))
    if system.capabilities.takes_mapper and "min_count" in system.space.keys:
        raise InputError(f"{where}: min_count is τp. Set it with `thresholds: [t1, t3]` or the like.")
    return system


def _checked_baselines(written: object, where: str) -> list[dict[str, Any]]:
    baselines = []
    for space in [Space.check(MapperConfig, keys, where) for keys in as_list(written)]:
        space.grid_size()  # It refuses a grid that is too large.
        baselines += [space.complete(point) for point in space.grid()]
    return baselines


def _checked_thresholds(written: object, where: str) -> list[str]:
    names = [str(name).replace("∞", "inf") for name in as_list(written)]
    for name in names or [""]:  # An empty list is refused as an empty name is.
        if name not in THRESHOLDS:
            raise InputError(f"{where}: {unknown_name('setting', name, THRESHOLDS)}")
    return list(dict.fromkeys(names))


def _checked_sentiment(written: object, where: str) -> Space:
    space = Space.check(SentimentConfig, written, where)
    space.grid_size()  # It is always searched as a grid, and this refuses a space that is none.
    if any(key in space.keys for key in _SET_FOR_SENTIMENT):
        raise InputError(f"{where}: both models run on both tasks. Leave out `model` and `classes`.")
    return space


def _without(section: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: given for key, given in section.items() if key not in keys}
