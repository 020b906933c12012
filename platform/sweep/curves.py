"""Scores the learning curves: every system at every size, on the test sentences of all chosen domains together."""

from dataclasses import asdict, astuple
from statistics import fmean
from typing import Any

import numpy as np

from arcsweep.breakdown import CLASSES, Share, breakdown
from arcsweep.scoring import Tally, bootstrap
from platform.sweep.choice import Choice
from platform.sweep.examiner import Examiner
from platform.sweep.journal import Result

# The margins that are given with an interval.
RIVALS = {"lowrank": ["mst", "no-matrix"], "lowrank-vectors": ["lowrank"], "mst-labelled": ["mst"]}
SAMPLES = 10_000  # Enough for an interval, and there are many to draw.


def score_curves(choice: Choice, examiner: Examiner) -> list[dict[str, Any]]:
    plan, points = choice.plan, []
    for size in sorted({portion.sentences or 0 for portion in plan.curve}):
        portions = [portion for portion in plan.curve if portion.sentences == size]
        found = {system: [choice.on_curve(system, portion) for portion in portions] for system in plan.systems}
        scored = {
            system: _point(choice, examiner, list(filter(None, results)))
            for system, results in found.items()
            if all(results)
        }
        for system, (point, ours) in scored.items():
            rivals = {
                rival: theirs for rival in RIVALS.get(system, []) if rival in scored and (theirs := scored[rival][1])
            }
            margins = {rival: asdict(bootstrap(ours, theirs, SAMPLES)) for rival, theirs in rivals.items() if ours}
            points.append({"system": system, "sentences": size} | point | {"margins": margins})
    return points


def _point(choice: Choice, examiner: Examiner, results: list[Result]) -> tuple[dict[str, Any], Tally | None]:
    """One system at one size, and its test tallies summed over the subsets."""
    corpus, parsers = choice.plan.inputs.corpus, [choice.parser_of(result) for result in results]
    point: dict[str, Any] = {
        "dev": {metric: fmean(result.mean(corpus.domains, metric) for result in results) for metric in ("uas", "las")},
        "dev_sentences": sum(map(len, corpus.dev.values())),
        "config": parsers[0].job.config,
        "seconds": fmean(parser.seconds for parser in parsers),
        "test": None,
        "predictions": [],
    }
    if not any(map(examiner.may_test, corpus.domains)):
        return point, None
    tallies, shares = [], []
    for result in results:
        portion = result.job.portion
        name = f"{result.job.system}/{portion.sentences}/subset-{portion.subset}"
        predicted = examiner.predict(result, "all", corpus.all_test(), name)
        point["predictions"].append(str(predicted.path))
        tallies.append(predicted.tally())
        shares.append(breakdown(examiner.prepared[portion].data.train, predicted.gold, predicted.parsed))
    total = Tally(*np.sum([astuple(one) for one in tallies], axis=0))
    point |= {"test": total.scores(), "subsets": [one.scores() for one in tallies], "breakdown": {}}
    for name in CLASSES:
        share = Share(sum(one[name].words for one in shares), sum(one[name].attached for one in shares))
        point["breakdown"][name] = {"words": share.words / len(shares), "uas": share.uas}
    return point, total
