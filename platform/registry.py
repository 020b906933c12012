"""The model registry: one MLflow model for each corpus and domain, with aliases on its versions."""

import json
import logging
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import mlflow
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri

import arcsweep
from arcsweep.corpora import match_domain
from arcsweep.errors import InputError, unknown_name
from arcsweep.family import keeps_arcs
from arcsweep.files import digest, replacing
from arcsweep.model import Model
from platform.home import Home
from platform.tracking import create_model, locked, open_store

CHAMPION = "champion"
BEST_MAPPER = "best-mapper"
KEEPS_ARCS = "keeps-arcs"
# Each alias goes to the best model of the families that it admits.
ALIASES: dict[str, Callable[[str], bool]] = {
    CHAMPION: lambda family: True,
    BEST_MAPPER: lambda family: family == "transition",
    KEEPS_ARCS: keeps_arcs,
}

log = logging.getLogger(__name__)


def model_name(corpus: str, domain: str) -> str:
    return f"{corpus}.{domain}"


def uri_of(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


@dataclass(frozen=True)
class Registry:
    home: Home
    client: MlflowClient
    experiment: str

    @classmethod
    def open(cls, home: Home, uri: str | None, create: bool = False) -> Self:
        return cls(home, *open_store(home, uri, create))

    def models(self, corpus: str | None) -> dict[str, RegisteredModel]:
        """Each domain's model, for a corpus or for the corpus of the latest sweep that registered any."""
        found = list(page := self.client.search_registered_models(filter_string="tags.`arcsweep.corpus` != ''"))
        while page.token:
            found += (
                page := self.client.search_registered_models("tags.`arcsweep.corpus` != ''", page_token=page.token)
            )
        if not found:
            raise InputError(
                "no sweep has registered a model in this store. Run `python -m platform.sweep --domain all`."
            )
        if corpus is None:
            corpus = max(found, key=lambda model: model.last_updated_timestamp).tags["arcsweep.corpus"]
            log.info("Using the corpus of the latest sweep, %s.", corpus)
        chosen = {model.tags["arcsweep.domain"]: model for model in found if model.tags["arcsweep.corpus"] == corpus}
        if not chosen:
            raise unknown_name("corpus", corpus, sorted({model.tags["arcsweep.corpus"] for model in found}))
        return chosen

    def find(self, corpus: str | None, domain: str | None) -> RegisteredModel:
        """A corpus with one domain needs none named."""
        models = self.models(corpus)
        if domain is None and len(models) > 1:
            raise InputError(f"name a domain with --domain. Choose from: {', '.join(models)}.")
        return models[match_domain(domain or next(iter(models)), models)]

    def versions(self, name: str) -> list[ModelVersion]:
        """Oldest first."""
        return sorted(self.client.search_model_versions(f"name = '{name}'"), key=lambda version: int(version.version))

    def holder(self, name: str, alias: str) -> ModelVersion | None:
        number = self.client.get_registered_model(name).aliases.get(alias)
        return self.client.get_model_version(name, str(number)) if number else None

    def resolve(self, uri: str) -> ModelVersion:
        """The version that `models:/NAME/NUMBER` or `models:/NAME@ALIAS` means."""
        name, _, alias = uri.removeprefix("models:/").partition("@")
        name, _, number = name.partition("/")
        try:
            return (
                self.client.get_model_version_by_alias(name, alias)
                if alias
                else self.client.get_model_version(name, number)
            )
        except MlflowException as error:
            raise InputError(f"{uri}: {error.message} See `python -m platform.models list`.") from None

    def folder(self, version: ModelVersion) -> Path:
        """A version's model folder on this machine. One in a remote store is downloaded to the cache."""
        location = self.client.get_model_version_download_uri(version.name, version.version)
        if is_local_uri(location, is_tracking_or_registry_uri=False):
            return Path(local_file_uri_to_path(location), "artifacts", "model")
        cached = self.home.cache / "models" / digest(location)
        if not cached.exists():
            with replacing(cached, shared=True) as partial:
                partial.mkdir()
                get_artifact_repository(location).download_artifacts("artifacts/model", str(partial))
        return cached / "artifacts" / "model"

    def load(self, version: ModelVersion, device: str = "cpu") -> Model:
        return arcsweep.load(self.folder(version), device)

    def register(self, model: Model, run_id: str) -> ModelVersion:
        """Add a version that holds no alias yet. A run's model is registered again only if it has new scores."""
        manifest = model.manifest
        name = model_name(manifest.corpus, manifest.domain)
        create_model(self.client, name, {"arcsweep.corpus": manifest.corpus, "arcsweep.domain": manifest.domain})
        tags = {
            f"{split}_{metric}": f"{score:.2f}"
            for split, scores in manifest.scores.items()
            for metric, score in scores.items()
        }
        tags |= {"family": manifest.family, "synthetic": str(manifest.synthetic).lower()}
        tags["gold_tags"] = str(manifest.config.get("gold_tags", False)).lower()
        if added := manifest.config.get("model_labelled"):
            tags["model_labelled"] = "true"
        if earlier := [one for one in self.versions(name) if one.run_id == run_id and tags.items() <= one.tags.items()]:
            return earlier[-1]
        with tempfile.TemporaryDirectory() as scratch, mlflow.start_run(run_id):
            model.save(Path(scratch, "model"))
            logged = mlflow.pyfunc.log_model(
                name=manifest.domain,
                python_model=str(Path(__file__).with_name("pyfunc.py")),
                artifacts={"model": str(Path(scratch, "model"))},
                pip_requirements=[f"arcsweep=={arcsweep.__version__}"],
            )
        terms = "; ".join(f"{source} ({licence})" for source, licence in manifest.licences.items())
        card = f"A {manifest.family} parser for {manifest.domain}. Trained on: {terms}."
        if added:
            card += (
                f" {added['sentences']:,} of its training trees are model-labelled, by a biaffine parser over "
                f"{added['encoder']}. That is outside the papers' setting."
            )
        return self.client.create_model_version(
            name, logged.model_uri, run_id, tags, description=card, model_id=logged.model_id
        )

    def earlier_holders(self, name: str, alias: str) -> list[str]:
        """The numbers of the versions that held an alias before, the latest last."""
        return list(json.loads(self.client.get_registered_model(name).tags.get(f"arcsweep.before.{alias}", "[]")))

    def promote(self, version: ModelVersion, alias: str) -> None:
        while not self.promote_over(self.holder(version.name, alias), version, alias):
            pass

    def promote_over(self, holder: ModelVersion | None, version: ModelVersion, alias: str) -> bool:
        """Move an alias, unless its holder is no longer this one."""
        self.load(version)  # An alias never points to a model that will not load.
        with locked(self.client, version.name):
            present = self.holder(version.name, alias)
            if (present and uri_of(present)) != (holder and uri_of(holder)):
                return False
            displaced = [str(holder.version)] if holder and uri_of(holder) != uri_of(version) else []
            self._move(version, alias, self.earlier_holders(version.name, alias) + displaced)
        return True

    def roll_back(self, name: str, alias: str) -> ModelVersion:
        """Give an alias back to the latest earlier holder that still exists."""
        versions = {str(version.version): version for version in self.versions(name)}
        earlier = [number for number in self.earlier_holders(name, alias) if number in versions]
        if not earlier:
            raise InputError(f"no earlier version of {name} held the alias {alias}. Pick one with `promote`.")
        self.load(versions[earlier[-1]])
        with locked(self.client, name):
            self._move(versions[earlier[-1]], alias, earlier[:-1])
        return versions[earlier[-1]]

    def _move(self, version: ModelVersion, alias: str, earlier: list[str]) -> None:
        self.client.set_registered_model_alias(version.name, alias, version.version)
        self.client.set_registered_model_tag(version.name, f"arcsweep.before.{alias}", json.dumps(earlier[-100:]))

    def delete(self, version: ModelVersion) -> None:
        """Remove a version and its files."""
        location = self.client.get_model_version_download_uri(version.name, version.version)
        self.client.delete_model_version(version.name, version.version)
        self.client.delete_logged_model(str(version.source).removeprefix("models:/"))
        get_artifact_repository(location).delete_artifacts()
