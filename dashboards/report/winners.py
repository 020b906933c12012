"""The sections about each domain's winner."""

from typing import Any

from arcsweep.model import system_name
from dashboards.report.blocks import Block, Card, Note
from dashboards.report.records import Sweep
from dashboards.report.tables import Cell, Table, chance, signed

SIGNIFICANT = 0.05
METHODS = {
    "unknown": "Unknown vector",
    "untouched": "Untouched",
    "knn": "k-NN",
    "linear": "Linear",
    "network": "Network",
}
COMPARISON = ["Gain", "95% from", "95% to", "p"]


def at(values: Any, *path: str) -> Any:
    """The value at a path of keys, or None. A sweep without test data or mappers lacks many."""
    for key in path:
        values = (values or {}).get(key)
    return values


def compared(comparison: dict[str, float] | None) -> list[Cell]:
    return [*(signed(at(comparison, key)) for key in ("gain", "low", "high")), chance(at(comparison, "p_value"))]


def judged(comparison: dict[str, float], p_value: float) -> tuple[str, str]:
    """A tone, and a comparison in words."""
    tone = "unsure" if p_value >= SIGNIFICANT else "good" if comparison["gain"] > 0 else "bad"
    meaning = {"unsure": "within chance", "good": "a real gain", "bad": "a real loss"}[tone]
    figures = "{gain:+.2f} UAS (95% interval {low:+.2f} to {high:+.2f}, p = {0})".format(chance(p_value), **comparison)
    return tone, f"{figures}: {meaning}"


def _with_source(sweep: Sweep) -> dict[str, Any]:
    return sweep.domains | ({"source": sweep.result["source"]} if sweep.domains and sweep.result["source"] else {})


def _if_taught(report: dict[str, Any]) -> str:
    return ", taught with model-labelled trees" * ("model_labelled" in report["config"])


def verdict(sweep: Sweep) -> list[Block]:
    blocks: list[Block] = []
    for domain, report in ({} if sweep.result["gold_tags"] else sweep.domains).items():
        split, tone = "Test" if report["test"] else "Dev", "unsure"
        lines = [f"Ship {report['model']}: {system_name(report['config'])}{_if_taught(report)}."]
        if not report["promoted"]:
            lines = [f"Keep {report['champion']}. This sweep's best, scored above, was no better on dev."]
        if at(report, "config", "mapper", "method") == "unknown":
            lines.append("No mapper beat the unknown vector on dev.")
        elif comparison := at(report, "rivals", "unmapped", "bootstrap"):
            tone, words = judged(comparison, report["p_value"])
            lines.append(f"Mapping gives {words}.")
        for fast in (at(sweep.result, group, "domains", domain) for group in ("untaught", "taught")):
            if at(fast, "promoted") and fast["key"] != report["key"]:
                lines.append(
                    f"For speed, the alias best-mapper: {fast[split.lower()]['uas']:.2f} UAS{_if_taught(fast)}."
                )
        blocks.append(
            Card(domain, "{0}: {uas:.2f} UAS, {las:.2f} LAS".format(split, **report[split.lower()]), tone, lines)
        )
    if blocks and (pooled := sweep.result["pooled"]):
        blocks.append(Note(f"Over all domains pooled, mapping gives {judged(pooled, pooled['p_value'])[1]}."))
    return blocks


def main_results(sweep: Sweep) -> list[Block]:
    if not any(report["test"] for report in sweep.domains.values()):
        return []

    def row(name: str, report: dict[str, Any], comparison: dict[str, float] | None) -> list[Cell]:
        return [
            name,
            *((at(report, "unmapped_test", metric), at(report, "test", metric)) for metric in ("uas", "las")),
            (at(report, "unseen_types", "before"), at(report, "unseen_types", "after")),
            (at(report, "unseen_sentences", "unmapped_uas"), at(report, "unseen_sentences", "uas")),
            at(report, "unseen_sentences", "count"),
            *compared(comparison),
        ]

    rows, against_best = [], []
    for name, report in _with_source(sweep).items():
        comparison, bare = at(report, "rivals", "unmapped", "bootstrap"), at(report, "rivals", "best_unmapped")
        rows.append(row(name, report, comparison and comparison | {"p_value": report["p_value"]}))
        if at(bare, "test"):
            against_best.append([name, (bare["test"]["uas"], report["test"]["uas"]), *compared(bare["bootstrap"])])
    if len(sweep.domains) > 1:
        rows.insert(len(sweep.domains), row("average", sweep.result["average"], sweep.result["pooled"]))
        against_best.append(["pooled", (None, None), *compared(sweep.result["pooled_best_unmapped"])])
    mapping = "unmapped", "mapped"
    main = Table(
        "main",
        "Test scores of each domain's winner, and of the same parser unmapped. The domains' p-values have Holm's "
        "correction. The average's gain is over all their sentences pooled.",
        [
            "Domain",
            ("UAS", *mapping),
            ("LAS", *mapping),
            ("Unseen types %", "before", "after"),
            ("UAS with an unseen word", *mapping),
            "Such sentences",
            *COMPARISON,
        ],
        rows,
    )
    caption = "Each winner against the parser that is best on dev with no mapper. The p-values are not corrected."
    best = Table(
        "best-unmapped", caption, ["Domain", ("Test UAS", "best unmapped", "winner"), *COMPARISON], against_best
    )
    return [main, best] if sweep.result["pooled_best_unmapped"] else [main]


def baselines(sweep: Sweep) -> list[Block]:
    reports = {name: report["rivals"] for name, report in sweep.domains.items() if report["rivals"]}
    methods = [method for method in METHODS if reports and all(method in rivals for rivals in reports.values())]
    tables: list[Block] = []
    for split in ("dev", "test"):
        scores = {method: [at(rivals, method, split, "uas") for rivals in reports.values()] for method in methods}
        if len(methods) > 1 and None not in scores[methods[0]]:
            rows = [[METHODS[method], *found, sum(found) / len(found)] for method, found in scores.items()]
            caption = f"{split.title()} UAS on the winner's parser. Each method is tuned on each domain's dev set."
            tables.append(Table(f"baselines-{split}", caption, ["Unseen words get", *reports, "Average"], rows))
    return tables


def sharing(sweep: Sweep) -> list[Block]:
    if not (sweep.domains and (pooled := sweep.result["pooled_shared"])):
        return []
    rows: list[list[Cell]] = [
        [
            name,
            *((shared[split]["uas"], report[split]["uas"]) for split in ("dev", "test")),
            *compared(shared["bootstrap"]),
        ]
        for name, report in sweep.domains.items()
        if at(shared := at(report, "rivals", "shared"), "test")
    ]
    tone, words = judged(pooled, pooled["p_value"])
    plainly = "better than" if tone == "good" else "no better than"
    caption = (
        "The shared model is the one parser and mapper with the best mean dev UAS. The p-values are not corrected."
    )
    return [
        Note(f"A mapper for each domain is {plainly} one shared mapper. On test it gives {words}."),
        Table(
            "sharing",
            caption,
            ["Domain", ("Dev UAS", "shared", "own"), ("Test UAS", "shared", "own"), *COMPARISON],
            rows,
        ),
    ]


def survival(sweep: Sweep) -> list[Block]:
    gains = {
        name: [report[split]["uas"] - report[f"unmapped_{split}"]["uas"] for split in ("dev", "test")]
        for name, report in (sweep.domains | {"average": sweep.result["average"]}).items()
        if report["unmapped_test"]
    }
    if not (sweep.domains and "average" in gains):
        return []
    dev, test = gains["average"]
    rows = [[name, *map(signed, pair)] for name, pair in gains.items()]
    kept = f", which is {max(test / dev, 0):.0%} of it" if dev > 0 else ""
    return [
        Note(f"Picking the best inflates dev scores. Mapping gave {dev:+.2f} on dev, and {test:+.2f} on test{kept}."),
        Table("survival", "UAS gained by mapping.", ["Domain", "On dev", "On test"], rows),
    ]


def seeds(sweep: Sweep) -> list[Block]:
    parts = {"dev": "Dev UAS", "test": "Test UAS", "test_gain": "Test gain from mapping"}
    reports = _with_source(sweep)
    for group in ("untaught", "taught"):
        reports |= {f"{name}, {group}": report for name, report in (at(sweep.result, group, "domains") or {}).items()}
    rows = [
        [
            name,
            repeats["seeds"],
            *(at(repeats, part, "uas", figure) for part in parts for figure in ("mean", "deviation")),
        ]
        for name, report in reports.items()
        if (repeats := report.get("repeats"))
    ]
    headings = ["Domain", "Seeds", *(title for part in parts.values() for title in (part, "±"))]
    caption = "Each winner's parser and mapper, refitted with new seeds: the mean and the standard deviation."
    return [Table("seeds", caption, headings, rows)] if rows else []
