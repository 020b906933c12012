"""The scores that models can be chosen by, and what each of them reads.

UAS and LAS are always shown. The others are *further* metrics, which are shown where they were asked for.
"""

from collections.abc import Container, Mapping
from functools import lru_cache
from typing import NamedTuple

from arcsweep.annotation.trees import relation
from arcsweep.columns import MORPHOLOGY
from arcsweep.treebank import Treebank

FUNCTION_RELATIONS = {"aux", "case", "cc", "clf", "cop", "det", "mark"}
CONTENT_RELATIONS = {
    *("acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep", "discourse"),
    *("dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod", "nsubj", "nummod", "obj", "obl"),
    *("orphan", "parataxis", "reparandum", "root", "vocative", "xcomp"),
}
UNIVERSAL_FEATURES = {
    *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender", "Mood", "Number"),
    *("NumType", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex", "Tense", "VerbForm", "Voice"),
}


class MetricDefinition(NamedTuple):
    """What a metric is called, and the annotation without which it means nothing."""

    title: str  # Its name in the CoNLL 2018 shared task.
    needs: tuple[str, ...]  # Keys of `ANNOTATIONS`.

    @property
    def reads_tags(self) -> bool:
        """Whether it scores anything beyond the arcs: tags, lemmas or features."""
        return any(need in ("upos", "xpos", *MORPHOLOGY) for need in self.needs)


# What a treebank may have beyond its heads, and the words for each.
ANNOTATIONS = {
    "labels": "labels",
    "relations": "labels of Universal Dependencies",
    "upos": "UPOS tags",
    "xpos": "XPOS tags",
    "lemmas": "lemmas",
    "feats": "features",
}
DEFINITIONS = {
    "las": MetricDefinition("LAS", ("labels",)),
    "uas": MetricDefinition("UAS", ()),
    "clas": MetricDefinition("CLAS", ("relations",)),
    "mlas": MetricDefinition("MLAS", ("relations", "upos", "feats")),
    "blex": MetricDefinition("BLEX", ("relations", "lemmas")),
    "upos": MetricDefinition("UPOS", ("upos",)),
    "xpos": MetricDefinition("XPOS", ("xpos",)),
    "ufeats": MetricDefinition("UFeats", ("feats",)),
    "alltags": MetricDefinition("AllTags", ("upos", "feats")),
    "lemmas": MetricDefinition("Lemmas", ("lemmas",)),
}
ATTACHMENT = ("uas", "las")


def title_of(metric: str) -> str:
    """Return a metric's name as a reader sees it, such as `LAS` or `UFeats`."""
    return DEFINITIONS[metric].title


def with_attachment(*metrics: str) -> list[str]:
    """Return `uas` and `las`, and then any other of these metrics."""
    return list(dict.fromkeys([*ATTACHMENT, *metrics]))


def metrics_in(names: Container[str]) -> list[str]:
    """Return `uas` and `las`, and then any other metric that is among some names, such as the keys of margins."""
    return with_attachment(*(metric for metric in DEFINITIONS if metric in names))


def shown_scores(scores: Mapping[str, float], metric: str) -> dict[str, float]:
    """Return those of a trial's scores that a sweep shows: UAS, LAS, any of lemmas and features, and its own metric.

    A model scores 0 by a metric whose columns it does not fill.
    """
    shown = {name: scores[name] for name in with_attachment(*MORPHOLOGY) if name in scores}
    return shown | {metric: scores.get(metric, 0)}


def shown_margins(margins: Mapping[str, float], metric: str) -> dict[str, float]:
    """Return those of a trial's `Tally.margins` that a sweep shows."""
    return {name: margins[name] for name in (*with_attachment(metric), "sentences") if name in margins}


def annotations_of(bank: Treebank) -> set[str]:
    """Return the keys of `ANNOTATIONS` that some of a treebank's words have."""
    labels = set(bank.labels.values) - {"_", "root"}
    values = {
        "labels": labels,
        "relations": {relation(label) for label in labels} & CONTENT_RELATIONS,
        "upos": bank.upos.values,
        "xpos": bank.xpos.values,
    }
    values |= {name: column.values for name, column in bank.morphology.items()}
    return {name for name, found in values.items() if set(found) - {"_"}}


@lru_cache(10_000)  # Every trial scores the same few thousand values.
def universal_features(feats: str) -> tuple[str, ...]:
    """Return the pairs in a FEATS column that the shared task scores, such as `Case=Nom`, sorted."""
    return tuple(sorted(pair for pair in feats.split("|") if pair.partition("=")[0] in UNIVERSAL_FEATURES))
