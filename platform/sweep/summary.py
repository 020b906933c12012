"""What a sweep prints: its plan before, and its tables and the next commands after."""

import io
import shlex
from typing import Any

from ruamel.yaml import YAML

from arcsweep.corpora import SOURCE
from arcsweep.results.sweep import SweepResult
from platform.cli import DEFAULT_HOME
from platform.store.home import Home
from platform.sweep.experiments.base import Experiment
from platform.sweep.results.printing import print_from_text, print_winners
from platform.sweep.spec.budgets import TINY
from platform.sweep.spec.settings import Spec


def describe_plan(spec: Spec, experiments: list[Experiment], is_dry: bool = False) -> tuple[dict[str, Any], str]:
    """The plan as JSON values, and as text."""
    settings, inputs, request, corpus = spec.settings, spec.inputs, spec.request, spec.inputs.corpus
    outlines = [one.preview() if is_dry else one.outline() for one in experiments]
    datasets = [dataset for one in experiments for dataset in one.datasets()]
    counts = {name: count for outline in outlines for name, count in outline.trials.items()}
    encoders = list(dict.fromkeys(dataset.encoder for dataset in datasets if dataset.encoder))
    space = spec.spaces.resolved([name for name in counts if counts[name]])
    space |= {"vectors": names} if (names := settings.sections.get("vectors")) else {}
    facts = {"sweep": settings.name, "corpus": corpus.name, "synthetic": corpus.synthetic, "domains": corpus.domains}
    facts |= {"search": settings.search, "trials": {"sentiment": 0} | counts, "space": settings.sections}
    facts |= {"data": settings.data, "encoders": encoders, "resolved_space": space}
    tagged = any(dataset.tagger is not None for dataset in datasets)
    tags = (", gold tags" if request.gold_tags else ", jackknifed tags") * tagged
    lines = [
        f"Sweep\t{settings.name}, preset {request.preset}, seed {request.seed}",
        f"Corpus\t{corpus.name}{' (synthetic)' * corpus.synthetic}: {len(inputs.train):,} training sentences{tags}",
        "Dev\t" + ", ".join(f"{name} {len(bank):,}" for name, bank in inputs.dev.items()),
    ]
    lines += [f"Language\t{corpus.language}"] * bool(corpus.language)
    for table in inputs.tables.values():
        size = f"{len(table.keys):,} of {table.dim} dimensions, for {table.coverage(inputs.train.forms):.1%}"
        lines.append(f"Vectors\t{size} of training words" if table.keys else "Vectors\tnone")
    lines += [f"Encoder\t{name}" for name in encoders]
    if tried := ", ".join(f"{name} {count:,}" for name, count in counts.items() if count):
        thresholds = f" at {', '.join(spec.spaces.thresholds)}" * tagged
        lines.append(f"Search\t{settings.search}{thresholds}, by {request.metric.upper()}. Trials: {tried}")
    if limit := request.min_words_per_second:
        lines.append(f"Speed\tonly a model that tags and parses {limit:,.0f} words a second on one core may win")
    for outline in outlines:
        facts, lines = facts | outline.facts, lines + outline.lines
    return facts, "\n".join(lines).expandtabs(9)


def space_text(sections: dict[str, Any]) -> str:
    """As a file for --space."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output, yaml.width = False, 120
    yaml.dump(sections, text)
    return f"\n# The space as resolved. A key with a list or a range is searched.\n{text.getvalue()}".rstrip()


def command_line(home: Home, tracking_uri: str | None, command: str, *arguments: str) -> str:
    where = [] if home == Home.at(DEFAULT_HOME) else ["--home", str(home.root)]
    store = ["--tracking-uri", tracking_uri] if tracking_uri else []
    return shlex.join(["python", "-m", f"platform.{command}", *arguments, *where, *store])


def print_result(result: SweepResult, experiments: list[Experiment], home: Home, spec: Spec) -> None:
    request = spec.request
    print(
        f"\nSweep {result.sweep} on {'the synthetic corpus ' * result.synthetic}{result.corpus}: "
        f"{result.trials.finished} trials finished, {result.trials.failed} failed.\n"
        f"Gold tokens, {'gold' if result.gold_tags else 'predicted'} tags, punctuation left out. "
        f"Models are chosen by dev {result.metric.upper()}, and ± is a 95% interval.\n"
    )
    if not result.curve:
        print_winners(result)
        print_from_text(result.domains | ({SOURCE: result.source} if result.source else {}))
    if limit := result.speed_limit:
        slowest = min(winner.words_per_second or 0 for winner in result.domains.values())
        print(
            f"\n{limit.too_slow} trials were under {limit.words_per_second:,.0f} words a second, and could not win. "
            f"The slowest winner does {slowest:,.0f}."
        )
    for experiment in experiments:
        experiment.show(result)
    (domain, winner), corpus = next(iter(result.domains.items())), ["--corpus", result.corpus]
    commands = [["parse", *corpus, "--domain", domain, "FILE"], ["serve", *corpus]]
    if request.gold_tags or request.sizes:
        commands = [["parse", "--model", str(winner.model), "FILE"]]
    elif result.untaught or result.taught:
        commands.insert(1, [*commands[0][:-1], "--alias", "fastest", "FILE"])
    print("\nNext:")
    for command in (*commands, ["report", *corpus, "--out", "report"], ["ui"]):
        print(f"  {command_line(home, request.tracking_uri, *command)}")
    if _would_gain_from_encoder(spec):
        print(
            f"\nWith only {len(spec.inputs.train):,} sentences, a pretrained encoder is likely to gain several "
            "points of LAS, if it knows the language.\nTo try one, run this sweep again with --preset best."
        )


def _would_gain_from_encoder(spec: Spec) -> bool:
    is_usual = spec.request.task == "all" and not (spec.settings.refit or spec.inputs.corpus.synthetic)
    return is_usual and len(spec.inputs.train) <= TINY and not any(one.encoders for one in spec.systems.values())
