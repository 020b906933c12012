"""The part of the model registry that a server was asked to serve.

A model's *name* there is `CORPUS.DOMAIN`, and a version's *URI* is `models:/CORPUS.DOMAIN/NUMBER`.
"""

import re
import shlex
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from arcsweep.files.hashes import digest
from platform.cli import DEFAULT_HOME
from platform.serve.served import Served
from platform.serve.settings import ServerSettings
from platform.store.home import Home

if TYPE_CHECKING:
    from mlflow.entities.model_registry import RegisteredModel

    from platform.store.registry import Registry

MARK_SECONDS = 3600  # How often a version that is served without its alias is marked as being in use.


class RegistryView:
    """Lists, loads and protects the registered models of the corpora that a server's settings name."""

    def __init__(self, settings: ServerSettings, device: str) -> None:
        self._settings = settings
        self._device = device
        self._home = Home.at(settings.home)
        # The results of `unwanted_names`, by the names of all the models that had an alias at the time.
        self._unwanted_names: dict[frozenset[str], frozenset[str]] = {}
        # The time at which each version that has been marked as served must be marked again, by its URI.
        self._next_marks: dict[str, float] = {}

    @cached_property
    def registry(self) -> "Registry":
        from platform.store.registry import Registry  # MLflow loads slowly, and model folders need none of it.

        return Registry.open(self._home, self._settings.tracking_uri)

    @cached_property
    def _default_names(self) -> set[str]:
        """The names in the corpus that other commands would use. They are found once, so no sweep changes them."""
        return {model.name for model in self.registry.models(None).values()}

    def models(self) -> list["RegisteredModel"]:
        """Return the models of the corpora that were named, or else of every corpus. The default corpus is first."""
        if corpora := self._settings.corpora:
            return [model for corpus in corpora for _, model in sorted(self.registry.models(corpus).items())]
        default_names = self._default_names
        return sorted(self.registry.all_models(), key=lambda model: (model.name not in default_names, model.name))

    def unwanted_names(self, registered: list["RegisteredModel"]) -> frozenset[str]:
        """Return the names of the synthetic models that nobody asked for, provided that the registry has a real one."""
        if self._settings.corpora:
            return frozenset()
        names = frozenset(model.name for model in registered if model.aliases)
        if names not in self._unwanted_names:
            real_names = self.registry.real_models()
            self._unwanted_names[names] = names - real_names if real_names else frozenset()
        return self._unwanted_names[names]

    def load(self, uri: str) -> Served:
        """Load a version from the registry."""
        version = self.registry.resolve(uri)
        return self.load_folder(uri, self.registry.folder(version))

    def load_folder(self, uri: str, folder: Path) -> Served:
        """Load a version from a folder on this machine, without asking the registry."""
        _, _, domain = name_in_uri(uri).partition(".")
        return Served.load(folder, domain, uri, self._device)

    def protect(self, uri: str) -> None:
        """Keep `models prune` from deleting a version that no alias names, since a new replica would need it."""
        from platform.store.pruning import mark_served

        if time.time() < self._next_marks.get(uri, 0):
            return
        with suppress(Exception):  # The store may be read-only, and each kind of store says so in its own way.
            mark_served(self.registry, self.registry.resolve(uri))
            self._next_marks[uri] = time.time() + MARK_SECONDS

    def last_served_file(self, alias: str) -> Path:
        """Return the path of the file that says what this machine last served under an alias."""
        name = digest(self._settings.tracking_uri, *self._settings.corpora, alias)
        return self._home.cache / "served" / f"{name}.json"

    def promote_command(self, uri: str, alias: str) -> str:
        """Return the shell command that gives a version an alias in this registry."""
        corpus, _, domain = name_in_uri(uri).partition(".")
        _, _, number = uri.rpartition("/")
        options = ["--corpus", corpus, "--domain", domain, "--alias", alias, "--version", number]
        if self._settings.tracking_uri:
            options += ["--tracking-uri", without_password(self._settings.tracking_uri)]
        elif self._home.root != Home.at(DEFAULT_HOME).root:
            options += ["--home", str(self._home.root)]
        return f"python -m platform.models promote {shlex.join(options)}"


def name_in_uri(uri: str) -> str:
    """Return the `CORPUS.DOMAIN` of `models:/CORPUS.DOMAIN/NUMBER`."""
    return uri.split("/")[1]


def without_password(text: str) -> str:
    """Remove the user and the password from each address in a text that clients will see."""
    return re.sub(r"://[^/\s]*@", "://", text)
