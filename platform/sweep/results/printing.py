"""The table of winners that a sweep prints."""

from arcsweep.model import system_name
from arcsweep.scoring import SIGNIFICANT
from dashboards.result import Scored, Spread, SweepResult, Verdicts, Winner
from platform.cli import print_table

MARGIN = "{0.gain:+.2f} ({0.low:+.2f} to {0.high:+.2f})"
_FROM_TEXT = ("Words", "Sentences", "UPOS", "UFeats", "Lemmas", "UAS", "LAS", "MLAS", "BLEX")


def print_winners(verdicts: Verdicts, metric: str, alias: str = "champion") -> None:
    winners, pooled = verdicts.domains, verdicts.pooled
    rows = [[domain, *_scores(one, metric, one.p_value), *_model(one, alias)] for domain, one in winners.items()]
    if len(winners) > 1:
        rows.append(["average", *_scores(verdicts.average, metric, pooled.p_value if pooled else None)])
    if source := verdicts.source:
        rows.append(["source", *_scores(source, metric, source.p_value), *_model(source, alias)])
    header = ["Domain", f"Dev {metric.upper()}", "Test UAS", "Test LAS", "Unseen types %", "p", "Winner", "Model"]
    print_table(header, rows)
    if pooled:
        verdict = "unlikely to be chance" if pooled.p_value < SIGNIFICANT else "within chance"
        print(
            f"\nTest scores are unmapped → mapped. Over all domains pooled, mapping changed UAS by "
            f"{pooled.gain:+.2f} (95% interval {pooled.low:+.2f} to {pooled.high:+.2f}): {verdict}.\n"
            "Each domain's p is from a paired bootstrap, with Holm's correction."
        )
    if repeats := {domain: one.repeats for domain, one in winners.items() if one.repeats}:
        print("\nMean ± standard deviation over seeds:")
        rows = [
            [domain, str(one.seeds), *(with_deviation(part.get("uas")) for part in (one.dev, one.test, one.test_gain))]
            for domain, one in repeats.items()
        ]
        print_table(["Domain", "Seeds", "Dev UAS", "Test UAS", "Gain from mapping"], rows)


def print_from_text(winners: dict[str, Winner]) -> None:
    """A row for each winner that was tested on raw text."""
    if scores := {name: one.conll18 for name, one in winners.items() if one.conll18}:
        print("\nTest F1 from raw text, as in the CoNLL 2018 shared task, with punctuation.")
        print("A column that neither the test file nor the model fills counts as right.\n")
        rows = [[name, *(f"{f1:.2f}" for f1 in one.values())] for name, one in scores.items()]
        print_table(["Domain", *next(iter(scores.values()))], rows)


def print_treebanks(results: list[SweepResult]) -> None:
    """One table of several sweeps' winners."""
    rows = []
    for result in results:
        for one in result.domains.values():
            scores = [one.dev[result.metric], *((one.conll18 or {}).get(name) for name in _FROM_TEXT)]
            rows.append(
                [result.corpus, *("" if f1 is None else f"{f1:.2f}" for f1 in scores), *_model(one, "champion")]
            )
        rows += [[result.corpus, "no winner"]] * (not result.domains)
    print("\nDev scores are from gold tokens, with punctuation left out. The others are test F1 from raw text.\n")
    print_table(["Treebank", f"Dev {results[0].metric.upper()}", *_FROM_TEXT, "Winner", "Model"], rows)


def with_deviation(spread: Spread | None) -> str:
    return " ± ".join(f"{value:.2f}" for value in (spread or {}).values() if value is not None)


def _scores(one: Scored, chosen_by: str, p_value: float | None) -> list[str]:
    tests = list(filter(None, [one.unmapped_test, one.test]))
    return [
        f"{one.dev[chosen_by]:.2f}",
        *(" → ".join(f"{scores[metric]:.2f}" for scores in tests) for metric in ("uas", "las")),
        " → ".join(f"{share:.1f}" for share in one.unseen_types.values()),
        "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}",
    ]


def _model(one: Winner, alias: str) -> list[str]:
    held = f"{one.model} ({alias if one.promoted else 'not promoted'})" if one.model else ""
    return [system_name(one.config) + ", taught" * ("model_labelled" in one.config), held]
