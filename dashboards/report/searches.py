"""A sweep's searches, and what each found. Each system's parsers are one search, and its mapper networks another."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dashboards.names import count_in_words, list_in_words
from dashboards.report.evidence import KeyEffect, ScoreNoise, key_effects, late_rise, trials_needed
from dashboards.report.records import ReportedSweep, TrialRun

# The parameters that say what a trial is, and that no search chooses.
NOT_SEARCHED = {"stage", "system", "family", "seed", "parser"}


@dataclass(frozen=True)
class SystemSearch:
    """The search over one system's parsers, or over their mapper networks."""

    sweep: ReportedSweep
    system: str
    is_mappers: bool
    # The trials in the order in which they began. Those that were stopped early trained less, and so rank low.
    trials: list[TrialRun]

    @property
    def title(self) -> str:
        parser = f"the {self.sweep.system_title(self.system)}"
        return f"{parser}'s mapper networks" if self.is_mappers else parser

    @property
    def score_name(self) -> str:
        """What `score` measures, in words."""
        name = f"dev {self.sweep.metric_name}"
        return f"gain in {name}" if self.is_mappers else name

    @property
    def subject(self) -> str:
        """A sentence for a caption, which names the trials and what any gain is measured from."""
        if self.is_mappers:
            return f"The trials are {self.title}, and each gain is over the mapper's own parser unmapped."
        return f"The trials are of {self.title}."

    @property
    def section(self) -> str:
        """The name of its section in a space file."""
        return "mapper" if self.is_mappers else self.sweep.catalogue.entry(self.system).section

    @property
    def space(self) -> dict[str, Any]:
        """Its section of the search space, as the sweep had it."""
        return dict(self.sweep.settings.get("sections", {}).get(self.section, {}))

    @property
    def uses_optuna(self) -> bool:
        return self.sweep.settings.get("search") == "optuna"

    @property
    def planned_trials(self) -> int:
        """The value of `--trials` that gives a search of this size, if the sweep has no other of its stage."""
        name = "mapper" if self.is_mappers else self.system
        return int(self.sweep.settings["trials"].get(name, len(self.trials)))

    @property
    def size(self) -> int:
        """The number of trials that ran. Mappers are counted for one table of vectors and one setting of thresholds."""
        if not self.is_mappers:
            return len(self.trials)
        mappings = {(trial.params.get("vectors"), trial.params.get("thresholds")) for trial in self.trials}
        return math.ceil(len(self.trials) / len(mappings))

    def score(self, trial: TrialRun, domain: str | None = None) -> float:
        """Return a trial's dev score. Mappers are fitted to several parsers, so theirs is the gain over their own."""
        if self.is_mappers:
            return self.sweep.dev_gain(trial, domain)
        return self.sweep.dev_score(trial, domain)

    def scores(self, trials: list[TrialRun], domain: str | None = None) -> list[float]:
        return [self.score(trial, domain) for trial in trials]

    @cached_property
    def complete(self) -> list[TrialRun]:
        """The trials that trained to their end."""
        return [trial for trial in self.trials if trial.state == "complete"]

    @cached_property
    def best(self) -> TrialRun:
        return max(self.complete, key=self.score)

    @property
    def reference_name(self) -> str:
        """What the search had to beat, in words."""
        return "the unmapped parser" if self.is_mappers else "the first full trial"

    @property
    def reference_score(self) -> float:
        """The score that the search had to beat."""
        return 0 if self.is_mappers else self.score(self.complete[0])

    @property
    def lead(self) -> float:
        """How far the best trial is ahead of the reference."""
        return self.score(self.best) - self.reference_score

    @cached_property
    def varied_keys(self) -> dict[str, list[str]]:
        """For each key in which the trials differ, its value in each trial."""
        shared = set.intersection(*(set(trial.params) for trial in self.trials)) - NOT_SEARCHED
        values_by_key = {key: [trial.params[key] for trial in self.trials] for key in sorted(shared)}
        return {key: values for key, values in values_by_key.items() if len(set(values)) > 1}

    @cached_property
    def effects(self) -> dict[str, KeyEffect]:
        return key_effects(self.varied_keys, self.scores(self.trials))

    @property
    def important_keys(self) -> list[str]:
        """The keys that are shown to matter, the strongest first."""
        return [key for key, effect in self.effects.items() if effect.matters]

    @cached_property
    def noise(self) -> ScoreNoise:
        values = [[trial.params[key] for trial in self.complete] for key in self.important_keys]
        return ScoreNoise.estimate(values, self.scores(self.complete))

    @property
    def has_gained(self) -> bool:
        """Whether the best trial leads by more than luck could give."""
        return self.lead > self.noise.lucky_lead(len(self.trials))

    @property
    def rise(self) -> float:
        """What its last third added to the best score. It is 0 for a grid, whose order is no progress."""
        return late_rise(self.scores(self.complete), self.noise) if self.uses_optuna else 0

    def outcome_in_words(self) -> str:
        """Return sentences that say whether it beat its reference."""
        measure = f"mean dev {self.sweep.metric_name}"
        if len(self.trials) == 1 and not self.is_mappers:
            return f"There was one trial, so nothing was searched. Its {measure} is {self.score(self.best):.2f}."
        trials = count_in_words(len(self.trials), "trial")
        if self.lead <= 0:
            text = f"The search found nothing: of {trials}, none beat {self.reference_name} on {measure}."
            if self.lead <= -0.005:  # Any less would be printed as 0.00.
                text += f" The best is {-self.lead:.2f} behind it."
            return text
        ahead = sum(score > self.reference_score for score in self.scores(self.complete))
        text = f"Of {trials}, {ahead:,} beat {self.reference_name} on {measure}, the best by {self.lead:.2f}."
        if self.has_gained:
            return f"{text} That is a gain beyond the luck of so many trials, on these dev sentences at least."
        return f"The search has shown no gain. {text} Luck could give that much."

    def importance_in_words(self) -> str:
        """Return sentences that say which keys matter, or else how many trials it would take to tell."""
        if self.important_keys:
            shares = [f"{key} ({self.effects[key].share:.0%} of the variance)" for key in self.important_keys]
            return f"What mattered: {list_in_words(shares)}."
        if not self.varied_keys:
            return ""
        share, needed = trials_needed(len(self.varied_keys), len(self.trials))
        text = "No key explains more than it does of shuffled scores" if self.effects else "Too few ran to rank keys"
        return f"{text}. It takes about {needed:,} trials to find a key that explains {100 * share:g}% of the variance."


def searches_of(sweep: ReportedSweep) -> list[SystemSearch]:
    """Return the searches over models that learnt from the corpus's gold trees alone, the winners' systems first."""
    if not sweep.winners:
        return []
    groups = defaultdict(list)
    for trial in sweep.searched_trials:
        is_mapper = trial.params["stage"] == "mapper"
        is_baseline = is_mapper and trial.params["method"] != "network"
        if _learnt_from_corpus_alone(trial) and not is_baseline:
            groups[trial.params["system"], is_mapper].append(trial)

    searches = [SystemSearch(sweep, system, is_mappers, trials) for (system, is_mappers), trials in groups.items()]
    searches = [search for search in searches if search.complete]
    winning_systems = {winner.config.get("system") for winner in sweep.winners.values()}
    return sorted(searches, key=lambda search: (search.system not in winning_systems, search.system, search.is_mappers))


def _learnt_from_corpus_alone(trial: TrialRun) -> bool:
    if "teacher" in trial.params or "parent" in trial.params:
        return False
    return float(trial.params.get("also", 0)) == 0
