"""The run that stands for a whole sweep."""

from types import SimpleNamespace

import arcsweep
from platform.store.home import Home
from platform.sweep.results.parent_run import ParentRun
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec


def test_a_checkout_needs_no_git_program(tmp_path, monkeypatch):
    home = Home.at(tmp_path / "home")
    spec = new_spec(home, Request(corpus="sample"), 2)
    registry = SimpleNamespace(client=None, experiment="")  # The tags need no store.
    (tmp_path / ".git").mkdir()
    monkeypatch.setattr(arcsweep, "__file__", str(tmp_path / "arcsweep" / "__init__.py"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert ParentRun(registry, spec).tags["arcsweep.version"] == arcsweep.__version__
