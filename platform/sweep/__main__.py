"""`python -m platform.sweep`: its options."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from arcsweep.files import DEFAULT_ENCODING
from arcsweep.pipeline.inputs import InputFormat
from platform.cli import (
    DEFAULT_HOME,
    DataOption,
    EncodingOption,
    HomeOption,
    JsonOption,
    TrackingOption,
    new_app,
    reporting,
)
from platform.store.home import Home
from platform.sweep.spec.request import Request

_TASKS = (
    "`all`: compact, transition and low-rank parsers, and mappers. `parser`: transition parsers alone. "
    "`mapper`: mappers for one parser. `lowrank`: the low-rank parser and its baselines. "
    "`sentiment`: transition parsers and mappers, then sentiment models on their parses. "
    "Or any one family, such as `compact`, `biaffine`, `mst` or one from another package."
)
_CORPUS = "gum-ewt (the default), ewt, sample, a corpus's YAML file, or UD treebanks as ud:French-Sequoia,Turkish-IMST."
_METRIC = "What to search for and choose by. Default: las, or uas for the papers' presets and learning curves."
_PRESETS = (
    "quick, default, best (biaffine parsers and teaching), or an experiment: paper, thresholds, variants or ablation."
)
_UNLABELLED = (
    "Text for a teacher to label and fast parsers to learn from: a file or a folder of any size, DOMAIN=PATH, "
    "`ewt` for the words of its training split, or `none`. May be repeated."
)
_LAYOUT = "How that text is laid out. Default: `text`, or `horizontal` for a file that is tokenised, a sentence a line."
_TEACHER = "Label the text with this model: a folder, models:/NAME/VERSION or models:/NAME@ALIAS. Default: train one."
_FROM = "Fine-tune this model: a folder, models:/NAME/VERSION or models:/NAME@ALIAS."
_ALSO = "A related treebank, which is learnt from and never scored: a CoNLL-U file or ud:NAME. May be repeated."
_FOLDS = (
    "Cross-validate over this many folds of the training and dev sentences. With 1, a corpus that has no dev file "
    "holds out a tenth. Default: 5 if it has no dev file and under 1,000 sentences, and otherwise 1."
)
_LICENCE = (
    "The licence of your corpus, such as 'CC BY-SA 4.0', or of one of your files as FILE=NAME. May be repeated. "
    "Default: what the LICENSE.txt beside a treebank says."
)
_SPEED = "No slower model may win. Speed is that of tagging and parsing on one core. 0 lifts the limit."

app = new_app()


@app.command()
@reporting
def sweep(
    context: typer.Context,
    domain: Annotated[str, Option(help="`all`, or names with commas between.")] = "all",
    corpus: Annotated[str | None, Option(help=_CORPUS)] = None,
    train: Annotated[
        list[Path] | None, Option(help="Your own CoNLL-U or CoNLL-X training file. May be repeated.")
    ] = None,
    dev: Annotated[Path | None, Option(help="Its dev file. Default: see --folds.")] = None,
    test: Annotated[Path | None, Option(help="Its test file.")] = None,
    corpus_name: Annotated[str | None, Option(help="The name to register the corpus's models under.")] = None,
    vectors: Annotated[str | None, Option(help="A vector file, `glove` or `none`. Default: the corpus's own.")] = None,
    data: DataOption = None,
    encoding: EncodingOption = DEFAULT_ENCODING,
    task: Annotated[str, Option(help=_TASKS)] = "all",
    preset: Annotated[str, Option(help=_PRESETS)] = "default",
    search: Annotated[Literal["optuna", "grid"] | None, Option(help="Default: the preset's.")] = None,
    space: Annotated[Path | None, Option(help="A YAML search space, whose sections replace the preset's.")] = None,
    trials: Annotated[
        int | None,
        Option(min=1, help="How many mappers to try, and at most how many parsers. Without mappers, parsers."),
    ] = None,
    sizes: Annotated[str | None, Option(help="Draw learning curves at these sizes, such as 100,200,500.")] = None,
    subsets: Annotated[int, Option(min=1, max=100, help="Average the curves over this many subsets.")] = 1,
    repeats: Annotated[int, Option(min=0, max=100, help="Refit each winner with this many new seeds.")] = 0,
    time_budget: Annotated[
        str | None, Option(help="90s, 20m or 2h. Parsers stop starting at 70% of it, and mappers at its end.")
    ] = None,
    gold_tags: Annotated[bool, Option("--gold-tags", help="Give parsers the files' tags. Moves no alias.")] = False,
    no_test: Annotated[bool, Option("--no-test/--with-test", help="Score nothing on test data.")] = False,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="Seeds training and the search.")] = 0,
    name: Annotated[str | None, Option(help="The sweep's name. Default: its corpus and time.")] = None,
    resume: Annotated[str | None, Option(help="Continue the sweep of this name, with its own settings.")] = None,
    refit: Annotated[str | None, Option(help="Repeat the configuration of this MLflow run, given by its id.")] = None,
    address: Annotated[
        str | None, Option(envvar="RAY_ADDRESS", help="A Ray cluster. Default: start a local one.")
    ] = None,
    storage: Annotated[
        str | None,
        Option(envvar="ARCSWEEP_STORAGE", help="An S3 URI or shared folder, for checkpoints and the journal's copy."),
    ] = None,
    parallel: Annotated[
        int | None,
        Option(min=1, help="Trials at once. It also sizes Optuna's batches and the preset. Default: by cores."),
    ] = None,
    gpus_per_trial: Annotated[
        float | None, Option(min=0, max=1, help="For trials that can use one. Default: a share, if there are GPUs.")
    ] = None,
    tracking_uri: TrackingOption = None,
    home: HomeOption = DEFAULT_HOME,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the input, and print the plan and the space.")] = False,
    as_json: JsonOption = False,
    encoder: Annotated[
        str | None, Option(help="The biaffine parser's Hugging Face model, or its folder. Default: one that suits.")
    ] = None,
    unlabelled: Annotated[list[str] | None, Option(help=_UNLABELLED)] = None,
    unlabelled_input: Annotated[InputFormat | None, Option(help=_LAYOUT)] = None,
    unlabelled_words: Annotated[int | None, Option(min=1, help="Use only the first so many words of it.")] = None,
    teacher: Annotated[str | None, Option(help=_TEACHER)] = None,
    min_words_per_second: Annotated[float | None, Option(min=0, help=_SPEED)] = None,
    arms: Annotated[
        list[str] | None,
        Option(help="Test the best trial at each value of a searched key, such as parser.hidden. Several are crossed."),
    ] = None,
    metric: Annotated[Literal["las", "uas"] | None, Option(help=_METRIC)] = None,
    language: Annotated[
        str | None, Option(help="The corpus's language, as a code such as fr. Default: its own.")
    ] = None,
    no_morphology: Annotated[bool, Option("--no-morphology", help="Learn no lemmas or features.")] = False,
    parent: Annotated[str | None, Option("--from", "--parent", help=_FROM)] = None,
    also: Annotated[list[str] | None, Option(help=_ALSO)] = None,
    folds: Annotated[int | None, Option(min=1, max=100, help=_FOLDS)] = None,
    licence: Annotated[list[str] | None, Option(help=_LICENCE)] = None,
) -> None:
    """Tune a parser and a mapper for each domain, test the winners, and register them in MLflow."""
    from platform.sweep.driver import drive  # Optuna loads slowly.

    options = {key: value for key, value in context.params.items() if key in Request.model_fields}
    sources = {key: getattr(context.get_parameter_source(key), "name", "") for key in options}
    typed, inherited = ({k: options[k] for k in options if sources[k] == way} for way in ("COMMANDLINE", "ENVIRONMENT"))
    request = Request.check(typed | inherited | {"inherited": list(inherited)}, "sweep")
    drive(Home.at(home), request, resume, refit, typed, dry_run, as_json)


if __name__ == "__main__":
    app()
