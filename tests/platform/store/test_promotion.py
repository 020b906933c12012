"""Aliases, when two sweeps reach for one at the same moment."""

import pytest

from platform.store import locks
from platform.store.aliases import Aliases
from platform.store.home import Home
from platform.store.registry import Registry

ALIAS = "contested"


@pytest.fixture
def versions(swept):
    """The registry, and two versions of one model."""
    registry = Registry.open(Home.at(swept.home), None)
    yield registry, *(registry.holder("sample.email", alias) for alias in ("keeps-arcs", "transition"))
    registry.client.delete_registered_model_alias("sample.email", ALIAS)


def test_a_worse_model_that_looked_before_a_better_one_came_does_not_displace_it(versions, monkeypatch):
    registry, better, worse = versions
    holder, waiting = Registry.holder, [better]

    def overtaken(self, name, alias):
        found = holder(self, name, alias)
        if waiting:
            Aliases(registry).promote(waiting.pop(), ALIAS)
        return found

    monkeypatch.setattr(Registry, "holder", overtaken)
    assert not Aliases(registry).challenge(worse, ALIAS, beats=lambda holder: False)
    assert registry.holder(better.name, ALIAS).version == better.version != worse.version


def test_a_lock_is_waited_for_and_then_taken_from_a_killed_holder(versions, monkeypatch):
    registry, better, _ = versions
    waits, sleep = [], locks.time.sleep
    monkeypatch.setattr(locks, "STALE_LOCK_SECONDS", 0.5)
    monkeypatch.setattr(locks.time, "sleep", lambda seconds: waits.append(sleep(seconds)))
    assert locks.create_model(registry.client, f"arcsweep-lock.{better.name}", {})
    Aliases(registry).promote(better, ALIAS)
    assert len(waits) > 1
    assert registry.holder(better.name, ALIAS).version == better.version
    assert not registry.client.search_registered_models("name LIKE 'arcsweep-lock%'")
