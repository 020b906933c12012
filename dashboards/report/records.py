"""What the report knows of a sweep. Whoever reads the tracking store provides it."""

import ast
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.model import Manifest
from arcsweep.results.counts import SentenceCounts
from arcsweep.results.error_tables import SweepErrors
from arcsweep.results.sweep import CurvePoint, SweepResult, Winner

# The options that a follow-up must repeat if its scores are to be comparable, with their defaults.
_REPEATED = {"domain": "all", "preset": "default", "folds": 1, "seed": 0}
_REPEATED |= dict.fromkeys(["search", "min_words_per_second", "gold_tags", "no_morphology", "no_test"])


@dataclass(frozen=True)
class TrialRun:
    """A child run."""

    key: str
    params: dict[str, str]
    metrics: dict[str, float]
    state: str = "complete"  # Or "stopped early", or "failed".
    error: str = ""


@dataclass(frozen=True)
class AliasHolder:
    """The model that has an alias now."""

    uri: str
    manifest: Manifest


@dataclass(frozen=True)
class ReportedSweep:
    run: str
    params: dict[str, str]  # Its options.
    result: SweepResult  # What `sweep --json` printed.
    exhibits: dict[str, Any]  # Empty if it fitted no mapper.
    read_trials: Callable[
        [], list[TrialRun]
    ]  # In the order in which they began. A grid has many, so they are read late.
    errors: SweepErrors | None = None  # Earlier releases kept none.
    settings: dict[str, Any] = field(default_factory=dict, kw_only=True)  # As its journal has them.
    read_holder: Callable[[str, str], AliasHolder | None] = field(default=lambda domain, alias: None, kw_only=True)
    read_counts: Callable[[], dict[str, SentenceCounts]] = field(default=dict, kw_only=True)  # By domain.
    home: str = field(default="", kw_only=True)  # Unless it is the default.
    corpus_curve: list[CurvePoint] = field(default_factory=list, kw_only=True)  # The latest, from any sweep.

    @cached_property
    def every_trial(self) -> list[TrialRun]:
        return self.read_trials()

    @cached_property
    def scored(self) -> list[TrialRun]:
        """The search's parsers and mappers, without refits on other seeds and subsets."""
        return [
            trial
            for trial in self.every_trial
            if "dev_uas" in trial.metrics
            and trial.state != "failed"
            and (trial.params["seed"], trial.params["subset"]) == (self.params["seed"], "0")
        ]

    @cached_property
    def candidates(self) -> dict[str, TrialRun]:
        """Those that trained to their end, by key."""
        return {trial.key: trial for trial in self.scored if trial.state == "complete"}

    @cached_property
    def trials(self) -> dict[str, TrialRun]:
        """Those that learnt from gold trees alone."""
        return {key: trial for key, trial in self.candidates.items() if "teacher" not in trial.params}

    @cached_property
    def as_in_the_papers(self) -> "ReportedSweep | None":
        """With winners that had no encoder and no model-labelled trees, if it has such winners."""
        if not (untaught := self.result.untaught):
            encoded = any("encoder" in winner.config["parser"] for winner in self.domains.values())
            return None if encoded or self.result.every_student else self
        result = self.result.model_copy(update=dict(untaught))
        return replace(self, result=result, read_trials=lambda: list(self.trials.values()))

    @property
    def domains(self) -> dict[str, Winner]:
        """A sweep of learning curves chose no model to compare or to ship."""
        return {} if self.result.curve else self.result.domains

    @property
    def train_sentences(self) -> int:
        """The corpus's own. Earlier releases recorded only what a winner learnt from, with any added trees."""
        configs = (winner.config for winner in self.domains.values())
        own = (one.get("sentences", 0) - one.get("model_labelled", {}).get("sentences", 0) for one in configs)
        return int(self.params.get("train_sentences") or max(own, default=0))

    @cached_property
    def networks(self) -> list[TrialRun]:
        """The mappers that are not baselines. They are the transition parser's, as in the paper, if it has any."""
        found = [trial for trial in self.trials.values() if self.domains and trial.params.get("method") == "network"]
        return [trial for trial in found if trial.params["family"] == "transition"] or found

    @property
    def measure(self) -> str:
        """The name of what it searched for and chose by."""
        return self.result.metric.upper()

    def dev(self, trial: TrialRun, domain: str | None = None) -> float:
        """That score on one domain, or its mean over all."""
        return trial.metrics[f"dev/{domain}/{self.result.metric}" if domain else f"dev_{self.result.metric}"]

    def gain(self, mapper: TrialRun, domain: str | None = None) -> float:
        """The same, less that of its parser unmapped."""
        return self.dev(mapper, domain) - self.dev(self.trials[mapper.params["parser"]], domain)

    def file_name(self, name: str) -> str:
        """Of a table or a figure, without its ending."""
        return name + "-synthetic" * self.result.synthetic

    def line(self, name: str, options: str) -> str:
        """Any command, in this sweep's home."""
        return f"python -m platform.{name} {options}" + f" --home {shlex.quote(self.home)}" * bool(self.home)

    def follow_up(self, options: str, **changes: object) -> str:
        """A sweep of the same data that is scored in the same way. `changes` replace options of this one's."""
        request, words = self.settings.get("request", {}) | changes, ["--metric", self.result.metric]
        for key, default in _REPEATED.items():
            if (value := request.get(key)) and value != default:
                words += ["--" + key.replace("_", "-"), *[str(value)] * (value is not True)]
        return self.command(f"{shlex.join(words)} {options}")

    def command(self, options: str) -> str:
        """A sweep of the same data with other options."""
        keys = ("train", "dev", "test", "corpus_name", "language", "vectors", "encoding", "data")
        given = {
            key.replace("_", "-"): self.params[key]
            for key in keys
            if self.params.get(key) not in (None, DEFAULT_ENCODING)
        }
        corpus = {} if "train" in given else {"corpus": self.params.get("corpus_option", self.params["corpus"])}
        files = ast.literal_eval(given.pop("train")) if given.get("train", "").startswith("[") else []
        pairs = [*(("train", file) for file in files), *(corpus | given).items()]
        data = shlex.join(word for key, value in pairs for word in (f"--{key}", value))
        return self.line("sweep", f"{data} {options}")
