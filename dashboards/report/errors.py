"""The section about what each domain's winner gets wrong on dev, beside its runner-up."""

from collections.abc import Iterator
from dataclasses import dataclass

from arcsweep.evaluation.analysis import Row
from arcsweep.results.error_tables import KINDS, Analysed, ErrorTableKind
from arcsweep.results.tables import Table
from dashboards.names import model_in_words
from dashboards.report.blocks import Block, Note
from dashboards.report.markup import Markup
from dashboards.report.records import ReportedSweep
from dashboards.report.trees import KEY, Drawing

ROLES = "Winner", "Runner-up"


@dataclass(frozen=True)
class Domain:
    name: str
    found: Analysed

    @property
    def roles(self) -> tuple[str, ...]:
        return ROLES[: len(self.found.keys)]

    def systems(self) -> Iterator[str]:
        found = self.found
        for role, key, config, scores in zip(ROLES, found.keys, found.configs, found.scores, strict=False):
            yield f"{role}: {model_in_words(config)} ({key[:6]}), {scores['uas']:.2f} UAS, {scores['las']:.2f} LAS."

    def costliest(self) -> str:
        """The labels of which the winner misses the most words."""
        missed = {row.name: row.words - int(row.systems[0]["right"]) for row in self.found.errors.tables["labels"]}
        worst = sorted((name for name in missed if missed[name]), key=lambda name: -missed[name])[:3]
        shares = ", ".join(f"{name} {missed[name] / sum(missed.values()):.0%}" for name in worst)
        return f"The winner has {sum(missed.values()):,} words wrong. The largest shares: {shares}." if worst else ""

    def tables(self) -> Iterator[tuple[str, ErrorTableKind, list[Row]]]:
        return ((name, KINDS[name], rows) for name, rows in self.found.errors.tables.items())

    def table(self, name: str) -> Table:
        kind, rows = KINDS[name], self.found.errors.tables[name]
        caption = f"{kind.title}, on the dev set of {self.name}. {kind.meaning}"
        return Table(
            kind.headings(self.roles), list(map(kind.cells, rows)), name=f"errors-{self.name}-{name}", caption=caption
        )

    def drawings(self, row: Row) -> Iterator[Drawing]:
        for example in row.examples:
            sentence = self.found.errors.sentences[example.sentence]
            values = "".join(f" {name}: {one}." for name, one in zip(["Gold", *ROLES], example.values, strict=False))
            caption = f"Sentence {example.sentence}, word {example.word}, “{sentence.words[example.word - 1]}”.{values}"
            yield Drawing(sentence, self.roles, [example.word], caption)


def error_analysis(sweep: ReportedSweep) -> list[Block]:
    if not sweep.domains:
        return []
    if not sweep.errors:
        resume = sweep.line("sweep", f"--resume {sweep.result.sweep}")
        return [Note(f"An earlier release ran this sweep, and kept no parses of dev. To add them, run: {resume}")]
    note = (
        "On dev. The runner-up is the best of another kind of parser, if the sweep had one, and otherwise the next "
        f"best model. Open a row for examples. {KEY}"
    )
    domains = [Domain(name, found) for name, found in sweep.errors.domains.items()]
    tables = [domain.table(name) for domain in domains for name in domain.found.errors.tables]
    return [Note(note), Markup.of("errors.html", tables, domains=domains, sweep=sweep)]
