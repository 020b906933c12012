"""The section about which model to ship. Aliases move after a sweep, so it asks the registry who holds them now."""

import shlex
from collections.abc import Mapping

from arcsweep.corpora.licences import terms_of
from arcsweep.evaluation.metrics import title_of, with_attachment
from arcsweep.results.sweep import Scores, Winner
from dashboards.names import NO_MAPPING, capitalised, list_in_words, model_in_words
from dashboards.report.blocks import Advice, Block, Note, Tone, VerdictCard
from dashboards.report.commands import command_line, resume_command
from dashboards.report.comparisons import comparison_in_words, mapping_gain, tone_of, value_in
from dashboards.report.records import AliasHolder, ReportedSweep

# The aliases that a card mentions besides `champion`, and what it calls their models.
_OTHER_ALIASES = {"fastest": "The fast choice", "best-mapper": "The best with a mapper"}


def verdict(sweep: ReportedSweep) -> list[Block]:
    """Return a card for each domain, then any warnings, the licences, and how to load a model."""
    if sweep.result.gold_tags or not sweep.winners:
        return []
    holders = {domain: sweep.read_holder(domain, "champion") for domain in sweep.winners}
    champions = {domain: holder for domain, holder in holders.items() if holder}

    blocks: list[Block] = [_card(sweep, domain, champions.get(domain)) for domain in sweep.winners]
    if sweep.result.pooled:
        gain = comparison_in_words(sweep.result.pooled)
        blocks.append(
            Note(f"Over all domains pooled, this sweep's winners differ from their parsers unmapped by {gain}.")
        )
    if not sweep.is_tested:
        blocks.append(_untested_note(sweep))
    if any(champion.manifest.licences for champion in champions.values()):
        blocks.append(_licences_note(sweep, list(champions.values())))
    if champions:
        blocks.append(_how_to_load(sweep, domain=next(iter(champions))))
    return blocks


def _untested_note(sweep: ReportedSweep) -> Note:
    text = "This sweep's winners were chosen on the dev sets that score them, which flatters them."
    if sweep.params.get("no_test") == "True":
        text += f" To test them, run: {resume_command(sweep, '--with-test')}"
    else:
        text += " It had no test set."
    return Note(text, lead="Nothing was tested.")


def _licences_note(sweep: ReportedSweep, champions: list[AliasHolder]) -> Note:
    sources = [
        f"{source} ({licence})" for champion in champions for source, licence in champion.manifest.licences.items()
    ]
    text = f"The models to ship were made from {list_in_words(list(dict.fromkeys(sources)))}."
    if sweep.result.corpus == "gum-ewt":
        text += " With --corpus ewt, a sweep leaves out GUM."
    return Note(text, lead="Licences.")


def _how_to_load(sweep: ReportedSweep, domain: str) -> Advice:
    model = _model_options(sweep, domain)
    parse = command_line(sweep, "parse", f"{model} --input text FILE")
    export = command_line(sweep, "models", f"export {model} --out FOLDER")
    text = 'Parse with a champion, or export it as a folder. Then, in Python: arcsweep.load("FOLDER").parse_text(text)'
    return Advice("To load one", text, f"{parse}\n{export}")


def _model_options(sweep: ReportedSweep, domain: str) -> str:
    return shlex.join(["--corpus", sweep.result.corpus, "--domain", domain])


def _card(sweep: ReportedSweep, domain: str, champion: AliasHolder | None) -> VerdictCard:
    winner = sweep.winners[domain]
    scores = _scores_in_words({"dev": winner.dev, "test": winner.test}, sweep.result.metric)
    if champion:
        lines = [f"Ship {champion.uri}, the {model_in_words(champion.manifest.config, sweep.catalogue)}."]
    else:
        promote = command_line(sweep, "models", f"promote {_model_options(sweep, domain)} --version N")
        best = model_in_words(winner.config, sweep.catalogue)
        lines = [f"No model is the champion now. This sweep's best was the {best}.", f"Name one with: {promote}"]

    tone: Tone = "unsure"
    if champion and champion.uri != winner.model:
        lines.append(f"This sweep's best, {winner.model} ({scores}), {_why_not_champion(winner, champion)}.")
        scores = _scores_in_words(champion.manifest.scores, sweep.result.metric)
    elif value_in(winner.config.get("mapper"), "method") == NO_MAPPING:
        lines.append("No mapper beat the unmapped parser on dev.")
    elif gain := mapping_gain(winner):
        tone = tone_of(gain, winner.p_value)
        lines.append(f"Over the same parser unmapped, mapping gives {comparison_in_words(gain, winner.p_value)}.")

    lines += _other_aliases(sweep, domain, champion)
    lines += _taught_parsers(sweep, domain)
    warning = _licence_warning(champion) if champion else ""
    return VerdictCard(domain, capitalised(scores), tone, lines, warning)


def _scores_in_words(scores_by_split: Mapping[str, Scores | None], metric: str) -> str:
    """Return a phrase with the test scores, or with the dev scores if there are none."""
    for split in ("test", "dev"):
        if scores := scores_by_split.get(split):
            figures = [f"{scores[name]:.2f} {title_of(name)}" for name in with_attachment(metric) if name in scores]
            return f"{split}: {', '.join(figures)}"
    return "no scores"


def _why_not_champion(winner: Winner, champion: AliasHolder) -> str:
    if winner.promoted or winner.champion != champion.uri:
        return "is not the champion: the alias has been moved since"
    if not winner.challenge:
        return "could not be compared with it on dev"
    if winner.challenge.difference.gain > 0:
        return "is slower or more complex, and led by too little on dev"
    return "was no better on dev"


def _other_aliases(sweep: ReportedSweep, domain: str, champion: AliasHolder | None) -> list[str]:
    lines = []
    for alias, role in _OTHER_ALIASES.items():
        holder = sweep.read_holder(domain, alias)
        if holder and holder != champion:
            model = model_in_words(holder.manifest.config, sweep.catalogue)
            scores = _scores_in_words(holder.manifest.scores, sweep.result.metric)
            lines.append(f"{role} is the {model}: {holder.uri} ({scores}).")
    return lines


def _taught_parsers(sweep: ReportedSweep, domain: str) -> list[str]:
    """Return a line for each taught parser that was registered and did not win."""
    lines = []
    for family, student in sweep.result.students.items():
        if not student.taught:
            continue
        taught = student.taught.domains[domain]
        if taught.model and taught.key != sweep.winners[domain].key:
            uas = (taught.test or taught.dev)["uas"]
            lines.append(f"The taught {sweep.system_title(family)}, {taught.model}: {uas:.2f} UAS.")
    return lines


def _licence_warning(champion: AliasHolder) -> str:
    licences = list(dict.fromkeys(champion.manifest.licences.values()))
    if non_commercial := [licence for licence in licences if terms_of(licence).may_ship is False]:
        return f"For non-commercial use only: {list_in_words(non_commercial)}."
    return f"Licence of its sources: {'; '.join(licences) or 'not stated'}."
