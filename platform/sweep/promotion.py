"""Registers each domain's winners, and moves an alias to one that beats its holder."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mlflow.entities.model_registry import ModelVersion

from arcsweep.calibration import fit_calibration
from arcsweep.errors import InputError
from arcsweep.model import Model
from arcsweep.scoring import tally
from arcsweep.treebank import NO_HEAD, Treebank
from platform.registry import ALIASES, BEST_MAPPER, CHAMPION, Registry, uri_of
from platform.sweep.choice import Choice, best
from platform.sweep.examiner import Examiner

Reports = dict[str, dict[str, Any]]  # By domain.

log = logging.getLogger(__name__)


def register_winners(
    choice: Choice,
    examiner: Examiner,
    registry: Registry,
    runs: dict[str, str],
    reports: Reports,
    fast: Sequence[Reports] = (),
) -> None:
    """Fill in each domain's report with its `model`, `promoted` and `champion`. `runs` holds run ids by job key.

    `fast` are reports on transition parsers alone. One whose winner may take `best-mapper` is filled in likewise.
    """
    request = choice.plan.request
    for domain, overall in reports.items():
        dev = choice.plan.inputs.dev[domain]
        about = {CHAMPION: [overall], BEST_MAPPER: [group[domain] for group in fast]}
        tests = {report["key"]: report["test"] for report in (overall, *about[BEST_MAPPER])}
        for alias, admits in ALIASES.items():
            if not (candidates := [result for result in choice.candidates if admits(result.job.family)]):
                continue
            result = best(candidates, [domain])
            model = _calibrated(examiner.model(result, domain), dev)
            if test := tests.get(result.job.key):
                model.manifest.scores["test"] = test
            version = registry.register(model, runs[result.job.key])
            promoted = not (request.gold_tags or request.sizes) and _challenge(registry, model, version, alias, dev)
            for report in about.get(alias, []):
                if report["key"] == result.job.key:
                    report |= {"model": uri_of(version), "promoted": promoted, "run": runs[result.job.key]}
        overall["champion"] = (holder := registry.holder(version.name, CHAMPION)) and uri_of(holder)


def _calibrated(model: Model, dev: Treebank) -> Model:
    """Fitted on the domain's dev sentences, from words alone."""
    (_, arcs), annotated = model.analyse(dev), dev.heads != NO_HEAD
    line = fit_calibration(arcs.confidence[annotated], (arcs.heads == dev.heads)[annotated])
    return replace(model, manifest=model.manifest.model_copy(update={"calibration": line}))


def _challenge(registry: Registry, model: Model, version: ModelVersion, alias: str, dev: Treebank) -> bool:
    """Move the alias if the model beats its holder. If another sweep moves it meanwhile, meet the new holder."""
    while True:
        holder = registry.holder(version.name, alias)
        if holder and str(holder.version) == str(version.version):
            return True
        if holder and holder.run_id != version.run_id and not _beats(registry, model, holder, dev):
            return False
        if registry.promote_over(holder, version, alias):
            return True


def _beats(registry: Registry, model: Model, holder: ModelVersion, dev: Treebank) -> bool:
    """On this sweep's dev data, from words alone."""
    try:
        ours, theirs = (tally(dev, one.analyse(dev)[0]).scores() for one in (model, registry.load(holder)))
    except InputError as error:
        log.warning("%s keeps its alias, because it could not be scored: %s", uri_of(holder), error)
        return False
    return (ours["uas"], ours["las"]) > (theirs["uas"], theirs["las"])
