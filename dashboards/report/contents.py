"""The report's sections in order, each from the latest sweep that has its runs, and the files that hold them."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

import arcsweep
from arcsweep.results.latex import to_latex
from arcsweep.results.tables import Table
from dashboards.report.blocks import Block, Plot
from dashboards.report.commands import sweep_command
from dashboards.report.fonts import font_for
from dashboards.report.markup import TEMPLATES, Markup
from dashboards.report.records import ReportedSweep
from dashboards.report.sections import (
    ablation,
    advice,
    against,
    curves,
    errors,
    mappers,
    papers,
    search,
    seeds,
    sentiment,
    speed,
    teaching,
    training,
    trees,
    vectors,
    verdict,
    winners,
)
from dashboards.systems import SystemCatalogue


@dataclass(frozen=True)
class SectionKind:
    """A section that the report may have."""

    title: str
    make_blocks: Callable[[ReportedSweep], list[Block]]  # It returns none if the sweep lacks the section's runs.
    options: str = "--domain all"  # The options of a sweep that has those runs.


@dataclass(frozen=True)
class ReportSection:
    """A section of one report. If no sweep has its runs, it has no sweep and no blocks."""

    title: str
    command: str  # The command that makes its runs.
    sweep: ReportedSweep | None
    blocks: list[Block]


def section_kinds(catalogue: SystemCatalogue) -> list[SectionKind]:
    """Return every section that the report may have, in order."""
    curve_options = f"--task {catalogue.for_tiny_corpora.name} --sizes 100,200,500,1000,2000"
    return [
        SectionKind("Verdict", verdict.verdict),
        SectionKind("What to try next", advice.advice),
        SectionKind("Errors", errors.error_analysis),
        SectionKind("Main results", winners.main_results),
        SectionKind("Baselines", papers.baselines),
        SectionKind("One mapper or one for each domain", papers.shared_against_own),
        SectionKind("From dev to test", papers.dev_against_test),
        SectionKind("Search", search.search),
        SectionKind("Training", training.training),
        SectionKind("Accuracy, speed and size", speed.frontier),
        SectionKind("Teaching", teaching.teaching, "--preset best --unlabelled FILE"),
        SectionKind("Seeds", seeds.seeds, "--repeats 4"),
        SectionKind("Ablation", ablation.ablation, "--preset ablation"),
        SectionKind("Thresholds", mappers.thresholds, "--preset thresholds"),
        SectionKind("Loss weights", mappers.loss_weights),
        SectionKind("Variants", mappers.variants, "--preset variants"),
        SectionKind("Vector spaces", vectors.vector_spaces),
        SectionKind("Where the mapper helped and hurt", trees.helped_and_hurt),
        SectionKind("Sentiment", sentiment.sentiment, "--task sentiment"),
        SectionKind("Learning curves", curves.learning_curves, curve_options),
        SectionKind("Seen and unseen arcs", curves.breakdown, curve_options),
    ]


def build_sections(sweeps: Sequence[ReportedSweep], rival: ReportedSweep | None = None) -> list[ReportSection]:
    """Return the sections of a report.

    Args:
        sweeps: The sweeps of one corpus, newest first.
        rival: A sweep to compare the newest one with, in a section that comes first.
    """
    latest_curve = next((sweep.result.curve for sweep in sweeps if sweep.result.curve), [])
    sweeps = [replace(sweep, corpus_curve=latest_curve) for sweep in sweeps]
    sections = [_latest_section(kind, sweeps) for kind in section_kinds(sweeps[0].catalogue)]
    if rival:
        blocks = against.side_by_side(sweeps[0], rival)
        sections.insert(0, ReportSection(f"Against {rival.result.sweep}", "", sweeps[0], blocks))
    return sections


def _latest_section(kind: SectionKind, sweeps: Sequence[ReportedSweep]) -> ReportSection:
    command = sweep_command(sweeps[0], kind.options)
    for sweep in sweeps:
        if blocks := kind.make_blocks(sweep):
            return ReportSection(kind.title, command, sweep, blocks)
    return ReportSection(kind.title, command, None, [])


def report_files(sections: list[ReportSection], corpus: str) -> dict[str, bytes]:
    """Return the report's files by path: `index.html`, which needs no other file, and each table's and figure's."""
    files = {"index.html": _page(sections, corpus).encode()}
    for section in sections:
        if not section.sweep:
            continue
        for block in section.blocks:
            folder = "figures" if isinstance(block, Plot) else "tables"
            for (name, ending), content in _block_files(block).items():
                files[f"{folder}/{section.sweep.file_stem(name)}.{ending}"] = content
    return files


def _page(sections: list[ReportSection], corpus: str) -> str:
    script = (TEMPLATES / "viewer.js").read_text(encoding="utf-8")
    script_hash = b64encode(sha256(script.encode()).digest()).decode()  # The page's policy allows no other script.
    page = Markup.render(
        "report.html",
        sections=sections,
        corpus=corpus,
        version=arcsweep.__version__,
        script=script,
        script_hash=script_hash,
    )
    return page.html


def _block_files(block: Block) -> dict[tuple[str, str], bytes]:
    """Return the content of a block's files, by their names and endings."""
    if isinstance(block, Plot):
        return {(block.name, ending): content for ending, content in block.files.items()}
    tables: Sequence[Table] = []
    if isinstance(block, Table):
        tables = [block]
    elif isinstance(block, Markup):
        tables = block.tables
    files = {}
    for table in tables:
        files[table.name, "csv"] = table.csv().encode("utf-8-sig")
        files[table.name, "tex"] = to_latex(table, font_for).encode()
    return files
