"""The options of the sweep command, checked."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from arcsweep.config import Config
from arcsweep.corpora import check_language, check_name
from arcsweep.corpora.custom import NAMED_VECTORS
from arcsweep.corpora.published import CORPORA
from arcsweep.corpora.splits import Unit
from arcsweep.corpora.ud import PREFIX, treebank_names
from arcsweep.errors import InputError
from arcsweep.files import DEFAULT_ENCODING, STDIN, expanded
from arcsweep.pipeline.inputs import InputFormat
from platform.store.home import NAMED_CORPORA


def _keys(given: list[str] | None) -> list[str]:
    return list(dict.fromkeys(key.strip() for keys in given or [] for key in keys.split(",")))


def _seconds(given: object) -> object:
    if not isinstance(given, str):
        return given
    if not (match := re.fullmatch(r"(\d+\.?\d*) ?(s|m|min|h|)", given.strip().lower())):
        raise ValueError("expected a time such as 90s, 20m or 2h")
    return float(match[1]) * {"m": 60, "min": 60, "h": 3600}.get(match[2], 1)


def _sizes(given: object) -> object:
    if not isinstance(given, str):
        return given or []
    if not re.fullmatch(r"[1-9]\d{0,8}(,[1-9]\d{0,8})*", given.replace(" ", "")):
        raise ValueError("expected numbers of sentences with commas between, such as 100,200,1000")
    return sorted(set(map(int, given.split(","))))


def _file(given: str | Path) -> Path:
    """Trials and resumed sweeps have other working directories."""
    if Path(given) == STDIN:
        raise ValueError("a sweep reads its files again when it is resumed, so it takes no standard input. Name a file")
    return expanded(given).absolute()


def _files(given: Any) -> object:
    """One file stays a single path, as sweeps record it."""
    paths = list(dict.fromkeys(map(_file, given if isinstance(given, list | tuple) else filter(None, [given]))))
    return paths if len(paths) > 1 else next(iter(paths), None)


def _absolute(given: str, *names: str) -> str:
    return given if given in names or "://" in given else str(_file(given))


def _model(given: str) -> str:
    return given if given.startswith("models:/") else str(_file(given))


def _treebank(given: str) -> str:
    return given if treebank_names(given) else str(_file(given))


def encoder_at(name: str, base: Path = Path()) -> str:
    """The absolute path of a folder that is there, and otherwise a model's name."""
    folder = base / expanded(name)
    return str(folder.resolve()) if name and os.path.isdir(folder) else name  # noqa: PTH112 (it never raises)


File = Annotated[Path, AfterValidator(_file)]


class Text(Config):
    """One `--unlabelled`: a file, a folder, or a corpus whose training words serve."""

    source: Annotated[str, AfterValidator(lambda name: _absolute(name, *CORPORA, "none"))]
    domain: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_option(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        named = re.fullmatch(r"([\w-]+)=(.+)", given)
        return {"domain": named[1], "source": named[2]} if named and not os.path.isfile(given) else {"source": given}  # noqa: PTH113


class Licence(Config):
    """One `--licence`: that of the file with this name or path, or else of the corpus."""

    name: str = Field(min_length=1)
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
        return self.file in (file.name, str(file.resolve()))


class Request(Config):
    """The command's options. `--help` describes them."""

    domain: str = "all"
    corpus: str | None = None
    train: Annotated[Path | list[Path] | None, BeforeValidator(_files)] = None
    dev: File | None = None
    test: File | None = None
    corpus_name: Annotated[str, AfterValidator(lambda name: check_name("corpus", name))] | None = None
    language: Annotated[str, AfterValidator(check_language)] | None = None
    licence: Annotated[list[Licence], BeforeValidator(lambda given: given or [])] = []
    vectors: Annotated[str, AfterValidator(lambda name: _absolute(name, *NAMED_VECTORS))] | None = None
    encoder: Annotated[str, Field(min_length=1), AfterValidator(encoder_at)] | None = None
    unlabelled: Annotated[list[Text], BeforeValidator(lambda given: given or [])] = []
    unlabelled_input: InputFormat | None = None
    unlabelled_words: int | None = None
    teacher: Annotated[str, Field(min_length=1), AfterValidator(_model)] | None = None
    parent: Annotated[str, Field(min_length=1), AfterValidator(_model)] | None = None  # --from.
    also: Annotated[list[Annotated[str, AfterValidator(_treebank)]], BeforeValidator(lambda given: given or [])] = []
    folds: int | None = None
    min_words_per_second: float | None = None
    data: File | None = None
    encoding: str = DEFAULT_ENCODING
    task: str = "all"
    preset: str = "default"
    search: Literal["optuna", "grid"] | None = None
    space: File | None = None
    trials: int | None = None
    sizes: Annotated[list[int], BeforeValidator(_sizes)] = []
    subsets: int = 1
    repeats: int = 0
    arms: Annotated[list[str], BeforeValidator(_keys)] = []
    time_budget: Annotated[float | None, BeforeValidator(_seconds)] = None
    metric: Literal["las", "uas"] = "las"
    no_morphology: bool = False
    gold_tags: bool = False
    no_test: bool = False
    seed: int = 0
    name: Annotated[str, AfterValidator(lambda name: check_name("sweep", name))] | None = None
    address: str | None = None
    storage: Annotated[str, AfterValidator(_absolute)] | None = None
    tracking_uri: str | None = None
    parallel: int | None = None
    gpus_per_trial: float | None = None
    holds_out: Unit = Unit.PASSAGE  # No option sets it.
    inherited: list[str] = []  # The options that came from the environment.

    @model_validator(mode="before")
    @classmethod
    def _corpus_file_is_absolute(cls, given: dict[str, Any]) -> dict[str, Any]:
        corpus = given.get("corpus")
        is_file = corpus and Path(corpus).suffix and not treebank_names(corpus)
        return given | {"corpus": _absolute(str(corpus), *NAMED_CORPORA)} if is_file else given

    @model_validator(mode="after")
    def _options_fit_together(self) -> Self:
        if self.train and self.corpus:
            raise ValueError("give either --corpus or --train. To name your own corpus, use --corpus-name")
        if (self.dev or self.test) and not self.train:
            raise ValueError("--dev and --test need --train")
        if self.sizes and self.task != "lowrank":
            raise ValueError("--sizes draws learning curves, and needs --task lowrank")
        if self.gold_tags and self.task == "sentiment":
            raise ValueError("the sentiment treebank has no tags. Leave out --gold-tags")
        if self.subsets > 1 and not self.sizes:
            raise ValueError("--subsets needs --sizes")
        if (self.folds or 1) > 1 and not self.may_fold:
            raise ValueError("--sizes and --task sentiment need a fixed dev set. Leave out --folds")
        if self.sizes and (self.parent or self.also):
            raise ValueError("learning curves are of one treebank alone. Leave out --from and --also, or --sizes")
        if self.teacher and self.encoder:
            raise ValueError("with --teacher no parser with an encoder is trained. Leave out --encoder")
        if "?" in (self.storage or ""):
            raise ValueError("--storage takes no query. Name an S3 service in AWS_ENDPOINT_URL")
        return self

    def by_treebank(self) -> list[Self]:
        """One request for each treebank of `--corpus ud:A,B,C`, or else this one alone."""
        if len(names := treebank_names(self.corpus or "")) < 2:
            return [self]
        for option in ("corpus_name", "language"):
            if getattr(self, option):
                raise InputError(f"--{option.replace('_', '-')} is for one corpus. Leave it out, or name one treebank.")
        own = [{"corpus": PREFIX + name, "name": self.name and f"{self.name}-{name}"} for name in names]
        return [self.check(self.model_dump(exclude_unset=True) | one, "sweep") for one in own]

    @property
    def training_files(self) -> list[Path]:
        return [self.train] if isinstance(self.train, Path) else self.train or []

    @property
    def corpus_file(self) -> Path | None:
        """The YAML file that describes the corpus, if one does."""
        is_file = self.corpus and Path(self.corpus).suffix and not treebank_names(self.corpus)
        return Path(str(self.corpus)) if is_file else None

    @property
    def may_fold(self) -> bool:
        return not self.sizes and self.task != "sentiment"

    @property
    def metrics(self) -> list[str]:
        """What models are chosen by, and what breaks a tie."""
        return sorted(["uas", "las"], key=self.metric.__ne__)

    @property
    def texts(self) -> list[Text]:
        return [text for text in self.unlabelled if text.source != "none"]
