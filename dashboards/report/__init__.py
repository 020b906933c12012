"""The HTML report: every section, from the latest sweep that has its runs."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import arcsweep
from arcsweep.results.tables import Table
from dashboards.report import ablation, curves, errors, mappers, search, sentiment, speed, trees, vectors, winners
from dashboards.report.advice import advice
from dashboards.report.against import side_by_side
from dashboards.report.blocks import Block, Plot
from dashboards.report.latex import latex
from dashboards.report.markup import Markup
from dashboards.report.records import ReportedSweep
from dashboards.report.verdict import verdict

Maker = Callable[[ReportedSweep], list[Block]]


def _papers(make: Maker) -> Maker:
    return lambda sweep: make(sweep.as_in_the_papers) if sweep.as_in_the_papers else []


_ALL = "--domain all"
_CURVES = "--task lowrank --sizes 100,200,500,1000,2000"
# Each section's title, what makes its blocks from a sweep, and the options of a sweep that has its runs.
SECTIONS: list[tuple[str, Maker, str]] = [
    ("Verdict", verdict, _ALL),
    ("What to try next", advice, _ALL),
    ("Errors", errors.error_analysis, _ALL),
    ("Main results", winners.main_results, _ALL),
    ("Baselines", _papers(winners.baselines), _ALL),
    ("One mapper or one for each domain", _papers(winners.sharing), _ALL),
    ("From dev to test", _papers(winners.survival), _ALL),
    ("Search", search.search, _ALL),
    ("Accuracy against speed", speed.frontier, _ALL),
    ("Teaching", speed.teaching, "--preset best --unlabelled FILE"),
    ("Seeds", winners.seeds, "--repeats 4"),
    ("Ablation", ablation.ablation, "--preset ablation"),
    ("Thresholds", mappers.thresholds, "--preset thresholds"),
    ("Loss weights", mappers.loss_weights, _ALL),
    ("Variants", mappers.variants, "--preset variants"),
    ("Vector spaces", vectors.spaces, _ALL),
    ("Where the mapper helped and hurt", trees.helped_and_hurt, _ALL),
    ("Sentiment", sentiment.sentiment, "--task sentiment"),
    ("Learning curves", curves.learning_curves, _CURVES),
    ("Seen and unseen arcs", curves.breakdown, _CURVES),
]


@dataclass(frozen=True)
class Section:
    title: str
    command: str  # That makes its runs.
    sweep: ReportedSweep | None
    blocks: list[Block]


def build(sweeps: Sequence[ReportedSweep], against: ReportedSweep | None = None) -> list[Section]:
    """`sweeps` are of one corpus, newest first. The first is compared with `against`."""
    curve = next((sweep.result.curve for sweep in sweeps if sweep.result.curve), [])
    sweeps, sections = [replace(sweep, corpus_curve=curve) for sweep in sweeps], []
    if against:
        sections.append(Section(f"Against {against.result.sweep}", "", sweeps[0], side_by_side(sweeps[0], against)))
    for title, make, options in SECTIONS:
        found = ((sweep, blocks) for sweep in sweeps if (blocks := make(sweep)))
        sections.append(Section(title, sweeps[0].command(options), *next(found, (None, []))))
    return sections


def files_of(sections: list[Section], corpus: str) -> dict[str, bytes]:
    """`index.html`, which needs no other file, and each table and figure as files of its own."""
    script = Path(__file__).with_name("viewer.js").read_text(encoding="utf-8")
    allowed = b64encode(sha256(script.encode()).digest()).decode()  # The page may run no other script.
    page = Markup.of(
        "report.html",
        sections=sections,
        corpus=corpus,
        version=arcsweep.__version__,
        script=script,
        script_hash=allowed,
    )
    return {"index.html": page.html.encode()} | {
        f"{section.sweep.file_name(name)}.{ending}": content
        for section in sections
        if section.sweep
        for block in section.blocks
        for name, ending, content in _files(block)
    }


def _files(block: Block) -> Iterator[tuple[str, str, bytes]]:
    if isinstance(block, Plot):
        yield from ((block.name, *file) for file in block.files.items())
    for table in [block] if isinstance(block, Table) else block.tables if isinstance(block, Markup) else ():
        yield table.name, "csv", table.csv().encode("utf-8-sig")
        yield table.name, "tex", latex(table).encode()
