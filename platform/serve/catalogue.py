"""The models that a replica serves, and the names by which requests find them."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from arcsweep.corpora import match_domain
from arcsweep.errors import InputError, unknown_name
from platform.serve.following import Follower, Source, without_password
from platform.serve.ledger import Ledger
from platform.serve.served import Served
from platform.serve.settings import Settings

log = logging.getLogger(__name__)


class Catalogue:
    """Each domain's model. `served` is replaced whole, never changed, so requests read it without a lock.

    A server's first catalogue holds those of its other aliases, and the problems of them all.
    """

    def __init__(self, models: Iterable[Served] = (), alias: str = "") -> None:
        self.alias, self.by_alias = alias, {alias: self}
        self.served: dict[str, Served] = {}
        self.problems: list[str] = []  # Each reason why the served models are not those that the registry names.
        self.held_back: list[str] = []  # Those of the problems that `models promote` ends.
        for served in models:
            if other := self.served.get(served.domain):
                raise InputError(f"{other.folder} and {served.folder} are both for {served.domain}. Rename one.")
            self.served[served.domain] = served

    def find(self, domain: str | None, alias: str | None = None) -> Served:
        """Find a model by its domain or as `CORPUS.DOMAIN`. The first domain and the first alias are the defaults."""
        if alias and alias not in self.by_alias:
            unknown = unknown_name("alias", alias, filter(None, self.by_alias))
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
        """Every model, with its alias."""
        return [(alias, served) for alias, catalogue in self.by_alias.items() for served in catalogue.served.values()]


class RegistryCatalogue(Catalogue):
    """The holders of some aliases. Those of the default corpus go by their domains, and others by `CORPUS.DOMAIN`.

    The default corpus is the first real one that the server served, so no later sweep changes what a name means.
    """

    def __init__(self, settings: Settings, device: str = "cpu", ledger: Ledger | None = None) -> None:
        first, *others = settings.aliases
        super().__init__(alias=first)
        self.by_alias |= {alias: Catalogue(alias=alias) for alias in others}
        self._source = Source(settings, device)
        self._followers = [Follower(alias, self._source, ledger or Ledger()) for alias in settings.aliases]
        self._follow()
        for follower in self._followers:
            if self.problems:
                follower.recall()
            if not follower.models:
                raise InputError(" ".join(self.problems) or _no_holder(follower.alias, settings.corpora))
        self._publish()

    def find(self, domain: str | None, alias: str | None = None) -> Served:
        """An alias that the default corpus lacks has no default, which could be in another language."""
        served = super().find(domain, alias)
        if not domain and served.domain != served.own_domain:
            choices = ", ".join(self.by_alias[alias or self.alias].served)
            raise InputError(f"the default corpus lacks the alias {alias!r}. Name a domain. Choose from: {choices}.")
        return served

    def refresh(self) -> None:
        """Load whatever has changed, then swap it in. Requests under way finish on the model that they began with."""
        versions_before, faults_before = self._versions(), self._faults()
        self._follow()
        if changed := self._versions() - versions_before:
            self._publish()
        for alias, version in sorted(changed):
            log.info("Now serving %s as %s.", version, alias)
        if self._faults() - faults_before:
            faults = [problem for problem in self.problems if problem not in self.held_back]
            log.warning("Keeping the models that work. %s", " ".join(faults))
        elif faults_before and not self._faults():
            log.info("Following the registry again.")

    def _versions(self) -> set[tuple[str, str]]:
        return {(follower.alias, served.version) for follower in self._followers for served in follower.models.values()}

    def _faults(self) -> set[str]:
        """The problems that no promotion would end, without their causes, whose wording can change at every try."""
        return {problem.partition(": ")[0] for problem in self.problems if problem not in self.held_back}

    def _follow(self) -> None:
        try:
            registered = self._source.models()
            for follower in self._followers:
                follower.follow(registered)
            faults = [problem for follower in self._followers for problem in follower.problems]
        except Exception as error:  # Each kind of store fails in its own ways.
            faults = [f"The registry cannot be read: {without_password(str(error))}"]
        held_back = [notice for follower in self._followers for notice in follower.held_back]
        for notice in held_back:
            if notice not in self.held_back:
                log.warning("%s", notice)
        self.problems, self.held_back = [*dict.fromkeys(faults), *held_back], held_back

    def _publish(self) -> None:
        """Name the followers' models, and let requests see them."""
        every_model = [served for follower in self._followers for served in follower.models.values()]
        corpora = list(dict.fromkeys(served.corpus for served in _real_first(every_model)))
        for follower in self._followers:
            models = sorted(follower.models.values(), key=lambda served: corpora.index(served.corpus))
            named = [_named(served, default_corpus=corpora[0]) for served in _real_first(models)]
            self.by_alias[follower.alias].served = {served.domain: served for served in named}
            follower.remember()


def _no_holder(alias: str, corpora: list[str]) -> str:
    of_corpora = f" of {' or '.join(corpora)}" if corpora else ""
    return f"no model{of_corpora} has the alias {alias!r}. See `python -m platform.models list`."


def _real_first(models: Iterable[Served]) -> list[Served]:
    return sorted(models, key=lambda served: served.is_synthetic)


def _named(served: Served, default_corpus: str) -> Served:
    if served.corpus == default_corpus:
        return served
    return replace(served, domain=f"{served.corpus}.{served.domain}")


def open_catalogue(settings: Settings, device: str = "cpu", ledger: Ledger | None = None) -> Catalogue:
    """The models of some folders, or else of the registry. The replicas of one server share a `ledger`."""
    if not settings.models:
        return RegistryCatalogue(settings, device, ledger)
    return _of_folders(_real_first(Served.load(folder, device=device) for folder in settings.models))


def _of_folders(models: Iterable[Served]) -> Catalogue:
    """A domain's first folder has no alias. Each later one has its own name as its alias."""
    groups = defaultdict[str, list[Served]](list)
    for served in models:
        is_later = any(other.domain == served.domain for other in groups[""])
        groups[served.folder.name if is_later else ""].append(served)
    first, *others = [Catalogue(group, alias) for alias, group in groups.items()]
    first.by_alias |= {other.alias: other for other in others}
    return first
