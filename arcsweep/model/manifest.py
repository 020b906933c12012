"""A model's manifest, and the names of the files in its folder."""

from typing import Any, Self

from pydantic import BaseModel, model_validator

from arcsweep.family import most_demanding
from arcsweep.model.calibration import UNCHANGED, Calibration
from arcsweep.model.upgrade import FORMAT, upgrade_manifest
from arcsweep.vectors import Vectors

ADVISER_FILE = "adviser.safetensors"
ENHANCER_FILE = "enhanced.json"
LEXICON_FILE = "lexicon.tsv"
MANIFEST_FILE = "manifest.json"
PARSER_FOLDER = "parser"  # A trial's checkpoint has the same folder.
RULES_FILE = "rules.json"
SEEN_FILE = "seen.json"
TAGGER_FILE = "tagger.safetensors"
TOKENISER_FILE = "tokeniser.safetensors"


class Manifest(BaseModel):
    """What a model is and where it came from."""

    format: int = FORMAT
    family: str
    config: dict[str, Any] = {}
    corpus: str = ""
    domain: str = ""
    language: str = ""  # The language's code, such as `fr`.
    synthetic: bool = False  # Whether the model was trained on synthetic data.
    data: dict[str, str] = {}  # The hashes of the training data, dev data and vectors.
    licences: dict[str, str] = {}  # The licence of each source that the model was made from.
    scores: dict[str, dict[str, float]] = {}
    margins: dict[str, dict[str, float]] = {}  # The margins of the dev and test scores, as `Tally.margins` gives them.
    parent: dict[str, str] = {}  # The model that this one was fine-tuned from.
    calibration: Calibration = UNCHANGED
    vectors: str = ""  # The name of the file that holds the word vectors.
    parts: dict[str, list[str]] = {}  # The columns that each part fills, as `Model.parts` gives them.
    files: dict[str, str] = {}  # The SHA-256 of each other file of the model, by its path within the folder.

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        upgrade_manifest(self)
        return self


def vectors_file_name(vectors: Vectors) -> str:
    """Return the name under which a model folder keeps these vectors. The name holds their hash."""
    return f"vectors-{vectors.digest}.safetensors"


def network_family(manifest: Manifest) -> str:
    """Return the family of a sweep's model, or the most demanding of its members' if it is an ensemble."""
    members = manifest.config.get("members")
    return most_demanding(member["family"] for member in members) if members else manifest.family


def encoder_name(config: dict[str, Any]) -> str | None:
    """Name a model's pretrained encoder, or those of an ensemble's members, if it has any.

    `config` is that of a sweep's manifest. An ensemble's has such a config for each member, in the list `members`.
    """
    encoders = [member.get("parser", {}).get("encoder") for member in config.get("members", [config])]
    return " and ".join(dict.fromkeys(filter(None, encoders))) or None


def system_name(config: dict[str, Any]) -> str:
    """Name a parser and its mapper, if it has one, as `FAMILY + METHOD`. `config` is that of a sweep's manifest."""
    names = [config.get("system"), config.get("mapper", {}).get("method")]
    return " + ".join(name for name in names if name)
