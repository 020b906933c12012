"""The section about what each domain's winner gets wrong on dev, beside its runner-up."""

from collections.abc import Iterator
from dataclasses import dataclass

from arcsweep.evaluation.analysis.records import ErrorRow
from arcsweep.results.error_tables import KINDS, Analysed, ErrorTableKind
from arcsweep.results.tables import Table
from dashboards.names import model_in_words
from dashboards.report.blocks import Block, Note
from dashboards.report.commands import resume_command
from dashboards.report.drawings import LEGEND, TreeDrawing
from dashboards.report.markup import Markup
from dashboards.report.records import ReportedSweep
from dashboards.systems import SystemCatalogue

ROLES = ("Winner", "Runner-up")
COSTLIEST_LABELS = 3  # The number of labels that a domain's summary names.


def error_analysis(sweep: ReportedSweep) -> list[Block]:
    """Return each domain's tables of errors, whose rows open to show example trees."""
    if not sweep.winners:
        return []
    if not sweep.errors:
        resume = resume_command(sweep)
        return [Note(f"An earlier release ran this sweep, and kept no parses of dev. To add them, run: {resume}")]
    text = (
        "On dev. The runner-up is the best of another kind of parser, if the sweep had one, and otherwise the next "
        f"best model. Open a row for examples. {LEGEND}"
    )
    domains = [DomainErrors(name, analysis, sweep.catalogue) for name, analysis in sweep.errors.domains.items()]
    tables = [domain.table(name) for domain in domains for name in domain.analysis.errors.tables]
    return [Note(text), Markup.render("errors.html", tables, domains=domains, sweep=sweep)]


@dataclass(frozen=True)
class DomainErrors:
    """One domain's error analysis, in the pieces that `templates/errors.html` shows."""

    name: str
    analysis: Analysed
    catalogue: SystemCatalogue

    @property
    def roles(self) -> tuple[str, ...]:
        """What to call each of the systems that were analysed."""
        return ROLES[: len(self.analysis.keys)]

    def describe_systems(self) -> Iterator[str]:
        """Yield a line for the winner and one for any runner-up."""
        systems = zip(self.roles, self.analysis.keys, self.analysis.configs, self.analysis.scores, strict=True)
        for role, key, config, scores in systems:
            model = model_in_words(config, self.catalogue)
            yield f"{role}: {model} ({key[:6]}), {scores['uas']:.2f} UAS, {scores['las']:.2f} LAS."

    def costliest_labels(self) -> str:
        """Return sentences that name the labels on which the winner gets the most words wrong."""
        wrong = {row.name: row.words - int(row.systems[0]["right"]) for row in self.analysis.errors.tables["labels"]}
        total = sum(wrong.values())
        if not total:
            return ""
        worst = sorted(wrong, key=lambda label: -wrong[label])[:COSTLIEST_LABELS]
        shares = ", ".join(f"{label} {wrong[label] / total:.0%}" for label in worst if wrong[label])
        return f"The winner has {total:,} words wrong. The largest shares: {shares}."

    def kinds_and_rows(self) -> list[tuple[str, ErrorTableKind, list[ErrorRow]]]:
        """Return each table's name, kind and rows."""
        return [(name, KINDS[name], rows) for name, rows in self.analysis.errors.tables.items()]

    def table(self, name: str) -> Table:
        """Return one of the tables without its examples, as its files have it."""
        kind = KINDS[name]
        rows = [kind.cells(row) for row in self.analysis.errors.tables[name]]
        caption = f"{kind.title}, on the dev set of {self.name}. {kind.meaning} {' '.join(self.describe_systems())}"
        return Table(kind.headings(self.roles), rows, name=f"errors-{self.name}-{name}", caption=caption)

    def drawings(self, row: ErrorRow) -> Iterator[TreeDrawing]:
        """Yield the trees of each of a row's examples."""
        for example in row.examples:
            sentence = self.analysis.errors.sentences[example.sentence]
            caption = f"Sentence {example.sentence}, word {example.word}, “{sentence.words[example.word - 1]}”."
            for role, value in zip(["Gold", *ROLES], example.values, strict=False):
                caption += f" {role}: {value}."
            yield TreeDrawing(sentence, self.roles, [example.word], caption)
