"""The model registry: one MLflow model for each corpus and domain, with aliases on its versions."""

import json
import logging
import time
import warnings
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self
from unittest.mock import patch

import mlflow
from filelock import BaseFileLock, FileLock
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri

import arcsweep
from arcsweep.corpora.names import match_domain
from arcsweep.corpora.ud import PREFIX
from arcsweep.errors import InputError, unknown_name
from arcsweep.files.arrays import Arrays, as_folder
from arcsweep.files.hashes import digest
from arcsweep.files.writing import replacing
from arcsweep.model import Model
from arcsweep.model.manifest import Manifest
from platform.cluster.scratch import reclaim_scratch, scratch
from platform.store.home import Home
from platform.store.pages import NOTE, version_description
from platform.store.tracking import create_model, every_page, locked, open_store, reopened, search_runs, store_uri

CHAMPION = "champion"
BEST_MAPPER = "best-mapper"
FASTEST = "fastest"
KEEPS_ARCS = "keeps-arcs"
ALIASES = (CHAMPION, FASTEST, BEST_MAPPER, KEEPS_ARCS)
ABANDONED_SECONDS = 3600
SERVED_SECONDS = 24 * 3600  # For so long after a server has marked a version, it is taken to be still served.
_SERVED_TAG = "arcsweep.served"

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
    database: Path | None  # The home's SQLite file, if that is the store.

    @classmethod
    def open(cls, home: Home, uri: str | None, create: bool = False) -> Self:
        is_own = store_uri(home, uri) == store_uri(home, None)
        return cls(home, *open_store(home, uri, create), home.database if is_own else None)

    def models(self, corpus: str | None) -> dict[str, RegisteredModel]:
        """Each domain's model, for a corpus or for the corpus of the latest sweep that registered any.

        A synthetic corpus is the default only in a store that has no other.
        """
        found = list(every_page(partial(self.client.search_registered_models, "tags.`arcsweep.corpus` != ''")))
        if not found:
            raise InputError(
                "no sweep has registered a model in this store. Run `python -m platform.sweep --domain all`."
            )
        if corpus is None:
            real = self.real_models()
            defaults = [model for model in found if model.name in real] or found
            corpus = max(defaults, key=self._last_swept).tags["arcsweep.corpus"]
            log.info("Using the corpus of the latest sweep, %s.", corpus)
        corpus = corpus.removeprefix(PREFIX)
        chosen = {model.tags["arcsweep.domain"]: model for model in found if model.tags["arcsweep.corpus"] == corpus}
        if not chosen:
            raise unknown_name("corpus", corpus, sorted({model.tags["arcsweep.corpus"] for model in found}))
        return chosen

    def real_models(self) -> set[str]:
        """The names of the models that have a version which was trained on real text."""
        versions = every_page(partial(self.client.search_model_versions, "tags.synthetic = 'false'"))
        return {version.name for version in versions}

    def _last_swept(self, model: RegisteredModel) -> int:
        """MLflow's own time of the last update also moves when a version is deleted. Earlier releases set no tag."""
        swept = model.tags.get("arcsweep.swept")
        return int(swept or max((one.creation_timestamp for one in self.versions(model.name)), default=0))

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
            raise InputError(f"{uri}: {error.message.rstrip('.')}. See `python -m platform.models list`.") from None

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

    def manifest(self, version: ModelVersion) -> Manifest:
        """A version's manifest. No other file of it is fetched."""
        location = self.client.get_model_version_download_uri(version.name, version.version)
        with TemporaryDirectory() as folder:
            path = get_artifact_repository(location).download_artifacts("artifacts/model/manifest.json", folder)
            return Manifest.model_validate_json(Path(path).read_bytes())

    def load(self, version: ModelVersion, device: str = "cpu") -> Model:
        return arcsweep.load(self.folder(version), device)

    def register(self, manifest: Manifest, files: Arrays, run_id: str, card: str) -> ModelVersion:
        """Add a version that holds no alias yet. A run's model is registered again only if it has new scores."""
        name = model_name(manifest.corpus, manifest.domain)
        create_model(self.client, name, {"arcsweep.corpus": manifest.corpus, "arcsweep.domain": manifest.domain})
        self.client.set_registered_model_tag(name, "arcsweep.swept", int(time.time() * 1000))
        tags = {
            f"{split}_{metric}": f"{score:.2f}"
            for split, scores in manifest.scores.items()
            for metric, score in scores.items()
        }
        tags |= {"family": manifest.family, "synthetic": str(manifest.synthetic).lower()}
        tags["gold_tags"] = str(manifest.config.get("gold_tags", False)).lower()
        tags |= {"model_labelled": "true"} if "model_labelled" in manifest.config else {}
        if earlier := [one for one in self.versions(name) if one.run_id == run_id and tags.items() <= one.tags.items()]:
            return self._described(earlier[-1], manifest, card)
        for split, margins in manifest.margins.items():
            tags |= {f"{split}_{metric}_margin": f"{margins[metric]:.2f}" for metric in ("uas", "las")}
            tags[f"{split}_sentences"] = f"{margins['sentences']:.0f}"
        tags |= {key: manifest.data[key] for key in ("dev_set", "test_set") if key in manifest.data}
        tags |= {"parent": manifest.parent["model"]} if manifest.parent else {}
        # MLflow makes temporary copies of its own, which must be reclaimed after a kill too.
        with self._registering(), scratch() as temporary, patch("tempfile.tempdir", str(temporary)):
            # It warns that it cannot check the wrapper's input, which the wrapper does itself, and overrides filters.
            with as_folder(files) as folder, reopened(self.client, run_id), warnings.catch_warnings(record=True):
                logged = mlflow.pyfunc.log_model(
                    name=manifest.domain,
                    python_model=str(Path(__file__).with_name("pyfunc.py")),
                    artifacts={"model": str(folder.rename(temporary / "model"))},
                    pip_requirements=[f"arcsweep=={arcsweep.__version__}"],
                )
            version = self.client.create_model_version(name, logged.model_uri, run_id, tags, model_id=logged.model_id)
        return self._described(version, manifest, card)

    def _described(self, version: ModelVersion, manifest: Manifest, card: str) -> ModelVersion:
        """Give a version and its logged model their description and their link, but keep what a user wrote."""
        text = version_description(manifest, str(version.version), card)
        link = json.dumps([{"name": version.name, "version": str(version.version)}])
        with suppress(MlflowException):  # A user may have deleted the logged model, which leaves its files.
            logged = self.client.get_logged_model(str(version.source).removeprefix("models:/"))
            self.client.set_logged_model_tags(logged.model_id, {"mlflow.modelVersions": link, NOTE: text} | logged.tags)
        if version.description and version.description != card:  # Earlier releases gave it the card alone.
            return version
        return self.client.update_model_version(version.name, version.version, text)

    def _registering(self) -> BaseFileLock:
        return FileLock(self.home.root / "registering.lock")

    def reclaim(self, own_runs: Container[str] = ()) -> int:
        """Delete the files that killed sweeps logged but never registered, and return how many models that was.

        On a server another machine may be registering one now. So there it must be old, or from one of `own_runs`.
        """
        reclaim_scratch()
        with self._registering():
            models, count = list(every_page(partial(self.client.search_logged_models, [self.experiment]))), 0
            sources = {version.source for version in every_page(self.client.search_model_versions)}
            for model in (one for one in models if one.model_uri not in sources and one.source_run_id):
                runs = search_runs(self.client, self.experiment, f"run_id = '{model.source_run_id}'")
                is_ours = any(f"dev/{model.name}/uas" in run.data.metrics for run in runs)
                is_old = model.creation_timestamp / 1000 < time.time() - ABANDONED_SECONDS
                if is_ours and (is_old or model.source_run_id in own_runs or self.database):
                    self._delete_logged(model.model_id, model.artifact_location)
                    count += 1
        return count

    def challenge(self, version: ModelVersion, alias: str, beats: Callable[[ModelVersion], bool]) -> bool:
        """Move an alias to a version that `beats` its holder. If another sweep moves it first, meet the new holder."""
        while True:
            holder = self.holder(version.name, alias)
            if holder and uri_of(holder) == uri_of(version):
                return True
            if holder and holder.run_id != version.run_id and not beats(holder):
                return False
            if self.promote_over(holder, version, alias):
                return True

    def earlier_holders(self, name: str, alias: str) -> list[str]:
        """The numbers of the versions that held an alias before, the latest last."""
        return list(json.loads(self.client.get_registered_model(name).tags.get(f"arcsweep.before.{alias}", "[]")))

    def previous_holder(self, name: str, alias: str) -> ModelVersion | None:
        """The version that a rollback returns to: the latest earlier holder that still exists."""
        versions = {str(version.version): version for version in self.versions(name)}
        existing = [number for number in self.earlier_holders(name, alias) if number in versions]
        return versions[existing[-1]] if existing else None

    def promote(self, version: ModelVersion, alias: str) -> None:
        """Move an alias because a person asks for it, whatever the scores."""
        self.load(version)  # An alias never points to a model that will not load.
        self.challenge(version, alias, beats=lambda holder: True)
        self._mark_promoted_by_hand(version, alias)

    def is_promoted_by_hand(self, version: ModelVersion, alias: str) -> bool:
        """Whether this is the version that `promote` or `roll_back` last gave the alias to."""
        tags = self.client.get_registered_model(version.name).tags
        return bool(tags.get(f"arcsweep.promoted.{alias}") == str(version.version))

    def _mark_promoted_by_hand(self, version: ModelVersion, alias: str) -> None:
        self.client.set_registered_model_tag(version.name, f"arcsweep.promoted.{alias}", str(version.version))

    def promote_over(self, holder: ModelVersion | None, version: ModelVersion, alias: str) -> bool:
        """Move an alias, unless its holder is no longer this one."""
        with locked(self.client, version.name):
            present = self.holder(version.name, alias)
            if (present and uri_of(present)) != (holder and uri_of(holder)):
                return False
            displaced = [str(holder.version)] if holder and uri_of(holder) != uri_of(version) else []
            self._move(version, alias, self.earlier_holders(version.name, alias) + displaced)
        return True

    def roll_back(self, name: str, alias: str) -> ModelVersion:
        """Give an alias back to the latest earlier holder that still exists."""
        previous = self.previous_holder(name, alias)
        if not previous:
            raise InputError(f"no earlier version of {name} held the alias {alias}. Pick one with `promote`.")
        self.load(previous)
        earlier = self.earlier_holders(name, alias)
        last_turn = max(turn for turn, number in enumerate(earlier) if number == str(previous.version))
        with locked(self.client, name):
            self._move(previous, alias, earlier[:last_turn])  # The holders after it have been deleted.
        self._mark_promoted_by_hand(previous, alias)
        return previous

    def _move(self, version: ModelVersion, alias: str, earlier: list[str]) -> None:
        self.client.set_registered_model_alias(version.name, alias, version.version)
        self.client.set_registered_model_tag(version.name, f"arcsweep.before.{alias}", json.dumps(earlier[-100:]))

    def mark_served(self, version: ModelVersion) -> None:
        """Note that a server still serves this version, though its alias has moved on."""
        self.client.set_model_version_tag(version.name, version.version, _SERVED_TAG, str(int(time.time())))

    def reasons_to_keep(self, model: RegisteredModel) -> dict[str, str]:
        """The versions without which a server, a rollback or a resumed sweep would fail. Each number has its reason."""
        reasons = {
            str(version.version): "a server has served it within a day, in place of a newer version"
            for version in self.versions(model.name)
            if time.time() - int(version.tags.get(_SERVED_TAG, 0)) < SERVED_SECONDS
        }
        for option, param in {"--from": "parent", "--teacher": "teacher"}.items():
            prefix = f"models:/{model.name}/"
            for run in search_runs(self.client, self.experiment, f"params.{param} LIKE '{prefix}%'"):
                if (uri := run.data.params[param]).startswith(prefix):  # In LIKE, a name's `_` matches any character.
                    sweep = run.data.tags["arcsweep.sweep"]
                    reasons[uri.removeprefix(prefix)] = f"sweep {sweep} has it as {option}, and needs it to be resumed"
        for alias in model.aliases:
            if previous := self.previous_holder(model.name, alias):
                reasons[str(previous.version)] = f"a rollback of {alias} returns to it"
        return reasons

    def delete(self, version: ModelVersion) -> None:
        """Remove a version and its files."""
        location = self.client.get_model_version_download_uri(version.name, version.version)
        self.client.delete_model_version(version.name, version.version)
        self._delete_logged(str(version.source).removeprefix("models:/"), location)

    def _delete_logged(self, model_id: str, location: str) -> None:
        get_artifact_repository(location).delete_artifacts()
        with suppress(OSError):  # MLflow leaves this empty, if the files were in the home.
            (self.home.artifacts / "models" / model_id).rmdir()
        self.client.delete_logged_model(model_id)
