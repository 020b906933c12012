"""What the report knows of a sweep. Whoever reads the tracking store provides it."""

import ast
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from arcsweep.files import DEFAULT_ENCODING
from dashboards.result import SweepResult, Winner


@dataclass(frozen=True)
class Trial:
    """A child run that trained to its end."""

    key: str
    params: dict[str, str]
    metrics: dict[str, float]

    def dev(self, domain: str | None = None) -> float:
        """UAS on one domain, or the mean over all."""
        return self.metrics[f"dev/{domain}/uas" if domain else "dev_uas"]


@dataclass(frozen=True)
class Sweep:
    run: str
    params: dict[str, str]  # Its options.
    result: SweepResult  # What `sweep --json` printed.
    exhibits: dict[str, Any]  # Empty if it fitted no mapper.
    read_trials: Callable[[], list[Trial]]  # In the order in which they began. A grid has many, so they are read late.

    @cached_property
    def candidates(self) -> dict[str, Trial]:
        """The search's parsers and mappers by key, without refits on other seeds and subsets."""
        return {
            trial.key: trial
            for trial in self.read_trials()
            if "dev_uas" in trial.metrics
            and (trial.params["seed"], trial.params["subset"]) == (self.params["seed"], "0")
        }

    @cached_property
    def trials(self) -> dict[str, Trial]:
        """Those that learnt from gold trees alone."""
        return {key: trial for key, trial in self.candidates.items() if "teacher" not in trial.params}

    @cached_property
    def as_in_the_papers(self) -> "Sweep | None":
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

    @cached_property
    def networks(self) -> list[Trial]:
        """The mappers that are not baselines. They are the transition parser's, as in the paper, if it has any."""
        found = [trial for trial in self.trials.values() if self.domains and trial.params.get("method") == "network"]
        return [trial for trial in found if trial.params["family"] == "transition"] or found

    def gain(self, mapper: Trial, domain: str | None = None) -> float:
        """Dev UAS less that of the same parser unmapped."""
        return mapper.dev(domain) - self.trials[mapper.params["parser"]].dev(domain)

    def command(self, options: str) -> str:
        """A sweep of the same data with other options."""
        keys = ("train", "dev", "test", "corpus_name", "vectors", "encoding")
        given = {
            key.replace("_", "-"): self.params[key]
            for key in keys
            if self.params.get(key) not in (None, DEFAULT_ENCODING)
        }
        corpus = {} if "train" in given else {"corpus": self.params.get("corpus_option", self.params["corpus"])}
        files = ast.literal_eval(given.pop("train")) if given.get("train", "").startswith("[") else []
        pairs = [*(("train", file) for file in files), *(corpus | given).items()]
        data = shlex.join(word for key, value in pairs for word in (f"--{key}", value))
        return f"python -m platform.sweep {data} {options}"
