"""The models that a replica serves, and how they follow the registry."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import arcsweep
from arcsweep.corpora import match_domain
from arcsweep.errors import InputError, unknown_name
from arcsweep.family import WordMapping, uses_encoder
from arcsweep.files import digest, folder_hash, replacing
from arcsweep.model import Model
from arcsweep.unseen import TrainingWords
from platform.serve.settings import Settings
from platform.store.home import Home

if TYPE_CHECKING:
    from platform.store.registry import Registry

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Served:
    """A model that has parsed a text, so that it is known to work and no request waits for its first use."""

    domain: str
    version: str
    folder: Path
    model: Model
    unmapped: Model  # The same object if there is no mapper.

    @classmethod
    def load(cls, folder: Path, domain: str = "", version: str = "", device: str = "cpu") -> Self:
        """A model from outside the registry is known by its manifest's domain, and by its folder's name and hash."""
        model = unmapped = arcsweep.load(folder, device)
        if isinstance(model.parser, WordMapping) and _maps_words(model.parser, model.vectors.keys):
            unmapped = replace(model, parser=model.parser.unmapped())
        for variant in (model, unmapped):
            variant.parse_text("Here is one sentence, with a comma. And it's followed by another!")
        domain = domain or model.manifest.domain or folder.name
        return cls(domain, version or f"{folder.name}@{folder_hash(folder)[:12]}", folder, model, unmapped)

    @cached_property
    def is_slow(self) -> bool:
        return uses_encoder(self.model.manifest.family)

    @cached_property
    def training_words(self) -> TrainingWords:
        return TrainingWords(self.model)


def _maps_words(parser: WordMapping, pretrained: list[str]) -> bool:
    """Whether any of the rarest pretrained words that training did not see gets a mapped vector."""
    seen = set(parser.vocabulary())
    return "mapped" in parser.embed([word for word in pretrained if word not in seen][-100:])[1].tolist()


class Catalogue:
    """Each domain's model. `served` is replaced whole, never changed, so requests read it without a lock.

    A server's first catalogue holds those of its other aliases.
    """

    def __init__(self, models: Iterable[Served] = (), alias: str = "") -> None:
        self.alias, self.by_alias = alias, {alias: self}
        self.served: dict[str, Served] = {}
        self.problems: list[str] = []
        for served in models:
            if other := self.served.get(served.domain):
                raise InputError(f"{other.folder} and {served.folder} are both for {served.domain}. Rename one.")
            self.served[served.domain] = served

    def find(self, domain: str | None, alias: str | None = None) -> Served:
        """The first domain and the first alias are the defaults."""
        if alias and alias not in self.by_alias:
            unknown = unknown_name("alias", alias, filter(None, self.by_alias))
            raise InputError(f"{unknown} A server has only the aliases that it was started with.")
        served = self.by_alias[alias or self.alias].served
        return served.get(domain or next(iter(served))) or served[match_domain(str(domain), served)]

    def listed(self) -> list[tuple[str, Served]]:
        """Every model, with its alias."""
        return [(alias, served) for alias, one in self.by_alias.items() for served in one.served.values()]

    @property
    def all_problems(self) -> list[str]:
        return list(dict.fromkeys(problem for one in self.by_alias.values() for problem in one.problems))


class RegistryCatalogue(Catalogue):
    """The holders of one alias. Whatever goes wrong in the registry, the last model that worked stays."""

    def __init__(self, settings: Settings, device: str = "cpu", alias: str = "") -> None:
        super().__init__(alias=alias or settings.aliases[0])
        self._settings, self._home, self._device = settings, Home.at(settings.home), device
        # What was served last. From it a new replica serves what the others do while the registry cannot help.
        name = digest(settings.tracking_uri, settings.corpus, self.alias)
        self._record = self._home.cache / "served" / f"{name}.json"
        self.served, self.problems = self._follow_aliases()
        if self.problems and self._record.exists():
            for domain, (version, folder) in json.loads(self._record.read_bytes()).items():
                with suppress(InputError):  # The version may have been pruned since.
                    self.served[domain] = self.served.get(domain) or Served.load(Path(folder), domain, version, device)
            self.served = dict(sorted(self.served.items()))
        if not self.served:
            raise InputError(
                " ".join(self.problems)
                or f"no model of {settings.corpus} has the alias {self.alias!r}. See `python -m platform.models list`."
            )
        self._remember()

    def refresh(self) -> None:
        """Load whatever has changed, then swap it in. Requests under way finish on the model that they began with."""
        served, problems = self._follow_aliases()
        changed = [new for domain, new in served.items() if new is not self.served.get(domain)]
        for new in changed:
            log.info("Now serving %s for %s.", new.version, new.domain)
        if _kinds(problems) - _kinds(self.problems):
            log.warning("Keeping the models that work. %s", " ".join(problems))
        elif self.problems and not problems:
            log.info("Following the registry again.")
        self.served, self.problems = served, problems
        if changed:
            self._remember()

    @cached_property
    def _registry(self) -> "Registry":
        from platform.store.registry import Registry  # MLflow loads slowly, and folders need none of it.

        return Registry.open(self._home, self._settings.tracking_uri)

    def _follow_aliases(self) -> tuple[dict[str, Served], list[str]]:
        """What to serve now, and each reason why that is not what the registry says."""
        served, problems, alias = dict(self.served), [], self.alias
        try:
            models = self._registry.models(self._settings.corpus)
        except Exception as error:  # Each kind of store fails in its own ways.
            return served, [f"The registry cannot be read: {_cause(error)}"]
        wanted = {
            domain: f"models:/{model.name}/{model.aliases[alias]}"
            for domain, model in models.items()
            if alias in model.aliases
        }
        problems += [f"No version for {domain} has the alias {alias}." for domain in served if domain not in wanted]
        for domain, uri in wanted.items():
            if domain not in served or served[domain].version != uri:
                try:
                    folder = self._registry.folder(self._registry.resolve(uri))
                    served[domain] = Served.load(folder, domain, uri, self._device)
                except Exception as error:  # A damaged model can raise anything.
                    problems.append(f"{uri} will not load: {_cause(error)}")
        return dict(sorted(served.items())), problems

    def _remember(self) -> None:
        entries = {domain: (served.version, str(served.folder)) for domain, served in self.served.items()}
        with suppress(OSError), replacing(self._record) as partial:  # A full disk must not stop a swap.
            partial.write_text(json.dumps(entries), encoding="utf-8")


def _cause(error: Exception) -> str:
    """Clients see problems, so a user and password in the store's address are left out."""
    return re.sub(r"://[^/\s]*@", "://", str(error))


def _kinds(problems: list[str]) -> set[str]:
    """Without their causes, whose wording can change at every try."""
    return {problem.partition(": ")[0] for problem in problems}


def open_catalogue(settings: Settings, device: str = "cpu") -> Catalogue:
    catalogues = _of_folders(Served.load(folder, device=device) for folder in settings.models)
    first, *others = catalogues or [RegistryCatalogue(settings, device, alias) for alias in settings.aliases]
    first.by_alias |= {other.alias: other for other in others}
    return first


def _of_folders(models: Iterable[Served]) -> list[Catalogue]:
    """A domain's first folder has no alias. Each later one has its own name as its alias."""
    groups = defaultdict[str, list[Served]](list)
    for served in models:
        is_later = any(other.domain == served.domain for other in groups[""])
        groups[served.folder.name if is_later else ""].append(served)
    return [Catalogue(group, alias) for alias, group in groups.items()]
