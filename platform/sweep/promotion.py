"""Registers each domain's winners, and moves an alias to one that beats its holder."""

import logging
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

log = logging.getLogger(__name__)


def register_winners(
    choice: Choice, examiner: Examiner, registry: Registry, runs: dict[str, str], outcome: dict[str, Any]
) -> None:
    """Fill in each domain's reports with `model`, `promoted` and `champion`. `runs` holds run ids by job key."""
    request = choice.plan.request
    for domain, overall in outcome["domains"].items():
        dev = choice.plan.inputs.dev[domain]
        others = [outcome[group]["domains"][domain] for group in ("untaught", "taught") if group in outcome]
        for alias, admits in ALIASES.items():
            if not (candidates := [result for result in choice.candidates if admits(result.job.family)]):
                continue
            result = best(candidates, [domain])
            model = _calibrated(examiner.model(result, domain), dev)
            reports = [report for report in (overall, *others) if report["key"] == result.job.key]
            if reports and reports[0]["test"]:
                model.manifest.scores["test"] = reports[0]["test"]
            version = registry.register(model, runs[result.job.key])
            promoted = not (request.gold_tags or request.sizes) and _challenge(registry, model, version, alias, dev)
            for report in {CHAMPION: [overall], BEST_MAPPER: others}.get(alias, []):
                if report in reports:
                    report |= {"model": uri_of(version), "promoted": promoted, "run": runs[result.job.key]}
            if alias == CHAMPION:
                overall["champion"] = (holder := registry.holder(version.name, alias)) and uri_of(holder)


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
