"""The section about what to try next. Each piece of advice comes with the command that acts on it."""

import io
import shlex
from statistics import median
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from dashboards.names import count_in_words, list_in_words
from dashboards.report.blocks import Advice, Block
from dashboards.report.commands import follow_up_command, resume_command
from dashboards.report.evidence import IDLE_SHARE
from dashboards.report.records import ReportedSweep
from dashboards.report.searches import SystemSearch, searches_of
from dashboards.report.sections.more_data import more_data
from dashboards.report.sections.ranges import widen

ENOUGH_TRIALS = 20  # A search with fewer trials counts as small.
_SHARED_SECTIONS = ("vectors", "tagger", "thresholds")  # The sections of a space that every trial depends on.


def advice(sweep: ReportedSweep) -> list[Block]:
    """Return what each rule advises for each search, and then whether more data would help."""
    searches = searches_of(sweep)
    if not searches:
        return []
    blocks: list[Block] = []
    for rule in (_search_further, _widen_ranges, _add_trials, _fix_idle_keys, _drop_mappers):
        for search in searches:
            if suggestion := rule(search):
                blocks.append(suggestion)
    blocks.append(more_data(sweep))
    return blocks


def _search_further(search: SystemSearch) -> Advice | None:
    """Advise more trials for a system that won a domain after a small search."""
    if search.is_mappers or not search.uses_optuna or len(search.trials) >= ENOUGH_TRIALS:
        return None
    configs = (winner.config for winner in search.sweep.winners.values())
    searched = [
        config for config in configs if not config.keys() & {"lenders", "parent"}
    ]  # The others were fine-tuned.
    domains_won = sum(config.get("system") == search.system for config in searched)
    searched_keys = [key for key, given in search.space.items() if isinstance(given, dict | list) and len(given) > 1]
    if not domains_won or not searched_keys:
        return None
    seconds = median(trial.metrics.get("seconds", 0) for trial in search.complete)
    minutes = max(round(ENOUGH_TRIALS * seconds / 60), 1)
    reason = (
        f"It won {count_in_words(domains_won, 'domain')} with only {count_in_words(len(search.trials), 'trial')} of "
        f"{list_in_words(searched_keys)}. {ENOUGH_TRIALS} full trials would take about "
        f"{count_in_words(minutes, 'minute')}, one at a time."
    )
    return _search_again(search, f"Search {search.title} further", reason, trials=ENOUGH_TRIALS)


def _widen_ranges(search: SystemSearch) -> Advice | None:
    """Advise wider ranges for the keys whose best values lie at an end.

    A key's best value means something if the key matters. In a small search it can only be a hint.
    """
    if search.is_mappers and not search.has_gained:
        return None
    is_small = len(search.trials) < ENOUGH_TRIALS
    widenings = {}
    for key, values in search.varied_keys.items():
        is_telling = key in search.important_keys or (is_small and len(set(values)) > 2)
        widening = widen(search, key) if is_telling else None
        if widening:
            widenings[key] = widening
    if not widenings:
        return None

    ends = [
        f"{key} is {float(search.best.params[key]):.3g}, at the {widening.end} of its range"
        for key, widening in widenings.items()
    ]
    reason = f"In the best trial, {list_in_words(ends)}."
    if unproved := [key for key in widenings if key not in search.important_keys]:
        reason += f" Too few trials ran to show that this is more than luck for {list_in_words(unproved)}."
    changes = {key: widening.values for key, widening in widenings.items()}
    return _search_again(search, f"Widen {list_in_words(list(widenings))} for {search.title}", reason, changes)


def _add_trials(search: SystemSearch) -> Advice | None:
    """Advise twice the trials for a search whose scores still rise."""
    if not search.rise:
        return None
    title = f"Give {search.title} more trials"
    reason = f"The search is still rising: its last third added {search.rise:.2f} to the best {search.score_name}."
    if _is_extended_alone(search):
        return Advice(title, reason, resume_command(search.sweep, f"--trials {2 * search.planned_trials}"))
    return _search_again(search, title, reason, trials=2 * search.size)


def _is_extended_alone(search: SystemSearch) -> bool:
    """Return whether `--resume --trials` extends just this search. It extends those of mappers, if there are any."""
    searches = searches_of(search.sweep)
    extended = [other for other in searches if other.is_mappers] or searches
    return extended == [search]


def _fix_idle_keys(search: SystemSearch) -> Advice | None:
    """Advise fixing the keys that are shown not to matter, if there is a key that does to spend the trials on."""
    if search.is_mappers and not search.has_gained:
        return None
    idle_keys = [key for key, effect in search.effects.items() if effect.is_idle and key in search.space]
    if not idle_keys or not search.important_keys:
        return None
    subject = "each" if len(idle_keys) > 1 else "it"
    reason = (
        f"Within the range tried, {subject} explains under {IDLE_SHARE:.0%} of the variance. "
        f"Keep the best trial's value, and spend the trials on {list_in_words(search.important_keys)}."
    )
    changes = {key: _typed_value(search.best.params[key], search.space[key]) for key in idle_keys}
    return _search_again(search, f"Stop searching {list_in_words(idle_keys)} for {search.title}", reason, changes)


def _typed_value(logged: str, searched: Any) -> Any:
    """Return a value that MLflow holds as text, as a space file would have it. `searched` is its list or range."""
    choices = {str(choice): choice for choice in searched} if isinstance(searched, list) else {}
    if logged in choices:
        return choices[logged]
    if logged == "None":
        return None
    if logged.isdigit():
        return int(logged)
    return float(f"{float(logged):.3g}")


def _drop_mappers(search: SystemSearch) -> Advice | None:
    """Advise searching the parser itself, if its mappers gained nothing on dev and mapping gained nothing on test."""
    if not search.is_mappers or search.has_gained or search.rise:
        return None
    sweep = search.sweep
    test_gains = [verdicts.pooled for verdicts in (sweep.result, sweep.result.untaught) if verdicts]
    if any(gain and gain.low > 0 for gain in test_gains):
        return None
    parsers = next(
        (other for other in searches_of(sweep) if other.system == search.system and not other.is_mappers), None
    )
    if not parsers:
        return None

    networks = count_in_words(len(search.trials), "mapper network")
    reason = f"Of {networks}, none beat its unmapped parser on mean dev {sweep.metric_name} by more than luck could."
    best_mappers_parser = sweep.untaught_trials[search.best.params["parser"]]
    if best_mappers_parser.params.get("projection", "0") != "0":
        reason += " That parser trains a projection of the vectors, which does a mapper's work."
    title = f"Spend the trials on {parsers.title} itself, and not on its mappers"
    return _search_again(parsers, title, reason, trials=max(ENOUGH_TRIALS, 2 * len(parsers.trials)))


def _search_again(
    search: SystemSearch, title: str, reason: str, changes: dict[str, Any] | None = None, trials: int | None = None
) -> Advice:
    """Return advice whose command runs this search, and no other but that of the parsers which its mappers need.

    Args:
        search: The search to run again.
        title: The advice's title.
        reason: The advice's reason.
        changes: The keys of its section to replace.
        trials: The number of Optuna trials. By default it is as many as before, and at least `ENOUGH_TRIALS`.
    """
    space = _users_sections(search)
    if changes:
        # A section in a space file replaces the preset's whole section, so it needs all of its keys.
        space[search.section] = search.space | changes
    options = _task_options(search)
    if space:
        options += " --space space.yaml"
    if search.uses_optuna:
        trials = trials or max(ENOUGH_TRIALS, search.size)
        options += f" --trials {trials}"
    return Advice(title, reason, follow_up_command(search.sweep, options), _as_yaml(space) if space else "")


def _task_options(search: SystemSearch) -> str:
    """Return the options that choose a search's models."""
    system = search.sweep.catalogue.entry(search.system)
    if not search.is_mappers:
        return f"--task {shlex.quote(system.section)}"
    task = f"--task {shlex.quote(system.name)}"
    return task if system.mappers_when_alone else f"{task} --mappers"


def _users_sections(search: SystemSearch) -> dict[str, Any]:
    """Return the sections that a search depends on, or none if the sweep had just its preset's."""
    settings = search.sweep.settings
    request = settings.get("request", {})
    if not (request.get("space") or request.get("encoder")):
        return {}
    names = [*_SHARED_SECTIONS, search.sweep.catalogue.entry(search.system).section]
    if search.is_mappers:
        names += ["baselines", "mapper"]
    sections = settings.get("sections", {})
    return {name: sections[name] for name in names if name in sections}


def _as_yaml(sections: dict[str, Any]) -> str:
    """Return a space file with one line for each key."""
    styled = {}
    for name, section in sections.items():
        if isinstance(section, dict):
            styled[name] = {key: _on_one_line(value) for key, value in section.items()}
        else:
            styled[name] = _on_one_line(section)
    output = io.StringIO()
    YAML().dump(styled, output)
    return output.getvalue()


def _on_one_line(value: Any) -> Any:
    """Return a value that YAML writes in flow style."""
    if not isinstance(value, dict | list):
        return value
    node = CommentedMap(value) if isinstance(value, dict) else CommentedSeq(value)
    node.fa.set_flow_style()
    return node
