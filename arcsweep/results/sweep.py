"""A sweep's result: what `--json` prints and `result.json` holds, and what the printed tables and the report show.

A field that was never set is left out of the JSON. docs/sweeps.md describes the keys.
"""

from typing import Any

from pydantic import BaseModel

from arcsweep.evaluation.scoring import Comparison
from arcsweep.files.stored import Stored

Scores = dict[str, float]  # "uas" and "las", and "lemmas" and "feats" if they are predicted.
Spread = dict[str, float | None]  # The "mean" over seeds, and the standard "deviation".
WITHOUT_OVERLAP = "test_without_overlap"  # The key of those scores among a winner's margins.
COUNTS = ".counts.json"  # The ending of the file of `Counts` that lies beside a winner's predictions.


class Part(BaseModel, frozen=True, extra="allow"):
    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


class Rival(Part, frozen=True):
    key: str
    dev: Scores
    test: Scores | None = None
    bootstrap: Comparison | None = None  # The winner less this rival.


class Repeats(Part, frozen=True):
    seeds: int
    dev: dict[str, Spread]
    test: dict[str, Spread] = {}
    test_gain: dict[str, Spread] = {}


class Scored(Part, frozen=True):
    """The unmapped scores are those of the same parser without its mapper."""

    dev: Scores = {}
    unmapped_dev: Scores | None = None
    test: Scores | None = None
    unmapped_test: Scores | None = None
    test_overlap: int = 0  # How many test sentences the model, its parent or its teacher learnt from.
    test_without_overlap: Scores | None = None  # The scores on the others, if some overlap and some do not.
    margins: dict[str, Scores] = {}  # For "dev", "test" and "test_without_overlap", from `Tally.margins`.
    unseen_types: dict[str, float] = {}  # As percentages, "before" and "after" mapping.
    unseen_sentences: dict[str, int | float] = {}  # Their "count", "uas" and "unmapped_uas".


class HeadToHead(Part, frozen=True):
    """A model beside a rival, on the same sentences, none of which either had learnt from when it parsed them."""

    rival: str
    metric: str
    scores: Scores
    margins: Scores
    rival_scores: Scores
    rival_margins: Scores
    difference: Comparison  # In `metric`, the model less its rival.
    verdict: str  # Whether the model is "better", "worse" or "within chance".


class Winner(Scored, frozen=True):
    key: str
    family: str
    config: dict[str, Any]
    rivals: dict[str, Rival]
    p_value: float | None
    model: str | None
    promoted: bool
    alias: str = "champion"  # The one that `promoted` and `challenge` are about.
    words_per_second: float | None = None
    run: str | None = None
    champion: str | None = None
    challenge: HeadToHead | None = None  # Of the model that held the alias.
    predictions: str | None = None
    test_conll18: Scores | None = None  # From gold tokens, with punctuation.
    conll18: Scores | None = None  # From the test sentences' raw text, by the shared task's names.
    test_sentences: int = 0
    breakdown: dict[str, dict[str, int | float]] = {}
    repeats: Repeats | None = None


class Verdicts(Part, frozen=True):
    """Each domain's winner among some candidates, and its gain over three rivals with all domains pooled."""

    domains: dict[str, Winner]
    source: Winner | None = None
    average: Scored = Scored()
    pooled: Comparison | None = None
    pooled_best_unmapped: Comparison | None = None
    pooled_shared: Comparison | None = None

    @property
    def overlapping(self) -> dict[str, Scored]:
        """The rows of its table whose test scores take in sentences that were learnt from."""
        rows: dict[str, Scored] = dict(self.domains)
        if len(self.domains) > 1:
            rows["average"] = self.average
        if self.source:
            rows["source"] = self.source
        return {name: scored for name, scored in rows.items() if scored.test_overlap}


class TaughtVerdicts(Verdicts, frozen=True):
    model_labelled: dict[str, Any]
    gain: Comparison | None


class Student(Part, frozen=True):
    """A family's winners on gold trees alone, and with model-labelled trees too."""

    untaught: Verdicts | None = None
    taught: TaughtVerdicts | None = None


class Tuned(Part, frozen=True):
    """The winners of the parent's family, by where they started."""

    parent: str
    untouched: Verdicts | None = None
    tuned: Verdicts | None = None
    from_nothing: Verdicts | None = None
    gains: dict[str, Comparison] = {}  # The test LAS of `tuned`, less that of each of the other two.
    dev_gains: dict[str, Comparison] = {}  # The same on dev.
    old_corpus: dict[str, HeadToHead] = {}  # `tuned` beside `untouched`, on sets of the parent's own corpus.


class Counts(Stored, frozen=True):
    """A winner's `Tally` on test, with a hash of each gold sentence. It lets another sweep's be paired with it."""

    format: int = 2
    sentences: list[str]
    words: list[int]
    attached: list[int]
    labelled: list[int]
    passages: list[int] = []  # Format 1 has none, and each sentence then counts as a passage.


class Borrowed(Scored, frozen=True):
    """A system's best parser at one weight of the related treebanks."""

    system: str
    weight: float
    key: str


class SpeedLimit(Part, frozen=True):
    words_per_second: float
    too_slow: int  # Trials.
    fastest: float


class CurvePoint(Part, frozen=True):
    system: str
    sentences: int
    dev: Scores
    dev_sentences: int
    config: dict[str, Any]
    seconds: float
    test: Scores | None
    predictions: list[str]
    margins: dict[str, Comparison]
    test_margins: Scores = {}  # As `Tally.margins` gives them.
    subsets: list[Scores] = []
    breakdown: dict[str, dict[str, float]] = {}


class SentimentSystem(Part, frozen=True):
    config: dict[str, Any]
    seeds: int
    dev: Spread
    test: Spread | None
    margins: dict[str, Comparison]


class SentimentResult(Part, frozen=True):
    parses: dict[str, str]
    changed_heads: float
    tasks: dict[str, dict[str, SentimentSystem]]


class TrialCounts(Part, frozen=True):
    finished: int
    failed: int
    stopped_early: int
    stages: dict[str, int]
    workers: int
    nodes: int


class SweepResult(Verdicts, frozen=True):
    """The last fields are experiments' sections. An experiment may add a section under any other name too."""

    sweep: str
    corpus: str
    synthetic: bool
    gold_tags: bool
    convention: str
    metric: str = "uas"  # What was searched for and chosen by.
    run: str
    trials: TrialCounts
    seconds: float
    untaught: Verdicts | None = None
    taught: TaughtVerdicts | None = None
    students: dict[str, Student] = {}  # By family, but for those that `untaught` and `taught` are about.
    speed_limit: SpeedLimit | None = None
    folds: int = 1
    families: dict[str, Verdicts] = {}  # Each one's winners, if a cross-validated sweep had several.
    fine_tuning: Tuned | None = None
    also: list[Borrowed] = []
    curve: list[CurvePoint] = []
    sentiment: SentimentResult | None = None

    @property
    def every_student(self) -> dict[str, Student]:
        own = [next(iter(one.domains.values())).family for one in (self.untaught, self.taught) if one]
        return {family: Student(untaught=self.untaught, taught=self.taught) for family in own} | self.students


def teacher_in_words(model_labelled: dict[str, Any]) -> str:
    """Earlier releases had only one family of teacher, and did not name it."""
    encoder = model_labelled.get("encoder")
    return f"a {model_labelled.get('family', 'biaffine')} parser" + (f" over {encoder}" if encoder else "")
