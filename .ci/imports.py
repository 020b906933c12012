"""Checks the import contracts in pyproject.toml.

`lint-imports` itself would find the standard module `platform`. So it is shown our folder of that name as a package.
"""

import sys
from importlib.machinery import ModuleSpec

from importlinter.cli import lint_imports

import platform

platform.__spec__ = ModuleSpec("platform", None, is_package=True)
platform.__spec__.submodule_search_locations = list(platform.__path__)
sys.exit(lint_imports())
