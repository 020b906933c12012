"""The section about which model to ship. Aliases move after a sweep, so it asks the registry who holds them now."""

import shlex
from collections.abc import Mapping

from arcsweep.corpora.licences import licences_of, terms_of
from arcsweep.results.sweep import Scores, Winner
from dashboards.names import listed, model_in_words, parser_name
from dashboards.report.blocks import Advice, Block, Card, Note
from dashboards.report.records import AliasHolder, ReportedSweep
from dashboards.report.winners import at, judged, mapping_gain


def verdict(sweep: ReportedSweep) -> list[Block]:
    if sweep.result.gold_tags or not sweep.domains:
        return []
    champions = {domain: sweep.read_holder(domain, "champion") for domain in sweep.domains}
    blocks: list[Block] = [_card(sweep, domain, champion) for domain, champion in champions.items()]
    if pooled := sweep.result.pooled:
        blocks.append(Note(f"Over all domains pooled, mapping gives this sweep's winners {judged(pooled)[1]}."))
    if not any(winner.test for winner in sweep.domains.values()):
        resume = sweep.line("sweep", f"--resume {sweep.result.sweep} --with-test")
        remedy = f"To test them, run: {resume}" if sweep.params.get("no_test") == "True" else "It had no test set."
        text = f"This sweep's winners were chosen on the dev sets that score them, which flatters them. {remedy}"
        blocks.append(Note(text, "Nothing was tested."))
    manifests = [champion.manifest for champion in champions.values() if champion]
    terms = dict.fromkeys(pair for manifest in manifests for pair in licences_of(manifest).items())
    if terms:
        text = f"The models to ship were made from {listed([f'{source} ({licence})' for source, licence in terms])}."
        hint = " With --corpus ewt, a sweep leaves out GUM." * (sweep.result.corpus == "gum-ewt")
        blocks.append(Note(text + hint, "Licences."))
    return blocks + [_loading(sweep, domain) for domain, champion in champions.items() if champion][:1]


def _loading(sweep: ReportedSweep, domain: str) -> Advice:
    which = shlex.join(["--corpus", sweep.result.corpus, "--domain", domain])
    lines = sweep.line("parse", f"{which} --input text FILE"), sweep.line("models", f"export {which} --out FOLDER")
    text = 'Parse with a champion, or export it as a folder. Then, in Python: arcsweep.load("FOLDER").parse_text(text)'
    return Advice("To load one", text, "\n".join(lines))


def _scores(scores: Mapping[str, Scores | None]) -> str:
    split = "test" if scores.get("test") else "dev"
    found = scores.get(split)
    return f"{split}: {found['uas']:.2f} UAS, {found['las']:.2f} LAS" if found else "no scores"


def _card(sweep: ReportedSweep, domain: str, champion: AliasHolder | None) -> Card:
    winner, tone = sweep.domains[domain], "unsure"
    headline = own = _scores({"dev": winner.dev, "test": winner.test})
    if not champion:
        options = shlex.join(["--corpus", sweep.result.corpus, "--domain", domain])
        lines = [
            f"No model is the champion now. This sweep's best was the {model_in_words(winner.config)}.",
            f"Name one with: {sweep.line('models', f'promote {options} --version N')}",
        ]
    else:
        lines = [f"Ship {champion.uri}, the {model_in_words(champion.manifest.config)}."]
        if champion.uri != winner.model:
            headline = _scores(champion.manifest.scores)
            lines.append(f"This sweep's best, {winner.model} ({own}), {_why_not(winner, champion)}.")
    if not champion or champion.uri == winner.model:
        if at(winner.config.get("mapper"), "method") == "unknown":
            lines.append("No mapper beat the unmapped parser on dev.")
        elif comparison := mapping_gain(winner):
            tone, words = judged(comparison, "corrected p")
            lines.append(f"Mapping gives {words}.")
    for alias, role in {"fastest": "The fast choice", "best-mapper": "The best with a mapper"}.items():
        if (holder := sweep.read_holder(domain, alias)) and holder != champion:
            model = model_in_words(holder.manifest.config)
            lines.append(f"{role} is the {model}: {holder.uri} ({_scores(holder.manifest.scores)}).")
    for family, student in sweep.result.students.items():
        if student.taught and (one := student.taught.domains[domain]).model and one.key != winner.key:
            lines.append(f"The taught {parser_name(family)}, {one.model}: {(one.test or one.dev)['uas']:.2f} UAS.")
    return Card(domain, headline[0].upper() + headline[1:], tone, lines, _terms(champion) if champion else "")


def _why_not(winner: Winner, champion: AliasHolder) -> str:
    if winner.promoted or winner.champion != champion.uri:
        return "is not the champion: the alias has been moved since"
    return "was no better on dev" if winner.challenge else "could not be compared with it on dev"


def _terms(champion: AliasHolder) -> str:
    licences = list(dict.fromkeys(licences_of(champion.manifest).values()))
    if barred := [licence for licence in licences if terms_of(licence).may_ship is False]:
        return f"For non-commercial use only: {listed(barred)}."
    return f"Licence of its sources: {'; '.join(licences) or 'not stated'}."
