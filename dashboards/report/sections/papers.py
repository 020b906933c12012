"""The sections that ask the papers' other questions about mapping.

Each is about the winners that had no encoder and no model-labelled trees, as in the papers.
"""

from statistics import fmean

from arcsweep.results.sweep import Winner
from arcsweep.results.tables import Cell, Heading, Table, format_gain
from dashboards.names import NO_MAPPING, mapping_name
from dashboards.report.blocks import Block, Note
from dashboards.report.comparisons import (
    comparison_cells,
    comparison_headings,
    comparison_in_words,
    tone_of,
    value_in,
    winners_in_words,
)
from dashboards.report.records import ReportedSweep

# The title of each method's row in the tables of baselines.
METHOD_TITLES = {
    NO_MAPPING: "Unknown vector (no mapping)",
    "untouched": "Untouched",
    "knn": "k-NN",
    "linear": "Linear",
    "network": "Network",
}


def baselines(sweep: ReportedSweep) -> list[Block]:
    """Return a table for dev and one for test, with each method of mapping that was tried on every domain."""
    papers = sweep.as_in_the_papers
    if not papers:
        return []
    rivals_by_domain = {domain: winner.rivals for domain, winner in papers.winners.items() if winner.rivals}
    methods = [method for method in METHOD_TITLES if all(method in rivals for rivals in rivals_by_domain.values())]
    if not rivals_by_domain or len(methods) < 2:
        return []

    tables: list[Block] = []
    for split in ("dev", "test"):
        scores = {}
        for method in methods:
            domains_scores = [getattr(rivals[method], split) for rivals in rivals_by_domain.values()]
            scores[method] = [value_in(domain_scores, papers.result.metric) for domain_scores in domains_scores]
        if None in scores[methods[0]]:
            continue
        rows = [[METHOD_TITLES[method], *row, sum(row) / len(row)] for method, row in scores.items()]
        headings = ["Unseen words get", *rivals_by_domain, "Average"]
        caption = (
            f"{split.title()} {papers.metric_name} on {winners_in_words(papers)}. "
            "Each method is tuned on each domain's dev set. The baseline is the unknown vector."
        )
        tables.append(Table(headings, rows, name=f"baselines-{split}", caption=caption))
    return tables


def shared_against_own(sweep: ReportedSweep) -> list[Block]:
    """Return a comparison of each domain's own winner with the one model that is best for all domains together."""
    papers = sweep.as_in_the_papers
    if not (papers and papers.winners and papers.result.pooled_shared):
        return []
    gain = papers.result.pooled_shared
    relation = {"good": "better than", "bad": "worse than", "unsure": "no better than"}[tone_of(gain)]
    text = f"Choosing for each domain is {relation} one choice for all. On test it gives {comparison_in_words(gain)}."
    if choice := _shared_choice_in_words(papers):
        text = f"The best single choice for all domains is {choice}. {text}"
    return [Note(text), _sharing_table(papers)]


def _shared_choice_in_words(sweep: ReportedSweep) -> str | None:
    """Return the shared model's method of mapping, or None if the store lacks its run."""
    key = next(winner.rivals["shared"].key for winner in sweep.winners.values() if "shared" in winner.rivals)
    trial = sweep.untaught_trials.get(key)
    if not trial:
        return None
    method = trial.params["method"]
    return "no mapping at all" if method == NO_MAPPING else mapping_name(method)


def _sharing_table(sweep: ReportedSweep) -> Table:
    rows: list[list[Cell]] = []
    for domain, own in sweep.winners.items():
        shared = own.rivals.get("shared")
        if shared and shared.test and own.test:
            dev = (shared.dev["uas"], own.dev["uas"])
            test = (shared.test["uas"], own.test["uas"])
            rows.append([domain, dev, test, *comparison_cells(shared.bootstrap)])
    headings: list[Heading] = [
        "Domain",
        ("Dev UAS", "shared", "own"),
        ("Test UAS", "shared", "own"),
        *comparison_headings(),
    ]
    caption = (
        f"The gain of {winners_in_words(sweep)} over the shared one. That has the best mean dev {sweep.metric_name}, "
        "with a mapper, a baseline or no mapping. The p-values are not corrected."
    )
    return Table(headings, rows, name="sharing", caption=caption)


def dev_against_test(sweep: ReportedSweep) -> list[Block]:
    """Return how much of the gain from mapping on dev is left on test."""
    papers = sweep.as_in_the_papers
    if not (papers and papers.winners and papers.result.pooled):
        return []
    rows = []
    dev_gains = []
    weights = []
    for domain, winner in papers.winners.items():
        if not winner.test:
            continue
        dev_gain = winner.dev["uas"] - (winner.unmapped_dev or winner.dev)["uas"]
        test_gain = winner.test["uas"] - (winner.unmapped_test or winner.test)["uas"]
        rows.append([domain, format_gain(dev_gain), format_gain(test_gain)])
        dev_gains.append(dev_gain)
        weights.append(_test_size(winner))
    # The dev gains are weighed as the pooled test gain weighs the domains, so that the two can be compared.
    on_dev = format_gain(fmean(dev_gains, weights))
    on_test = format_gain(papers.result.pooled.gain)
    rows.append(["pooled", on_dev, on_test])

    text = f"Picking the best inflates dev scores. Mapping gave {on_dev} UAS on dev, and {on_test} on test."
    caption = (
        f"UAS that {winners_in_words(papers)} gained over the same parser unmapped. Pooled, each domain weighs as much "
        "as its test words."
    )
    return [
        Note(text),
        Table(["Domain", "UAS gain on dev", "UAS gain on test"], rows, name="survival", caption=caption),
    ]


def _test_size(winner: Winner) -> float:
    """Return the number of a winner's test words, or of its test sentences if the words were not counted."""
    return sum(arc_class["words"] for arc_class in winner.breakdown.values()) or winner.test_sentences
