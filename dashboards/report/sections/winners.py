"""The section of main results: the test scores of each domain's winner."""

from arcsweep.evaluation.significance import Comparison
from arcsweep.results.sweep import Scored, Winner
from arcsweep.results.tables import Cell, Heading, Table, format_p_value
from dashboards.report.blocks import Block, Note
from dashboards.report.comparisons import (
    CORRECTED_HEADING,
    CORRECTION,
    change_cells,
    change_headings,
    comparison_cells,
    comparison_headings,
    mapping_gain,
    value_in,
    winners_in_words,
    with_source_explained,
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
            "alone. Their gains are over that parser unmapped, and so differ from those of the winners above."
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
    rows = [_winners_row(domain, winner, metric) for domain, winner in sweep.winners.items()]
    if len(sweep.winners) > 1:
        rows.append(_test_scores_row("average", result.average, metric))
        if result.pooled:
            rows.append(_test_scores_row("pooled", Scored(), metric, result.pooled))
    if result.source:
        rows.append(_winners_row("source", result.source, metric))

    headings: list[Heading] = [
        "Domain",
        *change_headings("unmapped", "mapped", metric),
        *comparison_headings(),
        CORRECTED_HEADING,
        ("Unseen types %", "before", "after"),
        ("UAS with an unseen word", "unmapped", "mapped"),
        "Such sentences",
    ]
    caption = f"Test scores of {winners_in_words(sweep)}. "
    if any(winner.rivals for winner in sweep.winners.values()):
        caption += (
            f"Gains are over the same parser unmapped. {CORRECTION} The pooled gain is one test over all their "
            "sentences, so a large domain weighs more in it than in the average."
        )
    else:
        caption += "None has a mapper."
    return with_source_explained(Table(headings, rows, name=name, caption=caption))


def _winners_row(name: str, winner: Winner, metric: str) -> list[Cell]:
    return _test_scores_row(name, winner, metric, mapping_gain(winner), winner.p_value)


def _test_scores_row(
    name: str, scored: Scored, metric: str, gain: Comparison | None = None, corrected_p: float | None = None
) -> list[Cell]:
    return [
        name,
        *change_cells(scored.unmapped_test, scored.test, metric),
        *comparison_cells(gain),
        format_p_value(corrected_p),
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
    headings: list[Heading] = ["Domain", ("Test UAS", "best unmapped", "winner"), *comparison_headings()]
    caption = (
        f"The winner is {winners_in_words(sweep)}. Its gain is over the parser that is best on dev with no mapper, "
        "which may not be its own. The p-values are not corrected."
    )
    return with_source_explained(Table(headings, rows, name="best-unmapped", caption=caption))


def _without_overlap(sweep: ReportedSweep) -> list[Block]:
    rows: list[list[Cell]] = [
        [name, scored.test_overlap, *change_cells(scored.test, scored.test_without_overlap, sweep.result.metric)]
        for name, scored in sweep.result.overlapping.items()
    ]
    if not rows:
        return []
    headings: list[Heading] = ["Domain", "Such sentences", *change_headings("with", "without", sweep.result.metric)]
    caption = (
        f"Test scores of {winners_in_words(sweep)}. “Without” leaves out the test sentences that the model, its parent "
        "or its teacher learnt from."
    )
    return [with_source_explained(Table(headings, rows, name="without-overlap", caption=caption))]
