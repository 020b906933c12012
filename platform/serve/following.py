"""Follows an alias in the registry. Whatever goes wrong there, the last model that worked stays.

Throughout, a *name* is a registered model's `CORPUS.DOMAIN`, and a *holder* is the version that the alias names.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from arcsweep.errors import InputError
from arcsweep.files.writing import replacing
from platform.serve.ledger import Ledger
from platform.serve.objections import objections, stricter_terms
from platform.serve.registry_view import RegistryView, name_in_uri, without_password
from platform.serve.served import Served

if TYPE_CHECKING:
    from mlflow.entities.model_registry import RegisteredModel


@dataclass(frozen=True)
class Fault:
    """Something broken that keeps a model from being the one that the registry names.

    Faults are equal if their summaries are, because the wording of a cause can change at every try.
    """

    summary: str
    cause: str = field(default="", compare=False)

    def __str__(self) -> str:
        """Return the message that clients see."""
        return f"{self.summary}: {without_password(self.cause)}" if self.cause else self.summary


class AliasFollower:
    """The models that a replica serves under one alias.

    Attributes:
        models: The loaded models by their names, in the order in which the server first served them.
        faults: What went wrong at the last look at the registry.
        held_back: For each version that waits for `models promote`, a notice of what it is, why, and the command.
    """

    def __init__(self, alias: str, view: RegistryView, ledger: Ledger) -> None:
        self.alias = alias
        self.models: dict[str, Served] = {}
        self.faults: list[Fault] = []
        self.held_back: list[str] = []
        self._view = view
        self._ledger = ledger
        # Each comparison is made once. Its key is the new version's URI, then those that it was compared with.
        self._objections: dict[tuple[str, ...], list[str]] = {}

    def follow(self, registered: list["RegisteredModel"]) -> None:
        """Load whatever has changed: first what the other replicas serve, then what the alias has moved to."""
        agreed = self._ledger.read(self.alias)
        holders = self._holders(registered, agreed)
        self.held_back = []
        self.faults = [
            Fault(f"No version of {name} has the alias {self.alias}.") for name in agreed if name not in holders
        ]
        for name, uri in agreed.items():
            self._serve(name, uri, may_hold_back=False)

        # Nothing is held back at the server's start, when whoever starts it has chosen the models.
        serving = self._served_uris() | agreed
        for name, uri in holders.items():
            if uri != serving.get(name):
                self._serve(name, uri, may_hold_back=bool(serving), replaced_uri=serving.get(name))

        self._announce(holders, agreed)
        for name, uri in self._served_uris().items():
            if uri != holders.get(name):
                self._view.protect(uri)

    def remember(self) -> None:
        """Note on this machine what is served, for a replica that starts while the registry cannot help."""
        entries = {name: (served.version, str(served.folder)) for name, served in self.models.items()}
        # A full disk must not stop a change of model.
        with suppress(OSError), replacing(self._view.last_served_file(self.alias)) as unfinished:
            unfinished.write_text(json.dumps(entries), encoding="utf-8")

    def recall(self) -> None:
        """Fill in what the registry could not give from what this machine served last, if other replicas agree."""
        path = self._view.last_served_file(self.alias)
        if not path.exists():
            return
        agreed = self._ledger.read(self.alias)
        recalled = {}
        for uri, folder in json.loads(path.read_bytes()).values():
            name = name_in_uri(uri)
            if name in self.models:
                recalled[name] = self.models[name]
            elif name not in agreed or agreed[name] == uri:
                with suppress(InputError):  # The version may have been pruned since.
                    recalled[name] = self._view.load_folder(uri, Path(folder))
        self.models = recalled | self.models
        news = {name: served.version for name, served in recalled.items() if name not in agreed}
        self._ledger.update(self.alias, news)

    def _served_uris(self) -> dict[str, str]:
        return {name: served.version for name, served in self.models.items()}

    def _holders(self, registered: list["RegisteredModel"], agreed: dict[str, str]) -> dict[str, str]:
        """Return the URI of each model's holder. An unwanted synthetic model is left out, unless it is served."""
        unwanted = self._view.unwanted_names(registered).difference(agreed, self.models)
        return {
            model.name: f"models:/{model.name}/{model.aliases[self.alias]}"
            for model in registered
            if self.alias in model.aliases and model.name not in unwanted
        }

    def _announce(self, holders: dict[str, str], agreed: dict[str, str]) -> None:
        """Tell the other replicas of each model that is new to them, and of each move to a holder."""
        news = {}
        for name, uri in self._served_uris().items():
            is_holder = uri == holders.get(name)
            if name not in agreed or (is_holder and uri != agreed[name]):
                news[name] = uri
        if news:
            self._ledger.update(self.alias, news)

    def _serve(self, name: str, uri: str, may_hold_back: bool, replaced_uri: str | None = None) -> None:
        """Load a version and serve it. If it will not load, or must wait for a person, note that instead."""
        if uri == self._served_uris().get(name):
            return
        try:
            reasons = self._reasons_to_hold_back(name, uri, replaced_uri) if may_hold_back else []
            if reasons:
                self.held_back.append(self._held_back_notice(uri, replaced_uri, reasons))
            else:
                self.models[name] = self._view.load(uri)
        except Exception as error:  # A damaged model can raise anything.
            self.faults.append(Fault(f"{uri} will not load", str(error)))

    def _reasons_to_hold_back(self, name: str, uri: str, replaced_uri: str | None) -> list[str]:
        from platform.store.aliases import Aliases

        registry = self._view.registry
        version = registry.resolve(uri)
        if Aliases(registry).is_promoted_by_hand(version, self.alias):
            return []
        served_uris = self._served_uris()
        if replaced_uri is None:
            # A version of a new corpus or domain replaces none, so only its terms count, against those of all others.
            key = (uri, *served_uris.values())
            if key not in self._objections:
                manifests = [served.model.manifest for served in self.models.values()]
                self._objections[key] = stricter_terms(manifests, registry.manifest(version))
        elif replaced_uri == served_uris.get(name):
            key = (uri, replaced_uri)
            if key not in self._objections:
                self._objections[key] = objections(self.models[name].model, self._view.load(uri).model)
        else:
            return ["it cannot be compared with a version that will not load"]
        return self._objections[key]

    def _held_back_notice(self, uri: str, replaced_uri: str | None, reasons: list[str]) -> str:
        state = f"held back in favour of {replaced_uri}" if replaced_uri else "held back"
        because = ", and ".join(reasons)
        command = self._view.promote_command(uri, self.alias)
        return f"{uri} has the alias {self.alias}, but is {state}, because {because}. To serve it, run: {command}"
