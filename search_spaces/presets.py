"""Presets, and a user's space file laid over one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from arcsweep.config import Config, read_yaml
from arcsweep.errors import InputError, unknown_name
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.transition.config import TransitionConfig
from search_spaces.space import Space

Search = Literal["optuna", "grid"]
FOLDER = Path(__file__).parent
SECTIONS = ("thresholds", "parser", "mapper", "baselines")


class Preset(Config):
    search: Search
    trials: dict[str, int]  # Optuna's trials on two cores, for each stage.
    grows: bool = False  # Whether a larger machine gets more of them.
    shared: dict[str, Any]
    optuna: dict[str, Any] = {}
    grid: dict[str, Any] = {}

    @classmethod
    def named(cls, name: str) -> Self:
        paths = {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}
        if name not in paths:
            raise unknown_name("preset", name, paths)
        return cls.check(read_yaml(paths[name]), paths[name])

    def sections(self, search: Search, file: Path | None) -> dict[str, Any]:
        """What the preset searches, with each section that the user's file has in place of its own."""
        return self.shared | (self.optuna if search == "optuna" else self.grid) | (read_yaml(file) if file else {})


@dataclass(frozen=True)
class Spaces:
    thresholds: list[str]
    parser: Space
    mapper: Space
    baselines: list[dict[str, Any]]

    @classmethod
    def check(cls, sections: dict[str, Any], where: object) -> Self:
        for name in sections:
            if name not in SECTIONS:
                raise InputError(f"{where}: {unknown_name('section', name, SECTIONS)}")
        parser = Space.check(TransitionConfig, sections["parser"], f"{where}: parser")
        if "min_count" in parser.keys:
            raise InputError(
                f"{where}: parser: min_count is τp. Set it with `thresholds`, as in `thresholds: [t1, t3]`."
            )
        mapper = Space.check(MapperConfig, sections["mapper"], f"{where}: mapper")
        grids = [Space.check(MapperConfig, grid, f"{where}: baselines") for grid in _listed(sections["baselines"])]
        baselines = [grid.complete(point) for grid in grids if grid.grid_size() for point in grid.grid()]
        thresholds = [str(name).replace("∞", "inf") for name in _listed(sections["thresholds"])]
        for name in thresholds or [""]:
            if name not in THRESHOLDS:
                raise InputError(f"{where}: thresholds: {unknown_name('setting', name, THRESHOLDS)}")
        return cls(list(dict.fromkeys(thresholds)), parser, mapper, baselines)


def _listed(given: object) -> list[Any]:
    return given if isinstance(given, list) else [given]
