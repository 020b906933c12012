"""The sections about each domain's winner."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

from arcsweep.evaluation.scoring import SIGNIFICANT, Comparison
from arcsweep.results.sweep import Scored, Winner
from arcsweep.results.tables import Cell, Heading, Table, format_gain, format_p_value
from dashboards.names import mapping_name, parser_name
from dashboards.report.blocks import Block, Note
from dashboards.report.records import ReportedSweep

METHODS = {
    "unknown": "Unknown vector (no mapping)",
    "untouched": "Untouched",
    "knn": "k-NN",
    "linear": "Linear",
    "network": "Network",
}
COMPARISON = ["Gain", "95% from", "95% to", "p"]
CORRECTED = [*COMPARISON[:-1], "Corrected p"]


def at(values: Mapping[str, Any] | None, key: str) -> Any:
    """A value, or None. A sweep without test data or mappers lacks many."""
    return (values or {}).get(key)


def compared(found: Comparison | None) -> list[Cell]:
    return (
        [*map(format_gain, (found.gain, found.low, found.high)), format_p_value(found.p_value)] if found else [""] * 4
    )


def judged(found: Comparison, p: str = "p", measure: str = "UAS") -> tuple[str, str]:
    """A tone, and a comparison in words."""
    tone = "unsure" if found.p_value >= SIGNIFICANT else "good" if found.gain > 0 else "bad"
    meaning = {"unsure": "within chance", "good": "a real gain", "bad": "a real loss"}[tone]
    interval = f"95% interval {found.low:+.2f} to {found.high:+.2f}"
    return tone, f"{found.gain:+.2f} {measure} ({interval}, {p} = {format_p_value(found.p_value)}): {meaning}"


def _with_source(sweep: ReportedSweep) -> dict[str, Winner]:
    return sweep.domains | ({"source": sweep.result.source} if sweep.domains and sweep.result.source else {})


def whose(sweep: ReportedSweep) -> str:
    """Names the winners that a table is about."""
    systems = {winner.config.get("system", winner.family) for winner in sweep.domains.values()}
    return f"each domain's best {parser_name(*systems) if len(systems) == 1 else 'parser'}"


def mapping_gain(winner: Winner) -> Comparison | None:
    """With the p-value that has Holm's correction."""
    found = winner.rivals["unmapped"].bootstrap if winner.rivals else None
    return replace(found, p_value=winner.p_value) if found and winner.p_value is not None else None


def main_results(sweep: ReportedSweep) -> list[Block]:
    """The papers' table. If other parsers than the papers' won, theirs comes before it."""
    papers, overlap = sweep.as_in_the_papers, _without_overlap(sweep)
    if papers and all(one.key == sweep.domains[name].key for name, one in papers.domains.items()):
        return [*_results(papers, "main"), *overlap]
    own, theirs = _results(sweep, "winners")[:1], _results(papers, "main") if papers else []
    if not (papers and theirs):
        return [*own, *overlap]
    text = f"The papers' tables, from here to “From dev to test”, are about {whose(papers)} on gold trees alone."
    return [*own, *overlap, Note(text), *theirs]


def _without_overlap(sweep: ReportedSweep) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            name,
            scored.test_overlap,
            *((at(scored.test, metric), at(scored.test_without_overlap, metric)) for metric in ("uas", "las")),
        ]
        for name, scored in sweep.result.overlapping.items()
    ]
    caption = "Test scores with and without the sentences that the winner, its parent or its teacher also learnt from."
    headings: list[Heading] = ["Domain", "Such sentences", ("UAS", "with", "without"), ("LAS", "with", "without")]
    return [Table(headings, rows, name="without-overlap", caption=caption)] if rows else []


def _results(sweep: ReportedSweep, title: str) -> list[Block]:
    if not any(winner.test for winner in sweep.domains.values()):
        return []

    def row(name: str, one: Scored, comparison: Comparison | None) -> list[Cell]:
        return [
            name,
            *((at(one.unmapped_test, metric), at(one.test, metric)) for metric in ("uas", "las")),
            *compared(comparison),
            (one.unseen_types.get("before"), one.unseen_types.get("after")),
            (one.unseen_sentences.get("unmapped_uas"), one.unseen_sentences.get("uas")),
            one.unseen_sentences.get("count"),
        ]

    rows, against_best = [], list[list[Cell]]()
    for name, winner in _with_source(sweep).items():
        rows.append(row(name, winner, mapping_gain(winner)))
        if (bare := winner.rivals.get("best_unmapped")) and bare.test:
            against_best.append([name, (bare.test["uas"], at(winner.test, "uas")), *compared(bare.bootstrap)])
    if len(sweep.domains) > 1:
        pooled = [row("pooled", Scored(), sweep.result.pooled)] * bool(sweep.result.pooled)
        rows[len(sweep.domains) : len(sweep.domains)] = [row("average", sweep.result.average, None), *pooled]
        against_best.append(["pooled", (None, None), *compared(sweep.result.pooled_best_unmapped)])
    mapping = "unmapped", "mapped"
    main = Table(
        [
            "Domain",
            ("UAS", *mapping),
            ("LAS", *mapping),
            *CORRECTED,
            ("Unseen types %", "before", "after"),
            ("UAS with an unseen word", *mapping),
            "Such sentences",
        ],
        rows,
        name=title,
        caption=(
            f"Test scores of {whose(sweep)}. "
            + (
                "Gains are in UAS, over the same parser unmapped. The domains' p-values have Holm's correction. The pooled "
                "gain is one test over all their sentences, so a large domain weighs more in it than in the average."
                if any(winner.rivals for winner in sweep.domains.values())
                else "None has a mapper."
            )
        ),
    )
    caption = f"Against the parser that is best on dev with no mapper: {whose(sweep)}. The p-values are not corrected."
    best = Table(
        ["Domain", ("Test UAS", "best unmapped", "winner"), *COMPARISON],
        against_best,
        name="best-unmapped",
        caption=caption,
    )
    return [main, best] if sweep.result.pooled_best_unmapped else [main]


def baselines(sweep: ReportedSweep) -> list[Block]:
    reports = {name: winner.rivals for name, winner in sweep.domains.items() if winner.rivals}
    methods = [method for method in METHODS if reports and all(method in rivals for rivals in reports.values())]
    tables, metric = list[Block](), sweep.result.metric
    for split in ("dev", "test"):
        scores = {name: [at(getattr(one[name], split), metric) for one in reports.values()] for name in methods}
        if len(methods) > 1 and None not in scores[methods[0]]:
            rows = [[METHODS[method], *found, sum(found) / len(found)] for method, found in scores.items()]
            caption = (
                f"{split.title()} {sweep.measure} on {whose(sweep)}. Each method is tuned on each domain's dev set."
            )
            tables.append(
                Table(["Unseen words get", *reports, "Average"], rows, name=f"baselines-{split}", caption=caption)
            )
    return tables


def sharing(sweep: ReportedSweep) -> list[Block]:
    if not (sweep.domains and (pooled := sweep.result.pooled_shared)):
        return []
    rows: list[list[Cell]] = [
        [name, (shared.dev["uas"], own.dev["uas"]), (shared.test["uas"], own.test["uas"]), *compared(shared.bootstrap)]
        for name, own in sweep.domains.items()
        if (shared := own.rivals.get("shared")) and shared.test and own.test
    ]
    tone, words = judged(pooled)
    plainly = {"good": "better than", "bad": "worse than", "unsure": "no better than"}[tone]
    keys = (own.rivals["shared"].key for own in sweep.domains.values() if "shared" in own.rivals)
    trial = sweep.trials.get(next(keys))
    method = trial.params["method"] if trial else None
    choice = f"The best single choice for all domains is {mapping_name(method)}{' at all' * (method == 'unknown')}. "
    caption = (
        f"The shared model is the one with the best mean dev {sweep.measure}, among the parsers with a mapper, with a "
        "baseline or with no mapping. The p-values are not corrected."
    )
    return [
        Note(
            f"{choice * bool(trial)}Choosing for each domain is {plainly} one choice for all. On test it gives {words}."
        ),
        Table(
            ["Domain", ("Dev UAS", "shared", "own"), ("Test UAS", "shared", "own"), *COMPARISON],
            rows,
            name="sharing",
            caption=caption,
        ),
    ]


def survival(sweep: ReportedSweep) -> list[Block]:
    """Dev gains are weighed as the pooled test gain weighs the domains, so that the two can be compared."""
    if not (sweep.domains and (pooled := sweep.result.pooled)):
        return []
    tested = {name: (one, one.test) for name, one in sweep.domains.items() if one.test}
    gains = {
        name: [one.dev["uas"] - (one.unmapped_dev or one.dev)["uas"], test["uas"] - (one.unmapped_test or test)["uas"]]
        for name, (one, test) in tested.items()
    }
    words = [sum(part["words"] for part in one.breakdown.values()) or one.test_sentences for one, _ in tested.values()]
    dev = fmean([on_dev for on_dev, _ in gains.values()], words)
    rows = [[name, *map(format_gain, pair)] for name, pair in (gains | {"pooled": [dev, pooled.gain]}).items()]
    text = f"Picking the best inflates dev scores. Mapping gave {dev:+.2f} UAS on dev, and {pooled.gain:+.2f} on test."
    caption = f"UAS that mapping gained for {whose(sweep)}. Pooled, each domain weighs as much as its test words."
    return [Note(text), Table(["Domain", "On dev", "On test"], rows, name="survival", caption=caption)]


def seeds(sweep: ReportedSweep) -> list[Block]:
    winners = _with_source(sweep)
    groups = {"untaught": sweep.result.untaught, "taught": sweep.result.taught}
    for family, student in sweep.result.students.items():
        groups |= {f"{family}, untaught": student.untaught, f"{family}, taught": student.taught}
    for title, group in groups.items():
        winners |= {f"{name}, {title}": winner for name, winner in (group.domains if group else {}).items()}
    rows: list[list[Cell]] = [
        [
            name,
            found.seeds,
            *(
                at(part.get(metric), key)
                for metric in ("uas", "las")
                for part in (found.dev, found.test, found.test_gain)
                for key in ("mean", "deviation")
            ),
        ]
        for name, winner in winners.items()
        if (found := winner.repeats)
    ]
    headings = ["Domain", "Seeds"]
    for name in ("UAS", "LAS"):
        headings += [f"Dev {name}", "±", f"Test {name}", "±", f"Test {name} gain", "±"]
    caption = "Each winner's parser and mapper, refitted with new seeds: the mean and the standard deviation."
    caption += " A gain is that of mapping."
    return [Table(headings, rows, name="seeds", caption=caption)] if rows else []
