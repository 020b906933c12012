"""Whether more data would help, from the best evidence that a corpus's sweeps hold."""

import math
from functools import partial

from arcsweep.results.sweep import CurvePoint
from dashboards.names import parser_name
from dashboards.report.blocks import Advice
from dashboards.report.records import ReportedSweep


def more_data(sweep: ReportedSweep) -> Advice:
    """Only a learning curve measures it. Without one, the advice is to draw one."""
    size, follow_up = sweep.train_sentences, partial(sweep.follow_up, preset=None)  # A preset may set --arms.
    sizes = ",".join(str(count) for count in sorted({size // 4, size // 2, size}) if count)
    curve = follow_up(f"--task lowrank --sizes {sizes} --trials 1", folds=1, min_words_per_second=None)
    points = sorted(sweep.corpus_curve, key=lambda point: (point.sentences, point.dev[sweep.result.metric]))
    line = [point for point in points if point.system == points[-1].system]
    if len(line) < 2:
        return Advice("Measure whether more data would help", f"No learning curve says so yet.{_hint(sweep)}", curve)
    before, last = line[-2:]
    split = "test" if last.test else "dev"
    rise = (last.test or last.dev)[sweep.result.metric] - (before.test or before.dev)[sweep.result.metric]
    reason = (
        f"From {before.sentences:,} to {last.sentences:,} training sentences, the {parser_name(last.system)}'s "
        f"{split} {sweep.measure} changed by {rise:+.2f}."
    )
    if last.sentences < size // 2:
        return Advice("Extend the learning curve", f"{reason} But the corpus has {size:,}.", curve)
    if rise <= _margin(last, sweep.result.metric):
        reason += " That is within chance, so a stronger parser is the likelier gain."
        return Advice("More data is not shown to help", reason, follow_up("--task biaffine", min_words_per_second=None))
    reason += " Annotate more, or have a stronger parser label raw text from your domains."
    return Advice("More data would help", reason, follow_up("--unlabelled FILE"))


def _margin(point: CurvePoint, metric: str) -> float:
    """Half the 95% interval of a score. Where none was recorded, it is as if each sentence were one trial."""
    share = point.dev[metric] / 100
    return point.test_margins.get(metric, 196 * math.sqrt(share * (1 - share) / point.dev_sentences))


def _hint(sweep: ReportedSweep) -> str:
    parts = [winner.breakdown for winner in sweep.domains.values() if winner.breakdown]
    words = {name: sum(part[name]["words"] for part in parts) for name in (parts[0] if parts else ())}
    if not (words.get("unseen") and words.get("seen arc")):
        return ""
    uas = {name: sum(part[name]["words"] * part[name]["uas"] for part in parts) / (words[name] or 1) for name in words}
    return (
        f" As a hint, {words['unseen'] / sum(words.values()):.0%} of test arcs have a word that training never saw. "
        f"The winners get {uas['unseen']:.0f}% of those right, and {uas['seen arc']:.0f}% of the arcs that it did see."
    )
