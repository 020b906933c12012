"""Moves aliases between the versions of a model, and remembers who held each, so that a move can be undone."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from mlflow.entities.model_registry import ModelVersion

from arcsweep.errors import InputError
from platform.store.locks import locked
from platform.store.registry import Registry, uri_of

REMEMBERED_HOLDERS = 100


@dataclass(frozen=True)
class Aliases:
    """The aliases of a registry's models. Sweeps on several machines may reach for one at the same moment."""

    registry: Registry

    def challenge(self, version: ModelVersion, alias: str, beats: Callable[[ModelVersion], bool]) -> bool:
        """Move an alias to a version if it beats the holder. If another sweep moves it first, meet the new holder.

        Args:
            version: The challenger.
            alias: The alias.
            beats: Says whether the challenger should displace a holder. An earlier version of the challenger's own
                run is displaced without asking.

        Returns:
            Whether the version holds the alias afterwards.
        """
        while True:
            holder = self.registry.holder(version.name, alias)
            if _are_same(holder, version):
                return True
            if holder and holder.run_id != version.run_id and not beats(holder):
                return False
            if self._displace(holder, version, alias):
                return True

    def promote(self, version: ModelVersion, alias: str) -> None:
        """Move an alias because a person asks for it, whatever the scores."""
        self.registry.load(version)  # An alias never points to a model that will not load.
        self.challenge(version, alias, beats=lambda holder: True)
        self._mark_promoted_by_hand(version, alias)

    def roll_back(self, name: str, alias: str) -> ModelVersion:
        """Give an alias back to the latest earlier holder that still exists, and return that version."""
        previous = self.previous_holder(name, alias)
        if not previous:
            raise InputError(f"no earlier version of {name} held the alias {alias}. Pick one with `promote`.")
        self.registry.load(previous)
        earlier = self._earlier_holders(name, alias)
        last_turn = max(turn for turn, number in enumerate(earlier) if number == str(previous.version))
        with locked(self.registry.client, name):
            self._move(previous, alias, earlier[:last_turn])  # The holders after it have been deleted.
        self._mark_promoted_by_hand(previous, alias)
        return previous

    def previous_holder(self, name: str, alias: str) -> ModelVersion | None:
        """Return the version that a rollback returns to: the latest earlier holder that still exists."""
        versions = {str(version.version): version for version in self.registry.versions(name)}
        existing = [number for number in self._earlier_holders(name, alias) if number in versions]
        return versions[existing[-1]] if existing else None

    def is_promoted_by_hand(self, version: ModelVersion, alias: str) -> bool:
        """Return whether this is the version that `promote` or `roll_back` last gave the alias to."""
        return self._tags(version.name).get(_promoted_tag(alias)) == str(version.version)

    def _displace(self, holder: ModelVersion | None, version: ModelVersion, alias: str) -> bool:
        """Move an alias from its holder to another version, unless it has moved meanwhile. Return whether it did."""
        with locked(self.registry.client, version.name):
            if not _are_same(self.registry.holder(version.name, alias), holder):
                return False
            earlier = self._earlier_holders(version.name, alias)
            if holder:
                earlier.append(str(holder.version))
            self._move(version, alias, earlier)
        return True

    def _move(self, version: ModelVersion, alias: str, earlier: list[str]) -> None:
        client = self.registry.client
        client.set_registered_model_alias(version.name, alias, version.version)
        client.set_registered_model_tag(version.name, _history_tag(alias), json.dumps(earlier[-REMEMBERED_HOLDERS:]))

    def _earlier_holders(self, name: str, alias: str) -> list[str]:
        """Return the numbers of the versions that held an alias before, the latest last."""
        return list(json.loads(self._tags(name).get(_history_tag(alias), "[]")))

    def _mark_promoted_by_hand(self, version: ModelVersion, alias: str) -> None:
        self.registry.client.set_registered_model_tag(version.name, _promoted_tag(alias), str(version.version))

    def _tags(self, name: str) -> dict[str, str]:
        return dict(self.registry.client.get_registered_model(name).tags)


def _are_same(first: ModelVersion | None, second: ModelVersion | None) -> bool:
    if first is None or second is None:
        return first is second
    return uri_of(first) == uri_of(second)


def _history_tag(alias: str) -> str:
    return f"arcsweep.before.{alias}"


def _promoted_tag(alias: str) -> str:
    return f"arcsweep.promoted.{alias}"
