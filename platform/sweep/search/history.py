"""Finds the configurations that won the home's earlier sweeps, with which a new search begins."""

import math
from typing import Any

from arcsweep.corpora import SOURCE
from platform.store.home import Home
from platform.sweep.engine.journal import Journal, Result, sweeps_in
from platform.sweep.spec.settings import EarlierWinner, Settings, Spec
from trainables.dataset import FreshDataset
from trainables.parser import FitParser

MOST_SWEEPS = 2  # A system begins with the winners of so many earlier sweeps.
LEAST_TRIALS = 3  # The best of fewer trials was hardly searched for.


def earlier_winners(home: Home, spec: Spec, before: float = math.inf) -> dict[str, list[EarlierWinner]]:
    """Return the best configurations for each system, from sweeps of the same corpus first and then from the latest.

    Only the sweeps count that started `before` a time, as `time.time` counts.
    """
    if spec.settings.search != "optuna" or spec.request.sizes or spec.request.arms:
        return {}
    winners: dict[str, list[EarlierWinner]] = {}
    sweeps = [
        (settings, journal)
        for settings, journal in sweeps_in(home)
        if settings.started < before and _may_teach_something(settings, spec)
    ]
    sweeps.sort(key=lambda sweep: _nearness(sweep[0], spec), reverse=True)
    for settings, journal in sweeps:
        for name, system in spec.systems.items():
            config = _best_config(journal, name, settings.request.metric)
            known = winners.get(name, [])
            is_new = all(config != winner.config for winner in known)
            if config and is_new and len(known) < MOST_SWEEPS and system.space.contains(config):
                winners[name] = [*known, EarlierWinner(sweep=settings.name, config=config)]
    return winners


def _may_teach_something(other: Settings, spec: Spec) -> bool:
    """Synthetic data says nothing of real text. And a plan that is counted in work must not depend on its own past."""
    if (other.request.corpus == "sample") != spec.inputs.corpus.synthetic:
        return False
    is_timed = other.request.time_budget or spec.request.time_budget
    return bool(is_timed) or other.data["train"] != spec.settings.data["train"]


def _nearness(other: Settings, spec: Spec) -> tuple[bool, bool, float]:
    """Return a key that is highest for sweeps of the same trees, then of the same files, and then for the latest."""
    request = spec.request
    has_same_source = (other.request.corpus, other.request.train) == (request.corpus, request.train)
    return other.data["train"] == spec.settings.data["train"], has_same_source, other.started


def _best_config(journal: Journal, system: str, metric: str) -> dict[str, Any] | None:
    """Return the config of a system's best parser that started from nothing, if it was one of several."""
    trials = [result for result in journal.latest.values() if _is_fresh_parser(result, system)]
    whole = [result for result in trials if result.complete]
    if len(trials) < LEAST_TRIALS or not whole:
        return None
    domains = [name for name in whole[0].scores if name != SOURCE]
    return max(whole, key=lambda result: result.mean(domains, metric)).job.config


def _is_fresh_parser(result: Result, system: str) -> bool:
    job = result.job
    is_fresh = isinstance(job, FitParser) and isinstance(job.dataset, FreshDataset)
    return is_fresh and job.system == system and bool(result.scores)
