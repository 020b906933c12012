"""Presets, and a user's space file laid over one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from arcsweep.config import Config, read_yaml
from arcsweep.corpora.custom import NAMED_VECTORS
from arcsweep.errors import unknown_name
from arcsweep.files import DEFAULT_ENCODING, expanded
from search_spaces.sections import listed, section_of, with_changed_defaults

Search = Literal["optuna", "grid"]
FOLDER = Path(__file__).parent


class Trials(Config):
    """Optuna's trials on two cores."""

    parser: int
    mapper: int
    lowrank: int  # For each system of `--task lowrank`, and for the low-rank parser beside others on a tiny corpus.
    lowrank_beside_large: int  # For the low-rank parser beside others on a large corpus. It also cuts a grid short.
    biaffine: int = 2  # Its fits are slow, so beside other parsers each fold counts as one.
    compact: int = 1  # Beside other parsers. Alone, it gets as many as `parser`.


class Preset(Config):
    search: Search
    trials: Trials
    grows: bool = False  # Whether a larger machine gets more trials.
    teaches: bool = False  # Whether `--task all` includes the biaffine parser, and the corpus's own unlabelled text.
    options: dict[str, Any] = {}  # Defaults for the command's options, such as `repeats: 2`.
    shared: dict[str, Any]
    optuna: dict[str, Any] = {}
    grid: dict[str, Any] = {}

    @classmethod
    def named(cls, name: str) -> Self:
        paths = {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}
        if name not in paths:
            raise unknown_name("preset", name, paths)
        written = read_yaml(paths[name])
        base = dict(cls.named(written.pop("extends"))) if "extends" in written else {}
        return cls.check(base | written, paths[name])

    def sections(
        self, search: Search, file: Path | None, encoding: str = DEFAULT_ENCODING, optional: Iterable[str] = ()
    ) -> dict[str, Any]:
        """What all presets search and the `optional` systems, then this one's, then the user's file.

        A later section replaces an earlier. The result is what a new sweep records.
        """
        sections: dict[str, Any] = {}
        for path in sorted(FOLDER.glob("tasks/*.yaml")):
            sections |= read_yaml(path)
        for name in optional:  # A family from another package has no file here, and starts from its defaults.
            path = FOLDER / f"optional/{name}.yaml"
            sections = {section_of(name): {}} | sections | (read_yaml(path) if path.exists() else {})
        sections |= self.shared | (self.optuna if search == "optuna" else self.grid)
        if file:
            sections |= read_yaml(file, encoding)
            sections["vectors"] = [
                name if name in NAMED_VECTORS else str(file.parent / expanded(name))
                for name in map(str, listed(sections.get("vectors", [])))
            ]
        return with_changed_defaults(sections)
