"""The section of main results: the test scores of each domain's winner."""

from arcsweep.evaluation.significance import Comparison
from arcsweep.results.sweep import Scored
from arcsweep.results.tables import Cell, Heading, Table
from dashboards.report.blocks import Block, Note
from dashboards.report.comparisons import (
    COMPARISON_HEADINGS,
    CORRECTED_HEADINGS,
    change_cells,
    change_headings,
    comparison_cells,
    mapping_gain,
    value_in,
    winners_in_words,
)
from dashboards.report.records import ReportedSweep


def main_results(sweep: ReportedSweep) -> list[Block]:
    """Return the papers' tables. If other parsers than the papers' won, a table of those comes first."""
    papers = sweep.as_in_the_papers
    if papers and all(winner.key == sweep.winners[domain].key for domain, winner in papers.winners.items()):
        return _papers_tables(papers) + _without_overlap(sweep)

    blocks: list[Block] = []
    if sweep.is_tested:
        blocks.append(_test_scores_table(sweep, "winners"))
    blocks += _without_overlap(sweep)
    if papers and papers.is_tested:
        text = (
            f"The papers' tables, from here to “From dev to test”, are about {winners_in_words(papers)} on gold trees "
            "alone."
        )
        blocks += [Note(text), *_papers_tables(papers)]
    return blocks


def _papers_tables(sweep: ReportedSweep) -> list[Block]:
    if not sweep.is_tested:
        return []
    tables: list[Block] = [_test_scores_table(sweep, "main")]
    if sweep.result.pooled_best_unmapped:
        tables.append(_best_unmapped_table(sweep))
    return tables


def _test_scores_table(sweep: ReportedSweep, name: str) -> Table:
    result = sweep.result
    metric = result.metric
    rows = [_test_scores_row(domain, winner, metric, mapping_gain(winner)) for domain, winner in sweep.winners.items()]
    if len(sweep.winners) > 1:
        rows.append(_test_scores_row("average", result.average, metric))
        if result.pooled:
            rows.append(_test_scores_row("pooled", Scored(), metric, result.pooled))
    if result.source:
        rows.append(_test_scores_row("source", result.source, metric, mapping_gain(result.source)))

    headings: list[Heading] = [
        "Domain",
        *change_headings("unmapped", "mapped", metric),
        *CORRECTED_HEADINGS,
        ("Unseen types %", "before", "after"),
        ("UAS with an unseen word", "unmapped", "mapped"),
        "Such sentences",
    ]
    caption = f"Test scores of {winners_in_words(sweep)}. "
    if any(winner.rivals for winner in sweep.winners.values()):
        caption += (
            "Gains are in UAS, over the same parser unmapped. The domains' p-values have Holm's correction. The pooled "
            "gain is one test over all their sentences, so a large domain weighs more in it than in the average."
        )
    else:
        caption += "None has a mapper."
    return Table(headings, rows, name=name, caption=caption)


def _test_scores_row(name: str, scored: Scored, metric: str, gain: Comparison | None = None) -> list[Cell]:
    return [
        name,
        *change_cells(scored.unmapped_test, scored.test, metric),
        *comparison_cells(gain),
        (scored.unseen_types.get("before"), scored.unseen_types.get("after")),
        (scored.unseen_sentences.get("unmapped_uas"), scored.unseen_sentences.get("uas")),
        scored.unseen_sentences.get("count"),
    ]


def _best_unmapped_table(sweep: ReportedSweep) -> Table:
    rows: list[list[Cell]] = []
    for domain, winner in sweep.winners_with_source.items():
        rival = winner.rivals.get("best_unmapped")
        if rival and rival.test:
            change = (rival.test["uas"], value_in(winner.test, "uas"))
            rows.append([domain, change, *comparison_cells(rival.bootstrap)])
    if len(sweep.winners) > 1:
        rows.append(["pooled", (None, None), *comparison_cells(sweep.result.pooled_best_unmapped)])
    headings: list[Heading] = ["Domain", ("Test UAS", "best unmapped", "winner"), *COMPARISON_HEADINGS]
    caption = (
        f"Against the parser that is best on dev with no mapper: {winners_in_words(sweep)}. "
        "The p-values are not corrected."
    )
    return Table(headings, rows, name="best-unmapped", caption=caption)


def _without_overlap(sweep: ReportedSweep) -> list[Block]:
    rows: list[list[Cell]] = [
        [name, scored.test_overlap, *change_cells(scored.test, scored.test_without_overlap, sweep.result.metric)]
        for name, scored in sweep.result.overlapping.items()
    ]
    if not rows:
        return []
    headings: list[Heading] = ["Domain", "Such sentences", *change_headings("with", "without", sweep.result.metric)]
    caption = "Test scores with and without the sentences that the winner, its parent or its teacher also learnt from."
    return [Table(headings, rows, name="without-overlap", caption=caption)]
