"""The section about what to try next. Each piece of advice comes with the command that acts on it."""

import io
import shlex
from collections.abc import Iterator
from statistics import median
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from dashboards.names import counted, listed
from dashboards.report.blocks import Advice, Block
from dashboards.report.evidence import IDLE
from dashboards.report.more_data import more_data
from dashboards.report.ranges import widened
from dashboards.report.records import ReportedSweep
from dashboards.report.searches import Search, searches_of, section_of

FEW = 20  # Trials.
_SHARED = ("vectors", "tagger", "thresholds")  # The sections that every trial depends on.


def advice(sweep: ReportedSweep) -> list[Block]:
    if not (searches := searches_of(sweep)):
        return []
    rules = _few, _at_an_end, _rising, _idle, _no_mappers
    return [*(one for rule in rules for search in searches for one in rule(search)), more_data(sweep)]


def _few(search: Search) -> Iterator[Advice]:
    won = sum(winner.config.get("system") == search.system for winner in search.sweep.domains.values())
    ranges = [key for key, given in search.space.items() if isinstance(given, dict | list) and len(given) > 1]
    if won and ranges and len(search.trials) < FEW and not search.is_mappers and search.is_optunas:
        minutes = FEW * median(trial.metrics.get("seconds", 0) for trial in search.complete) / 60
        reason = (
            f"It won {counted(won, 'domain')} with only {counted(len(search.trials), 'trial')} of {listed(ranges)}. "
            f"{FEW} full trials would take about {counted(max(round(minutes), 1), 'minute')}, one at a time."
        )
        yield _again(search, f"Search {search.title} further", reason, {}, FEW)


def _at_an_end(search: Search) -> Iterator[Advice]:
    """A key's best value means something if the key matters. In a small search it can only be a hint."""
    is_small = len(search.trials) < FEW
    keys = [
        key for key, values in search.keys.items() if key in search.important or (is_small and len(set(values)) > 2)
    ]
    wider = {key: found for key in keys if (found := widened(search, key))}
    if wider and (search.gained or not search.is_mappers):
        ends = [f"{key} is {float(search.best.params[key]):.3g}, at the {end}" for key, (end, _) in wider.items()]
        reason = f"In the best trial, {listed([f'{one} of its range' for one in ends])}."
        if unproved := [key for key in wider if key not in search.important]:
            reason += f" Too few trials ran to show that this is more than luck for {listed(unproved)}."
        changes = {key: given for key, (_, given) in wider.items()}
        yield _again(search, f"Widen {listed(list(wider))} for {search.title}", reason, changes)


def _rising(search: Search) -> Iterator[Advice]:
    if not search.rise:
        return
    sweep, title = search.sweep, f"Give {search.title} more trials"
    reason = f"The search is still rising: its last third added {search.rise:.2f} to the best {search.measure}."
    if search.is_mappers or not sweep.result.trials.stages.get("mapper"):  # Then these are what --trials extends.
        yield Advice(title, reason, sweep.line("sweep", f"--resume {sweep.result.sweep} --trials {2 * search.planned}"))
    else:
        yield _again(search, title, reason, {}, 2 * search.planned)


def _idle(search: Search) -> Iterator[Advice]:
    """Where no key is shown to matter, there is nothing better to spend the trials on."""
    idle = [key for key, effect in search.effects.items() if effect.is_idle and key in search.space]
    if idle and search.important and (search.gained or not search.is_mappers):
        values = {key: _as_written(search.space[key], search.best.params[key]) for key in idle}
        reason = (
            f"Within the range tried, {'each' if idle[1:] else 'it'} explains under {IDLE:.0%} of the variance. "
            f"Keep the best trial's value, and spend the trials on {listed(search.important)}."
        )
        yield _again(search, f"Stop searching {listed(idle)} for {search.title}", reason, values)


def _as_written(given: Any, logged: str) -> Any:
    """MLflow holds every value as text."""
    choices = {str(one): one for one in given} if isinstance(given, list) else {}
    if logged in choices or logged == "None":
        return choices.get(logged)
    return int(logged) if logged.isdigit() else float(f"{float(logged):.3g}")


def _no_mappers(search: Search) -> Iterator[Advice]:
    """Only if the search shows no gain, and mapping has none on test either."""
    sweep = search.sweep
    tests = [group.pooled for group in (sweep.result, sweep.result.untaught) if group and group.pooled]
    if not search.is_mappers or search.gained or search.rise or any(test.low > 0 for test in tests):
        return
    count = counted(len(search.trials), "mapper network")
    reason = f"Of {count}, none beat its unmapped parser on mean dev {sweep.measure} by more than luck could."
    if sweep.trials[search.best.params["parser"]].params.get("projection", "0") != "0":
        reason += " That parser trains a projection of the vectors, which does a mapper's work."
    for parsers in (one for one in searches_of(sweep) if not one.is_mappers and one.system == search.system):
        title = f"Spend the trials on {parsers.title} itself, and not on its mappers"
        yield _again(parsers, title, reason, {}, max(FEW, 2 * len(parsers.trials)))


def _again(search: Search, title: str, reason: str, changes: dict[str, Any], trials: int = 0) -> Advice:
    """A sweep of that search alone. A section replaces the preset's whole section, so the file has all of its keys."""
    sweep, parsers = search.sweep, section_of(search.system)
    request, sections = sweep.settings.get("request", {}), sweep.settings.get("sections", {})
    own = [*_SHARED, parsers, *["baselines", "mapper"] * search.is_mappers]
    is_presets = not (request.get("space") or request.get("encoder"))
    space = {name: sections[name] for name in own if name in sections and not is_presets}
    space |= {search.section: search.space | changes} if changes else {}
    task = parsers
    if search.is_mappers:
        task = "all" if search.system == "compact" else search.system  # Alone, the compact parser gets no mappers.
    options = f"--task {shlex.quote(task)}" + " --space space.yaml" * bool(space)
    options += f" --trials {trials or max(FEW, search.planned)}" * search.is_optunas
    return Advice(title, reason, sweep.follow_up(options), _yaml(space) if space else "")


def _yaml(sections: dict[str, Any]) -> str:
    """With a line for each key."""

    def inline(value: Any) -> Any:
        if isinstance(value, dict | list):
            value = CommentedMap(value) if isinstance(value, dict) else CommentedSeq(value)
            value.fa.set_flow_style()
        return value

    spread = {
        name: {key: inline(value) for key, value in keys.items()} if isinstance(keys, dict) else inline(keys)
        for name, keys in sections.items()
    }
    YAML().dump(spread, text := io.StringIO())
    return text.getvalue()
