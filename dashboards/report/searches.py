"""A sweep's searches, and what each found. Each system's parsers are one search, and its mapper networks another."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dashboards.names import counted, listed, parser_name
from dashboards.report.evidence import Effect, Noise, effects, late_rise, trials_needed
from dashboards.report.records import ReportedSweep, TrialRun

NOT_SEARCHED = {"stage", "system", "family", "seed", "parser"}


def section_of(system: str) -> str:
    """Its name in a space file."""
    return "parser" if system == "transition" else system


@dataclass(frozen=True)
class Search:
    sweep: ReportedSweep
    system: str
    is_mappers: bool
    trials: list[TrialRun]  # In order, with those that were stopped early. Having trained less, those rank low.

    @property
    def title(self) -> str:
        return f"the {parser_name(self.system)}" + "'s mapper networks" * self.is_mappers

    @property
    def measure(self) -> str:
        return f"gain in dev {self.sweep.measure}" if self.is_mappers else f"dev {self.sweep.measure}"

    @property
    def section(self) -> str:
        return "mapper" if self.is_mappers else section_of(self.system)

    @property
    def space(self) -> dict[str, Any]:
        """That section, as the sweep had it."""
        return dict(self.sweep.settings.get("sections", {}).get(self.section, {}))

    @property
    def is_optunas(self) -> bool:
        return self.sweep.settings.get("search") == "optuna"

    @property
    def planned(self) -> int:
        """The value of --trials that gives a search of this size."""
        return int(self.sweep.settings["trials"].get("mapper" if self.is_mappers else self.system, len(self.trials)))

    def score(self, trial: TrialRun, domain: str | None = None) -> float:
        """Mappers are fitted to several parsers, so each is measured against its own."""
        return (self.sweep.gain if self.is_mappers else self.sweep.dev)(trial, domain)

    @cached_property
    def complete(self) -> list[TrialRun]:
        return [trial for trial in self.trials if trial.state == "complete"]

    @cached_property
    def best(self) -> TrialRun:
        return max(self.complete, key=self.score)

    @property
    def reference(self) -> tuple[str, float]:
        """What the search had to beat, and its score."""
        return ("the unmapped parser", 0) if self.is_mappers else ("the first full trial", self.score(self.complete[0]))

    @property
    def lead(self) -> float:
        return self.score(self.best) - self.reference[1]

    @cached_property
    def keys(self) -> dict[str, list[str]]:
        """Each trial's value of each key in which they differ."""
        shared = sorted(set.intersection(*(set(trial.params) for trial in self.trials)) - NOT_SEARCHED)
        values = {key: [trial.params[key] for trial in self.trials] for key in shared}
        return {key: found for key, found in values.items() if len(set(found)) > 1}

    @cached_property
    def effects(self) -> dict[str, Effect]:
        return effects(self.keys, list(map(self.score, self.trials)))

    @property
    def important(self) -> list[str]:
        return [key for key, effect in self.effects.items() if effect.matters]

    @cached_property
    def noise(self) -> Noise:
        values = [[trial.params[key] for trial in self.complete] for key in self.important]
        return Noise.of(values, list(map(self.score, self.complete)))

    @property
    def gained(self) -> bool:
        return self.lead > self.noise.luck(len(self.trials))

    @property
    def rise(self) -> float:
        """A grid's order is no progress."""
        return late_rise(list(map(self.score, self.complete)), self.noise) if self.is_optunas else 0

    def outcome(self) -> str:
        """In words, whether it beat its reference."""
        count, rival, measure = len(self.trials), self.reference[0], f"mean dev {self.sweep.measure}"
        if count == 1 and not self.is_mappers:
            return f"There was one trial, so nothing was searched. Its {measure} is {self.score(self.best):.2f}."
        if self.lead <= 0:
            behind = f" The best is {-self.lead:.2f} behind it." * (self.lead <= -0.005)
            return f"The search found nothing: of {counted(count, 'trial')}, none beat {rival} on {measure}.{behind}"
        ahead = sum(self.score(trial) > self.reference[1] for trial in self.complete)
        text = f"Of {counted(count, 'trial')}, {ahead:,} beat {rival} on {measure}, the best by {self.lead:.2f}."
        if self.gained:
            return f"{text} That is a gain beyond the luck of so many trials, on these dev sentences at least."
        return f"The search has shown no gain. {text} Luck could give that much."

    def importance(self) -> str:
        """In words, which keys matter, or else how many trials it would take to tell."""
        if self.important:
            shares = [f"{key} ({self.effects[key].share:.0%} of the variance)" for key in self.important]
            return f"What mattered: {listed(shares)}."
        if not self.keys:
            return ""
        share, needed = trials_needed(len(self.keys), len(self.trials))
        found = "No key explains more than it does of shuffled scores" if self.effects else "Too few ran to rank keys"
        return (
            f"{found}. It takes about {needed:,} trials to find a key that explains {100 * share:g}% of the variance."
        )


def searches_of(sweep: ReportedSweep) -> list[Search]:
    """Of models that learnt from the corpus's gold trees alone. The winners' systems come first."""
    groups = defaultdict(list)
    for trial in sweep.scored if sweep.domains else []:
        is_mapper = trial.params["stage"] == "mapper"
        is_own = not {"teacher", "parent"} & trial.params.keys() and not float(trial.params.get("also", 0))
        if is_own and (not is_mapper or trial.params["method"] == "network"):
            groups[trial.params["system"], is_mapper].append(trial)
    found = [Search(sweep, *kind, trials) for kind, trials in groups.items()]
    won = {winner.config.get("system") for winner in sweep.domains.values()}
    return sorted(
        (one for one in found if one.complete), key=lambda one: (one.system not in won, one.system, one.is_mappers)
    )
