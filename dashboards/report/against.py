"""The section about two sweeps side by side: what differed, and whether their winners' scores really do."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from arcsweep.evaluation.scoring import INTERVAL_SAMPLES, Tally, bootstrap, holm, pool
from arcsweep.files.hashes import digest
from arcsweep.results.counts import SentenceCounts
from arcsweep.results.tables import Cell, Heading, Table
from dashboards.names import model_in_words
from dashboards.report.blocks import Block, Note
from dashboards.report.records import ReportedSweep
from dashboards.report.searches import section_of
from dashboards.report.winners import CORRECTED, compared, judged

_DATA = {
    "train": "Training trees",
    "dev": "Dev sets",
    "morphology": "Lemmas and features",
    "related": "Related treebanks",
}


def side_by_side(ours: ReportedSweep, theirs: ReportedSweep) -> list[Block]:
    names = theirs.result.sweep, ours.result.sweep
    blocks = [*_paired(ours, theirs), _winners(ours, theirs)]
    for name, read in (("settings", _settings), ("data", _data)):
        before, after = read(theirs), read(ours)
        rows = [
            [key, before.get(key, "–"), after.get(key, "–")]
            for key in before | after
            if before.get(key) != after.get(key)
        ]
        caption = f"The {name} that differed. A dash means none, or the default."
        caption += " Unequal hashes mean unequal content." * (name == "data")
        table = Table([name.title(), *names], rows, name=f"against-{name}", caption=caption)
        blocks.append(table if rows else Note(f"The two sweeps had the same {name}."))
    return blocks


def _paired(ours: ReportedSweep, theirs: ReportedSweep) -> list[Block]:
    """Each of our domains, on those of its test sentences that the other sweep was tested on too."""
    counts = ours.read_counts(), theirs.read_counts()
    for sweep, found in zip((ours, theirs), counts, strict=True):
        if not (found and any(one.test for one in sweep.domains.values())):  # Else any counts are an earlier winner's.
            resume = sweep.line("sweep", f"--resume {sweep.result.sweep} --with-test")
            text = f"Sweep {sweep.result.sweep} recorded no winner's test scores by sentence."
            return [Note(f"{text} If its corpus has a test set, this adds them: {resume}", "There is no paired test.")]
    pairs = {domain: pair for domain in ours.domains if (pair := _shared(domain, *counts))}
    if not pairs:
        return [
            Note("The two sweeps have no test sentence in common, with the same gold tree.", "There is no paired test.")
        ]
    metric, (first, second) = ours.result.metric, (ours.result.sweep, theirs.result.sweep)
    tests = {domain: bootstrap(*pair, INTERVAL_SAMPLES, metric=metric) for domain, pair in pairs.items()}
    corrected = holm({domain: test.p_value for domain, test in tests.items()})
    tests = {domain: replace(test, p_value=corrected[domain]) for domain, test in tests.items()}
    total, overall = sum(len(counts[0][name].words) for name in ours.domains if name in counts[0]), next(iter(pairs))
    if len(pairs) > 1:
        overall, sides = "pooled", list(zip(*pairs.values(), strict=True))
        pairs[overall] = pool(sides[0]), pool(sides[1])
        tests[overall] = bootstrap(*pairs[overall], INTERVAL_SAMPLES, metric=metric)
    rows: list[list[Cell]] = [
        [
            name,
            len(new.words),
            *((old.scores()[one], new.scores()[one]) for one in ("uas", "las")),
            *compared(tests[name]),
        ]
        for name, (new, old) in pairs.items()
    ]
    text = (
        f"On the {len(pairs[overall][0].words):,} of its {total:,} test sentences that both were tested on, {first} "
        f"differs from {second} by {judged(tests[overall], measure=ours.measure)[1]}. The test covers the choice of "
        "sentences, and not the choice of seeds."
    )
    caption = (
        f"Test scores of each domain's winner. A gain is in {ours.measure}, {first} less {second}, by a paired "
        "bootstrap. The domains' p-values have Holm's correction."
    )
    headings: list[Heading] = ["Domain", "Sentences", ("UAS", second, first), ("LAS", second, first), *CORRECTED]
    return [Note(text), Table(headings, rows, name="against", caption=caption)]


def _shared(
    domain: str, ours: dict[str, SentenceCounts], theirs: dict[str, SentenceCounts]
) -> tuple[Tally, Tally] | None:
    """Another corpus may divide the same sentences into other domains. One of the same name comes first."""

    def by_sentence(counts: SentenceCounts) -> Iterator[tuple[str, tuple[int, int, int]]]:
        return zip(counts.sentences, zip(counts.words, counts.attached, counts.labelled, strict=True), strict=True)

    known = dict(
        pair for one in ([theirs[domain]] if domain in theirs else theirs.values()) for pair in by_sentence(one)
    )
    own = list(by_sentence(ours[domain])) if domain in ours else []
    shared = [index for index, (key, _) in enumerate(own) if key in known]
    if len(shared) < 2:
        return None
    new_words, new_attached, new_labelled = np.array([own[index][1] for index in shared]).T
    old_words, old_attached, old_labelled = np.array([known[own[index][0]] for index in shared]).T
    passages = np.array(ours[domain].passages or range(len(own)))[shared]
    new = Tally(new_words, new_attached, new_labelled, passages)
    old = Tally(old_words, old_attached, old_labelled, passages)
    return new, old


def _winners(ours: ReportedSweep, theirs: ReportedSweep) -> Table:
    metric, names = ours.result.metric, (theirs.result.sweep, ours.result.sweep)
    rows: list[list[Cell]] = []
    for domain in ours.domains | theirs.domains:
        old, new = (sweep.domains.get(domain) for sweep in (theirs, ours))
        scores = old.dev[metric] if old else None, new.dev[metric] if new else None
        rows.append([domain, *(model_in_words(one.config) if one else "" for one in (old, new)), scores])
    caption = "Each domain's winner, and its score on its own sweep's dev set."
    return Table(["Domain", *names, (f"Dev {ours.measure}", *names)], rows, name="against-winners", caption=caption)


def _settings(sweep: ReportedSweep) -> dict[str, str]:
    """Its options, the keys of the sections that it used, and how many trials each search got."""
    settings = sweep.settings
    request = settings["request"] | {"search": settings["search"], "corpus": sweep.result.corpus, "name": None}
    holds_out = request.pop("holds_out", None)
    found = {"--" + {"parent": "from"}.get(key, key).replace("_", "-"): one for key, one in request.items() if one}
    used = [*map(section_of, settings["trials"]), "tagger", "thresholds", "vectors", "from", "also"]
    used += ["baselines"] * ("mapper" in used) + ["sentiment"] * bool(sweep.result.sentiment)
    for name, keys in ((name, keys) for name, keys in settings["sections"].items() if name in used and keys):
        found |= {f"{name}.{key}": one for key, one in keys.items()} if isinstance(keys, dict) else {name: keys}
    found |= {f"Trials of {name}": count for name, count in settings["trials"].items()}
    found |= {"Arcsweep": settings.get("version"), "What is held out whole": holds_out}
    return {key: one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for key, one in found.items()}


def _data(sweep: ReportedSweep) -> dict[str, str]:
    found = {_DATA.get(part, part.title()): digest(hashed)[:8] for part, hashed in sweep.settings["data"].items()}
    tested = sum(winner.test_sentences for winner in sweep.domains.values())
    sizes = {"Training sentences": sweep.train_sentences, "Test sentences": tested}
    return found | {name: f"{size:,}" for name, size in sizes.items() if size} | {"Domains": ", ".join(sweep.domains)}
