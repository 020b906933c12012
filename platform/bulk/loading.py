"""Finds and loads the models that `parse` was asked for."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import arcsweep
from arcsweep.annotation.provenance import SYNTHETIC_WARNING
from arcsweep.corpora.names import match_domain
from arcsweep.errors import InputError
from arcsweep.family import any_of_families_with, capabilities
from arcsweep.files.paths import expanded
from arcsweep.lexicon import Lexicon
from arcsweep.model import Model
from arcsweep.pipeline.documents import DEFAULT
from platform.store.home import Home

log = logging.getLogger(__name__)


class LoadedModels(NamedTuple):
    """The models of one run, by domain. The key `DEFAULT` is for texts that name no domain."""

    models: dict[str, Model]
    folders: dict[str, Path]  # Where each was loaded from.
    lexicon: Lexicon | None = None  # What each was given once it was loaded.

    def with_lexicon(self, lexicon: Lexicon) -> "LoadedModels":
        """Give every model a lexicon. Domains that shared a model still do."""
        by_folder = {self.folders[domain]: model for domain, model in self.models.items()}
        by_folder = {folder: model.with_lexicon(lexicon) for folder, model in by_folder.items()}
        models = {domain: by_folder[folder] for domain, folder in self.folders.items()}
        return LoadedModels(models, self.folders, lexicon)


@dataclass(frozen=True)
class ModelChoice:
    """The options of `parse` that say which models to use.

    Attributes:
        model: A model folder or a `models:/` URI. Without it, `corpus`, `domain` and `alias` name a registered model.
        every_domain: Whether each of the corpus's domains needs its model, because each row names its own.
    """

    model: str | None
    corpus: str | None
    domain: str | None
    alias: str
    every_domain: bool
    home: Path
    tracking_uri: str | None

    def __post_init__(self) -> None:
        if self.model and (self.domain or self.corpus):
            raise InputError("--model names the model itself. Leave out --domain and --corpus.")
        if self.model and self.every_domain:
            raise InputError("--domain-column picks among a corpus's registered models. Leave out --model.")

    def load(self, device: str, must_keep_arcs: bool) -> LoadedModels:
        """Load the models. Domains that have the same folder share one."""
        if self.model and not self.model.startswith("models:/"):
            folders = {DEFAULT: expanded(self.model)}
            registered_remedy = None
        else:
            folders, registered_remedy = self._find_registered()

        by_folder = {}
        for folder in dict.fromkeys(folders.values()):
            model = arcsweep.load(folder, device)
            family = model.manifest.family
            if must_keep_arcs and not capabilities(family).keeps_arcs:
                raise InputError(f"this {family} model cannot keep arcs. {registered_remedy or _training_remedy()}")
            by_folder[folder] = model
        if any(model.manifest.synthetic for model in by_folder.values()):
            log.warning(SYNTHETIC_WARNING)
        return LoadedModels({domain: by_folder[folder] for domain, folder in folders.items()}, folders)

    def _find_registered(self) -> tuple[dict[str, Path], str | None]:
        """Return each domain's folder, and a sentence that names a registered model that keeps arcs, if one does."""
        from platform.store.registry import KEEPS_ARCS, Registry, uri_of  # MLflow loads slowly.

        registry = Registry.open(Home.at(self.home), self.tracking_uri)
        if self.every_domain:
            registered = registry.models(self.corpus)
            uris = {domain: f"models:/{model.name}@{self.alias}" for domain, model in registered.items()}
            if self.domain:
                uris[DEFAULT] = uris[match_domain(self.domain, uris)]
        elif self.model:
            uris = {DEFAULT: self.model}
        else:
            uris = {DEFAULT: f"models:/{registry.find(self.corpus, self.domain).name}@{self.alias}"}
        versions = {domain: registry.resolve(uri) for domain, uri in uris.items()}

        first_version = next(iter(versions.values()))
        keeper = registry.holder(first_version.name, KEEPS_ARCS)
        remedy = f"{uri_of(keeper)} can: use --alias {KEEPS_ARCS}." if keeper else None
        return {domain: registry.folder(version) for domain, version in versions.items()}, remedy


def _training_remedy() -> str:
    families = any_of_families_with("keeps_arcs")
    return f"A {families} model can: train one with `python -m platform.sweep --task FAMILY`."
