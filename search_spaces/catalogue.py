"""The systems that a sweep can train, as the files in `families/` describe them.

A system is a parser family with some of its config's keys fixed. An installed family that no file describes is a system
of its own name, with the defaults of `SystemEntry`. This module loads no family and no heavy library.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt

from arcsweep.config import Config
from arcsweep.family import family_names
from arcsweep.files.yaml_files import read_yaml

FAMILIES_FOLDER = Path(__file__).with_name("families")

SearchMethod = Literal["optuna", "grid"]
Role = Literal["reference", "teacher", "for_tiny_corpora"]


class Allotment(Config):
    """What a system searches under a preset, and how many Optuna trials it gets on two cores."""

    # The section of the search space. Without one, the system takes part only in sweeps that ask for it.
    space: dict[str, Any] | None = None
    # The section to use in place of `space` under Optuna.
    optuna: dict[str, Any] | None = None
    # The section to use in place of `space` in a grid search.
    grid: dict[str, Any] | None = None
    # The number of trials, if it is not the number that the preset gives any parser.
    trials: PositiveInt | None = None
    # The number of trials in any task but the system's own, if that differs from `trials`.
    trials_beside_others: PositiveInt | None = None
    # The most trials in `--task all` when the system gets only a subset of the corpus. It also cuts a grid short.
    trials_on_subset: PositiveInt | None = None

    def section_for(self, method: SearchMethod) -> dict[str, Any] | None:
        """Return the section of the search space for a method of search, or None if there is none."""
        specific = self.optuna if method == "optuna" else self.grid
        return self.space if specific is None else specific


class SystemEntry(Allotment):
    """All that sweeps and reports know of a system, apart from its family's capabilities.

    The fields that it inherits hold under every preset, unless `presets` says otherwise.
    """

    # The name that `--task` takes. It is the entry's key in its file.
    name: str
    # The parser family. The default is the system's name.
    family: str
    # The name of its section in a space file. The default is the system's name.
    section: str
    # What reports call it. The default is its name and the word "parser".
    title: str
    # The keys of the family's config that make the system what it is. No space can change them.
    fixed: dict[str, Any] = {}
    # What differs under each preset, and under the presets that extend it.
    presets: dict[str, Allotment] = {}
    # The part that it plays in sweeps, as the properties of `Catalogue` describe. Each role has one system.
    role: Role | None = None
    # Systems of higher cost start first, and the others fill the cores beside them. Only the order matters.
    cost: float = 0
    # Whether its fit can pause and go on, so that a search may stop its poor trials early.
    pauses: bool = True
    # Whether it is too slow to take part unless the task, the preset, an option or a space file asks for it.
    only_on_request: bool = False
    # Another system, whose task trains this one too. `--task all` then leaves this one out.
    joins_task: str | None = None
    # Whether it is there only for comparison.
    is_baseline: bool = False
    # The systems over which learning curves give its margin, with an interval.
    rivals: list[str] = []
    # Whether the task that it joins leaves it out when there are no word vectors.
    needs_vectors: bool = False
    # Whether it cannot be trained without a sentence of two or more words that all have heads.
    needs_a_whole_tree: bool = False
    # Whether its own task fits mappers too, if its family takes them.
    mappers_when_alone: bool = True
    # Whether a key that `--arms` names with no section is taken to be another section's, if both search it.
    yields_shared_keys: bool = False
    # The most sentences that it trains on, unless `--sizes` says otherwise. It gets a subset of a larger corpus.
    most_sentences: PositiveInt | None = None
    # The size of that subset in `--task all`, if it is not `most_sentences`.
    sentences_in_task_all: PositiveInt | None = None
    # The teacher's keys for other languages than English on a CPU, unless its section says how to train the encoder.
    frozen_encoder: dict[str, Any] = {}

    def allotment(self, lineage: Iterable[str]) -> Allotment:
        """Return what the system gets under a preset.

        Args:
            lineage: The preset's name, and then those of the presets that it extends. The first that the entry
                knows is used.
        """
        for preset in lineage:
            if preset in self.presets:
                return self.model_copy(update=self.presets[preset].model_dump(exclude_unset=True))
        return self


@dataclass(frozen=True)
class Catalogue:
    """The entry of every system that is installed, by its name."""

    systems: dict[str, SystemEntry]

    def entry(self, name: str) -> SystemEntry:
        """Return a system's entry. A system that is not installed has the default entry."""
        return self.systems.get(name) or _entry(name, {}, name)

    @property
    def by_section(self) -> dict[str, SystemEntry]:
        """The entries by the names of their sections in a space file."""
        return {entry.section: entry for entry in self.systems.values()}

    @property
    def reference(self) -> SystemEntry:
        """The mapper paper's parser.

        The tasks `parser`, `mapper` and `sentiment` train it. It gets the most mappers, and the parts of a result that
        follow the papers are about it.
        """
        return self._with_role("reference")

    @property
    def teacher(self) -> SystemEntry:
        """The parser with a pretrained encoder that a sweep adds for `--encoder`, or when it needs a teacher."""
        return self._with_role("teacher")

    @property
    def for_tiny_corpora(self) -> SystemEntry:
        """The parser for very little or partly annotated data. Its task is the one that draws learning curves."""
        return self._with_role("for_tiny_corpora")

    def in_task_of(self, name: str) -> list[SystemEntry]:
        """Return a system and those that join its task, in the order of their file."""
        return [entry for entry in self.systems.values() if name in (entry.name, entry.joins_task)]

    def _with_role(self, role: Role) -> SystemEntry:
        (entry,) = (entry for entry in self.systems.values() if entry.role == role)
        return entry


@cache
def catalogue() -> Catalogue:
    """Return the systems that the files in `families/` describe, and one for each other installed family."""
    systems = {}
    for path in sorted(FAMILIES_FOLDER.glob("*.yaml")):
        for name, written in read_yaml(path).items():
            systems[name] = _entry(name, written, f"{path}: {name}")
    for family in family_names():
        if family not in systems:
            systems[family] = _entry(family, {}, family)
    return Catalogue(systems)


def _entry(name: str, written: dict[str, Any], where: str) -> SystemEntry:
    defaults = {"name": name, "family": name, "section": name, "title": f"{name} parser"}
    return SystemEntry.check(defaults | written, where)
