"""The HTML report: every section, from the latest sweep that has its runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

import arcsweep
from dashboards.report import ablation, curves, mappers, search, sentiment, speed, winners, words
from dashboards.report.blocks import Block
from dashboards.report.records import Sweep
from dashboards.tables import Table

Maker = Callable[[Sweep], list[Block]]


def _papers(make: Maker) -> Maker:
    return lambda sweep: make(sweep.as_in_the_papers) if sweep.as_in_the_papers else []


_ALL = "--domain all"
_CURVES = "--task lowrank --sizes 100,200,500,1000,2000"
# Each section's title, what makes its blocks from a sweep, and the options of a sweep that has its runs.
SECTIONS: list[tuple[str, Maker, str]] = [
    ("Verdict", winners.verdict, _ALL),
    ("Main results", _papers(winners.main_results), _ALL),
    ("Baselines", _papers(winners.baselines), _ALL),
    ("One mapper or one for each domain", _papers(winners.sharing), _ALL),
    ("From dev to test", _papers(winners.survival), _ALL),
    ("Accuracy against speed", speed.frontier, _ALL),
    ("Teaching", speed.teaching, "--preset best --unlabelled FILE"),
    ("Seeds", winners.seeds, "--repeats 4"),
    ("Ablation", ablation.ablation, "--preset ablation"),
    ("Thresholds", mappers.thresholds, "--preset thresholds"),
    ("Loss weights", mappers.loss_weights, _ALL),
    ("Variants", mappers.variants, "--preset variants"),
    ("Search", search.search, _ALL),
    ("Vector spaces", words.spaces, _ALL),
    ("Where the mapper helped and hurt", words.sentences, _ALL),
    ("Sentiment", sentiment.sentiment, "--task sentiment"),
    ("Learning curves", curves.learning_curves, _CURVES),
    ("Seen and unseen arcs", curves.breakdown, _CURVES),
]


@dataclass(frozen=True)
class Section:
    title: str
    command: str
    sweep: Sweep | None
    blocks: list[Block]


def build(sweeps: Sequence[Sweep]) -> list[Section]:
    """`sweeps` are of one corpus, newest first."""
    sections = []
    for title, make, options in SECTIONS:
        found = ((sweep, blocks) for sweep in sweeps if (blocks := make(sweep)))
        sections.append(Section(title, sweeps[0].command(options), *next(found, (None, []))))
    return sections


def write(sections: list[Section], corpus: str, folder: Path) -> None:
    """Write `index.html`, which needs no other file, and each table as CSV and LaTeX."""
    pages = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("report.html").render(sections=sections, corpus=corpus, version=arcsweep.__version__)
    (folder / "index.html").write_text(page, encoding="utf-8")
    for section in sections:
        synthetic = bool(section.sweep and section.sweep.result.synthetic)
        for table in (block for block in section.blocks if isinstance(block, Table)):
            name = table.name + "-synthetic" * synthetic
            (folder / f"{name}.csv").write_text(table.csv(), encoding="utf-8-sig", newline="")
            (folder / f"{name}.tex").write_text(table.latex(), encoding="utf-8")
