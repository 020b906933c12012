"""Adds the source to a build. In a checkout it is in the folder above, and an sdist has a copy beside this file."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Sources(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        top = here if (here / "PKG-INFO").exists() else here.parent
        build_data["force_include"] |= {str(top / name): name for name in self.config["sources"]}
