"""Finds and loads models in the registry, which has one MLflow model for each corpus and domain.

`registration.py` adds versions, `aliases.py` moves the aliases on them, and `pruning.py` deletes them.
"""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

import arcsweep
from arcsweep.corpora.names import match_domain
from arcsweep.corpora.ud import PREFIX, without_release
from arcsweep.errors import InputError, unknown_name
from arcsweep.files.hashes import digest
from arcsweep.files.writing import replacing
from arcsweep.model import Model
from arcsweep.model.manifest import Manifest
from platform.store.artifacts import local_path
from platform.store.home import Home
from platform.store.tracking import every_page, is_own_store, open_store
from platform.store.tracking_formats import last_swept

CHAMPION = "champion"
BEST_MAPPER = "best-mapper"
FASTEST = "fastest"
KEEPS_ARCS = "keeps-arcs"
ALIASES = (CHAMPION, FASTEST, BEST_MAPPER, KEEPS_ARCS)

CORPUS_TAG = "arcsweep.corpus"
DOMAIN_TAG = "arcsweep.domain"
_MODEL_FOLDER = "artifacts/model"  # Where a version keeps our model folder, beside MLflow's wrapper.

log = logging.getLogger(__name__)


def model_name(corpus: str, domain: str) -> str:
    """Return the name of the registered model for a corpus's domain."""
    return f"{corpus}.{domain}"


def uri_of(version: ModelVersion) -> str:
    """Return `models:/NAME/NUMBER`."""
    return f"models:/{version.name}/{version.version}"


@dataclass(frozen=True)
class Registry:
    """An open MLflow store.

    Attributes:
        home: The home folder, in whose cache remote models are kept.
        client: MLflow's client for the store.
        experiment: The id of the experiment that holds all sweeps' runs.
        database: The home's SQLite file, if that is the store.
    """

    home: Home
    client: MlflowClient
    experiment: str
    database: Path | None

    @classmethod
    def open(cls, home: Home, uri: str | None, create: bool = False) -> Self:
        """Open the store at a tracking URI, or with None the home's own, which `create` allows to be new."""
        client, experiment = open_store(home, uri, create)
        return cls(home, client, experiment, home.database if is_own_store(home, uri) else None)

    def all_models(self) -> list[RegisteredModel]:
        """Return the models that sweeps have registered, of every corpus."""
        return list(every_page(partial(self.client.search_registered_models, f"tags.`{CORPUS_TAG}` != ''")))

    def models(self, corpus: str | None) -> dict[str, RegisteredModel]:
        """Return each domain's model, for a corpus or for the corpus of the latest sweep that registered any."""
        models = self.all_models()
        if not models:
            raise InputError(
                "no sweep has registered a model in this store. Run `python -m platform.sweep --domain all`."
            )
        if corpus is None:
            corpus = self._latest_corpus(models)
            log.info("Using the corpus of the latest sweep, %s.", corpus)
        corpus = without_release(corpus.removeprefix(PREFIX))
        by_domain = {model.tags[DOMAIN_TAG]: model for model in models if model.tags[CORPUS_TAG] == corpus}
        if not by_domain:
            raise unknown_name("corpus", corpus, sorted({model.tags[CORPUS_TAG] for model in models}))
        return by_domain

    def real_models(self) -> set[str]:
        """Return the names of the models that have a version which was trained on real text."""
        versions = every_page(partial(self.client.search_model_versions, "tags.synthetic = 'false'"))
        return {version.name for version in versions}

    def find(self, corpus: str | None, domain: str | None) -> RegisteredModel:
        """Return the model of one domain. A corpus with only one domain needs none named."""
        models = self.models(corpus)
        if domain is None and len(models) > 1:
            raise InputError(f"name a domain with --domain. Choose from: {', '.join(models)}.")
        return models[match_domain(domain or next(iter(models)), models)]

    def versions(self, name: str) -> list[ModelVersion]:
        """Return a model's versions, oldest first."""
        return sorted(self.client.search_model_versions(f"name = '{name}'"), key=lambda version: int(version.version))

    def holder(self, name: str, alias: str) -> ModelVersion | None:
        """Return the version of a model that has an alias, if one has."""
        number = self.client.get_registered_model(name).aliases.get(alias)
        return self.client.get_model_version(name, str(number)) if number else None

    def resolve(self, uri: str) -> ModelVersion:
        """Return the version that `models:/NAME/NUMBER` or `models:/NAME@ALIAS` means."""
        name, _, alias = uri.removeprefix("models:/").partition("@")
        name, _, number = name.partition("/")
        try:
            if alias:
                return self.client.get_model_version_by_alias(name, alias)
            return self.client.get_model_version(name, number)
        except MlflowException as error:
            raise InputError(f"{uri}: {error.message.rstrip('.')}. See `python -m platform.models list`.") from None

    def location(self, version: ModelVersion) -> str:
        """Return the URI of a version's files in the artifact store."""
        return self.client.get_model_version_download_uri(version.name, version.version)

    def folder(self, version: ModelVersion) -> Path:
        """Return a version's model folder on this machine. One in a remote store is downloaded to the cache."""
        location = self.location(version)
        if local := local_path(location):
            return local / _MODEL_FOLDER
        cached = self.home.cache / "models" / digest(location)
        if not cached.exists():
            with replacing(cached, shared=True) as new:
                parent = (new / _MODEL_FOLDER).parent
                parent.mkdir(parents=True)
                download_artifacts(f"{location}/{_MODEL_FOLDER}", dst_path=str(parent))
        return cached / _MODEL_FOLDER

    def manifest(self, version: ModelVersion) -> Manifest:
        """Return a version's manifest. No other file of it is fetched."""
        with TemporaryDirectory() as scratch:
            path = download_artifacts(f"{self.location(version)}/{_MODEL_FOLDER}/manifest.json", dst_path=scratch)
            return Manifest.model_validate_json(Path(path).read_bytes())

    def load(self, version: ModelVersion, device: str = "cpu") -> Model:
        """Load a version's model onto a device."""
        return arcsweep.load(self.folder(version), device)

    def _latest_corpus(self, models: list[RegisteredModel]) -> str:
        """Return the corpus that was swept last. It is a synthetic one only in a store that has no other.

        MLflow's own time of a model's last update is of no use, since it also moves when a version is deleted.
        """
        real_names = self.real_models()
        real = [model for model in models if model.name in real_names]
        latest = max(real or models, key=lambda model: last_swept(model, self.versions))
        return str(latest.tags[CORPUS_TAG])
