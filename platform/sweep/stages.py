"""Runs a plan's stages in order, on a Ray that is already connected."""

import json
import logging
import time
from collections import Counter
from functools import partial
from typing import Any

from arcsweep.scoring import Convention
from platform.home import Home
from platform.registry import Registry
from platform.sweep.conclude import Conclusion
from platform.sweep.journal import Journal, Result
from platform.sweep.plan import Plan
from platform.sweep.prepare import prepare
from platform.sweep.progress import Progress
from platform.sweep.runner import Runner
from platform.sweep.runs import Runs
from platform.sweep.search import Search
from trainables.mapper import train_mapper
from trainables.parser import train_parser

log = logging.getLogger(__name__)


def run_stages(home: Home, plan: Plan, journal: Journal, registry: Registry, runs: Runs) -> dict[str, Any]:
    """Returns the sweep's result, which has no domains if no trial succeeded."""
    settings, corpus, folder = plan.settings, plan.inputs.corpus, home.sweep(plan.settings.name)
    search, counts, started = Search(plan, journal), plan.counts(), time.monotonic()
    storage = (
        f"{settings.request.storage.rstrip('/')}/{settings.name}"
        if settings.request.storage
        else str(folder / "trials")
    )
    with Progress() as progress:
        for stage, fits in {"parser": search.parser_fits(), "mapper": counts["mapper"] + counts["baseline"]}.items():
            progress.expect(
                stage, fits - sum(result.progress for result in journal.latest.values() if result.job.stage == stage)
            )
        prepared = prepare(home, plan, progress)
        runner = Runner(journal, storage, prepared.data)
        on_result = partial(_announce, journal, runs, progress, corpus.domains)
        runner.run(search.parsers(), train_parser, on_result)
        _say_what_training_changed(journal)
        runner.run(search.mappers(), train_mapper, on_result)
    runs.catch_up()

    results = journal.latest.values()
    failed = sum(bool(result.error) for result in results)
    trials = {
        "finished": len(results) - failed,
        "failed": failed,
        "stopped_early": sum(not (r.complete or r.error) for r in results),
    }
    outcome: dict[str, Any] = {"sweep": settings.name, "corpus": corpus.name, "synthetic": corpus.synthetic}
    outcome |= {
        "gold_tags": settings.request.gold_tags,
        "convention": Convention.NO_PUNCT,
        "run": runs.parent,
        "domains": {},
    }
    outcome["trials"] = trials | {
        "stages": Counter(r.job.stage for r in results),
        "workers": len({r.worker for r in results} - {""}),
    }
    if any(result.complete for result in results):
        log.info("Choosing on dev, testing and registering.")
        outcome |= Conclusion(plan, runner, prepared, registry, runs, folder).reach()
        runs.log(runs.parent, _metrics(outcome))
    outcome["seconds"] = round(time.monotonic() - started, 1)
    (folder / "result.json").write_text(json.dumps(outcome, indent=2), encoding="utf-8")
    return outcome


def _announce(journal: Journal, runs: Runs, progress: Progress, domains: list[str], result: Result) -> None:
    job = result.job
    if result.error:
        log.warning("The %s trial %s failed: %s", job.stage, job.key[:6], result.error.splitlines()[-1])
    scores = [other.mean(domains) for other in journal.latest.values() if other.scores]
    before = max(
        (r.job.until for r in journal.results.values() if r.job.key == job.key and r.job.until < job.until), default=0
    )
    progress.advance(job.stage, job.until - before, f"best mean dev UAS {max(scores):.2f}" if scores else "")
    runs.catch_up()


def _say_what_training_changed(journal: Journal) -> None:
    facts = next((result.metrics for result in journal.latest.values() if "lifted_sentences" in result.metrics), None)
    if facts and (facts["lifted_sentences"] or facts["skipped_sentences"]):
        log.info(
            "The transition parser lifted %d non-projective trees, and skipped %d sentences that lack heads.",
            facts["lifted_sentences"],
            facts["skipped_sentences"],
        )


def _metrics(outcome: dict[str, Any]) -> dict[str, float]:
    parts = ("dev", "test", "unmapped_test")
    metrics = {f"{part}_{name}": score for part in parts for name, score in (outcome["average"][part] or {}).items()}
    for domain, report in (outcome["domains"] | {"source": outcome["source"] or {}}).items():
        metrics |= {
            f"{part}/{domain}/{name}": score for part in parts for name, score in (report.get(part) or {}).items()
        }
        if report.get("p_value") is not None:
            metrics[f"test/{domain}/p_value"] = report["p_value"]
    return metrics
