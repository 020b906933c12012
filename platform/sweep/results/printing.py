"""The table of winners that a sweep prints."""

from arcsweep.evaluation.scoring import SIGNIFICANT
from arcsweep.model.manifest import system_name
from arcsweep.results.sweep import WITHOUT_OVERLAP, HeadToHead, Scored, Scores, Spread, SweepResult, Verdicts, Winner
from platform.cli import print_table

MARGIN = "{0.gain:+.2f} ({0.low:+.2f} to {0.high:+.2f})"
_FROM_TEXT = ("Words", "Sentences", "UPOS", "UFeats", "Lemmas", "UAS", "LAS", "MLAS", "BLEX")


def columns(split: str) -> list[str]:
    """The headings of `with_margin`."""
    return [f"{split} sentences", f"{split} UAS", f"{split} LAS"]


def with_margin(scores: Scores | None, margins: Scores | None, before: Scores | None = None) -> list[str]:
    """The number of sentences, then UAS and LAS, each as `81.86 ± 1.20` or as `80.97 → 81.86 ± 1.20`."""
    cells = [" → ".join(f"{one[name]:.2f}" for one in (before, scores) if one) for name in ("uas", "las")]
    if not margins:
        return ["", *cells]
    uas, las = cells
    return [f"{margins['sentences']:,.0f}", f"{uas} ± {margins['uas']:.2f}", f"{las} ± {margins['las']:.2f}"]


def dev_and_test(one: Scored) -> list[str]:
    return [*with_margin(one.dev, one.margins.get("dev")), *with_margin(one.test, one.margins.get("test"))]


def print_head_to_head(found: dict[str, HeadToHead], ours: str, theirs: str) -> None:
    rows = []
    for name, one in found.items():
        verdict = f"The {'difference' if one.verdict == 'within chance' else ours + ' one'} is {one.verdict}"
        difference = f"{MARGIN.format(one.difference)} {one.metric.upper()}"
        rows.append([name, f"{theirs}: {one.rival}", *with_margin(one.rival_scores, one.rival_margins)])
        rows.append(["", ours, *with_margin(one.scores, one.margins), difference, verdict])
    print_table(["Set", "Model", "Sentences", "UAS", "LAS", "Difference", "Verdict"], rows)


def print_winners(verdicts: Verdicts) -> None:
    winners, pooled = verdicts.domains, verdicts.pooled
    rows = [[domain, *_scores(one, one.p_value), *_model(one)] for domain, one in winners.items()]
    if len(winners) > 1:
        rows.append(["average", *_scores(verdicts.average, pooled.p_value if pooled else None)])
    if source := verdicts.source:
        rows.append(["source", *_scores(source, source.p_value), *_model(source)])
    print_table(["Domain", *columns("Dev"), *columns("Test"), "Unseen types %", "p", "Winner", "Model"], rows)
    _print_without_overlap(verdicts)
    if challenges := {domain: one.challenge for domain, one in winners.items() if one.challenge}:
        alias = " or ".join(dict.fromkeys(winners[domain].alias for domain in challenges))
        print(f"\nBeside the model that was {alias}, on the dev sentences that neither had learnt from:\n")
        print_head_to_head(challenges, "new", "old")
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


def _print_without_overlap(verdicts: Verdicts) -> None:
    rows = [
        [
            name,
            f"{scored.test_overlap:,}",
            *with_margin(scored.test_without_overlap, scored.margins.get(WITHOUT_OVERLAP)),
        ]
        for name, scored in verdicts.overlapping.items()
    ]
    if rows:
        print("\nThe winners learnt from some test sentences. Without those, they score:\n")
        print_table(["Domain", "Left out", *columns("Test")], rows)


def print_from_text(winners: dict[str, Winner]) -> None:
    """A row for each winner that was tested on raw text."""
    if scores := {name: one.conll18 for name, one in winners.items() if one.conll18}:
        print("\nTest F1 from raw text, as in the CoNLL 2018 shared task, with punctuation.")
        print("They are of the same sentences, so the intervals of UAS and LAS are about as wide as those above.")
        print("A column that neither the test file nor the model fills counts as right.\n")
        rows = [[name, *(f"{f1:.2f}" for f1 in one.values())] for name, one in scores.items()]
        print_table(["Domain", *next(iter(scores.values()))], rows)


def print_treebanks(results: list[SweepResult]) -> None:
    """One table of several sweeps' winners."""
    rows = []
    for result in results:
        for one in result.domains.values():
            scores = [f"{one.conll18[name]:.2f}" if one.conll18 else "" for name in _FROM_TEXT]
            dev = with_margin(one.dev, one.margins.get("dev"))
            rows.append([result.corpus, *dev, *scores, *_model(one)])
        rows += [[result.corpus, "no winner"]] * (not result.domains)
    print("\nDev scores are from gold tokens, with punctuation left out. The others are test F1 from raw text.\n")
    print_table(["Treebank", *columns("Dev"), *_FROM_TEXT, "Winner", "Model"], rows)


def with_deviation(spread: Spread | None) -> str:
    return " ± ".join(f"{value:.2f}" for value in (spread or {}).values() if value is not None)


def _scores(one: Scored, p_value: float | None) -> list[str]:
    return [
        *with_margin(one.dev, one.margins.get("dev")),
        *with_margin(one.test, one.margins.get("test"), one.unmapped_test),
        " → ".join(f"{share:.1f}" for share in one.unseen_types.values()),
        "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}",
    ]


def _model(one: Winner) -> list[str]:
    held = f"{one.model} ({one.alias if one.promoted else 'not promoted'})" if one.model else ""
    notes = [{"tuned": "fine-tuned"}.get(parent := one.config.get("parent", ""), parent)]
    notes += ["with related trees" * ("also" in one.config), "taught" * ("model_labelled" in one.config)]
    return [", ".join(filter(None, [system_name(one.config), *notes])), held]
