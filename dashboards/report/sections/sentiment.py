"""The section about the downstream task of sentiment."""

from arcsweep.results.tables import Cell, Table
from dashboards.report.blocks import Block
from dashboards.report.comparisons import comparison_cells, comparison_headings, spread_cells
from dashboards.report.records import ReportedSweep

MODEL_NAMES = {"bag": "Bag of vectors", "unmapped": "Tree-LSTM, unmapped parses", "mapped": "Tree-LSTM, mapped parses"}


def sentiment(sweep: ReportedSweep) -> list[Block]:
    """Return a table with a row for each task and model."""
    results = sweep.result.sentiment
    if not results:
        return []
    rows: list[list[Cell]] = []
    for task, models in results.tasks.items():
        for name, model in models.items():
            accuracies = spread_cells(model.dev) + spread_cells(model.test)
            gain = next(iter(model.margins.values()), None)
            rows.append([task, MODEL_NAMES[name], model.seeds, *accuracies, *comparison_cells(gain)])
    headings = ["Task", "System", "Seeds", "Dev", "±", "Test", "±", *comparison_headings("Accuracy")]
    caption = (
        "Sentence accuracy: the mean over seeds, and the standard deviation. Each gain is over the row above. "
        f"The mapper changed the heads of {results.changed_heads:.1f}% of the training words."
    )
    return [Table(headings, rows, name="sentiment", caption=caption)]
