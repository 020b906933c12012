"""Every option of the sweep command, defined once, in groups.

A field gives an option's type, bounds and default, and its `Flag` gives the help. The command line is made from these
groups, and `Request` inherits all but `Invocation`.
"""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from arcsweep.config import Config
from arcsweep.evaluation.metrics import DEFINITIONS
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.pipeline.inputs import InputFormat
from platform.cli import DEFAULT_HOME, DataOption, EncodingOption, HomeOption, JsonOption, TrackingOption
from platform.sweep.spec.flags import CommonFlag, Flag
from platform.sweep.spec.option_values import (
    NO_BORROWING,
    NONE_IS_EMPTY,
    AbsoluteFile,
    CorpusName,
    CorpusSource,
    CurveSizes,
    EncoderSource,
    LanguageCode,
    Lenders,
    MetricName,
    ModelSource,
    Seconds,
    SpaceKeys,
    StatedLicence,
    StorageLocation,
    SweepName,
    TrainingFiles,
    TreebankSource,
    UnlabelledText,
    VectorsSource,
)
from search_spaces.catalogue import SearchMethod, catalogue


def _task_help() -> str:
    systems = catalogue()
    usual = [entry for entry in systems.systems.values() if entry.allotment(["default"]).section_for("optuna")]
    in_all = ", ".join(f"the {entry.title}" for entry in usual if not (entry.only_on_request or entry.joins_task))
    reference = systems.reference.title
    tiny = systems.for_tiny_corpora
    others = sorted({entry.family for entry in systems.systems.values()} - {tiny.family})
    return (
        f"`all`: {in_all}, and mappers. `parser`: {reference}s alone. `mapper`: mappers for one parser. "
        f"`{tiny.name}`: the {tiny.title} and its baselines. "
        f"`sentiment`: {reference}s and mappers, then sentiment models on their parses. "
        f"Or any one family: {', '.join(f'`{name}`' for name in others)}, or one from another package."
    )


class CorpusOptions(Config):
    """The annotated data, the word vectors and the lexicon."""

    domain: Annotated[str, Flag("`all`, or names with commas between.")] = "all"
    corpus: Annotated[
        CorpusSource | None,
        Flag(
            "gum-ewt (the default), ewt, sample, a corpus's YAML file, "
            "or UD treebanks as ud:French-Sequoia,Turkish-IMST@2.17."
        ),
    ] = None
    joint: Annotated[
        bool, Flag("Train one model on all the treebanks of --corpus ud:A,B,C. Each is a domain.", name="--joint")
    ] = False
    train: Annotated[
        TrainingFiles, Flag("Your own CoNLL-U or CoNLL-X training file. May be repeated.", typed_as=list[Path])
    ] = None
    dev: Annotated[AbsoluteFile | None, Flag("Its dev file. Default: see --folds.")] = None
    test: Annotated[AbsoluteFile | None, Flag("Its test file.")] = None
    folds: Annotated[
        int | None,
        Field(ge=1, le=100),
        Flag(
            "Cross-validate over this many folds of the training and dev sentences. With 1, a corpus that has no dev "
            "file holds out a tenth. Default: 5 if it has no dev file and under 1,000 sentences, and otherwise 1."
        ),
    ] = None
    corpus_name: Annotated[CorpusName | None, Flag("The name to register the corpus's models under.")] = None
    language: Annotated[LanguageCode | None, Flag("The corpus's language, as a code such as fr. Default: its own.")] = (
        None
    )
    licence: Annotated[
        list[StatedLicence],
        NONE_IS_EMPTY,
        Flag(
            "The licence of your corpus, such as 'CC BY-SA 4.0', or of one of your files as FILE=NAME. "
            "May be repeated. Default: what the LICENSE.txt beside a treebank says.",
            typed_as=list[str],
        ),
    ] = []
    vectors: Annotated[
        VectorsSource | None,
        Flag("A vector file, `glove`, `pieces` or `none`. Default: the corpus's own, or else `pieces`."),
    ] = None
    lexicon: Annotated[
        AbsoluteFile | None,
        Flag("Words with their analyses, which the models learn and keep: form, lemma, UPOS, XPOS and features."),
    ] = None
    data: Annotated[AbsoluteFile | None, CommonFlag(DataOption)] = None
    encoding: Annotated[str, CommonFlag(EncodingOption)] = DEFAULT_ENCODING


class SearchOptions(Config):
    """What is trained, how it is searched, and how the winners are chosen."""

    task: Annotated[str, Flag(_task_help())] = "all"
    mappers: Annotated[
        bool, Flag("Also search mappers, in a task that trains its parser without them.", name="--mappers")
    ] = False
    preset: Annotated[
        str,
        Flag(
            f"quick, default, best ({catalogue().teacher.title}s and teaching), "
            "or an experiment: paper, thresholds, variants or ablation."
        ),
    ] = "default"
    search: Annotated[SearchMethod | None, Flag("Default: the preset's.")] = None
    space: Annotated[AbsoluteFile | None, Flag("A YAML search space, whose sections replace the preset's.")] = None
    trials: Annotated[
        int | None,
        Field(ge=1),
        Flag(
            "How many mappers each search of mappers tries, and at most how many parsers of each kind. "
            f"Beside the {catalogue().reference.title}, Optuna gives another parser a fifth as many mappers, "
            "rounded up. Without mappers, how many parsers of each kind. --dry-run prints the totals."
        ),
    ] = None
    time_budget: Annotated[
        Seconds,
        Flag("90s, 20m or 2h. The sweep uses this time, and ends by it with its winners registered.", typed_as=str),
    ] = None
    metric: Annotated[
        MetricName,
        Flag(
            f"The CoNLL 2018 score to search for and choose by: {', '.join(DEFINITIONS)}. "
            "Default: las, or uas for the papers' presets and learning curves.",
            typed_as=str,
        ),
    ] = "las"
    min_words_per_second: Annotated[
        float | None,
        Field(ge=0),
        Flag("No slower model may win. Speed is that of tagging and parsing on one core. 0 lifts the limit."),
    ] = None
    max_megabytes: Annotated[
        float | None,
        Field(ge=0),
        Flag("No larger model may win. Size is that of its whole folder, with its vectors. 0 lifts the limit."),
    ] = None
    encoder: Annotated[
        EncoderSource | None,
        Flag(f"The {catalogue().teacher.title}'s Hugging Face model, or its folder. Default: one that suits."),
    ] = None
    gold_tags: Annotated[bool, Flag("Give parsers the files' tags. Moves no alias.", name="--gold-tags")] = False
    no_morphology: Annotated[bool, Flag("Learn no lemmas or features.", name="--no-morphology")] = False
    no_test: Annotated[bool, Flag("Score nothing on test data.", name="--no-test/--with-test")] = False
    seed: Annotated[int, Field(ge=0, le=2**31 - 1), Flag("Seeds training and the search.")] = 0


class ResearchOptions(Config):
    """Learning curves, repeats and ablations."""

    sizes: Annotated[CurveSizes, Flag("Draw learning curves at these sizes, such as 100,200,500.", typed_as=str)] = []
    subsets: Annotated[int, Field(ge=1, le=100), Flag("Average the curves over this many subsets.")] = 1
    repeats: Annotated[int, Field(ge=0, le=100), Flag("Refit each winner with this many new seeds.")] = 0
    arms: Annotated[
        SpaceKeys,
        Flag(
            "Test the best trial at each value of a searched key, such as parser.hidden. Several are crossed.",
            typed_as=list[str],
        ),
    ] = []


class TeachingOptions(Config):
    """The raw text that a teacher labels for fast parsers to learn from."""

    unlabelled: Annotated[
        list[UnlabelledText],
        NONE_IS_EMPTY,
        Flag(
            "Text for a teacher to label and fast parsers to learn from: a file or a folder of any size, DOMAIN=PATH, "
            "`ewt` for the words of its training split, or `none`. May be repeated.",
            typed_as=list[str],
        ),
    ] = []
    unlabelled_input: Annotated[
        InputFormat | None,
        Flag(
            "How that text is laid out. "
            "Default: `text`, or `horizontal` for a file that is tokenised, a sentence a line."
        ),
    ] = None
    unlabelled_words: Annotated[int | None, Field(ge=1), Flag("Use only the first so many words of it.")] = None
    teacher: Annotated[
        ModelSource | None,
        Flag(
            "Label the text with this model: a folder, models:/NAME/VERSION or models:/NAME@ALIAS. Default: train one."
        ),
    ] = None


class BorrowingOptions(Config):
    """A model to start from, and related treebanks to learn from."""

    parent: Annotated[
        ModelSource | None,
        Flag("Fine-tune this model: a folder, models:/NAME/VERSION or models:/NAME@ALIAS.", name="--from"),
    ] = None
    borrow: Annotated[
        Lenders,
        Flag(
            "Also try a model that first learnt from large treebanks. `auto`: if the corpus is small, and from those "
            "that add no terms to its licence. `open`: from any with an open licence. ud:A,B: from these. Or `none`. "
            "Default: `auto` with --preset best.",
            typed_as=str,
        ),
    ] = NO_BORROWING
    also: Annotated[
        list[TreebankSource],
        NONE_IS_EMPTY,
        Flag(
            "A related treebank, which is learnt from and never scored: a CoNLL-U file or ud:NAME. May be repeated.",
            typed_as=list[str],
        ),
    ] = []


class PlacementOptions(Config):
    """Where the sweep runs, and where it is stored."""

    address: Annotated[str | None, Flag("A Ray cluster. Default: start a local one.", envvar="RAY_ADDRESS")] = None
    parallel: Annotated[
        int | None,
        Field(ge=1),
        Flag("Trials at once. It also sizes the plan. Default: by cores."),
    ] = None
    gpus_per_trial: Annotated[
        float | None, Field(ge=0, le=1), Flag("For trials that can use one. Default: a share, if there are GPUs.")
    ] = None
    storage: Annotated[
        StorageLocation | None,
        Flag("An S3 URI or shared folder, for checkpoints and the journal's copy.", envvar="ARCSWEEP_STORAGE"),
    ] = None
    tracking_uri: Annotated[str | None, CommonFlag(TrackingOption)] = None
    name: Annotated[SweepName | None, Flag("The sweep's name. Default: its corpus and time.")] = None


class Invocation(Config):
    """The options that concern one run of the command. A sweep does not record them."""

    resume: Annotated[str | None, Flag("Continue the sweep of this name, with its own settings.")] = None
    refit: Annotated[
        str | None, Flag("Train one trial again, on its own data or on other. Give its key, or its MLflow run's id.")
    ] = None
    stop: Annotated[str | None, Flag("End the running sweep of this name, with the best models so far.")] = None
    home: Annotated[Path, CommonFlag(HomeOption)] = DEFAULT_HOME
    dry_run: Annotated[bool, Flag("Check the input, and print the plan and the space.", name="--dry-run")] = False
    as_json: Annotated[bool, CommonFlag(JsonOption)] = False


OPTION_GROUPS = (
    CorpusOptions,
    SearchOptions,
    ResearchOptions,
    TeachingOptions,
    BorrowingOptions,
    PlacementOptions,
    Invocation,
)
