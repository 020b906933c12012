"""The section with example sentences whose trees a mapper changed."""

from typing import Any

from arcsweep.evaluation.analysis.records import Shown
from dashboards.report.blocks import Block, Note
from dashboards.report.drawings import LEGEND, TreeDrawing
from dashboards.report.markup import Markup
from dashboards.report.records import ReportedSweep
from dashboards.report.sections.exhibited import exhibited_note


def helped_and_hurt(sweep: ReportedSweep) -> list[Block]:
    """Return drawings of the sentences in which the mapper helped most, and of those in which it hurt most."""
    if not sweep.winners:
        return []
    drawings = [
        _drawing(example, effect) for effect in ("helped", "hurt") for example in sweep.exhibits.get(effect, [])
    ]
    if not drawings:
        return []
    text = f"Short dev sentences in which the mapper changed the most heads. Mapped words are highlighted. {LEGEND}"
    return [exhibited_note(sweep), Note(text), Markup.render("trees.html", drawings=drawings)]


def _drawing(example: dict[str, Any], effect: str) -> TreeDrawing:
    sentence = Shown.model_validate(example | {"systems": [example["unmapped"], example["mapped"]]})
    mapped_words = [word for word, source in enumerate(example["vectors"], 1) if source == "mapped"]
    return TreeDrawing(sentence, ["Unmapped", "Mapped"], mapped_words, f"The mapper {effect}.")
