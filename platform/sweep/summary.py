"""What a sweep prints: its plan before, and its tables and the next commands after."""

import io
import math
import shlex
from typing import Any

from ruamel.yaml import YAML

from arcsweep.corpora import SOURCE
from arcsweep.evaluation.metrics import title_of
from arcsweep.results.sweep import SweepResult
from platform.cli import DEFAULT_HOME
from platform.store.home import Home
from platform.sweep.engine.journal import FILE
from platform.sweep.experiments.base import Experiment, plans_of
from platform.sweep.results.printing import print_from_text, print_front, print_winners
from platform.sweep.spec.limits import Limits
from platform.sweep.spec.request import Request
from platform.sweep.spec.settings import Spec
from trainables.sizes import megabytes_of_vectors

LABEL_WIDTH = 9  # Each line of a plan is a label, a tab and a text.
_YAML_WIDTH = 120


def describe_plan(spec: Spec, experiments: list[Experiment], is_dry: bool = False) -> tuple[dict[str, Any], str]:
    """Return a sweep's plan as JSON values, and as text. A dry run may take longer over it, and say more."""
    plans = plans_of(experiments, is_dry)
    datasets = [dataset for plan in plans for dataset in plan.datasets]
    trials = {name: count for plan in plans for name, count in plan.trials.items()}
    encoders = list(dict.fromkeys(dataset.encoder for dataset in datasets if dataset.encoder))
    is_tagged = any(dataset.tagger is not None for dataset in datasets)

    facts = _plan_facts(spec, trials, encoders)
    lines = [f"Sweep\t{spec.settings.name}, preset {spec.request.preset}, seed {spec.request.seed}"]
    lines += _data_lines(spec, encoders, is_tagged)
    lines += _search_lines(spec, trials, is_tagged)
    for plan in plans:
        facts |= plan.facts
        lines += plan.lines
    return facts, "\n".join(lines).expandtabs(LABEL_WIDTH)


def _plan_facts(spec: Spec, trials: dict[str, int], encoders: list[str]) -> dict[str, Any]:
    settings = spec.settings
    corpus = spec.inputs.corpus
    space = spec.spaces.resolved([name for name, count in trials.items() if count])
    if vectors := settings.sections.get("vectors"):
        space["vectors"] = vectors
    return {
        "sweep": settings.name,
        "corpus": corpus.name,
        "synthetic": corpus.synthetic,
        "domains": corpus.domains,
        "search": settings.search,
        "trials": {"sentiment": 0} | trials,
        "space": settings.sections,
        "data": settings.data,
        "encoders": encoders,
        "resolved_space": space,
    }


def _data_lines(spec: Spec, encoders: list[str], is_tagged: bool) -> list[str]:
    inputs = spec.inputs
    corpus = inputs.corpus
    name = f"{corpus.name} (synthetic)" if corpus.synthetic else corpus.name
    training = f"{len(inputs.train):,} training sentences"
    if is_tagged:
        training += ", gold tags" if spec.request.gold_tags else ", jackknifed tags"
    dev_sizes = ", ".join(f"{domain} {len(bank):,}" for domain, bank in inputs.dev.items())
    lines = [f"Corpus\t{name}: {training}", f"Dev\t{dev_sizes}"]
    if corpus.language:
        lines.append(f"Language\t{corpus.language}")
    for table in inputs.tables.values():
        if table.keys:
            coverage = table.coverage(inputs.train.forms)
            lines.append(f"Vectors\t{table.describe()}, for {coverage:.1%} of training words")
        else:
            lines.append("Vectors\tnone")
    if inputs.lexicon:
        lines.append(f"Lexicon\t{len(inputs.lexicon.entries):,} forms")
    return lines + [f"Encoder\t{encoder}" for encoder in encoders]


def _search_lines(spec: Spec, trials: dict[str, int], is_tagged: bool) -> list[str]:
    request = spec.request
    lines = []
    if counts := ", ".join(_count_in_words(spec, name, count) for name, count in trials.items() if count):
        most = "Trials, at most" if request.time_budget or spec.settings.work else "Trials"
        thresholds = f" at {', '.join(spec.spaces.thresholds)}" if is_tagged else ""
        lines.append(f"Search\t{spec.settings.search}{thresholds}, by {title_of(request.metric)}. {most}: {counts}")
    if limit := request.min_words_per_second:
        lines.append(f"Speed\tonly a model that tags and parses {limit:,.0f} words a second on one core may win")
    if limit := request.max_megabytes:
        of_vectors = min(megabytes_of_vectors(table) for table in spec.inputs.tables.values())
        remark = f". The vectors alone take {of_vectors:,.1f}" if of_vectors else ""
        lines.append(f"Size\tonly a model whose folder fits in {limit:,g} MB may win{remark}")
    return lines


def _count_in_words(spec: Spec, name: str, count: int) -> str:
    has_no_limit = name in spec.settings.trials and spec.most_trials(name) == math.inf
    return f"{name} as time allows" if has_no_limit else f"{name} {count:,}"


def space_text(sections: dict[str, Any]) -> str:
    """Return a search space as a file that --space would take."""
    yaml = YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = _YAML_WIDTH
    text = io.StringIO()
    yaml.dump(sections, text)
    return f"\n# The space as resolved. A key with a list or a range is searched.\n{text.getvalue()}".rstrip()


def command_line(home: Home, tracking_uri: str | None, command: str, *arguments: str) -> str:
    """Return one of our commands for a shell, with --home and --tracking-uri unless they are the defaults."""
    words = ["python", "-m", f"platform.{command}", *arguments]
    if home != Home.at(DEFAULT_HOME):
        words += ["--home", str(home.root)]
    if tracking_uri:
        words += ["--tracking-uri", tracking_uri]
    return shlex.join(words)


def print_result(result: SweepResult, experiments: list[Experiment], home: Home, spec: Spec) -> None:
    """Print the winners of a sweep that has some, each experiment's tables, and what to run next."""
    corpus = f"the synthetic corpus {result.corpus}" if result.synthetic else result.corpus
    print(
        f"\nSweep {result.sweep} on {corpus}: "
        f"{result.trials.finished} trials finished, {result.trials.failed} failed.\n"
        f"Gold tokens, {'gold' if result.gold_tags else 'predicted'} tags, punctuation left out of UAS and LAS. "
        f"Models are chosen by dev {title_of(result.metric)}, and ± is a 95% interval."
    )
    if result.lead and not result.curve:
        print(f"A slower or more complex model wins only if it leads by {result.lead:g}.")
    print()
    if not result.curve:
        print_winners(result, result.metric)
        print_from_text(result.domains | ({SOURCE: result.source} if result.source else {}))
        print_front(result)
    _print_limits(result)
    for experiment in experiments:
        experiment.show(result)
    print("\nNext:")
    for command in _next_commands(result, spec.request):
        print(f"  {command_line(home, spec.request.tracking_uri, *command)}")
    if _would_gain_from_encoder(spec):
        print(
            f"\nWith only {len(spec.inputs.train):,} sentences, a pretrained encoder is likely to gain several "
            "points of LAS, if it knows the language.\nTo try one, run this sweep again with --preset best."
        )


def why_no_winner(result: SweepResult, home: Home) -> str:
    """Return the message for a sweep in which no trial could win."""
    speed = result.speed_limit
    size = result.size_limit
    findings = []
    options = []
    if speed and speed.too_slow:
        findings.append(f"The fastest trial did {speed.fastest:,.0f}.")
        options += ["--min-words-per-second", "N"]
    if size and size.too_large:
        findings.append(f"The smallest trial took {size.smallest:,.2f} MB.")
        options += ["--max-megabytes", "N"]
    if not findings and not result.trials.failed:
        resume = command_line(home, None, "sweep", "--resume", result.sweep)
        return f"The sweep ended before any trial had been trained to its end. To go on: {resume}"
    if not findings:
        return f"Every trial failed. Their errors are in {home.sweep(result.sweep) / FILE}."
    limits = Limits(speed.words_per_second if speed else 0, size.megabytes if size else 0)
    resume = command_line(home, None, "sweep", "--resume", result.sweep, *options)
    return (
        f"No finished model {limits.in_words()}, so none was tested or registered. "
        f"{' '.join(findings)} Search smaller models, or ease the limit: {resume}"
    )


def _print_limits(result: SweepResult) -> None:
    winners = result.domains.values()
    if speed := result.speed_limit:
        slowest = min(winner.words_per_second or 0 for winner in winners)
        print(
            f"\n{speed.too_slow} trials were under {speed.words_per_second:,.0f} words a second, and could not win. "
            f"The slowest winner does {slowest:,.0f}."
        )
    if size := result.size_limit:
        largest = max(winner.megabytes or 0 for winner in winners)
        print(
            f"\n{size.too_large} trials were over {size.megabytes:,g} MB, and could not win. "
            f"The largest winner takes {largest:,.2f}."
        )


def _next_commands(result: SweepResult, request: Request) -> list[list[str]]:
    """Return the commands that use a sweep's models and show its report, each as a list of words."""
    domain, winner = next(iter(result.domains.items()))
    corpus = ["--corpus", result.corpus]
    if request.gold_tags or request.sizes:  # Such a sweep moves no alias, so its model must be named.
        commands = [["parse", "--model", str(winner.model), "FILE"]]
    else:
        commands = [["parse", *corpus, "--domain", domain, "FILE"]]
        if result.untaught or result.taught:
            commands.append(["parse", *corpus, "--domain", domain, "--alias", "fastest", "FILE"])
        commands.append(["serve", *corpus])
    return [*commands, ["report", *corpus, "--out", "report"], ["ui"]]


def _would_gain_from_encoder(spec: Spec) -> bool:
    is_usual = spec.request.task == "all" and not (spec.settings.refit or spec.inputs.corpus.synthetic)
    has_encoder = any(system.encoders for system in spec.systems.values())
    return is_usual and spec.inputs.is_tiny and not has_encoder
