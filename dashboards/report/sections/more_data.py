"""Whether more data would help, from the best evidence that a corpus's sweeps hold."""

import math

from arcsweep.results.sweep import CurvePoint
from arcsweep.results.tables import format_gain
from dashboards.report.blocks import Advice
from dashboards.report.commands import follow_up_command
from dashboards.report.records import ReportedSweep

_NO_LIMITS = {"min_words_per_second": None, "max_megabytes": None}


def more_data(sweep: ReportedSweep) -> Advice:
    """Return advice from the last step of the corpus's learning curve. Without a curve, the advice is to draw one."""
    metric = sweep.result.metric
    line = _best_systems_curve(sweep)
    if len(line) < 2:
        reason = f"No learning curve says so yet.{_hint_from_unseen_words(sweep)}"
        return Advice("Measure whether more data would help", reason, _curve_command(sweep))

    before, last = line[-2:]
    split = "test" if last.test else "dev"
    rise = (last.test or last.dev)[metric] - (before.test or before.dev)[metric]
    reason = (
        f"From {before.sentences:,} to {last.sentences:,} training sentences, the {sweep.system_title(last.system)}'s "
        f"{split} {sweep.metric_name} changed by {format_gain(rise)}."
    )
    if last.sentences < sweep.train_sentences // 2:
        reason += f" But the corpus has {sweep.train_sentences:,}."
        return Advice("Extend the learning curve", reason, _curve_command(sweep))
    if rise <= _margin(last, metric):
        reason += " That is within chance, so a stronger parser is the likelier gain."
        command = _command(sweep, f"--task {sweep.catalogue.teacher.name}", **_NO_LIMITS)
        return Advice("More data is not shown to help", reason, command)
    reason += " Annotate more, or have a stronger parser label raw text from your domains."
    return Advice("More data would help", reason, _command(sweep, "--unlabelled FILE"))


def _best_systems_curve(sweep: ReportedSweep) -> list[CurvePoint]:
    """Return the points, smallest first, of the system that is best on dev at the curve's largest size.

    There are none if the curve lacks this sweep's metric.
    """
    metric = sweep.result.metric
    scored = [point for point in sweep.corpus_curve if metric in point.dev]
    points = sorted(scored, key=lambda point: (point.sentences, point.dev[metric]))
    return [point for point in points if point.system == points[-1].system]


def _command(sweep: ReportedSweep, options: str, **changes: object) -> str:
    """Return a follow-up that leaves out the sweep's preset, because a preset may set `--arms`."""
    return follow_up_command(sweep, options, preset=None, **changes)


def _curve_command(sweep: ReportedSweep) -> str:
    """Return the command that draws a learning curve over a quarter, a half and all of the corpus."""
    total = sweep.train_sentences
    sizes = ",".join(str(size) for size in sorted({total // 4, total // 2, total}) if size)
    options = f"--task {sweep.catalogue.for_tiny_corpora.name} --sizes {sizes} --trials 1"
    return _command(sweep, options, folds=1, **_NO_LIMITS)


def _margin(point: CurvePoint, metric: str) -> float:
    """Return half the 95% interval of a point's score. With none recorded, each dev sentence counts as one draw."""
    if metric in point.test_margins:
        return point.test_margins[metric]
    share = point.dev[metric] / 100
    return 196 * math.sqrt(share * (1 - share) / point.dev_sentences)  # 1.96 standard errors, in points.


def _hint_from_unseen_words(sweep: ReportedSweep) -> str:
    """Return sentences, after a space, on how the winners do on arcs with unseen words. There may be none."""
    breakdowns = [winner.breakdown for winner in sweep.winners.values() if winner.breakdown]
    if not breakdowns:
        return ""
    words = {name: sum(breakdown[name]["words"] for breakdown in breakdowns) for name in breakdowns[0]}
    if not (words.get("unseen") and words.get("seen arc")):
        return ""
    uas = {}
    for name in ("unseen", "seen arc"):
        uas[name] = sum(breakdown[name]["words"] * breakdown[name]["uas"] for breakdown in breakdowns) / words[name]
    return (
        f" As a hint, {words['unseen'] / sum(words.values()):.0%} of test arcs have a word that training never saw. "
        f"The winners get {uas['unseen']:.0f}% of those right, and {uas['seen arc']:.0f}% of the arcs that it did see."
    )
