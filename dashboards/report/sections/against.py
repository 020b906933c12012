"""The section about two sweeps side by side: what differed, and whether their winners' scores really do."""

import json
from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from arcsweep.evaluation.metrics import title_of
from arcsweep.evaluation.scoring import Tally, pool
from arcsweep.evaluation.significance import INTERVAL_SAMPLES, Comparison, bootstrap, holm
from arcsweep.files.hashes import digest
from arcsweep.results.counts import SentenceCounts
from arcsweep.results.tables import Cell, Heading, Table, format_p_value
from dashboards.names import model_in_words
from dashboards.report.blocks import Block, Note
from dashboards.report.commands import flag_of, resume_command
from dashboards.report.comparisons import (
    CORRECTED_HEADING,
    CORRECTION,
    change_cells,
    change_headings,
    comparison_cells,
    comparison_headings,
    comparison_in_words,
)
from dashboards.report.records import ReportedSweep

_NO_TEST = "There is no paired test."
# The titles of the parts of the data that a sweep hashes. Any other part is shown under its own name.
_DATA_TITLES = {
    "train": "Training trees",
    "dev": "Dev sets",
    "morphology": "Lemmas and features",
    "related": "Related treebanks",
}


class _PairedTallies(NamedTuple):
    """The counts of the two sweeps' winners, on the same sentences in the same order."""

    ours: Tally
    theirs: Tally

    def test(self, metric: str) -> Comparison:
        return bootstrap(self.ours, self.theirs, INTERVAL_SAMPLES, metric=metric)


def side_by_side(ours: ReportedSweep, theirs: ReportedSweep) -> list[Block]:
    """Return a paired test of two sweeps' winners, the winners themselves, and the settings and data that differed."""
    names = [theirs.result.sweep, ours.result.sweep]
    return [
        *_paired_test(ours, theirs),
        _winners_table(ours, theirs),
        _differences("settings", names, _settings(theirs), _settings(ours)),
        _differences("data", names, _data(theirs), _data(ours), " Unequal hashes mean unequal content."),
    ]


def _paired_test(ours: ReportedSweep, theirs: ReportedSweep) -> list[Block]:
    """Compare the winners on each of our domains, on those of its test sentences that both sweeps were tested on."""
    our_counts = ours.read_counts()
    their_counts = theirs.read_counts()
    for sweep, counts in ((ours, our_counts), (theirs, their_counts)):
        # A sweep that was extended with no test may still hold the counts of an earlier winner.
        if not (counts and sweep.is_tested):
            return [_no_counts_note(sweep)]

    domains = [domain for domain in ours.winners if domain in our_counts]
    pairs = {}
    for domain in domains:
        # Another corpus may divide the same sentences into other domains.
        candidates = [their_counts[domain]] if domain in their_counts else their_counts.values()
        if pair := _pair_sentences(our_counts[domain], candidates):
            pairs[domain] = pair
    if not pairs:
        return [Note("The two sweeps have no test sentence in common, with the same gold tree.", lead=_NO_TEST)]

    metric = ours.result.metric
    if not all(metric in counts.hits for pair in pairs.values() for counts in pair):  # A stored sweep may lack it.
        metric = "las"
    gains = {domain: pair.test(metric) for domain, pair in pairs.items()}
    overall = next(iter(pairs))
    if len(pairs) > 1:
        overall = "pooled"
        our_tallies, their_tallies = zip(*pairs.values(), strict=True)
        pairs[overall] = _PairedTallies(pool(our_tallies), pool(their_tallies))
        gains[overall] = pairs[overall].test(metric)

    shared = len(pairs[overall].ours.words)
    total = sum(len(our_counts[domain].words) for domain in domains)
    gain = comparison_in_words(gains[overall], metric_name=title_of(metric))
    text = (
        f"On the {shared:,} of its {total:,} test sentences that both were tested on, {ours.result.sweep} differs from "
        f"{theirs.result.sweep} by {gain}. The test covers the choice of documents, and not the choice of seeds."
    )
    return [Note(text), _paired_table(ours, theirs, pairs, gains, metric)]


def _no_counts_note(sweep: ReportedSweep) -> Note:
    text = (
        f"Sweep {sweep.result.sweep} recorded no winner's test scores by sentence. "
        f"If its corpus has a test set, this adds them: {resume_command(sweep, '--with-test')}"
    )
    return Note(text, lead=_NO_TEST)


def _pair_sentences(ours: SentenceCounts, theirs: Collection[SentenceCounts]) -> _PairedTallies | None:
    """Return both sides' counts on our sentences that are among theirs too, or None if there are fewer than two."""
    their_places = {sentence: place for place, sentence in enumerate(chain(*(counts.sentences for counts in theirs)))}
    shared = [place for place, sentence in enumerate(ours.sentences) if sentence in their_places]
    if len(shared) < 2:
        return None
    our_tally = ours.tally().select(shared)
    all_theirs = pool([counts.tally() for counts in theirs])
    their_tally = all_theirs.select([their_places[ours.sentences[place]] for place in shared])
    return _PairedTallies(our_tally, replace(their_tally, passages=our_tally.passages))


def _paired_table(
    ours: ReportedSweep,
    theirs: ReportedSweep,
    pairs: dict[str, _PairedTallies],
    gains: dict[str, Comparison],
    metric: str,
) -> Table:
    corrected = holm({name: gain.p_value for name, gain in gains.items() if name in ours.winners})
    rows: list[list[Cell]] = []
    for name, pair in pairs.items():
        changes = change_cells(pair.theirs.scores(metric), pair.ours.scores(metric), metric)
        test = [*comparison_cells(gains[name]), format_p_value(corrected.get(name))]
        rows.append([name, len(pair.ours.words), *changes, *test])
    names = (theirs.result.sweep, ours.result.sweep)
    headings: list[Heading] = ["Domain", "Sentences", *change_headings(*names, metric)]
    headings += [*comparison_headings(title_of(metric)), CORRECTED_HEADING]
    caption = (
        f"Test scores of each domain's winner. A gain is {ours.result.sweep} less "
        f"{theirs.result.sweep}, by a paired bootstrap. {CORRECTION}"
    )
    return Table(headings, rows, name="against", caption=caption)


def _winners_table(ours: ReportedSweep, theirs: ReportedSweep) -> Table:
    rows: list[list[Cell]] = []
    for domain in ours.winners | theirs.winners:
        winners = [theirs.winners.get(domain), ours.winners.get(domain)]
        models = [model_in_words(winner.config, ours.catalogue) if winner else "" for winner in winners]
        their_score, our_score = (winner.dev.get(ours.result.metric) if winner else None for winner in winners)
        rows.append([domain, *models, (their_score, our_score)])
    names = (theirs.result.sweep, ours.result.sweep)
    headings: list[Heading] = ["Domain", *names, (f"Dev {ours.metric_name}", *names)]
    caption = "Each domain's winner, and its score on its own sweep's dev set."
    return Table(headings, rows, name="against-winners", caption=caption)


def _differences(
    subject: str, names: list[str], theirs: dict[str, str], ours: dict[str, str], remark: str = ""
) -> Table | Note:
    """Return a table of the keys whose values differ, under the sweeps' `names`, or a note that none does."""
    keys = [key for key in theirs | ours if theirs.get(key) != ours.get(key)]
    if not keys:
        return Note(f"The two sweeps had the same {subject}.")
    rows = [[key, theirs.get(key, "–"), ours.get(key, "–")] for key in keys]
    caption = f"The {subject} that differed. A dash means none, or the default.{remark}"
    return Table([subject.title(), *names], rows, name=f"against-{subject}", caption=caption)


def _settings(sweep: ReportedSweep) -> dict[str, str]:
    """Return a sweep's options, the keys of the sections that it used, and how many trials each search got."""
    recorded = sweep.settings
    request = recorded["request"] | {"search": recorded["search"], "corpus": sweep.result.corpus}
    request.pop("name", None)
    request.pop("detects_samples", None)  # No option sets it. Where it matters, the sweeps have different data.
    held_out = request.pop("holds_out", None)  # No option sets it, so it gets a title in place of a flag.

    settings = {flag_of(key): value for key, value in request.items() if value}
    settings |= _searched_keys(sweep)
    settings |= {f"Trials of {name}": count for name, count in recorded["trials"].items()}
    settings["Arcsweep"] = recorded.get("version")
    settings["What is held out whole"] = held_out
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in settings.items()
    }


def _searched_keys(sweep: ReportedSweep) -> dict[str, Any]:
    """Return the sections of the search space that a sweep used, flattened to names such as `mapper.alpha`."""
    used = {sweep.catalogue.entry(name).section for name in sweep.settings["trials"]}
    used |= {"tagger", "thresholds", "vectors", "from", "also"}
    if "mapper" in used:
        used.add("baselines")
    if sweep.result.sentiment:
        used.add("sentiment")

    keys: dict[str, Any] = {}
    for name, section in sweep.settings["sections"].items():
        if name not in used or not section:
            continue
        if isinstance(section, dict):
            keys |= {f"{name}.{key}": values for key, values in section.items()}
        else:
            keys[name] = section
    return keys


def _data(sweep: ReportedSweep) -> dict[str, str]:
    """Return a short hash of each part of a sweep's data, the numbers of sentences, and the domains."""
    facts = {
        _DATA_TITLES.get(part, part.title()): digest(hashed)[:8] for part, hashed in sweep.settings["data"].items()
    }
    if sweep.train_sentences:
        facts["Training sentences"] = f"{sweep.train_sentences:,}"
    if test_sentences := sum(winner.test_sentences for winner in sweep.winners.values()):
        facts["Test sentences"] = f"{test_sentences:,}"
    facts["Domains"] = ", ".join(sweep.winners)
    return facts
