"""The section about how each search went, and about the trials that failed."""

from collections import Counter

from arcsweep.results.tables import Cell, Table, format_gain, format_p_value
from dashboards.names import capitalised, count_in_words
from dashboards.report.blocks import Block, Note
from dashboards.report.commands import command_line
from dashboards.report.evidence import expected_best
from dashboards.report.records import ReportedSweep, TrialRun
from dashboards.report.searches import SystemSearch, searches_of
from dashboards.report.sections.search_plots import search_plots, short_value

FEWEST_PLOTTED = 4  # A search with fewer trials gets no plots.
MOST_ERRORS = 10  # The number of distinct errors that are listed.
ERROR_LENGTH = 300  # The number of characters that are shown of each error.
DRAW_COUNTS = (1, 3, 10, 30, 100, 300, 1000)  # The rows of the table of expected scores.


def search(sweep: ReportedSweep) -> list[Block]:
    """Return any failures, and then what each search found. The largest also gets a table of expected scores."""
    blocks = _failures(sweep)
    searches = searches_of(sweep)
    largest = max(searches, key=lambda candidate: len(candidate.complete), default=None)
    for system_search in searches:
        blocks += _findings(system_search)
        if system_search is largest and len(system_search.complete) > 1:
            blocks.append(_expected_best_table(system_search))
    return blocks


def _failures(sweep: ReportedSweep) -> list[Block]:
    counts = sweep.result.trials
    if not counts.failed:
        return []
    causes = Counter(
        (sweep.system_title(trial.params["system"]), trial.params["stage"], _last_line_of_error(trial))
        for trial in sweep.every_trial
        if trial.state == "failed"
    )
    rows: list[list[Cell]] = [
        [system, stage, count, error] for (system, stage, error), count in causes.most_common(MOST_ERRORS)
    ]
    text = (
        f"Of {count_in_words(counts.finished + counts.failed, 'trial')}, {counts.failed:,} failed and could not win. "
        f"For their settings, run: {command_line(sweep, 'trials', sweep.result.sweep)}"
    )
    caption = "The commonest errors. Each trial's MLflow run has its traceback, in the tag arcsweep.error."
    return [Note(text), Table(["System", "Stage", "Trials", "Error"], rows, name="failures", caption=caption)]


def _last_line_of_error(trial: TrialRun) -> str:
    return trial.error.strip().split("\n")[-1][:ERROR_LENGTH]


def _findings(search: SystemSearch) -> list[Block]:
    name = f"search-{search.system}"
    if search.is_mappers:
        name += "-mappers"
    text = f"{search.outcome_in_words()} {search.importance_in_words()}"
    blocks: list[Block] = [Note(text, lead=f"{capitalised(search.title)}.")]
    if len(search.trials) >= FEWEST_PLOTTED:
        blocks += search_plots(search, name)
    if search.important_keys:
        blocks.append(_importance_table(search, f"{name}-importance"))
    return blocks


def _importance_table(search: SystemSearch, name: str) -> Table:
    rows: list[list[Cell]] = []
    for key in search.important_keys:
        effect = search.effects[key]
        rows.append([key, short_value(search.best.params[key]), 100 * effect.share, format_p_value(effect.p_value)])
    caption = (
        f"The keys of {search.title} that explain more than any key does of shuffled scores. A share is of the "
        f"variance in the trials' ranks by {search.score_name}, beyond the keys above it."
    )
    return Table(["Key", "In the best trial", "Share %", "Corrected p"], rows, name=name, caption=caption)


def _expected_best_table(search: SystemSearch) -> Table:
    domains = list(search.sweep.winners)
    columns = [expected_best(search.scores(search.complete, domain)) for domain in [*domains, None]]
    size = len(search.complete)
    draw_counts = [count for count in DRAW_COUNTS if count < size] + [size]
    rows: list[list[Cell]] = []
    for count in draw_counts:
        scores = [float(column[count - 1]) for column in columns]
        cells = [format_gain(score) for score in scores] if search.is_mappers else scores
        rows.append([count, *cells])
    caption = (
        f"The {search.score_name} to expect of the best of so many trials. It includes their luck. {search.subject}"
    )
    return Table(["Trials", *domains, "One for all domains"], rows, name="expected-best", caption=caption)
