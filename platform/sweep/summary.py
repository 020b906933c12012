"""What a sweep prints: its plan before, and its table and the next commands after."""

import shlex
from typing import Any

from arcsweep.model import system_name
from platform.cli import DEFAULT_HOME, print_table
from platform.home import Home
from platform.sweep.plan import Plan
from platform.sweep.settings import Request
from search_spaces.sections import TRANSITION

SIGNIFICANT = 0.05
_MARGIN = "{gain:+.2f} ({low:+.2f} to {high:+.2f})"


def describe_plan(plan: Plan) -> tuple[dict[str, Any], str]:
    """The plan as JSON values, and as text."""
    settings, inputs, counts = plan.settings, plan.inputs, plan.counts()
    corpus = inputs.corpus
    facts = {"sweep": settings.name, "corpus": corpus.name, "synthetic": corpus.synthetic, "domains": corpus.domains}
    facts |= {"search": settings.search, "trials": counts, "space": settings.sections, "data": settings.data}
    tagged = len(plan.encoders) < len(plan.portions)
    tags = (", gold tags" if settings.request.gold_tags else ", jackknifed tags") * tagged
    lines = [
        f"Sweep    {settings.name}, preset {settings.request.preset}, seed {settings.request.seed}",
        f"Corpus   {corpus.name}{' (synthetic)' * corpus.synthetic}: {len(inputs.train):,} training sentences{tags}",
        "Dev      " + ", ".join(f"{name} {len(bank):,}" for name, bank in inputs.dev.items()),
    ]
    for table in inputs.tables.values():
        covered = f"for {table.coverage(inputs.train.forms):.1%} of training words"
        lines.append(
            f"Vectors  {len(table.keys):,} of {table.dim} dimensions, {covered}" if table.keys else "Vectors  none"
        )
    facts["encoders"] = plan.encoders
    lines += [f"Encoder  {name}" for name in plan.encoders]
    if plan.teaches and (text := inputs.unlabelled):
        facts["unlabelled"] = text.counts
        lines.append(f"Text     {len(text.bank):,} unlabelled sentences. {text.kept_out:,} of dev or test are kept out")
    if settings.refit:
        return facts, "\n".join([*lines, f"Refit    {settings.refit[-1].stage} {settings.refit[-1].key}"])
    tried = ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
    thresholds = f" at {', '.join(plan.spaces.thresholds)}" * tagged
    lines.append(f"Search   {settings.search}{thresholds}. Trials: {tried}")
    if counts.get(TRANSITION, 0) > 1 and counts["baseline"]:
        repeated = "Mappers and baselines" if settings.search == "grid" else "Baselines"
        lines.append(f"         {repeated} are repeated for each parser that is the best on some domain.")
    if plan.teaches:
        lines.append("         Transition parsers and mappers are then tried again, with model-labelled trees added.")
    for size in set(settings.sentences.values()):
        systems = ", ".join(name for name, given in settings.sentences.items() if given == size)
        lines.append(f"         This corpus is not tiny, so only a subset of {size:,} sentences goes to {systems}.")
    if plan.curve:
        sizes, tuned = (
            {one.sentences or 0 for one in part} for part in (plan.curve, [t.portion for t in plan.tunings])
        )
        lines.append(
            f"Curves   at {', '.join(map(str, sorted(sizes)))} sentences, over {plan.request.subsets} subsets. "
            f"Tuned on the first, at {' and '.join(map(str, sorted(tuned)))}"
        )
    return facts, "\n".join(lines)


def command_line(home: Home, tracking_uri: str | None, command: str, *arguments: str) -> str:
    where = [] if home == Home.at(DEFAULT_HOME) else ["--home", str(home.root)]
    store = ["--tracking-uri", tracking_uri] if tracking_uri else []
    return shlex.join(["python", "-m", f"platform.{command}", *arguments, *where, *store])


def print_result(outcome: dict[str, Any], home: Home, request: Request) -> None:
    reports, trials = outcome["domains"], outcome["trials"]
    tags = "gold" if outcome["gold_tags"] else "predicted"
    print(
        f"\nSweep {outcome['sweep']} on {'the synthetic corpus ' * outcome['synthetic']}{outcome['corpus']}: "
        f"{trials['finished']} trials finished, {trials['failed']} failed.\n"
        f"Gold tokens, {tags} tags, punctuation left out.\n"
    )
    if "curve" in outcome:
        _print_curves(outcome["curve"])
    else:
        _print_winners(outcome)
    if "untaught" in outcome:
        print("\nTransition parsers on gold trees alone, as in the papers:\n")
        _print_winners(outcome["untaught"], "best-mapper")
    if taught := outcome.get("taught"):
        added = taught["model_labelled"]["sentences"]
        print(f"\nTransition parsers taught with {added:,} model-labelled trees, outside the papers' setting:\n")
        _print_winners(taught, "best-mapper")
        if taught["gain"]:
            print(f"Teaching changed test UAS by {_MARGIN.format(**taught['gain'])}, over all domains pooled.")
    if "sentiment" in outcome:
        _print_sentiment(outcome["sentiment"])
    domain, report = next(iter(reports.items()))
    choice = ["--corpus", outcome["corpus"], "--domain", domain]
    if request.gold_tags or request.sizes:
        choice = ["--model", report["model"]]
    print("\nNext:")
    corpus = ["--corpus", outcome["corpus"]]
    serving = [] if "--model" in choice else [["serve", *corpus]]
    fast = [["parse", *choice, "--alias", "best-mapper", "FILE"]] if serving and "untaught" in outcome else []
    for command in (["parse", *choice, "FILE"], *fast, *serving, ["report", *corpus, "--out", "report"], ["ui"]):
        print(f"  {command_line(home, request.tracking_uri, *command)}")


def _print_curves(points: list[dict[str, Any]]) -> None:
    split = "test" if points[0]["test"] else "dev"
    cells = {(point["system"], point["sentences"]): f"{point[split]['uas']:.2f}" for point in points}
    systems, sizes = (list(dict.fromkeys(column)) for column in zip(*cells, strict=True))
    print(f"{split.title()} UAS by training sentences. The dev set has {points[0]['dev_sentences']:,} sentences.")
    rows = [[system, *(cells.get((system, size), "") for size in sizes)] for system in systems]
    margins = {
        (f"{point['system']} less {rival}", point["sentences"]): _MARGIN.format(**margin)
        for point in points
        for rival, margin in point["margins"].items()
    }
    rows += [[name, *(margins.get((name, size), "") for size in sizes)] for name in dict(margins.keys())]
    print_table(["System", *map(str, sizes)], rows)
    if margins:
        print("\nMargins have 95% intervals, from a paired bootstrap over test sentences.")


def _print_winners(outcome: dict[str, Any], alias: str = "champion") -> None:
    reports, pooled = outcome["domains"], outcome["pooled"]
    rows = [_row(domain, report, alias) for domain, report in reports.items()]
    if len(reports) > 1:
        rows.append(_row("average", outcome["average"] | {"p_value": pooled and pooled["p_value"]}))
    if outcome["source"]:
        rows.append(_row("source", outcome["source"]))
    print_table(["Domain", "Dev UAS", "Test UAS", "Test LAS", "Unseen types %", "p", "Winner", "Model"], rows)
    if pooled:
        verdict = "unlikely to be chance" if pooled["p_value"] < SIGNIFICANT else "within chance"
        print(
            f"\nTest scores are unmapped → mapped. Over all domains pooled, mapping changed UAS by "
            f"{pooled['gain']:+.2f} (95% interval {pooled['low']:+.2f} to {pooled['high']:+.2f}): {verdict}.\n"
            "Each domain's p is from a paired bootstrap, with Holm's correction."
        )
    if spreads := {domain: report["repeats"] for domain, report in reports.items() if "repeats" in report}:
        parts = {"dev": "Dev UAS", "test": "Test UAS", "test_gain": "Gain from mapping"}
        print("\nMean ± standard deviation over seeds:")
        rows = [
            [domain, spread["seeds"], *(_spread(spread.get(part, {}).get("uas")) for part in parts)]
            for domain, spread in spreads.items()
        ]
        print_table(["Domain", "Seeds", *parts.values()], rows)


def _print_sentiment(sentiment: dict[str, Any]) -> None:
    print(f"\nSentiment accuracy. The mapper changed {sentiment['changed_heads']:.1f}% of the training words' heads.")
    rows = [
        [classes, system, report["seeds"], _spread(report["dev"]), _spread(report["test"])]
        + [f"{_MARGIN.format(**margin)} over {rival}" for rival, margin in report["margins"].items()]
        for classes, systems in sentiment["tasks"].items()
        for system, report in systems.items()
    ]
    print_table(["Task", "System", "Seeds", "Dev", "Test", "Margin, with its 95% interval"], rows)


def _spread(spread: dict[str, float | None] | None) -> str:
    return " ± ".join(f"{value:.2f}" for value in (spread or {}).values() if value is not None)


def _row(name: str, report: dict[str, Any], alias: str = "") -> list[str]:
    def change(*values: float | None, digits: int = 2) -> str:
        return " → ".join(f"{value:.{digits}f}" for value in values if value is not None)

    test, unmapped, p_value = report["test"] or {}, report["unmapped_test"] or {}, report["p_value"]
    config = report.get("config", {})
    return [
        name,
        change(report["dev"]["uas"]),
        *(change(unmapped.get(metric), test.get(metric)) for metric in ("uas", "las")),
        change(*report.get("unseen_types", {}).values(), digits=1),
        "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}",
        system_name(config) + ", taught" * ("model_labelled" in config),
        f"{report['model']} ({alias if report['promoted'] else 'not promoted'})" if report.get("model") else "",
    ]
