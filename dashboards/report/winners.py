"""The sections about each domain's winner."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from arcsweep.model import system_name
from arcsweep.scoring import SIGNIFICANT, Comparison
from dashboards.report.blocks import Block, Card, Note
from dashboards.report.records import Sweep
from dashboards.result import Scored, Winner
from dashboards.tables import Cell, Table, chance, signed

METHODS = {
    "unknown": "Unknown vector",
    "untouched": "Untouched",
    "knn": "k-NN",
    "linear": "Linear",
    "network": "Network",
}
COMPARISON = ["Gain", "95% from", "95% to", "p"]


def at(values: Mapping[str, Any] | None, key: str) -> Any:
    """A value, or None. A sweep without test data or mappers lacks many."""
    return (values or {}).get(key)


def compared(found: Comparison | None) -> list[Cell]:
    return [*map(signed, (found.gain, found.low, found.high)), chance(found.p_value)] if found else [""] * 4


def judged(found: Comparison) -> tuple[str, str]:
    """A tone, and a comparison in words."""
    tone = "unsure" if found.p_value >= SIGNIFICANT else "good" if found.gain > 0 else "bad"
    meaning = {"unsure": "within chance", "good": "a real gain", "bad": "a real loss"}[tone]
    interval = f"95% interval {found.low:+.2f} to {found.high:+.2f}"
    return tone, f"{found.gain:+.2f} UAS ({interval}, p = {chance(found.p_value)}): {meaning}"


def _with_source(sweep: Sweep) -> dict[str, Winner]:
    return sweep.domains | ({"source": sweep.result.source} if sweep.domains and sweep.result.source else {})


def _if_taught(winner: Winner) -> str:
    return ", taught with model-labelled trees" * ("model_labelled" in winner.config)


def _mapping_gain(winner: Winner) -> Comparison | None:
    """With the p-value that has Holm's correction."""
    found = winner.rivals["unmapped"].bootstrap if winner.rivals else None
    return replace(found, p_value=winner.p_value) if found and winner.p_value is not None else None


def verdict(sweep: Sweep) -> list[Block]:
    blocks: list[Block] = []
    for domain, winner in ({} if sweep.result.gold_tags else sweep.domains).items():
        split, tone = "Test" if winner.test else "Dev", "unsure"
        lines = [f"Ship {winner.model}: {system_name(winner.config)}{_if_taught(winner)}."]
        if not winner.promoted:
            lines = [f"Keep {winner.champion}. This sweep's best, scored above, was no better on dev."]
        if at(winner.config.get("mapper"), "method") == "unknown":
            lines.append("No mapper beat the unknown vector on dev.")
        elif comparison := _mapping_gain(winner):
            tone, words = judged(comparison)
            lines.append(f"Mapping gives {words}.")
        for fast in (group.domains[domain] for group in (sweep.result.untaught, sweep.result.taught) if group):
            if fast.promoted and fast.key != winner.key:
                uas = (fast.test or fast.dev)["uas"]
                lines.append(f"For speed, the alias best-mapper: {uas:.2f} UAS{_if_taught(fast)}.")
        for family, student in sweep.result.students.items():
            if student.taught and (own := student.taught.domains[domain]).model and own.key != winner.key:
                lines.append(f"The taught {family} parser, {own.model}: {(own.test or own.dev)['uas']:.2f} UAS.")
        headline = "{0}: {uas:.2f} UAS, {las:.2f} LAS".format(split, **winner.test or winner.dev)
        blocks.append(Card(domain, headline, tone, lines))
    if blocks and (pooled := sweep.result.pooled):
        blocks.append(Note(f"Over all domains pooled, mapping gives {judged(pooled)[1]}."))
    return blocks


def main_results(sweep: Sweep) -> list[Block]:
    if not any(winner.test for winner in sweep.domains.values()):
        return []

    def row(name: str, one: Scored, comparison: Comparison | None) -> list[Cell]:
        return [
            name,
            *((at(one.unmapped_test, metric), at(one.test, metric)) for metric in ("uas", "las")),
            (one.unseen_types.get("before"), one.unseen_types.get("after")),
            (one.unseen_sentences.get("unmapped_uas"), one.unseen_sentences.get("uas")),
            one.unseen_sentences.get("count"),
            *compared(comparison),
        ]

    rows, against_best = [], list[list[Cell]]()
    for name, winner in _with_source(sweep).items():
        rows.append(row(name, winner, _mapping_gain(winner)))
        if (bare := winner.rivals.get("best_unmapped")) and bare.test:
            against_best.append([name, (bare.test["uas"], at(winner.test, "uas")), *compared(bare.bootstrap)])
    if len(sweep.domains) > 1:
        rows.insert(len(sweep.domains), row("average", sweep.result.average, sweep.result.pooled))
        against_best.append(["pooled", (None, None), *compared(sweep.result.pooled_best_unmapped)])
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
    return [main, best] if sweep.result.pooled_best_unmapped else [main]


def baselines(sweep: Sweep) -> list[Block]:
    reports = {name: winner.rivals for name, winner in sweep.domains.items() if winner.rivals}
    methods = [method for method in METHODS if reports and all(method in rivals for rivals in reports.values())]
    tables: list[Block] = []
    for split in ("dev", "test"):
        scores = {method: [at(getattr(one[method], split), "uas") for one in reports.values()] for method in methods}
        if len(methods) > 1 and None not in scores[methods[0]]:
            rows = [[METHODS[method], *found, sum(found) / len(found)] for method, found in scores.items()]
            caption = f"{split.title()} UAS on the winner's parser. Each method is tuned on each domain's dev set."
            tables.append(Table(f"baselines-{split}", caption, ["Unseen words get", *reports, "Average"], rows))
    return tables


def sharing(sweep: Sweep) -> list[Block]:
    if not (sweep.domains and (pooled := sweep.result.pooled_shared)):
        return []
    rows: list[list[Cell]] = [
        [name, (shared.dev["uas"], own.dev["uas"]), (shared.test["uas"], own.test["uas"]), *compared(shared.bootstrap)]
        for name, own in sweep.domains.items()
        if (shared := own.rivals.get("shared")) and shared.test and own.test
    ]
    tone, words = judged(pooled)
    plainly = "better than" if tone == "good" else "no better than"
    caption = (
        f"The shared model is the one parser and mapper with the best mean dev {sweep.result.metric.upper()}. "
        "The p-values are not corrected."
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
    scored: dict[str, Scored] = {**sweep.domains, "average": sweep.result.average}
    gains = {
        name: [one.dev["uas"] - one.unmapped_dev["uas"], one.test["uas"] - one.unmapped_test["uas"]]
        for name, one in scored.items()
        if one.test and one.unmapped_dev and one.unmapped_test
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
                at(part.get("uas"), key)
                for part in (found.dev, found.test, found.test_gain)
                for key in ("mean", "deviation")
            ),
        ]
        for name, winner in winners.items()
        if (found := winner.repeats)
    ]
    headings = ["Domain", "Seeds", "Dev UAS", "±", "Test UAS", "±", "Test gain from mapping", "±"]
    caption = "Each winner's parser and mapper, refitted with new seeds: the mean and the standard deviation."
    return [Table("seeds", caption, headings, rows)] if rows else []
