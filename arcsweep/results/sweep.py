"""A sweep's result: what `--json` prints and `result.json` holds, and what the printed tables and the report show.

The fields' names are the JSON's keys, which docs/search/sweeps.md describes. A field that was never set is left out.
"""

from typing import Any, Self

from pydantic import BaseModel

from arcsweep.evaluation.significance import Comparison
from arcsweep.family import ENSEMBLE
from arcsweep.results.upgrade import upgraded_result

# Percentages under "uas", "las" and the sweep's metric, and under "lemmas" and "feats" if the model predicts those.
Scores = dict[str, float]
# A score's "mean" over seeds, and its standard "deviation".
Spread = dict[str, float | None]
# The key in `Scored.margins` for the scores in `Scored.test_without_overlap`.
WITHOUT_OVERLAP = "test_without_overlap"


class ResultPart(BaseModel, frozen=True, extra="allow"):
    """The base class of a result and of everything in it. Keys that a class does not declare are kept."""

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


class Rival(ResultPart, frozen=True):
    """A model that a winner is compared with, such as the same parser without its mapper."""

    key: str
    dev: Scores
    test: Scores | None = None
    bootstrap: Comparison | None = None  # The winner's test score less this rival's.


class SeedScores(ResultPart, frozen=True):
    """How a winner's scores vary when it is trained again with other seeds. Each dictionary is by metric."""

    seeds: int
    dev: dict[str, Spread]
    test: dict[str, Spread] = {}
    test_gain: dict[str, Spread] = {}  # The gain from mapping.


class Scored(ResultPart, frozen=True):
    """A model's scores. The unmapped scores are those of the same parser without its mapper."""

    dev: Scores = {}
    unmapped_dev: Scores | None = None
    test: Scores | None = None
    unmapped_test: Scores | None = None
    # The number of test sentences that the model, its parent or its teacher learnt from.
    test_overlap: int = 0
    # The scores on the other test sentences, if some overlap and some do not.
    test_without_overlap: Scores | None = None
    # The 95% margins of "dev", "test" and "test_without_overlap", as `Tally.margins` gives them.
    margins: dict[str, Scores] = {}
    # The percentage of word types that have no vector, "before" and "after" mapping.
    unseen_types: dict[str, float] = {}
    # The "count", "uas" and "unmapped_uas" of the sentences that have an unseen word.
    unseen_sentences: dict[str, int | float] = {}


class HeadToHead(ResultPart, frozen=True):
    """A model beside a rival, on the same sentences, none of which either had learnt from when it parsed them."""

    rival: str
    metric: str
    scores: Scores
    margins: Scores
    rival_scores: Scores
    rival_margins: Scores
    difference: Comparison  # The model's score in `metric`, less its rival's.
    verdict: str  # Whether the model is "better", "worse" or "within chance".


class Winner(Scored, frozen=True):
    """The trial that was chosen on a domain's dev set, with its test scores and its place in the registry."""

    key: str
    family: str
    config: dict[str, Any]
    rivals: dict[str, Rival]
    p_value: float | None  # The p-value of the gain from mapping, with Holm's correction.
    model: str | None  # The URI under which it was registered.
    promoted: bool  # Whether it was given the alias.
    alias: str = "champion"  # The alias that `promoted` and `challenge` are about.
    words_per_second: float | None = None
    megabytes: float | None = None
    run: str | None = None  # The id of its MLflow run.
    champion: str | None = None  # The URI of the model that held the alias when the sweep ended.
    challenge: HeadToHead | None = None  # Its comparison with the model that held the alias before.
    predictions: str | None = None  # The path of its parses of the test set.
    test_conll18: Scores | None = None  # Its test scores from gold tokens, with punctuation.
    conll18: Scores | None = None  # Its test scores from raw text, under the CoNLL 2018 shared task's names.
    test_sentences: int = 0
    breakdown: dict[str, dict[str, int | float]] = {}  # Its test scores by what training showed of the gold arc.
    repeats: SeedScores | None = None


class Verdicts(ResultPart, frozen=True):
    """Each domain's winner among some candidates, and the winners' gains over three rivals with all domains pooled."""

    domains: dict[str, Winner]
    source: Winner | None = None  # The winner on the domain that the training sentences come from.
    average: Scored = Scored()
    pooled: Comparison | None = None  # The gain over the same parsers unmapped.
    pooled_best_unmapped: Comparison | None = None  # The gain over the best parsers that have no mapper.
    pooled_shared: Comparison | None = None  # The gain over the one model that is best for all domains together.

    @property
    def overlapping(self) -> dict[str, Scored]:
        """The rows of the table of winners whose test scores include sentences that the model learnt from."""
        rows: dict[str, Scored] = dict(self.domains)
        if len(self.domains) > 1:
            rows["average"] = self.average
        if self.source:
            rows["source"] = self.source
        return {name: scored for name, scored in rows.items() if scored.test_overlap}


class TaughtVerdicts(Verdicts, frozen=True):
    """The winners among parsers that also learnt from model-labelled trees."""

    model_labelled: dict[str, Any]  # The teacher, and how much text it labelled.
    gain: Comparison | None  # The gain over the same family's untaught winners, with all domains pooled.


class Student(ResultPart, frozen=True):
    """A family's winners on gold trees alone, and with model-labelled trees too."""

    untaught: Verdicts | None = None
    taught: TaughtVerdicts | None = None


class Tuned(ResultPart, frozen=True):
    """The winners of the parent model's family in a sweep with `--from`, by where their training started."""

    parent: str
    untouched: Verdicts | None = None
    tuned: Verdicts | None = None
    from_nothing: Verdicts | None = None
    gains: dict[str, Comparison] = {}  # The test LAS of `tuned`, less that of `untouched` and of `from_nothing`.
    dev_gains: dict[str, Comparison] = {}  # The dev LAS of `tuned`, less that of `untouched` and of `from_nothing`.
    old_corpus: dict[str, HeadToHead] = {}  # `tuned` beside `untouched`, on sets of the parent's own corpus.


class BorrowedStart(ResultPart, frozen=True):
    """The best parsers of the starting model's family in a sweep that borrows, by whether they began with it."""

    key: str  # The name of the starting model's folder in the home.
    lenders: dict[str, str]  # The licence of each treebank that it learnt from.
    started: Scored
    from_nothing: Scored | None


class Borrowed(Scored, frozen=True):
    """A system's best parser at one weight of the related treebanks."""

    system: str
    weight: float
    key: str


class SpeedLimit(ResultPart, frozen=True):
    """The least speed that a winner had to reach, and how the trials compared with it."""

    words_per_second: float
    too_slow: int  # The number of trials that were slower.
    fastest: float  # The words a second of the fastest trial.


class SizeLimit(ResultPart, frozen=True):
    """The greatest size that a winner could have, and how the trials compared with it."""

    megabytes: float
    too_large: int  # The number of trials that were larger.
    smallest: float  # The megabytes of the smallest trial.


class FrontModel(ResultPart, frozen=True):
    """A model on a domain's front. It is clearly faster or smaller than each one before it."""

    key: str
    family: str
    dev: Scores
    words_per_second: float | None
    megabytes: float | None
    model: str  # The URI under which it was registered.


class CurvePoint(ResultPart, frozen=True):
    """One system's scores at one size of training set, on a learning curve."""

    system: str
    sentences: int
    dev: Scores
    dev_sentences: int
    config: dict[str, Any]
    seconds: float
    test: Scores | None
    predictions: list[str]
    margins: dict[str, Comparison]  # Its gain in test UAS over other systems, by their names.
    test_margins: Scores = {}  # The 95% margins of its test scores, as `Tally.margins` gives them.
    subsets: list[Scores] = []  # The scores for each subset of the training set. `test` is their mean.
    breakdown: dict[str, dict[str, float]] = {}  # Its test scores by what training showed of the gold arc.


class SentimentSystem(ResultPart, frozen=True):
    """One sentiment model's sentence accuracy, and its gain over other models by their names."""

    config: dict[str, Any]
    seeds: int
    dev: Spread
    test: Spread | None
    margins: dict[str, Comparison]


class SentimentResult(ResultPart, frozen=True):
    """The results of the downstream task."""

    parses: dict[str, str]
    changed_heads: float  # The percentage of training words whose head the mapper changed.
    tasks: dict[str, dict[str, SentimentSystem]]  # The results by task, and then by model.


class TrialCounts(ResultPart, frozen=True):
    """How many trials ran, how they ended, and on how many worker processes and nodes."""

    finished: int
    failed: int
    stopped_early: int
    stages: dict[str, int]
    workers: int
    nodes: int


class SweepResult(Verdicts, frozen=True):
    """All that a sweep found.

    The fields after `front` are experiments' sections. An experiment may add a section under any other name too.
    """

    sweep: str
    corpus: str
    synthetic: bool
    gold_tags: bool
    convention: str
    metric: str  # The score that the sweep searched for and chose by.
    run: str  # The id of its parent run in MLflow.
    trials: TrialCounts
    seconds: float
    lead: float = 0  # The dev points by which a slower or more complex model had to lead in order to win.
    front: dict[str, list[FrontModel]] = {}  # Each domain's models that are worth their cost, the winner first.
    untaught: Verdicts | None = None
    taught: TaughtVerdicts | None = None
    students: dict[str, Student] = {}  # The families that were taught, but for the one in `untaught` and `taught`.
    speed_limit: SpeedLimit | None = None
    size_limit: SizeLimit | None = None
    folds: int = 1
    families: dict[str, Verdicts] = {}  # Each family's winners, if a cross-validated sweep had several families.
    fine_tuning: Tuned | None = None
    borrow: BorrowedStart | None = None
    also: list[Borrowed] = []
    curve: list[CurvePoint] = []
    sentiment: SentimentResult | None = None

    @classmethod
    def read(cls, content: dict[str, Any]) -> Self:
        """Return the result in the content of a `result.json`, whichever release wrote it."""
        return cls.model_validate(upgraded_result(content))

    @property
    def every_student(self) -> dict[str, Student]:
        """`students`, after the family that `untaught` and `taught` are about."""
        students = {}
        for verdicts in (self.untaught, self.taught):
            if verdicts:
                family = next(iter(verdicts.domains.values())).family
                students[family] = Student(untaught=self.untaught, taught=self.taught)
        return students | self.students


def parser_in_words(family: str) -> str:
    """Return a phrase for a parser of some family, with its article."""
    return "an ensemble of parsers" if family == ENSEMBLE else f"a {family} parser"


def teacher_in_words(model_labelled: dict[str, Any]) -> str:
    """Return a phrase for the teacher in a record of model-labelled trees: its family, and any encoder."""
    teacher = parser_in_words(model_labelled["family"])
    encoder = model_labelled.get("encoder")
    return f"{teacher} over {encoder}" if encoder else teacher
