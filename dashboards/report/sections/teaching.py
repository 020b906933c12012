"""The section about parsers that also learnt from model-labelled trees."""

from arcsweep.evaluation.metrics import title_of, with_attachment
from arcsweep.results.sweep import Scores, Verdicts, teacher_in_words
from arcsweep.results.tables import Cell, Heading, Table
from dashboards.report.blocks import Block, Note
from dashboards.report.comparisons import change_cells, change_headings, comparison_in_words, value_in
from dashboards.report.records import ReportedSweep


def teaching(sweep: ReportedSweep) -> list[Block]:
    """Return what the teacher labelled and what that gained, with a table for each family that was taught."""
    students = {family: student.taught for family, student in sweep.result.every_student.items() if student.taught}
    if not students:
        return []
    labelled = next(iter(students.values())).model_labelled
    text = (
        f"The teacher, {teacher_in_words(labelled)}, labelled {labelled['sentences']:,} sentences of unlabelled text, "
        f"and {' and '.join(students)} parsers were trained on those beside the gold ones. The added trees are "
        "model-labelled, which is outside the papers' setting, so the papers' tables leave these parsers out. "
        f"{labelled['kept_out']:,} dev or test sentences were kept out."
    )
    for family, taught in students.items():
        if taught.gain:
            text += f" Over all domains pooled, teaching gives the {family} parser {comparison_in_words(taught.gain)}."
    tables = [_teaching_table(sweep, family, taught) for family, taught in students.items()]
    return [Note(text), *tables]


def _teaching_table(sweep: ReportedSweep, family: str, taught: Verdicts) -> Table:
    split = "test" if taught.average.test else "dev"
    untaught = sweep.result.every_student[family].untaught
    metric = sweep.result.metric
    rows: list[list[Cell]] = []
    for domain in [*sweep.winners, "average"]:
        changes = change_cells(_scores(untaught, domain, split), _scores(taught, domain, split), metric)
        best = _scores(sweep.result, domain, split)
        model = taught.domains[domain].model if domain in taught.domains else None
        rows.append([domain, *changes, *(value_in(best, name) for name in with_attachment(metric)), model])
    headings: list[Heading] = [
        "Domain",
        *change_headings("untaught", "taught", metric),
        *(f"Best {title_of(name)}" for name in with_attachment(metric)),
        "Taught model",
    ]
    name = f"teaching-{family}" if family in sweep.result.students else "teaching"
    caption = f"{split.title()} scores of each domain's best {family} parser, and of its best model of any family."
    return Table(headings, rows, name=name, caption=caption)


def _scores(verdicts: Verdicts | None, domain: str, split: str) -> Scores | None:
    """Return the scores of a domain's winner. A name that is not a domain's gives the average."""
    if not verdicts:
        return None
    scored = verdicts.domains.get(domain, verdicts.average)
    return scored.test if split == "test" else scored.dev
