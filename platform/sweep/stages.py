"""Runs a plan's stages in order, on a Ray that is already connected."""

import json
import logging
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from arcsweep.files import replacing
from arcsweep.scoring import Convention
from platform.home import Home
from platform.sweep.capacity import Capacity
from platform.sweep.checkpoints import Checkpoints, earlier_checkpoints
from platform.sweep.choice import Choice
from platform.sweep.curves import score_curves
from platform.sweep.examiner import Examiner
from platform.sweep.exhibits import write_exhibits
from platform.sweep.journal import Journal, Result
from platform.sweep.plan import FIRST_RUNG, Plan
from platform.sweep.prepare import Prepared, prepare
from platform.sweep.progress import Progress
from platform.sweep.promotion import register_winners
from platform.sweep.runner import Runner
from platform.sweep.runs import Runs
from platform.sweep.search import Search
from platform.sweep.sentiment import Sentiment
from platform.sweep.storage import Storage
from platform.sweep.study import empty_storage
from platform.sweep.teaching import choose_teacher, labelled_by
from platform.sweep.verdicts import Verdicts, transition_verdicts
from trainables.job import Portion
from trainables.mapper import train_mapper
from trainables.parser import train_parser

log = logging.getLogger(__name__)


def run_stages(home: Home, plan: Plan, journal: Journal, runs: Runs, capacity: Capacity) -> dict[str, Any]:
    """Returns the sweep's result, which has no domains if no trial succeeded."""
    settings, corpus, folder = plan.settings, plan.inputs.corpus, home.sweep(plan.settings.name)
    search, choice, started = Search(plan, journal, empty_storage(folder)), Choice(plan, journal), time.monotonic()
    outcome: dict[str, Any] = {"sweep": settings.name, "corpus": corpus.name, "synthetic": corpus.synthetic}
    outcome |= {"gold_tags": plan.request.gold_tags, "convention": Convention.NO_PUNCT, "run": runs.parent}
    storage = Storage.of(home, plan.request.storage, settings.name)
    checkpoints = Checkpoints(journal, storage, earlier_checkpoints(home, settings), choice.losers)
    with Progress() as progress:
        for stage, fits in plan.fits().items():
            done = (r.progress * plan.share(r.job.portion) for r in journal.latest.values() if r.job.stage == stage)
            progress.expect(stage, fits - sum(done))
        runner = Runner(checkpoints, capacity, partial(_announce, plan, journal, runs, progress))
        prepared = _run_round(search, runner, prepare(home, plan, progress))
        if (teacher := choose_teacher(choice)) and plan.inputs.unlabelled:
            taught = labelled_by(teacher, plan.inputs.unlabelled.bank, home, runner)
            plan = replace(plan, teacher=teacher.job.key)
            search = Search(plan, journal, search.storage, spent=time.monotonic() - started)
            prepared |= _run_round(search, runner, prepare(home, plan, progress, taught))
            choice = Choice(plan, journal)
        examiner = Examiner(plan, checkpoints, prepared, folder)
        if plan.inputs.rated and choice.candidates:
            outcome["sentiment"] = Sentiment(choice, examiner, runner).run()
    runs.catch_up()
    _say_what_training_changed(journal)

    outcome["domains"] = {}
    if choice.candidates:
        log.info("Choosing on dev, testing and registering.")
        outcome |= Verdicts(choice, examiner).reach() | (apart := transition_verdicts(choice, examiner))
        fast = [verdicts["domains"] for verdicts in apart.values()]
        runs.patiently(lambda: register_winners(choice, examiner, runs.registry, runs.ids, outcome["domains"], fast))
        if plan.curve:
            outcome["curve"] = score_curves(choice, examiner)
        write_exhibits(choice.among(lambda job: not job.portion.teacher), examiner)
    checkpoints.prune()
    outcome |= {"trials": _count(list(journal.latest.values())), "seconds": round(time.monotonic() - started, 1)}
    with replacing(folder / "result.json") as path:
        path.write_text(json.dumps(outcome, indent=2), encoding="utf-8")
    runs.patiently(lambda: runs.finish(outcome, folder))
    return outcome


def _run_round(search: Search, runner: Runner, prepared: dict[Portion, Prepared]) -> dict[Portion, Prepared]:
    data = {search.plan.data_hash(portion): ready.data for portion, ready in prepared.items()}
    runner.run(search.steps(), {"parser": train_parser, "mapper": train_mapper}, data)
    return prepared


def _count(results: list[Result]) -> dict[str, Any]:
    failed = sum(bool(result.error) for result in results)
    return {
        "finished": len(results) - failed,
        "failed": failed,
        "stopped_early": sum(not (result.complete or result.error) for result in results),
        "stages": Counter(result.job.stage for result in results),
        "workers": len({(result.node, result.process) for result in results if result.node}),
        "nodes": len({result.node for result in results if result.node}),
    }


def _announce(plan: Plan, journal: Journal, runs: Runs, progress: Progress, result: Result) -> None:
    job = result.job
    if result.error:
        log.warning("The %s trial %s failed: %s", job.stage, job.key[:6], result.error.splitlines()[-1])
    if result.transient:
        log.warning("--resume %s will try it again.", plan.settings.name)
    before = journal.results.get(job.but(until=FIRST_RUNG).id) if job.until > FIRST_RUNG else None
    done = (result.progress or job.until) - (before.progress if before else 0)
    progress.advance(
        job.stage, done * plan.share(job.portion), result.mean(plan.inputs.corpus.domains) if result.scores else 0
    )
    runs.add(result)


def _say_what_training_changed(journal: Journal) -> None:
    facts = next((result.metrics for result in journal.latest.values() if "lifted_sentences" in result.metrics), None)
    if facts and (facts["lifted_sentences"] or facts["skipped_sentences"]):
        log.info(
            "The transition parser lifted %d non-projective trees, and skipped %d sentences that lack heads or labels.",
            facts["lifted_sentences"],
            facts["skipped_sentences"],
        )
