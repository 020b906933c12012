"""The models that `--teacher` and `--from` name."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import arcsweep
from arcsweep.annotation.seen import Seen
from arcsweep.errors import InputError
from arcsweep.family import capabilities, families_with
from arcsweep.files.arrays import Arrays, read_folder
from arcsweep.files.hashes import digest, file_hash
from arcsweep.grammar import Grammar
from arcsweep.model import Model
from arcsweep.model.manifest import PARSER_FOLDER, Manifest
from arcsweep.nn.scripts import scripts_in
from arcsweep.nn.stored_encoders import Encoding
from arcsweep.parsers.ensemble.parser import EnsembleParser, member_folder
from arcsweep.tagger import Tagger
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.advice import Heads
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from platform.card import CARD_FILE
from platform.store.home import Home
from platform.sweep.spec.request import Request

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GivenModel:
    """A model that existed before the sweep, and is only read. The driver does not keep its parser, which is large."""

    # Its folder, or the URI of its version.
    name: str
    folder: Path
    manifest: Manifest
    # The hash of its files but the manifest and the card. One network's models for several domains have the same hash.
    digest: str
    # The sentences that it learnt from, or None if it has no record of them.
    seen: Seen | None

    def presuming(self, corpus_name: str, seen: Seen) -> Self:
        """Return the model as having learnt from `seen`, if it is of this corpus and has no record of its own."""
        if not self.seen and self.manifest.corpus == corpus_name:
            return replace(self, seen=seen)
        return self


@dataclass(frozen=True)
class Teacher(GivenModel):
    """The model of `--teacher`."""

    # Whether it predicts lemmas or features.
    inflects: bool
    # Its family, or the most demanding of its members' if it is an ensemble.
    network_family: str

    @classmethod
    def open(cls, home: Home, request: Request) -> Self:
        """Open the teacher of a request that names one."""
        given, model = _open(home, request, "--teacher", str(request.teacher))
        return cls(**vars(given), inflects=bool(model.morphology_columns), network_family=model.network_family)


@dataclass(frozen=True)
class Parent(GivenModel):
    """The model of `--from`, with the parts that a fine-tuned model inherits."""

    # The config of its parser.
    config: dict[str, Any]
    parser_folder: Path
    vectors: Vectors
    # Its tokeniser with no adviser, and the heads of any, which fit only its encoder as it is.
    tokeniser: Tokeniser
    heads: Heads | None
    tagger: Tagger | None
    grammar: Grammar
    # The scripts that its encoder has the pieces of, if it has an encoder that dropped any.
    scripts: frozenset[str] | None = None

    @classmethod
    def open(cls, home: Home, request: Request) -> Self | None:
        """Open the model of `--from`, if the request has one. Raise `InputError` if it cannot be fine-tuned."""
        if not request.parent:
            return None
        given, model = _open(home, request, "--from", request.parent)
        parser: Any = model.parser  # A parser that can be tuned has a `config`.
        parser_folder = given.folder / PARSER_FOLDER
        family = model.manifest.family
        if isinstance(parser, EnsembleParser):
            family = parser.families[0]
            log.info("--from: %s is an ensemble, so its best member is fine-tuned.", given.name)
            config = given.manifest.config.get("members", [{}])[0]
            given = replace(given, manifest=given.manifest.model_copy(update={"family": family, "config": config}))
            parser = parser.members[0]
            parser_folder = member_folder(parser_folder, 1)
        if not capabilities(family).can_be_tuned:
            able = ", ".join(families_with("can_be_tuned"))
            raise InputError(f"--from: {given.name} is a {family} model, and only these can be fine-tuned: {able}.")
        has_encoder = isinstance(parser, Encoding)  # If not, an ensemble's adviser reads another member's encoder.
        adviser = model.tokeniser.adviser if has_encoder else None
        return cls(
            **vars(given),
            config=parser.config.model_dump(),
            parser_folder=parser_folder,
            vectors=Vectors.none() if has_encoder else model.vectors,
            tokeniser=model.tokeniser.advised_by(None),
            heads=adviser.heads if adviser else None,
            tagger=model.tagger,
            grammar=model.grammar,
            scripts=parser.encoder.scripts if has_encoder else None,
        )

    def encoder_needed_for(self, banks: Iterable[Treebank]) -> str | None:
        """Name its pretrained encoder, if fine-tuning on these trees needs pieces that it dropped and that one has."""
        if self.scripts is None:
            return None
        is_covered = scripts_in(form for bank in banks for form in bank.forms.tolist()) <= self.scripts
        return None if is_covered else str(self.config["encoder"])

    def weights(self) -> Arrays:
        """Read the files of its parser."""
        return read_folder(self.parser_folder)


def _open(home: Home, request: Request, flag: str, name: str) -> tuple[GivenModel, Model]:
    try:
        name, folder = _locate(home, request, name)
        model = arcsweep.load(folder)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None
    return GivenModel(name, folder, model.manifest, _digest_of_parts(folder), model.seen), model


def _locate(home: Home, request: Request, name: str) -> tuple[str, Path]:
    """Return a model's name, with any alias replaced by its version, and its folder."""
    if not name.startswith("models:/"):
        return name, Path(name)
    from platform.store.registry import Registry, uri_of  # MLflow loads slowly.

    registry = Registry.open(home, request.tracking_uri)
    version = registry.resolve(name)
    return uri_of(version), registry.folder(version)


def _digest_of_parts(folder: Path) -> str:
    descriptions = folder / "manifest.json", folder / CARD_FILE
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path not in descriptions)
    return digest([file_hash(path) for path in files])
