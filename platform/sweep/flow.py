"""A sweep's flow on a Ray that is connected: run the experiments' jobs, choose on dev, test once, register, report."""

import json
import logging
import time
from collections import Counter
from functools import partial
from typing import Any

from arcsweep.evaluation.scoring import Convention
from arcsweep.files.writing import replacing
from arcsweep.results.sweep import SpeedLimit, SweepResult, TrialCounts
from platform.store.home import Home
from platform.sweep.engine.capacity import Capacity
from platform.sweep.engine.checkpoints import Checkpoints, earlier_checkpoints
from platform.sweep.engine.datasets import Datasets, weight
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import RESULT, Journal, Result
from platform.sweep.engine.progress import Progress
from platform.sweep.engine.queue import Queue
from platform.sweep.engine.tuner import Tuner
from platform.sweep.experiments.base import Experiment, Sweep
from platform.sweep.results.choice import Choice
from platform.sweep.results.examiner import Examiner
from platform.sweep.results.mirror import Mirror
from platform.sweep.results.promotion import OVERALL, register_winners
from platform.sweep.results.verdicts import Contest
from platform.sweep.search.study import empty_storage
from platform.sweep.spec.settings import Spec
from trainables.storage import Storage

log = logging.getLogger(__name__)


def run_sweep(
    home: Home,
    spec: Spec,
    experiments: list[Experiment],
    journal: Journal,
    mirror: Mirror,
    capacity: Capacity,
    may_train: bool,
) -> SweepResult:
    """The result has no domains if no trial can win. Unless it `may_train`, it has only the journal's trials."""
    request, name, started = spec.request, spec.settings.name, time.monotonic()
    folder, storage = home.sweep(name), Storage(home.storage(request.storage, name))
    done = {key: one.job.cost * one.progress * weight(spec, one.job.dataset) for key, one in journal.latest.items()}
    with Progress(sum(one.outline().cost for one in experiments), done, request.metric) as progress:
        checkpoints = Checkpoints(journal, storage, earlier_checkpoints(home, spec.settings))
        datasets, budget = Datasets(home, spec, capacity, progress), request.time_budget if may_train else None
        examiner = Examiner(spec, checkpoints, datasets, folder)
        sweep = Sweep(experiments, Choice(spec, journal), examiner, datasets, empty_storage(folder), budget)
        datasets.prepare(dataset for one in experiments for dataset in one.datasets())
        for experiment in experiments:
            experiment.prepare(sweep)
        announce = partial(_announce, sweep, mirror)
        tuner = Tuner(capacity, checkpoints, datasets, announce, sweep.prune)
        steps = Folds(spec, journal).expanded(sweep.steps(), announce)
        tuner.run(Queue(steps, lambda job: may_train and job.id not in journal.results))
    _say_what_training_changed(journal)
    sections: dict[str, Any] = _conclude(sweep, mirror) if sweep.candidates() else {"domains": {}}
    sections |= {"speed_limit": _speed_limit(journal, limit)} if (limit := request.min_words_per_second) else {}
    sweep.prune(False)
    result = SweepResult(
        sweep=name,
        corpus=spec.inputs.corpus.name,
        synthetic=spec.inputs.corpus.synthetic,
        gold_tags=request.gold_tags,
        convention=Convention.NO_PUNCT,
        metric=request.metric,
        run=mirror.parent,
        trials=_count(list(journal.latest.values())),
        seconds=round(time.monotonic() - started, 1),
        **sections,
    )
    with replacing(folder / RESULT) as path:
        path.write_bytes(content := json.dumps(result.as_json(), indent=2).encode())
    if request.storage:
        storage.write(RESULT, content)
    mirror.catch_up()
    mirror.patiently(lambda: mirror.finish(result, folder))
    return result


def _conclude(sweep: Sweep, mirror: Mirror) -> dict[str, Any]:
    log.info("Choosing on dev, testing and registering.")
    groups = {OVERALL: sweep.candidates()} | sweep.groups()
    sweep.contests = {
        name: Contest(group, sweep.choice, sweep.examiner, name and f"{name}/") for name, group in groups.items()
    }
    tested = {name: contest.verdicts() for name, contest in sweep.contests.items()}
    mirror.catch_up()
    shipped = [group for experiment in sweep.experiments for group in experiment.shipped(sweep) if group]
    sweep.verdicts = mirror.patiently(
        partial(register_winners, groups[OVERALL], shipped, tested, sweep.choice, sweep.examiner, mirror)
    )
    sections = dict(sweep.verdicts[OVERALL])
    for experiment in sweep.experiments:
        sections |= experiment.report(sweep)
    return sections


def _speed_limit(journal: Journal, limit: float) -> SpeedLimit:
    speeds = [result.speed for result in journal.latest.values() if result.speed]
    return SpeedLimit(
        words_per_second=limit, too_slow=sum(one < limit for one in speeds), fastest=max(speeds, default=0)
    )


def _count(results: list[Result]) -> TrialCounts:
    failed = sum(bool(result.error) for result in results)
    return TrialCounts(
        finished=len(results) - failed,
        failed=failed,
        stopped_early=sum(not (result.complete or result.error) for result in results),
        stages=Counter(result.job.stage for result in results),
        workers=len({(result.node, result.process) for result in results if result.node}),
        nodes=len({result.node for result in results if result.node}),
    )


def _announce(sweep: Sweep, mirror: Mirror, result: Result) -> None:
    """The folds of a cross-validated trial are its work, and what is pooled from them is its score and its run."""
    job, spec, is_trial = result.job, sweep.choice.spec, result.job.dataset.fold is None
    if result.error and not job.dataset.fold:
        log.warning("The %s trial %s failed: %s", job.stage, job.key[:6], result.error.splitlines()[-1])
    if result.transient and not job.dataset.fold:
        log.warning("--resume %s will try it again.", spec.settings.name)
    cost = job.cost * (result.progress or job.until) * sweep.datasets.weight(job.dataset)
    score = result.mean(spec.domains, spec.request.metric) if result.scores and is_trial else 0
    sweep.datasets.progress.advance(job.stage, job.key, 0 if is_trial and spec.inputs.folds else cost, score)
    if is_trial:
        mirror.add(result)


def _say_what_training_changed(journal: Journal) -> None:
    facts = next((result.metrics for result in journal.latest.values() if "lifted_sentences" in result.metrics), None)
    if facts and (facts["lifted_sentences"] or facts["skipped_sentences"]):
        log.info(
            "The transition parser lifted %d non-projective trees, and skipped %d sentences that lack heads or labels.",
            facts["lifted_sentences"],
            facts["skipped_sentences"],
        )
