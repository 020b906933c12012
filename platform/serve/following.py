"""Follows an alias in the registry. Whatever goes wrong there, the last model that worked stays."""

import json
import re
import shlex
import time
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from arcsweep.errors import InputError
from arcsweep.files import digest, replacing
from platform.cli import DEFAULT_HOME
from platform.serve.ledger import Ledger
from platform.serve.objections import objections, stricter_terms
from platform.serve.served import Served
from platform.serve.settings import Settings
from platform.store.home import Home

if TYPE_CHECKING:
    from mlflow.entities.model_registry import RegisteredModel

    from platform.store.registry import Registry

MARK_SECONDS = 3600  # A version that is served without its alias is marked so often.


class Source:
    """The corpora of a registry that a server was asked for."""

    def __init__(self, settings: Settings, device: str) -> None:
        self._settings, self.device = settings, device
        self._home = Home.at(settings.home)
        self._stand_ins: dict[frozenset[str], frozenset[str]] = {}  # By the names of all the models that have an alias.
        self._next_marks: dict[str, float] = {}  # By the URIs of the versions that have been marked as served.

    @cached_property
    def registry(self) -> "Registry":
        from platform.store.registry import Registry  # MLflow loads slowly, and folders need none of it.

        return Registry.open(self._home, self._settings.tracking_uri)

    @cached_property
    def _default_names(self) -> set[str]:
        """The models of the corpus that other commands would use. It is looked up once, so a sweep cannot change it."""
        return {model.name for model in self.registry.models(None).values()}

    def models(self) -> list["RegisteredModel"]:
        """Those of the corpora that were named, or else of every corpus. The default corpus is first."""
        from platform.store.tracking import every_page

        if corpora := self._settings.corpora:
            return [model for corpus in corpora for _, model in sorted(self.registry.models(corpus).items())]
        defaults = self._default_names
        found = every_page(partial(self.registry.client.search_registered_models, "tags.`arcsweep.corpus` != ''"))
        return sorted(found, key=lambda model: (model.name not in defaults, model.name))

    def stand_ins(self, registered: list["RegisteredModel"]) -> frozenset[str]:
        """The names of the synthetic models that nobody asked for, if the registry has a real one."""
        if self._settings.corpora:
            return frozenset()
        names = frozenset(model.name for model in registered if model.aliases)
        if names not in self._stand_ins:
            real = self.registry.real_models()
            self._stand_ins[names] = names - real if real else frozenset()
        return self._stand_ins[names]

    def load(self, uri: str) -> Served:
        return self.load_folder(uri, self.registry.folder(self.registry.resolve(uri)))

    def load_folder(self, uri: str, folder: Path) -> Served:
        _, _, domain = _name_in(uri).partition(".")
        return Served.load(folder, domain, uri, self.device)

    def protect(self, uri: str) -> None:
        """Keep `models prune` from deleting a version that no alias names, since a new replica would need it."""
        if time.time() < self._next_marks.get(uri, 0):
            return
        with suppress(Exception):  # The store may be read-only, and each kind says so in its own way.
            self.registry.mark_served(self.registry.resolve(uri))
            self._next_marks[uri] = time.time() + MARK_SECONDS

    def record(self, alias: str) -> Path:
        """The file that says what this machine served last."""
        name = digest(self._settings.tracking_uri, *self._settings.corpora, alias)
        return self._home.cache / "served" / f"{name}.json"

    def promote_command(self, uri: str, alias: str) -> str:
        corpus, _, domain = _name_in(uri).partition(".")
        words = ["--corpus", corpus, "--domain", domain, "--alias", alias, "--version", uri.rpartition("/")[2]]
        if self._settings.tracking_uri:
            words += ["--tracking-uri", without_password(self._settings.tracking_uri)]
        elif self._home.root != Home.at(DEFAULT_HOME).root:
            words += ["--home", str(self._home.root)]
        return f"python -m platform.models promote {shlex.join(words)}"


class Follower:
    """The models that a replica serves under one alias.

    Attributes:
        models: By their names in the registry, in the order in which the server first served them.
        problems: Each fault that keeps a model from being the one that the registry names.
        held_back: For each version that waits for `models promote`, what it is, why, and the command.
    """

    def __init__(self, alias: str, source: Source, ledger: Ledger) -> None:
        self.alias, self._source, self._ledger = alias, source, ledger
        self.models: dict[str, Served] = {}
        self.problems: list[str] = []
        self.held_back: list[str] = []
        # By the new version's URI, and those of the versions that it was compared with. Each comparison is made once.
        self._objections: dict[tuple[str, ...], list[str]] = {}

    def follow(self, registered: list["RegisteredModel"]) -> None:
        """Load whatever has changed: first what the other replicas serve, then what the alias has moved to."""
        agreed = self._ledger.read(self.alias)
        holders = self._holders(registered, agreed)
        self.problems = [f"No version of {name} has the alias {self.alias}." for name in agreed if name not in holders]
        self.held_back = []
        for name, uri in agreed.items():
            self._take(name, uri, may_wait=False)
        # What the server served until now. It is empty at the start, when whoever starts it has chosen the models.
        serving = {name: served.version for name, served in self.models.items()} | agreed
        for name, uri in holders.items():
            if uri != serving.get(name):
                self._take(name, uri, may_wait=bool(serving), rival=serving.get(name))
        self._announce(holders, agreed)
        for name, served in self.models.items():
            if served.version != holders.get(name):
                self._source.protect(served.version)

    def _announce(self, holders: dict[str, str], agreed: dict[str, str]) -> None:
        """Tell the other replicas of each model that is new to them, and of each move to the alias's holder."""
        news = {}
        for name, served in self.models.items():
            is_holder = served.version == holders.get(name)
            if name not in agreed or (is_holder and served.version != agreed[name]):
                news[name] = served.version
        if news:
            self._ledger.update(self.alias, news)

    def _holders(self, registered: list["RegisteredModel"], agreed: dict[str, str]) -> dict[str, str]:
        """The URI that the alias names in each model. A synthetic model that is being served already stays."""
        unwanted = self._source.stand_ins(registered).difference(agreed, self.models)
        return {
            model.name: f"models:/{model.name}/{model.aliases[self.alias]}"
            for model in registered
            if self.alias in model.aliases and model.name not in unwanted
        }

    def _version_of(self, name: str) -> str | None:
        return self.models[name].version if name in self.models else None

    def _take(self, name: str, uri: str, may_wait: bool, rival: str | None = None) -> None:
        """Serve a version, unless it will not load or must wait for a person. `rival` is the one that it replaces."""
        if uri == self._version_of(name):
            return
        try:
            if may_wait and (reasons := self._reasons_to_wait(name, uri, rival)):
                self.held_back.append(self._notice(uri, rival, reasons))
            else:
                self.models[name] = self._source.load(uri)
        except Exception as error:  # A damaged model can raise anything.
            self.problems.append(f"{uri} will not load: {without_password(str(error))}")

    def _reasons_to_wait(self, name: str, uri: str, rival: str | None) -> list[str]:
        """A version of a new corpus or domain replaces none, so only its terms count, against those of all others."""
        registry = self._source.registry
        version = registry.resolve(uri)
        if registry.is_promoted_by_hand(version, self.alias):
            return []
        if rival is None:
            key = uri, *(served.version for served in self.models.values())
            if key not in self._objections:
                manifests = [served.model.manifest for served in self.models.values()]
                self._objections[key] = stricter_terms(manifests, registry.manifest(version))
        elif rival == self._version_of(name):
            key = uri, rival
            if key not in self._objections:
                self._objections[key] = objections(self.models[name].model, self._source.load(uri).model)
        else:
            return ["it cannot be compared with a version that will not load"]
        return self._objections[key]

    def _notice(self, uri: str, rival: str | None, reasons: list[str]) -> str:
        state = f"held back in favour of {rival}" if rival else "held back"
        command = self._source.promote_command(uri, self.alias)
        because = ", and ".join(reasons)
        return f"{uri} has the alias {self.alias}, but is {state}, because {because}. To serve it, run: {command}"

    def remember(self) -> None:
        """Note on this machine what is served, for a replica that starts while the registry cannot help."""
        entries = {name: (served.version, str(served.folder)) for name, served in self.models.items()}
        with suppress(OSError), replacing(self._source.record(self.alias)) as unfinished:  # A full disk stops no swap.
            unfinished.write_text(json.dumps(entries), encoding="utf-8")

    def recall(self) -> None:
        """Fill in what the registry could not give from what this machine served last, if other replicas agree."""
        record = self._source.record(self.alias)
        if not record.exists():
            return
        agreed = self._ledger.read(self.alias)
        recalled = {}
        for uri, folder in json.loads(record.read_bytes()).values():
            name = _name_in(uri)
            if name in self.models:
                recalled[name] = self.models[name]
            elif agreed.get(name, uri) == uri:
                with suppress(InputError):  # The version may have been pruned since.
                    recalled[name] = self._source.load_folder(uri, Path(folder))
        self.models = recalled | self.models
        self._ledger.update(self.alias, {name: recalled[name].version for name in recalled if name not in agreed})


def _name_in(uri: str) -> str:
    """The `CORPUS.DOMAIN` of `models:/CORPUS.DOMAIN/NUMBER`."""
    return uri.split("/")[1]


def without_password(text: str) -> str:
    """Clients see problems, so a user and password in the store's address are left out."""
    return re.sub(r"://[^/\s]*@", "://", text)
