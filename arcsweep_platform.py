"""Lets `python -m platform.sweep` work without hiding the standard `platform` module.

Our `platform/` folder has no `__init__.py`, so `import platform` still finds the standard module. A `.pth` file
imports this one when Python starts, and it gives the standard module a search path for submodules.
"""

import os.path

import platform

platform.__path__ = [os.path.join(os.path.dirname(__file__), "platform")]  # noqa: PTH118, PTH120 (pathlib loads slowly)
