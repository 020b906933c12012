"""What the report knows of a sweep. The code that reads the tracking store provides it.

Every figure about a winner comes from the sweep's result. The figures of single trials, which the result does not
hold, come from the trials' own runs.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

from arcsweep.evaluation.metrics import title_of
from arcsweep.model.manifest import Manifest, encoder_name
from arcsweep.results.counts import SentenceCounts
from arcsweep.results.error_tables import SweepErrors
from arcsweep.results.sweep import CurvePoint, SweepResult, Winner
from dashboards.systems import SystemCatalogue


@dataclass(frozen=True)
class TrialRun:
    """A trial, as its MLflow run records it. MLflow holds every parameter as text."""

    key: str
    params: dict[str, str]
    metrics: dict[str, float]
    state: str = "complete"  # The other states are "stopped early" and "failed".
    error: str = ""
    run: str = ""  # The run's id.


@dataclass(frozen=True)
class AliasHolder:
    """The registered model that has an alias when the report is made."""

    uri: str
    manifest: Manifest


@dataclass(frozen=True)
class ReportedSweep:
    """A finished sweep. What is slow to read, or seldom needed, is given as a function.

    Attributes:
        run: The id of its parent run.
        params: The parameters of that run, which are the sweep's options.
        result: What `sweep --json` printed.
        exhibits: The content of `exhibits.json`, which shows a mapper at work. It is empty if none was fitted.
        read_trials: Returns its trials, in the order in which they began.
        errors: Its error analysis, if it has one.
        catalogue: What is known of the parser systems.
        settings: Its settings, as the journal has them.
        read_holder: Takes a domain and an alias, and returns the model that has that alias.
        read_counts: Returns the counts behind its winners' test scores, by domain.
        read_curve: Takes a parser's trial, and returns its dev LAS after each epoch. A trial may have no curve.
        home: The folder to give with `--home`. It is empty for the default home.
        corpus_curve: The latest learning curve of its corpus, from any sweep.
    """

    run: str
    params: dict[str, str]
    result: SweepResult
    exhibits: dict[str, Any]
    read_trials: Callable[[], list[TrialRun]]
    errors: SweepErrors | None = None
    _: KW_ONLY
    catalogue: SystemCatalogue
    settings: dict[str, Any] = field(default_factory=dict)
    read_holder: Callable[[str, str], AliasHolder | None] = field(default=lambda domain, alias: None)
    read_counts: Callable[[], dict[str, SentenceCounts]] = field(default=dict)
    read_curve: Callable[[TrialRun], list[float]] = field(default=lambda trial: [])
    home: str = ""
    corpus_curve: list[CurvePoint] = field(default_factory=list)

    @property
    def winners(self) -> dict[str, Winner]:
        """Each domain's winner. A sweep of learning curves has none, as it chose no model to compare or to ship."""
        return {} if self.result.curve else self.result.domains

    @property
    def winners_with_source(self) -> dict[str, Winner]:
        """`winners`, and then under "source" the winner on the training sentences' own domain, if there is one."""
        if self.winners and self.result.source:
            return self.winners | {"source": self.result.source}
        return self.winners

    @property
    def is_tested(self) -> bool:
        """Whether any winner has test scores."""
        return any(winner.test for winner in self.winners.values())

    @property
    def metric_name(self) -> str:
        """The score that it searched for and chose by, as a reader sees it, such as "LAS"."""
        return title_of(self.result.metric)

    @property
    def train_sentences(self) -> int:
        """The number of the corpus's own training sentences, without any that were added to them."""
        return int(self.params["train_sentences"])

    @cached_property
    def every_trial(self) -> list[TrialRun]:
        return self.read_trials()

    @cached_property
    def searched_trials(self) -> list[TrialRun]:
        """The parsers and mappers that have dev scores, without the refits on other seeds and subsets."""
        scored = [trial for trial in self.every_trial if "dev_uas" in trial.metrics and trial.state != "failed"]
        same_seed = [trial for trial in scored if trial.params["seed"] == self.params["seed"]]
        return [trial for trial in same_seed if trial.params["subset"] == "0"]

    @cached_property
    def complete_trials(self) -> dict[str, TrialRun]:
        """The searched trials that trained to their end, by key."""
        return {trial.key: trial for trial in self.searched_trials if trial.state == "complete"}

    @cached_property
    def untaught_trials(self) -> dict[str, TrialRun]:
        """The complete trials that learnt from gold trees alone, by key."""
        return {key: trial for key, trial in self.complete_trials.items() if "teacher" not in trial.params}

    @cached_property
    def mapper_networks(self) -> list[TrialRun]:
        """The mappers that are not baselines. If any are of the family that the papers used, they are only those."""
        if not self.winners:
            return []
        networks = [trial for trial in self.untaught_trials.values() if trial.params.get("method") == "network"]
        in_the_papers = [trial for trial in networks if trial.params["family"] == self.catalogue.reference.family]
        return in_the_papers or networks

    @cached_property
    def as_in_the_papers(self) -> "ReportedSweep | None":
        """The sweep with the winners that had no encoder and no model-labelled trees, or None if it has none such."""
        if self.result.untaught:
            result = self.result.model_copy(update=dict(self.result.untaught))
            return replace(self, result=result, read_trials=lambda: list(self.untaught_trials.values()))
        has_encoder = any(encoder_name(winner.config) for winner in self.winners.values())
        if has_encoder or self.result.every_student:
            return None
        return self

    def dev_score(self, trial: TrialRun, domain: str | None = None) -> float:
        """Return a trial's dev score in the sweep's metric, on one domain or else as the mean over all."""
        metric = self.result.metric
        return trial.metrics[f"dev/{domain}/{metric}" if domain else f"dev_{metric}"]

    def dev_gain(self, mapper: TrialRun, domain: str | None = None) -> float:
        """Return a mapper's `dev_score`, less that of its parser unmapped."""
        parser = self.untaught_trials[mapper.params["parser"]]
        return self.dev_score(mapper, domain) - self.dev_score(parser, domain)

    def system_title(self, system: str) -> str:
        """Return what to call a system in a sentence, after "the"."""
        return self.catalogue.entry(system).title

    def file_stem(self, name: str) -> str:
        """Return the name, without an ending, of the files of this sweep's table or figure."""
        return f"{name}-synthetic" if self.result.synthetic else name
