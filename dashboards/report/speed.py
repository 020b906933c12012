"""The sections about trading accuracy for speed."""

from functools import partial
from pathlib import PurePath

from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from dashboards.report.blocks import GREY, Block, Note, Plot
from dashboards.report.records import Sweep, Trial
from dashboards.report.winners import at, judged
from dashboards.result import Verdicts, teacher_in_words
from dashboards.tables import Cell, Heading, Table


def _speed(trial: Trial) -> float:
    return trial.metrics["words_per_second"]


def _kind(trial: Trial) -> str:
    encoder = PurePath(trial.params.get("encoder", "")).name
    return ", ".join(filter(None, [trial.params["system"], encoder, "taught" * ("teacher" in trial.params)]))


def unbeaten(trials: list[Trial]) -> list[Trial]:
    """Those that no other matches in both speed and dev UAS, fastest first."""
    found: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: (_speed(trial), trial.dev()), reverse=True):
        if not found or trial.dev() > found[-1].dev():
            found.append(trial)
    return found


def frontier(sweep: Sweep) -> list[Block]:
    trials = [trial for trial in sweep.candidates.values() if sweep.domains and "words_per_second" in trial.metrics]
    if not trials:
        return []
    caption = (
        "Each trial's mean dev UAS against its words a second on dev, with tagging. Trials time themselves on one "
        "core. The line joins those that no other beats in both."
    )
    if limit := sweep.result.speed_limit:
        caption += f" The {limit.too_slow} trials under {limit.words_per_second:,.0f} words a second could not win."
    rows: list[list[Cell]] = [
        [_kind(trial), trial.params.get("method", ""), trial.key[:6], round(_speed(trial)), trial.dev()]
        for trial in unbeaten(trials)
    ]
    headings = ["System", "Mapper", "Trial", "Words a second", "Dev UAS"]
    return [
        Plot.of(caption, partial(_draw, trials), size=(9, 3.6)),
        Table("frontier", "The trials on that line.", headings, rows),
    ]


def _draw(trials: list[Trial], axes: Axes) -> None:
    best = unbeaten(trials)
    axes.step(list(map(_speed, best)), [trial.dev() for trial in best], color=GREY, linewidth=1, where="post")
    for kind in sorted(set(map(_kind, trials))):
        alike = [trial for trial in trials if _kind(trial) == kind]
        axes.scatter(list(map(_speed, alike)), [trial.dev() for trial in alike], 18, label=kind, alpha=0.7, zorder=2)
    axes.set(xscale="log", xlabel="Words a second", ylabel="Dev UAS")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    slowest, fastest = min(map(_speed, trials)), max(map(_speed, trials))
    axes.set_xlim(slowest / 3.2, fastest * 3.2)  # Wide enough to hold a power of ten.
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def teaching(sweep: Sweep) -> list[Block]:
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


def _teaching_table(sweep: Sweep, family: str, taught: Verdicts) -> Table:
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
    return Table("teaching" + f"-{family}" * (family in sweep.result.students), caption, headings, rows)
