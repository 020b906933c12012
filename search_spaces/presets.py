"""Presets, and how a sweep's search space is put together from a preset, the families' files and a user's file."""

from collections.abc import Collection
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

from arcsweep.config import Config
from arcsweep.corpora.custom import NAMED_VECTORS
from arcsweep.errors import unknown_name
from arcsweep.files.paths import expanded
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.files.yaml_files import read_yaml
from search_spaces.catalogue import SearchMethod, catalogue
from search_spaces.sections import Sections, with_changed_defaults
from search_spaces.space import as_list

FOLDER = Path(__file__).parent
USUAL_LEAD = 0.2  # The `lead` of a preset that sets none.


class PresetTrials(Config):
    """The most trials that Optuna gets on two cores, without a time budget."""

    # The number for each system whose own entry gives none.
    parser: int
    # The number for a system with a pretrained encoder. Its fits are slow, so beside others each fold counts as one.
    with_encoder: int = 2
    mapper: int


class Preset(Config):
    """A named way to search, from a YAML file in this folder. The file's key `extends` names one to start from."""

    # Its name, and then those of the presets that it extends. It is not written in the file.
    lineage: list[str]
    search: SearchMethod
    trials: PresetTrials
    # Whether a larger machine gets more trials.
    grows: bool = False
    # With no time budget, a sweep is planned to take so many predicted minutes, or fewer on a small corpus.
    minutes: float | None = None
    # The most training words with which the best parsers are combined into an ensemble. A larger corpus gains little
    # from one for its loss of speed. Under a time budget they always are.
    combines_up_to: int = 0
    # The dev points by which a slower or more complex model must lead in order to win.
    lead: float = USUAL_LEAD
    # Whether `--task all` includes the teacher, and the corpus's own unlabelled text.
    teaches: bool = False
    # Whether a corpus that has no word vectors gets those of an encoder's pieces.
    makes_vectors: bool = True
    # Defaults for the command's options, such as `repeats: 2`.
    options: dict[str, Any] = {}
    # The sections for any method of search.
    shared: Sections
    # The sections that replace those of `shared` under Optuna.
    optuna: Sections = {}
    # The sections that replace those of `shared` in a grid search.
    grid: Sections = {}

    @classmethod
    def named(cls, name: str) -> Self:
        """Read the preset of this name, or raise `InputError` if there is none."""
        paths = {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}
        if name not in paths:
            raise unknown_name("preset", name, paths)
        written = read_yaml(paths[name])
        inherited = dict(cls.named(written.pop("extends"))) if "extends" in written else {}
        lineage = [name, *inherited.get("lineage", [])]
        return cls.check(inherited | written | {"lineage": lineage}, paths[name])

    def sections(
        self,
        method: SearchMethod,
        file: Path | None,
        encoding: str = DEFAULT_ENCODING,
        systems: Collection[str] = (),
        optional: Collection[str] = (),
    ) -> Sections:
        """Return the search space that a new sweep records.

        The families' sections come first, then the preset's, then the user's. A later section replaces an earlier one.

        Args:
            method: How the space will be searched.
            file: The user's space file, if there is one.
            encoding: The encoding of that file.
            systems: The systems that were asked for. Each gets a section, even if the preset would give it none.
            optional: The files of `optional/` to include, by their names without `.yaml`.
        """
        sections = self._system_sections(method, systems)
        for path in sorted(FOLDER.glob("tasks/*.yaml")):
            sections |= read_yaml(path)
        for name in optional:
            sections |= read_yaml(FOLDER / "optional" / f"{name}.yaml")
        sections |= self.shared
        sections |= self.optuna if method == "optuna" else self.grid
        if file:
            sections |= sections_in(file, encoding)
        return with_changed_defaults(sections)

    def _system_sections(self, method: SearchMethod, asked_for: Collection[str]) -> Sections:
        # A system that was asked for and has no space, as one from another package has none, runs at its defaults.
        sections: Sections = {catalogue().entry(name).section: {} for name in asked_for}
        for entry in catalogue().systems.values():
            if entry.only_on_request and entry.name not in asked_for:
                continue
            section = entry.allotment(self.lineage).section_for(method)
            if section is not None:
                sections[entry.section] = deepcopy(section)
        return sections


def sections_in(file: Path, encoding: str) -> Sections:
    """Read a user's space file."""
    sections: Sections = read_yaml(file, encoding)
    if "vectors" in sections:
        sections["vectors"] = _vectors_beside(file, sections["vectors"])
    return sections


def _vectors_beside(space_file: Path, written: object) -> list[str]:
    """Return the tables of vectors that a space file names. Their paths are relative to that file."""
    names = [str(name) for name in as_list(written)]
    return [name if name in NAMED_VECTORS else str(space_file.parent / expanded(name)) for name in names]
