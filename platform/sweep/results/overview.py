"""What MLflow shows first of a sweep: its headline metrics, and the descriptions of its run and of its winners."""

from collections import defaultdict

from arcsweep.results.sweep import SweepResult, Winner
from dashboards.names import model_in_words
from platform.store.pages import HAS_WON, plain, run_page, runs_page, table, version_link, with_margin
from search_spaces.catalogue import catalogue

MOST_CHARACTERS = 5_000  # Of the table's rows. MLflow keeps 8,000 of a description.


def headline(result: SweepResult) -> dict[str, float]:
    """The winners' scores, as means over the domains."""
    splits = {"test": result.average.test, "dev": result.average.dev}
    return {f"mean_{split}_{name}": one[name] for split, one in splits.items() if one for name in ("las", "uas")}


def sweep_description(result: SweepResult, experiment: str, runs: dict[str, str]) -> str:
    """`runs` are by job key."""
    own, counts, metric = f"tags.`mlflow.parentRunId` = '{result.run}'", result.trials, result.metric.upper()
    finished, failed = (runs_page(experiment, own, f"attributes.status = '{one}'") for one in ("FINISHED", "FAILED"))
    trials = f"Trials: [{counts.finished:,} finished]({finished})"
    trials += f", [{counts.failed:,} failed]({failed})" * bool(counts.failed)
    opening = f"A sweep of {'the synthetic corpus ' * result.synthetic}{plain(result.corpus)}. {trials}."
    if not result.domains:
        return f"{opening} None could win, so nothing was tested or registered."
    tested = any(winner.test for winner in result.domains.values())
    headings = ["Domain", "Winner", f"Dev {metric}", *["Test UAS", "Test LAS"] * tested, "Model"]
    rows, size = [], 0
    for domain, winner in result.domains.items():
        run = f"[{plain(model_in_words(winner.config, catalogue()))}]({run_page(experiment, runs[winner.key])})"
        scores = [with_margin(winner.dev, winner.margins.get("dev", {}), result.metric)]
        scores += [with_margin(winner.test or {}, winner.margins.get("test", {}), m) for m in ("uas", "las") * tested]
        row = [plain(domain), run, *scores, _model(winner)]
        if (size := size + len(table(row, []))) < MOST_CHARACTERS:
            rows.append(row)
    notes = [
        f"Winners are chosen by dev {metric}. Scores have gold tokens and {'gold' if result.gold_tags else 'predicted'}"
        " tags, and leave out punctuation. ± is a 95% interval.",
        *["Nothing was scored on test data."] * (not tested),
        *["The other domains are in `result.json`."] * (len(rows) < len(result.domains)),
        f"[The winners' runs]({runs_page(experiment, own, HAS_WON)}).",
        f"`arcsweep report --sweep {result.sweep} --out report` adds "
        f"[the report]({run_page(experiment, result.run, 'artifacts', 'report', 'index.html')}).",
    ]
    return f"{opening}\n\n{table(headings, rows)}\n\n{' '.join(notes)}"


def _model(winner: Winner) -> str:
    """An alias may move later, so this tells only what the sweep did."""
    return version_link(winner.model) + ", made champion" * winner.promoted if winner.model else ""


def winners(result: SweepResult, experiment: str) -> dict[str, tuple[str, str]]:
    """For each winner's job key, the domains that it won, and a description."""
    won, found = defaultdict[str, dict[str, Winner]](dict), {}
    for domain, winner in result.domains.items():
        won[winner.key][domain] = winner
    for key, domains in won.items():
        models = ", ".join(f"{plain(name)} ({_model(one)})" for name, one in domains.items())
        sweep = f"[{plain(result.sweep)}]({run_page(experiment, result.run)})"
        listed = models if len(models) < MOST_CHARACTERS else f"{len(domains)} domains"
        found[key] = ", ".join(domains), f"The winner of the sweep {sweep} on {listed}."
    return found
