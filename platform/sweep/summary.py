"""What a sweep prints: its plan before, and its table and the next commands after."""

import shlex
from typing import Any

from platform.cli import DEFAULT_HOME, print_table
from platform.home import Home
from platform.sweep.plan import Plan
from platform.sweep.settings import Request

SIGNIFICANT = 0.05


def describe_plan(plan: Plan) -> tuple[dict[str, Any], str]:
    """The plan as JSON values, and as text."""
    settings, inputs, counts = plan.settings, plan.inputs, plan.counts()
    corpus, vectors = inputs.corpus, inputs.vectors
    facts = {"sweep": settings.name, "corpus": corpus.name, "synthetic": corpus.synthetic, "domains": corpus.domains}
    facts |= {"search": settings.search, "trials": counts, "space": settings.sections, "data": settings.data}
    lines = [
        f"Sweep    {settings.name}, preset {settings.request.preset}, seed {settings.request.seed}",
        f"Corpus   {corpus.name}{' (synthetic)' * corpus.synthetic}: {len(inputs.train):,} training sentences, "
        + ("gold tags" if settings.request.gold_tags else "jackknifed tags"),
        "Dev      " + ", ".join(f"{name} {len(bank):,}" for name, bank in inputs.dev.items()),
        f"Vectors  {len(vectors.keys):,} of {vectors.dim} dimensions, "
        f"for {vectors.coverage(inputs.train.forms):.1%} of training words",
        f"Search   {settings.search} at {', '.join(plan.spaces.thresholds)}: parsers {counts['parser']:,}, "
        f"mappers {counts['mapper']:,}, baselines {counts['baseline']:,}",
    ]
    if counts["parser"] > 1 and counts["baseline"]:
        repeated = "Mappers and baselines" if settings.search == "grid" else "Baselines"
        lines.append(f"         {repeated} are repeated for each parser that is the best on some domain.")
    return facts, "\n".join(lines)


def command_line(home: Home, tracking_uri: str | None, command: str, *arguments: str) -> str:
    where = [] if home == Home.at(DEFAULT_HOME) else ["--home", str(home.root)]
    store = ["--tracking-uri", tracking_uri] if tracking_uri else []
    return shlex.join(["python", "-m", f"platform.{command}", *arguments, *where, *store])


def print_result(outcome: dict[str, Any], home: Home, request: Request) -> None:
    reports, trials, pooled = outcome["domains"], outcome["trials"], outcome["pooled"]
    tags = "gold" if outcome["gold_tags"] else "predicted"
    print(
        f"\nSweep {outcome['sweep']} on {'the synthetic corpus ' * outcome['synthetic']}{outcome['corpus']}: "
        f"{trials['finished']} trials finished, {trials['failed']} failed.\n"
        f"Gold tokens, {tags} tags, punctuation left out. Test scores are unmapped → mapped.\n"
    )
    rows = [_row(domain, report) for domain, report in reports.items()]
    if len(reports) > 1:
        rows.append(_row("average", outcome["average"] | {"p_value": pooled and pooled["p_value"]}))
    if outcome["source"]:
        rows.append(_row("source", outcome["source"]))
    print_table(["Domain", "Dev UAS", "Test UAS", "Test LAS", "Unseen types %", "p", "Mapping", "Model"], rows)
    if pooled:
        verdict = "unlikely to be chance" if pooled["p_value"] < SIGNIFICANT else "within chance"
        print(
            f"\nOver all domains pooled, mapping changed UAS by {pooled['gain']:+.2f} "
            f"(95% interval {pooled['low']:+.2f} to {pooled['high']:+.2f}): {verdict}.\n"
            "Each domain's p is from a paired bootstrap, with Holm's correction."
        )
    domain, report = next(iter(reports.items()))
    choice = (
        ["--model", report["model"]] if outcome["gold_tags"] else ["--corpus", outcome["corpus"], "--domain", domain]
    )
    print("\nNext:")
    for command in (["parse", *choice, "FILE"], ["models", "list", "--corpus", outcome["corpus"]], ["ui"]):
        print(f"  {command_line(home, request.tracking_uri, *command)}")


def _row(name: str, report: dict[str, Any]) -> list[str]:
    def change(*values: float | None, digits: int = 2) -> str:
        return " → ".join(f"{value:.{digits}f}" for value in values if value is not None)

    test, unmapped, p_value = report["test"] or {}, report["unmapped_test"] or {}, report["p_value"]
    return [
        name,
        change(report["dev"]["uas"]),
        *(change(unmapped.get(metric), test.get(metric)) for metric in ("uas", "las")),
        change(*report.get("unseen_types", {}).values(), digits=1),
        "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}",
        report.get("config", {}).get("mapper", {}).get("method", ""),
        f"{report['model']} ({'champion' if report['promoted'] else 'not promoted'})" if report.get("model") else "",
    ]
