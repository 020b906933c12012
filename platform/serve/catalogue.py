"""The models that a replica serves, and the names by which requests find them."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from arcsweep.corpora.names import match_domain
from arcsweep.errors import InputError, unknown_name
from platform.serve.following import AliasFollower, Fault
from platform.serve.ledger import Ledger
from platform.serve.registry_view import RegistryView
from platform.serve.served import Served
from platform.serve.settings import ServerSettings

log = logging.getLogger(__name__)


class ModelCatalogue:
    """Each domain's model under one alias. A server's first catalogue also leads to those of its other aliases.

    Attributes:
        alias: The alias of these models. It is empty for the first model folder of each domain.
        served: The models by their domains. It is replaced whole and never changed, so requests need no lock.
        by_alias: The catalogue of each alias, this one first.
        problems: Each reason, under any alias, why the served models are not those that the registry names.
        held_back: Those of the problems that `models promote` would end.
    """

    def __init__(self, models: Iterable[Served] = (), alias: str = "") -> None:
        self.alias = alias
        self.served: dict[str, Served] = {}
        self.by_alias = {alias: self}
        self.problems: list[str] = []
        self.held_back: list[str] = []
        for served in models:
            if other := self.served.get(served.domain):
                raise InputError(f"{other.folder} and {served.folder} are both for {served.domain}. Rename one.")
            self.served[served.domain] = served

    def find(self, domain: str | None, alias: str | None = None) -> Served:
        """Find a model by its domain or as `CORPUS.DOMAIN`. The first domain and the first alias are the defaults."""
        if alias and alias not in self.by_alias:
            unknown = unknown_name("alias", alias, [name for name in self.by_alias if name])
            raise InputError(f"{unknown} A server has only the aliases that it was started with.")
        models = self.by_alias[alias or self.alias].served
        if not domain:
            return next(iter(models.values()))
        if domain in models:
            return models[domain]
        for served in models.values():
            if domain == f"{served.corpus}.{served.domain}":
                return served
        return models[match_domain(domain, models)]

    def listed(self) -> list[tuple[str, Served]]:
        """Return every model of every alias, as pairs of the alias and the model."""
        return [(alias, served) for alias, catalogue in self.by_alias.items() for served in catalogue.served.values()]


class RegistryCatalogue(ModelCatalogue):
    """The models that hold some aliases in the registry.

    Those of the default corpus go by their domains, and others by `CORPUS.DOMAIN`. The default corpus is the first real
    one that the server served, so no later sweep changes what a name means.
    """

    def __init__(self, settings: ServerSettings, device: str = "cpu", ledger: Ledger | None = None) -> None:
        first_alias, *other_aliases = settings.aliases
        super().__init__(alias=first_alias)
        self.by_alias |= {alias: ModelCatalogue(alias=alias) for alias in other_aliases}
        self._view = RegistryView(settings, device)
        self._followers = [AliasFollower(alias, self._view, ledger or Ledger()) for alias in settings.aliases]
        self._faults: list[Fault] = []
        self._follow()
        for follower in self._followers:
            if self.problems:
                follower.recall()
            if not follower.models:
                raise InputError(" ".join(self.problems) or _no_holder_message(follower.alias, settings.corpora))
        self._publish()

    def find(self, domain: str | None, alias: str | None = None) -> Served:
        """Find a model, as `ModelCatalogue.find` does.

        An alias that the default corpus lacks has no default model, because that could be in another language.
        """
        served = super().find(domain, alias)
        if not domain and served.domain != served.own_domain:
            choices = ", ".join(self.by_alias[alias or self.alias].served)
            raise InputError(f"the default corpus lacks the alias {alias!r}. Name a domain. Choose from: {choices}.")
        return served

    def refresh(self) -> None:
        """Load whatever has changed, then swap it in. Requests under way finish on the model that they began with."""
        versions_before = self._versions()
        faults_before = set(self._faults)
        self._follow()

        new_versions = self._versions() - versions_before
        if new_versions:
            self._publish()
        for alias, version in sorted(new_versions):
            log.info("Now serving %s as %s.", version, alias)

        if not faults_before.issuperset(self._faults):
            log.warning("Keeping the models that work. %s", " ".join(map(str, self._faults)))
        elif faults_before and not self._faults:
            log.info("Following the registry again.")

    def _versions(self) -> set[tuple[str, str]]:
        """Return the alias and the URI of each model that is loaded."""
        return {(follower.alias, served.version) for follower in self._followers for served in follower.models.values()}

    def _follow(self) -> None:
        """Bring each follower up to date with the registry, and gather their problems."""
        try:
            registered = self._view.models()
            for follower in self._followers:
                follower.follow(registered)
            faults = [fault for follower in self._followers for fault in follower.faults]
        except Exception as error:  # Each kind of store fails in its own ways.
            faults = [Fault("The registry cannot be read", str(error))]
        held_back = [notice for follower in self._followers for notice in follower.held_back]
        for notice in held_back:
            if notice not in self.held_back:
                log.warning("%s", notice)
        self._faults = list(dict.fromkeys(faults))
        self.problems = [*map(str, self._faults), *held_back]
        self.held_back = held_back

    def _publish(self) -> None:
        """Name the followers' models, and let requests see them."""
        every_model = [served for follower in self._followers for served in follower.models.values()]
        corpora = list(dict.fromkeys(served.corpus for served in _real_first(every_model)))
        for follower in self._followers:
            models = sorted(follower.models.values(), key=lambda served: corpora.index(served.corpus))
            named = [_with_public_name(served, default_corpus=corpora[0]) for served in _real_first(models)]
            self.by_alias[follower.alias].served = {served.domain: served for served in named}
            follower.remember()


def open_catalogue(settings: ServerSettings, device: str = "cpu", ledger: Ledger | None = None) -> ModelCatalogue:
    """Load the models of the folders that the settings name, or else those of the registry.

    Args:
        settings: Which models to load.
        device: Where those models parse that can use a GPU.
        ledger: The record that the replicas of one server share, so that they serve the same versions.
    """
    if not settings.models:
        return RegistryCatalogue(settings, device, ledger)
    models = [Served.load(folder, device=device) for folder in settings.models]
    return _catalogue_of_folders(_real_first(models))


def _catalogue_of_folders(models: Iterable[Served]) -> ModelCatalogue:
    """Give a domain's first folder no alias, and each later one its own name as its alias."""
    by_alias: defaultdict[str, list[Served]] = defaultdict(list)
    domains = set()
    for served in models:
        alias = served.folder.name if served.domain in domains else ""
        by_alias[alias].append(served)
        domains.add(served.domain)
    first, *others = [ModelCatalogue(group, alias) for alias, group in by_alias.items()]
    first.by_alias |= {other.alias: other for other in others}
    return first


def _no_holder_message(alias: str, corpora: list[str]) -> str:
    of_corpora = f" of {' or '.join(corpora)}" if corpora else ""
    return f"no model{of_corpora} has the alias {alias!r}. See `python -m platform.models list`."


def _real_first(models: Iterable[Served]) -> list[Served]:
    """Move the synthetic models to the end, and otherwise keep the order."""
    return sorted(models, key=lambda served: served.is_synthetic)


def _with_public_name(served: Served, default_corpus: str) -> Served:
    """Return the model with the domain by which requests find it."""
    if served.corpus == default_corpus:
        return served
    return replace(served, domain=f"{served.corpus}.{served.domain}")
