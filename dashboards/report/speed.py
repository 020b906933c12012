"""The sections about trading accuracy for speed."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from statistics import median

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from arcsweep.evaluation.speed import CLEAR_LEAD
from arcsweep.results.sweep import Verdicts, teacher_in_words
from arcsweep.results.tables import Cell, Heading, Table
from dashboards.names import mapping_name, parser_name
from dashboards.report.blocks import GREY, NARROW, Block, Note, Plot
from dashboards.report.records import ReportedSweep, TrialRun
from dashboards.report.winners import at, judged


@dataclass(frozen=True)
class Point:
    """A parser with its mappers. Mapping costs little, so their timings are repeats of the parser's own."""

    best: TrialRun
    score: float
    speeds: list[float]

    @property
    def speed(self) -> float:
        return median(self.speeds)

    @property
    def span(self) -> list[float]:
        """Of all but the most extreme timings."""
        return list(map(float, np.percentile(self.speeds, [5, 95])))

    @property
    def kind(self) -> str:
        params = self.best.params
        encoder = PurePath(params.get("encoder", "")).name
        return ", ".join(filter(None, [parser_name(params["system"]), encoder, "taught" * ("teacher" in params)]))


def unbeaten(points: list[Point], noise: float) -> list[Point]:
    """The most accurate, then the most accurate of those that are over `noise` times as fast, and so on."""
    found: list[Point] = []
    for point in sorted(points, key=lambda point: (point.score, point.speed), reverse=True):
        found += [point] * (not found or point.speed > noise * found[-1].speed)
    return found


def frontier(sweep: ReportedSweep) -> list[Block]:
    groups = defaultdict(list)
    for trial in sweep.candidates.values() if sweep.domains else ():
        if "words_per_second" in trial.metrics:
            groups[trial.params.get("parser", trial.key)].append(trial)
    if not groups:
        return []
    points = [
        Point(top := max(trials, key=sweep.dev), sweep.dev(top), [one.metrics["words_per_second"] for one in trials])
        for trials in groups.values()
    ]
    noise = max(CLEAR_LEAD, *(point.span[1] / point.span[0] for point in points))
    best = unbeaten(points, noise)
    caption = (
        f"Each parser's mean dev {sweep.measure}, with its best mapper if that helps, against its speed with tagging "
        "on one core. A speed is the median of its own and its mappers' timings, and a bar spans most of them."
    )
    if limit := sweep.result.speed_limit:
        caption += f" The {limit.too_slow} trials under {limit.words_per_second:,.0f} words a second could not win."
    rows: list[list[Cell]] = [
        [
            one.kind,
            mapping_name(one.best.params.get("method")),
            one.best.key[:6],
            round(float(f"{one.speed:.2g}")),
            one.score,
        ]
        for one in best
    ]
    chosen = (
        f"The parsers on the line. Each is over {noise:.2f} times as fast as the one above it: a smaller difference "
        "may be timing noise."
    )
    size = NARROW, 2.6 + 0.2 * len({point.kind for point in points})
    return [
        Plot.of(caption, partial(_draw, points, best, sweep.measure), size, name="frontier"),
        Table(
            ["System", "Mapper", "Trial", "Words a second", f"Dev {sweep.measure}"],
            rows,
            name="frontier",
            caption=chosen,
        ),
    ]


def _draw(points: list[Point], best: list[Point], measure: str, axes: Axes) -> None:
    axes.step([one.speed for one in best], [one.score for one in best], color=GREY, linewidth=1, where="pre")
    for kind in sorted({point.kind for point in points}):
        speeds, scores, lows, highs = np.transpose([[p.speed, p.score, *p.span] for p in points if p.kind == kind])
        axes.errorbar(speeds, scores, xerr=np.abs([speeds - lows, highs - speeds]), fmt="o", ms=4, lw=1, label=kind)
    axes.set(xscale="log", xlabel="Words a second", ylabel=f"Dev {measure}")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(NullFormatter())
    speeds = np.array([point.speed for point in points])
    axes.set_xlim(speeds.min() / 2.5, speeds.max() * 2.5)  # Wide enough to hold a tick.
    axes.figure.legend(loc="outside lower center")


def teaching(sweep: ReportedSweep) -> list[Block]:
    students = {family: one.taught for family, one in sweep.result.every_student.items() if one.taught}
    if not students:
        return []
    said = next(iter(students.values())).model_labelled
    text = (
        f"The teacher, {teacher_in_words(said)}, labelled {said['sentences']:,} sentences of unlabelled text, and "
        f"{' and '.join(students)} parsers were trained on those beside the gold ones. The added trees are "
        "model-labelled, which is outside the papers' setting, so the papers' tables leave these parsers out. "
        f"{said['kept_out']:,} dev or test sentences were kept out."
    )
    for family, taught in students.items():
        if taught.gain:
            text += f" Over all domains pooled, teaching gives the {family} parser {judged(taught.gain)[1]}."
    return [Note(text), *(_teaching_table(sweep, family, taught) for family, taught in students.items())]


def _teaching_table(sweep: ReportedSweep, family: str, taught: Verdicts) -> Table:
    split, untaught = "test" if taught.average.test else "dev", sweep.result.every_student[family].untaught
    rows: list[list[Cell]] = []
    for name in [*sweep.domains, "average"]:
        found = [one and one.domains.get(name, one.average) for one in (untaught, taught, sweep.result)]
        uas, las = ([at(getattr(one, split, None), metric) for one in found] for metric in ("uas", "las"))
        model = taught.domains[name].model if name in taught.domains else None
        rows.append([name, (uas[0], uas[1]), (las[0], las[1]), uas[2], las[2], model])
    change = "untaught", "taught"
    headings: list[Heading] = ["Domain", ("UAS", *change), ("LAS", *change), "Best UAS", "Best LAS", "Taught model"]
    caption = f"{split.title()} scores of each domain's best {family} parser, and of its best model of any family."
    return Table(headings, rows, name="teaching" + f"-{family}" * (family in sweep.result.students), caption=caption)
