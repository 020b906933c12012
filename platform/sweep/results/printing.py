"""The tables of winners that a sweep prints, and the cells that experiments' tables share with them."""

from arcsweep.evaluation.metrics import ATTACHMENT, title_of, with_attachment
from arcsweep.evaluation.scoring import SIGNIFICANT
from arcsweep.evaluation.significance import Comparison
from arcsweep.model.manifest import system_name
from arcsweep.results.sweep import WITHOUT_OVERLAP, HeadToHead, Scored, Scores, Spread, SweepResult, Verdicts, Winner
from arcsweep.results.tables import Cell, Table, format_gain, format_interval

_FROM_TEXT = ("Words", "Sentences", "UPOS", "UFeats", "Lemmas", "UAS", "LAS", "MLAS", "BLEX")
# The three ways to start in a sweep with --from: each one's name in the result, and its title in print.
STARTS = {"untouched": "untouched", "tuned": "fine-tuned", "from_nothing": "from nothing"}


def columns(split: str, metric: str) -> list[str]:
    """Return the headings of the cells that `with_margin` gives."""
    return [f"{split} sentences", *(f"{split} {title_of(name)}" for name in with_attachment(metric))]


def with_margin(scores: Scores | None, margins: Scores | None, metric: str, before: Scores | None = None) -> list[str]:
    """Return a cell with the number of sentences, and one each for UAS, LAS and any other metric of the sweep.

    A score is written as `81.86 ± 1.20`, or as `80.97 → 81.86 ± 1.20`.
    """
    cells = [f"{margins['sentences']:,.0f}" if margins else ""]
    for name in with_attachment(metric):
        cell = " → ".join(f"{figures[name]:.2f}" for figures in (before, scores) if figures)
        cells.append(f"{cell} ± {margins[name]:.2f}" if margins and name in margins else cell)
    return cells


def dev_and_test(scored: Scored, metric: str) -> list[str]:
    """Return the cells of `with_margin` for dev, and then for test."""
    dev = with_margin(scored.dev, scored.margins.get("dev"), metric)
    return [*dev, *with_margin(scored.test, scored.margins.get("test"), metric)]


def with_deviation(spread: Spread | None) -> str:
    """Return a mean over seeds as `81.86 ± 0.20`. A figure that is not known is left out."""
    return " ± ".join(f"{value:.2f}" for value in (spread or {}).values() if value is not None)


def print_head_to_head(comparisons: dict[str, HeadToHead], ours: str, theirs: str) -> None:
    """Print two rows for each named set: the rival, which is called `theirs`, and then the model, called `ours`."""
    metric = next(iter(comparisons.values())).metric
    rows = []
    for name, comparison in comparisons.items():
        subject = "difference" if comparison.verdict == "within chance" else f"{ours} one"
        verdict = f"The {subject} is {comparison.verdict}"
        difference = f"{gain_with_interval(comparison.difference)} {title_of(metric)}"
        their_cells = with_margin(comparison.rival_scores, comparison.rival_margins, metric)
        rows.append([name, f"{theirs}: {comparison.rival}", *their_cells])
        rows.append(["", ours, *with_margin(comparison.scores, comparison.margins, metric), difference, verdict])
    Table(["Set", "Model", "Sentences", *map(title_of, with_attachment(metric)), "Difference", "Verdict"], rows).print()


def print_winners(verdicts: Verdicts, metric: str) -> None:
    """Print each domain's winner, and then whatever else is known of them."""
    winners = verdicts.domains
    rows = [
        [domain, *_score_cells(winner, winner.p_value, metric), *_model_cells(winner)]
        for domain, winner in winners.items()
    ]
    if len(winners) > 1:
        p_value = verdicts.pooled.p_value if verdicts.pooled else None
        rows.append(["average", *_score_cells(verdicts.average, p_value, metric)])
    if source := verdicts.source:
        rows.append(["source", *_score_cells(source, source.p_value, metric), *_model_cells(source)])
    headings = ["Domain", *columns("Dev", metric), *columns("Test", metric), "Unseen types %", "p", "Winner", "Model"]
    Table(headings, rows).print()
    _print_without_overlap(verdicts, metric)
    _print_challenges(winners)
    if verdicts.pooled:
        _print_gain_from_mapping(verdicts.pooled)
    _print_seeds(winners, metric)


def print_front(result: SweepResult) -> None:
    """Print each domain's front, unless the winners are alone on them."""
    if all(len(front) == 1 for front in result.front.values()):
        return
    print("\nThe front. After a domain's winner, each model is clearly faster or smaller than those above it:\n")
    rows: list[list[Cell]] = []
    for domain, front in result.front.items():
        for member in front:
            speed = f"{member.words_per_second:,.0f}" if member.words_per_second else ""
            rows.append([domain, member.family, member.dev[result.metric], speed, member.megabytes, member.model])
    Table(["Domain", "Family", f"Dev {title_of(result.metric)}", "Words a second", "Megabytes", "Model"], rows).print()


def print_from_text(winners: dict[str, Winner]) -> None:
    """Print a row for each winner that was tested on raw text."""
    scores = {domain: winner.conll18 for domain, winner in winners.items() if winner.conll18}
    if not scores:
        return
    print("\nTest F1 from raw text, as in the CoNLL 2018 shared task, with punctuation.")
    print("They are of the same sentences, so the intervals of UAS and LAS are about as wide as those above.")
    print("A column that neither the test file nor the model fills counts as right.\n")
    metrics = list(next(iter(scores.values())))
    Table(["Domain", *metrics], [[domain, *figures.values()] for domain, figures in scores.items()]).print()


def print_treebanks(results: list[SweepResult]) -> None:
    """Print one table of several sweeps' winners."""
    chosen_by = results[0].metric
    rows = []
    for result in results:
        if not result.domains:
            rows.append([result.corpus, "no winner"])
        for winner in result.domains.values():
            dev = with_margin(winner.dev, winner.margins.get("dev"), chosen_by)
            from_text = [f"{winner.conll18[metric]:.2f}" if winner.conll18 else "" for metric in _FROM_TEXT]
            rows.append([result.corpus, *dev, *from_text, *_model_cells(winner), result.sweep])
    print("\nDev is from gold tokens, and its UAS and LAS leave out punctuation. The rest is test F1 from raw text.\n")
    Table(["Treebank", *columns("Dev", chosen_by), *_FROM_TEXT, "Winner", "Model", "Sweep"], rows).print()


def _print_without_overlap(verdicts: Verdicts, metric: str) -> None:
    rows = []
    for name, scored in verdicts.overlapping.items():
        cells = with_margin(scored.test_without_overlap, scored.margins.get(WITHOUT_OVERLAP), metric)
        rows.append([name, f"{scored.test_overlap:,}", *cells])
    if rows:
        print("\nThe winners learnt from some test sentences. Without those, they score:\n")
        Table(["Domain", "Left out", *columns("Test", metric)], rows).print()


def _print_challenges(winners: dict[str, Winner]) -> None:
    challenges = {domain: winner.challenge for domain, winner in winners.items() if winner.challenge}
    if challenges:
        aliases = " or ".join(dict.fromkeys(winners[domain].alias for domain in challenges))
        print(f"\nBeside the model that was {aliases}, on the dev sentences that neither had learnt from:\n")
        print_head_to_head(challenges, "new", "old")


def gain_with_interval(comparison: Comparison) -> str:
    """Return a text such as `+0.20 (-0.10 to +0.50)`."""
    return f"{format_gain(comparison.gain)} ({format_interval(comparison.low, comparison.high)})"


def _print_gain_from_mapping(pooled: Comparison) -> None:
    verdict = "unlikely to be chance" if pooled.p_value < SIGNIFICANT else "within chance"
    print(
        f"\nTest scores are unmapped → mapped. Over all domains pooled, mapping changed UAS by "
        f"{format_gain(pooled.gain)} (95% interval {format_interval(pooled.low, pooled.high)}): {verdict}.\n"
        "Each domain's p is from a paired bootstrap, with Holm's correction."
    )


def _print_seeds(winners: dict[str, Winner], metric: str) -> None:
    """The scores are in UAS, as the papers' are, or else in the sweep's further metric."""
    shown = "uas" if metric in ATTACHMENT else metric
    rows = []
    for domain, winner in winners.items():
        if repeats := winner.repeats:
            spreads = [repeats.dev, repeats.test, repeats.test_gain]
            rows.append([domain, str(repeats.seeds), *(with_deviation(by_metric.get(shown)) for by_metric in spreads)])
    if rows:
        print("\nMean ± standard deviation over seeds:")
        title = title_of(shown)
        Table(["Domain", "Seeds", f"Dev {title}", f"Test {title}", "Gain from mapping"], rows).print()


def _score_cells(scored: Scored, p_value: float | None, metric: str) -> list[str]:
    return [
        *with_margin(scored.dev, scored.margins.get("dev"), metric),
        *with_margin(scored.test, scored.margins.get("test"), metric, scored.unmapped_test),
        " → ".join(f"{share:.1f}" for share in scored.unseen_types.values()),
        _p_value_cell(p_value),
    ]


def _p_value_cell(p_value: float | None) -> str:
    if p_value is None:
        return ""
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _model_cells(winner: Winner) -> list[str]:
    """Return two cells: what kind of model a winner is, and where it was registered."""
    kind = [system_name(winner.config)]
    if "parent" in winner.config:
        kind.append(STARTS[winner.config["parent"]])
    if "lenders" in winner.config:
        kind.append("borrowed")
    if "also" in winner.config:
        kind.append("with related trees")
    if "model_labelled" in winner.config:
        kind.append("taught")
    registered = ""
    if winner.model:
        registered = f"{winner.model} ({winner.alias if winner.promoted else 'not promoted'})"
    return [", ".join(kind), registered]
