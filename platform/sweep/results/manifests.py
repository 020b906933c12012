"""Describes the model of a finished trial: its settings, its sources and their licences, and its scores."""

from typing import Any

from arcsweep.corpora.licences import vector_licences
from arcsweep.evaluation.metrics import shown_margins, shown_scores
from arcsweep.files.hashes import digest
from arcsweep.model.manifest import Manifest
from arcsweep.results.sweep import Winner, parser_in_words, teacher_in_words
from dashboards.names import capitalised
from platform.sweep.engine.datasets import Datasets
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.spec.settings import Spec
from trainables.dataset import PARENT, Dataset, Subset, UntouchedDataset
from trainables.ensemble import holder_of_vectors
from trainables.job import TrialJob

_TEST_SCORES = {"test", "test_without_overlap", "conll18"}  # Those of a winner's scores that its manifest has.


def manifest_of(result: Result, datasets: Datasets, journal: Journal, domain: str, tested: Winner | None) -> Manifest:
    """Return the manifest of a trial's model.

    Args:
        result: The trial.
        datasets: The sweep's datasets, among which the trial's has been prepared.
        journal: The sweep's journal, which has the parser of a mapper.
        domain: The domain that the model is for. If it is empty, the manifest has no scores.
        tested: The trial as that domain's winner, if it was tested.
    """
    job = result.job
    inputs = datasets.spec.inputs
    corpus = inputs.corpus
    metric = datasets.spec.request.metric
    config = _config(job, datasets, journal)
    members = journal.members(result)
    if result.picked:
        config["members"] = [{"family": member.family} | _config(member, datasets, journal) for member in members]
    if datasets.spec.settings.start and any(member.dataset.has_start for member in members):
        config["lenders"] = list(datasets.spec.settings.start.licences)
    licences: dict[str, str] = {}
    hashes: dict[str, str] = {}
    for member in reversed(members):  # Of several encoders, the hash is that of the best member's.
        own_licences, own_hashes = sources_of(datasets.spec, member.dataset)
        licences |= own_licences
        hashes |= own_hashes
    if addition := datasets.additions.get(job.dataset.trees):
        config |= addition.config
        licences |= addition.licences
        hashes |= addition.hashes

    scores = {"dev": shown_scores(result.scores[domain], metric)} if domain else {}
    margins: dict[str, dict[str, float]] = {}
    if tested:
        scores |= tested.model_dump(include=_TEST_SCORES)
        margins |= tested.margins
    margins["dev"] = shown_margins(result.margins.get(domain, {}), metric)
    for split, sets in (("dev", corpus.dev), ("test", corpus.test)):
        if margins.get(split):
            hashes[f"{split}_set"] = digest([str(sentence) for sentence in sets[domain]])
    hashes["vectors"] = inputs.vectors(holder_of_vectors(members).dataset).digest

    parent = inputs.parent if job.dataset.parent else None
    return Manifest(
        family=job.family,
        config=config,
        corpus=corpus.name,
        domain=domain,
        language=corpus.language_of(domain) or (parent.manifest.language if parent else ""),
        synthetic=corpus.synthetic or bool(parent and parent.manifest.synthetic),
        data=hashes,
        licences=licences,
        scores={split: figures for split, figures in scores.items() if figures},
        margins={split: figures for split, figures in margins.items() if figures},
        parent={"model": parent.name, "corpus": parent.manifest.corpus, "hash": parent.digest} if parent else {},
    )


def sources_of(spec: Spec, dataset: Dataset) -> tuple[dict[str, str], dict[str, str]]:
    """Return the licences and the hashes of what a model was made from, but for any model-labelled trees."""
    inputs = spec.inputs
    inherited = inputs.parent.manifest.licences if inputs.parent else {}
    licences = dict(spec.licences.corpus)
    if dataset.vectors == PARENT:
        licences |= vector_licences(inherited)
    else:
        licences |= spec.licences.vectors.get(dataset.vectors, {})
    hashes = {part: spec.settings.data[part] for part in ("train", "dev")}
    if inputs.lexicon:
        licences |= spec.licences.lexicon
        hashes["lexicon"] = spec.settings.data["lexicon"]
    if dataset.also:
        licences = with_licences(licences, spec.licences.related, "a related treebank")
        hashes["related"] = spec.settings.data["related"]
    if dataset.parent:
        licences = with_licences(licences, inherited, "through its parent")
    if dataset.has_start and spec.settings.start:
        licences = with_licences(licences, spec.settings.start.licences, "through its starting model")
        hashes["start"] = spec.settings.start.key
    if dataset.encoder:
        licences[dataset.encoder] = "see its model card"
        hashes["encoder"] = inputs.encoder(dataset.encoder).digest
    return licences, hashes


def with_licences(own: dict[str, str], others: dict[str, str], how: str) -> dict[str, str]:
    """Return both sets of licences. The `others` say `how` they came, so none hides a source of the same name."""
    return own | {f"{source}, {how}": terms for source, terms in others.items() if own.get(source) != terms}


def short_card(manifest: Manifest) -> str:
    """Return the few sentences that open a registered model's description."""
    sources = "; ".join(f"{source} ({licence})" for source, licence in manifest.licences.items())
    card = f"{capitalised(parser_in_words(manifest.family))} for {manifest.domain}. Trained on: {sources}."
    if manifest.parent:
        card += f" It started from {manifest.parent['model']}."
    if labelled := manifest.config.get("model_labelled"):
        card += (
            f" {labelled['sentences']:,} of its training trees are model-labelled, by {teacher_in_words(labelled)}. "
            "That is outside the papers' setting."
        )
    return card


def _config(job: TrialJob, datasets: Datasets, journal: Journal) -> dict[str, Any]:
    """Return the settings with which a job's model was trained."""
    spec = datasets.spec
    data = datasets.prepared[job.dataset].data
    config: dict[str, Any] = {
        "system": job.system,
        job.stage: job.config,
        "gold_tags": spec.request.gold_tags,
        "sentences": len(data.train) + data.labelled.sentences,
        "seed": job.seed,
    }
    if job.base:
        config["parser"] = journal.latest[job.base].job.config
        config["thresholds"] = job.params()["thresholds"]
    if spec.inputs.parent and isinstance(job.dataset, UntouchedDataset):  # It keeps any mapper of its own.
        inherited = spec.inputs.parent.manifest.config
        config |= {key: inherited[key] for key in ("mapper", "thresholds") if key in inherited}
    if isinstance(job.dataset.trees, Subset):
        config["subset"] = True
    if job.dataset.parent:
        config["parent"] = job.dataset.parent
    if job.dataset.also:
        config["also"] = job.dataset.also
    if spec.inputs.folds:
        config["folds"] = spec.inputs.corpus.folds
    return config
