"""What a user asked of a sweep: its options, checked against one another."""

from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from arcsweep.corpora.splits import Unit
from arcsweep.corpora.ud import PREFIX, treebank_names
from arcsweep.errors import InputError
from platform.sweep.spec.flags import flag_name
from platform.sweep.spec.limits import Limits
from platform.sweep.spec.option_values import AUTOMATIC, NO_BORROWING, UnlabelledText, is_corpus_file
from platform.sweep.spec.options import (
    BorrowingOptions,
    CorpusOptions,
    PlacementOptions,
    ResearchOptions,
    SearchOptions,
    TeachingOptions,
)
from search_spaces.catalogue import catalogue

DEFAULT_CORPUS = "gum-ewt"


def treebank_sweep_name(run: str, treebank: str) -> str:
    """Return the name of one treebank's sweep in a run over several. A name may have no `@` or `.`."""
    return f"{run}-{treebank}".replace("@", "-r").replace(".", "_")


# Pydantic lists the fields of the last base first.
class Request(PlacementOptions, BorrowingOptions, TeachingOptions, ResearchOptions, SearchOptions, CorpusOptions):
    """The options that a sweep records. `options.py` defines and describes each."""

    # What is held out together when the sweep makes its own dev set or folds. No option sets it.
    holds_out: Unit = Unit.PASSAGE
    # Whether an English corpus brings a lexicon of irregular forms. No option sets it.
    irregular_forms: bool = True
    # Whether a UD treebank's test file is split if its training file is only a sample. No option sets it.
    detects_samples: bool = True
    # The names of the options that came from environment variables.
    inherited: list[str] = []

    @classmethod
    def given(cls, typed: dict[str, Any], inherited: dict[str, Any]) -> Self:
        """Return the request for some options, or raise `InputError` if they are wrong.

        Args:
            typed: The options that the user gave, by their fields' names. A preset may set those that are left out.
            inherited: The options that came from environment variables.
        """
        return cls.check(typed | inherited | {"inherited": list(inherited)}, "sweep")

    @classmethod
    def flag(cls, field: str) -> str:
        """Return the flag that sets a field, such as `--from` for `parent`."""
        return flag_name(cls, field)

    @model_validator(mode="after")
    def _options_fit_together(self) -> Self:
        if self.train and self.corpus:
            raise ValueError("give either --corpus or --train. To name your own corpus, use --corpus-name")
        curves_task = catalogue().for_tiny_corpora.name
        if self.sizes and self.task != curves_task:
            raise ValueError(f"--sizes draws learning curves, and needs --task {curves_task}")
        if self.gold_tags and self.task == "sentiment":
            raise ValueError("the sentiment treebank has no tags. Leave out --gold-tags")
        if self.subsets > 1 and not self.sizes:
            raise ValueError("--subsets needs --sizes")
        if (self.folds or 1) > 1 and not self.may_fold:
            raise ValueError("--sizes and --task sentiment need a fixed dev set. Leave out --folds")
        if self.sizes and (self.parent or self.also):
            raise ValueError("learning curves are of one treebank alone. Leave out --from and --also, or --sizes")
        if self.asks_to_borrow and (self.parent or self.sizes):
            raise ValueError("--borrow goes with neither --from nor --sizes. Leave it out")
        if self.teacher and self.encoder:
            raise ValueError("with --teacher no parser with an encoder is trained. Leave out --encoder")
        if "?" in (self.storage or ""):
            raise ValueError("--storage takes no query. Name an S3 service in AWS_ENDPOINT_URL")
        return self

    @model_validator(mode="after")
    def _may_be_joint(self) -> Self:
        if not self.joint:
            return self
        if len(treebank_names(self.corpus or "")) < 2:
            raise ValueError("--joint needs several UD treebanks, as in --corpus ud:Wolof-WTB,Afrikaans-AfriBooms")
        of_one_language = {
            "language": self.language,
            "lexicon": self.lexicon,
            "unlabelled": self.texts,
            "sizes": self.sizes,
            "folds": (self.folds or 1) > 1,
        }
        for field, is_given in of_one_language.items():
            if is_given:
                raise ValueError(f"{self.flag(field)} is for one treebank. Leave it out, or leave out --joint")
        return self

    def by_treebank(self) -> list[Self]:
        """Return one request for each treebank of `--corpus ud:A,B,C`, or this one alone if it has one corpus."""
        treebanks = treebank_names(self.corpus or "")
        if len(treebanks) < 2 or self.joint:
            return [self]
        for field in ("corpus_name", "language"):
            if getattr(self, field):
                raise InputError(f"{self.flag(field)} is for one corpus. Leave it out, or name one treebank.")
        requests = []
        for treebank in treebanks:
            own = {"corpus": PREFIX + treebank, "name": treebank_sweep_name(self.name, treebank) if self.name else None}
            requests.append(self.check(self.model_dump(exclude_unset=True) | own, "sweep"))
        return requests

    @property
    def training_files(self) -> list[Path]:
        """The files of `--train`, as a list however many there are."""
        if isinstance(self.train, Path):
            return [self.train]
        return self.train or []

    @property
    def corpus_file(self) -> Path | None:
        """The YAML file that describes the corpus, if one does."""
        return Path(self.corpus) if self.corpus and is_corpus_file(self.corpus) else None

    @property
    def asks_to_borrow(self) -> bool:
        """Whether --borrow insists on a starting model."""
        return self.borrow not in (AUTOMATIC, NO_BORROWING)

    @property
    def asks_for_mappers(self) -> bool:
        """Whether mappers are what the sweep is for, and not just one more thing that it may try."""
        return self.mappers or self.task in ("mapper", "sentiment")

    @property
    def may_fold(self) -> bool:
        """Whether the sweep can be cross-validated."""
        return not self.sizes and self.task != "sentiment"

    @property
    def metrics(self) -> list[str]:
        """The metric that models are chosen by, and then those that break a tie."""
        return list(dict.fromkeys([self.metric, "las", "uas"]))

    @property
    def limits(self) -> Limits:
        """The limits of `--min-words-per-second` and `--max-megabytes`."""
        return Limits(self.min_words_per_second or 0, self.max_megabytes or 0)

    @property
    def texts(self) -> list[UnlabelledText]:
        """The texts of `--unlabelled`, without `none`."""
        return [text for text in self.unlabelled if text.source != "none"]
