"""What MLflow shows first of a sweep: its headline metrics, and the descriptions of its run and of its winners."""

from arcsweep.evaluation.metrics import title_of, with_attachment
from arcsweep.results.sweep import SweepResult, Winner
from arcsweep.results.tables import Markdown, Table
from dashboards.names import model_in_words
from platform.store.pages import HAS_WON, padded_markdown, plain, run_page, runs_page, version_link
from platform.store.score_text import score_with_margin
from search_spaces.catalogue import catalogue

MOST_CHARACTERS = 5_000  # The room for a list of domains. MLflow keeps 8,000 characters of a description.


def headline(result: SweepResult) -> dict[str, float]:
    """Return the winners' scores as means over the domains, by the names of their metrics."""
    metrics: dict[str, float] = {}
    for split, scores in (("test", result.average.test), ("dev", result.average.dev)):
        if scores:
            metrics |= {f"mean_{split}_{metric}": scores[metric] for metric in ("las", "uas", result.metric)}
    return metrics


def sweep_description(result: SweepResult, experiment: str, runs: dict[str, str]) -> str:
    """Return the Markdown that describes a sweep's parent run.

    Args:
        result: The sweep's result.
        experiment: The id of MLflow's experiment.
        runs: The id of each trial's run, by job key.
    """
    opening = _opening(result, experiment)
    if not result.domains:
        return f"{opening} None could win, so nothing was tested or registered."
    is_tested = any(winner.test for winner in result.domains.values())
    table = _table_of_winners(result, experiment, runs, is_tested)
    tags = "gold" if result.gold_tags else "predicted"
    notes = [
        f"Winners are chosen by dev {title_of(result.metric)}.",
        f"Scores have gold tokens and {tags} tags. UAS and LAS leave out punctuation. ± is a 95% interval.",
    ]
    if not is_tested:
        notes.append("Nothing was scored on test data.")
    if len(table.rows) < len(result.domains):
        notes.append("The other domains are in `result.json`.")
    notes.append(f"[The winners' runs]({runs_page(experiment, _is_child(result), HAS_WON)}).")
    report = run_page(experiment, result.run, "artifacts", "report", "index.html")
    notes.append(f"`arcsweep report --sweep {result.sweep} --out report` adds [the report]({report}).")
    return f"{opening}\n\n{padded_markdown(table)}\n\n{' '.join(notes)}"


def wins_by_key(result: SweepResult) -> dict[str, list[str]]:
    """Return the domains that each winner won, by its job's key."""
    wins: dict[str, list[str]] = {}
    for domain, winner in result.domains.items():
        wins.setdefault(winner.key, []).append(domain)
    return wins


def winner_description(result: SweepResult, experiment: str, domains: list[str], parser_runs: list[str]) -> str:
    """Return the Markdown that describes the run of the trial which won these domains.

    `parser_runs` has the ids of the runs of the parsers that it is made from, if it is a mapper or an ensemble.
    """
    listed = ", ".join(f"{plain(domain)} ({_model_link(result.domains[domain])})" for domain in domains)
    if len(listed) >= MOST_CHARACTERS:
        listed = f"{len(domains)} domains"
    text = f"The winner of the sweep [{plain(result.sweep)}]({run_page(experiment, result.run)}) on {listed}."
    pages = [run_page(experiment, run) for run in parser_runs]
    if len(pages) == 1:
        text += f" Its curves, under `steps/`, are those of [its parser]({pages[0]})."
    elif pages:
        members = ", ".join(f"[member {number}]({page})" for number, page in enumerate(pages, 1))
        text += f" It is an ensemble of {members}. Its curves, under `steps/`, are those of the first."
    return text


def _opening(result: SweepResult, experiment: str) -> str:
    """Return the sentences that name the corpus, and link to the trials that finished and that failed."""

    def link(count: int, status: str) -> str:
        page = runs_page(experiment, _is_child(result), f"attributes.status = '{status}'")
        return f"[{count:,} {status.lower()}]({page})"

    trials = link(result.trials.finished, "FINISHED")
    if result.trials.failed:
        trials += f", {link(result.trials.failed, 'FAILED')}"
    corpus = f"the synthetic corpus {plain(result.corpus)}" if result.synthetic else plain(result.corpus)
    return f"A sweep of {corpus}. Trials: {trials}."


def _table_of_winners(result: SweepResult, experiment: str, runs: dict[str, str], is_tested: bool) -> Table:
    """Return a row for each domain, for as many as there is room for."""
    test_metrics = with_attachment(result.metric) if is_tested else []
    test_headings = [f"Test {title_of(metric)}" for metric in test_metrics]
    headings = ["Domain", "Winner", f"Dev {title_of(result.metric)}", *test_headings, "Model"]
    rows = []
    characters = 0
    for domain, winner in result.domains.items():
        name = plain(model_in_words(winner.config, catalogue()))
        row = [
            domain,
            Markdown(f"[{name}]({run_page(experiment, runs[winner.key])})"),
            score_with_margin(winner.dev, winner.margins.get("dev", {}), result.metric),
            *(score_with_margin(winner.test or {}, winner.margins.get("test", {}), metric) for metric in test_metrics),
            Markdown(_model_link(winner)),
        ]
        characters += len(padded_markdown(Table(row, [])))
        if characters >= MOST_CHARACTERS:
            break
        rows.append(row)
    return Table(headings, rows)


def _model_link(winner: Winner) -> str:
    """Return a link to a winner's version. An alias may move later, so this tells only what the sweep did."""
    if not winner.model:
        return ""
    link = version_link(winner.model)
    return f"{link}, made champion" if winner.promoted else link


def _is_child(result: SweepResult) -> str:
    """Return the search condition for the runs of a sweep's trials."""
    return f"tags.`mlflow.parentRunId` = '{result.run}'"
