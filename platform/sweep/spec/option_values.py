"""The types of the sweep's options, each of which turns what a user types into what a sweep records.

Paths are made absolute, because trials and resumed sweeps have other working directories.
"""

import os
import re
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, model_validator

from arcsweep.config import Config
from arcsweep.corpora.custom import NAMED_VECTORS
from arcsweep.corpora.names import check_language, check_name
from arcsweep.corpora.published import CORPORA
from arcsweep.corpora.ud import treebank_names
from arcsweep.evaluation.metrics import DEFINITIONS
from arcsweep.files.paths import STDIN, expanded

AUTOMATIC = "auto"  # The value of --borrow with which a sweep decides for itself.
NO_BORROWING = "none"
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_TOKENISER_SCORES = ("tokens", "sentences", "words")  # The other scores of the CoNLL 2018 shared task.


def is_corpus_file(corpus: str) -> bool:
    """Return whether a value of `--corpus` is a YAML file, and not the name of a corpus or of treebanks."""
    return bool(Path(corpus).suffix) and not treebank_names(corpus)


def locate_encoder(name: str, base: Path = Path()) -> str:
    """Return the absolute path of the folder `name` within `base` if it is there, and otherwise the model's name."""
    folder = base / expanded(name)
    if name and os.path.isdir(folder):  # noqa: PTH112 (unlike Path.is_dir, it never raises)
        return str(folder.resolve())
    return name


def _absolute_file(given: str | Path) -> Path:
    if Path(given) == STDIN:
        raise ValueError("a sweep reads its files again when it is resumed, so it takes no standard input. Name a file")
    return expanded(given).absolute()


def _absolute_files(given: Any) -> Path | list[Path] | None:
    """Return the distinct files. One file stays a single path, as sweeps record it."""
    if not given:
        return None
    names = given if isinstance(given, list | tuple) else [given]
    paths = list(dict.fromkeys(_absolute_file(name) for name in names))
    return paths if len(paths) > 1 else paths[0]


def _name_or_location(given: str, names: Collection[str] = ()) -> str:
    """Return one of the `names` or a URI as it is, and a path made absolute."""
    return given if given in names or "://" in given else str(_absolute_file(given))


def _corpus(given: object) -> object:
    if isinstance(given, str | Path) and is_corpus_file(str(given)):
        return _name_or_location(str(given))
    return given


def _model(given: str) -> str:
    return given if given.startswith("models:/") else str(_absolute_file(given))


def _treebank(given: str) -> str:
    return given if treebank_names(given) else str(_absolute_file(given))


def _lenders(given: str) -> str:
    if given not in (AUTOMATIC, NO_BORROWING, "open") and not treebank_names(given):
        raise ValueError("expected auto, none, open, or UD treebanks as ud:English-EWT,Finnish-TDT")
    return given


def _split_keys(given: list[str] | None) -> list[str]:
    """Return the distinct keys of a repeated option, in which each value may be several keys with commas between."""
    return list(dict.fromkeys(key.strip() for keys in given or [] for key in keys.split(",")))


def _seconds(given: object) -> object:
    if not isinstance(given, str):
        return given
    match = re.fullmatch(r"(\d+\.?\d*) ?(s|m|min|h|)", given.strip().lower())
    if not match:
        raise ValueError("expected a time such as 90s, 20m or 2h")
    number, unit = match.groups()
    return float(number) * _SECONDS_IN[unit]


def _metric(given: str) -> str:
    metric = given.lower()
    choices = f"Choose from: {', '.join(DEFINITIONS)}"
    if metric in _TOKENISER_SCORES:
        raise ValueError(f"trials parse gold tokens and share one tokeniser, so none changes this score. {choices}")
    if metric not in DEFINITIONS:
        raise ValueError(f"there is no such score. {choices}")
    return metric


def _sorted_sizes(given: object) -> object:
    if not isinstance(given, str):
        return given or []
    if not re.fullmatch(r"[1-9]\d{0,8}(,[1-9]\d{0,8})*", given.replace(" ", "")):
        raise ValueError("expected numbers of sentences with commas between, such as 100,200,1000")
    return sorted({int(size) for size in given.split(",")})


class UnlabelledText(Config):
    """One `--unlabelled`: a file, a folder, or a corpus whose training words serve."""

    source: Annotated[str, AfterValidator(partial(_name_or_location, names=[*CORPORA, "none"]))]
    # The domain that the text is of, if it was given as DOMAIN=PATH.
    domain: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_option(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        match = re.fullmatch(r"([\w-]+)=(.+)", given)
        if match and not os.path.isfile(given):  # noqa: PTH113 (unlike Path.is_file, it never raises)
            return {"domain": match[1], "source": match[2]}
        return {"source": given}


class StatedLicence(Config):
    """One `--licence`: the licence of a file, or else of the corpus."""

    name: str = Field(min_length=1)
    # The file's name or absolute path, if it was given as FILE=NAME.
    file: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_option(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        file, _, name = given.rpartition("=")
        if "/" in file:
            file = str(expanded(file).resolve())
        return {"name": name.strip(), "file": file or None}

    def is_for(self, file: Path) -> bool:
        """Return whether it names this file."""
        return self.file in (file.name, str(file.resolve()))


NONE_IS_EMPTY = BeforeValidator(lambda given: given or [])

AbsoluteFile = Annotated[Path, AfterValidator(_absolute_file)]
TrainingFiles = Annotated[Path | list[Path] | None, BeforeValidator(_absolute_files)]
CorpusSource = Annotated[str, BeforeValidator(_corpus)]
CorpusName = Annotated[str, AfterValidator(partial(check_name, "corpus"))]
SweepName = Annotated[str, AfterValidator(partial(check_name, "sweep"))]
LanguageCode = Annotated[str, AfterValidator(check_language)]
VectorsSource = Annotated[str, AfterValidator(partial(_name_or_location, names=NAMED_VECTORS))]
EncoderSource = Annotated[str, Field(min_length=1), AfterValidator(locate_encoder)]
ModelSource = Annotated[str, Field(min_length=1), AfterValidator(_model)]
TreebankSource = Annotated[str, AfterValidator(_treebank)]
Lenders = Annotated[str, AfterValidator(_lenders)]
StorageLocation = Annotated[str, AfterValidator(_name_or_location)]
SpaceKeys = Annotated[list[str], BeforeValidator(_split_keys)]
CurveSizes = Annotated[list[int], BeforeValidator(_sorted_sizes)]
MetricName = Annotated[str, AfterValidator(_metric)]
Seconds = Annotated[NonNegativeFloat | None, BeforeValidator(_seconds)]
