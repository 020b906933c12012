"""The reasons why a running server does not take a model until a person asks it to."""

from collections.abc import Collection

from arcsweep.corpora.licences import terms_of
from arcsweep.evaluation.speed import seconds_a_word
from arcsweep.model import Model
from arcsweep.model.manifest import Manifest
from arcsweep.treebank import Treebank

# This factor is meant to allow a change among the fast families, and to stop a change from one of them to an encoder.
MAX_SLOWDOWN = 10
TIMING_SECONDS = 0.2  # How long each of the two models is timed.

_TIMING_TEXT = """\
Thanks for the quick reply !
We waited forty minutes for a table , and nobody told us that the kitchen had already closed .
Does anyone know where I can get a used bicycle repaired near the station ?
The committee , which met twice last spring , has yet to say whether the old bridge will be rebuilt or whether a \
ferry will take its place once the tunnel opens .
Please send me the signed contract by Friday .
If it rains tomorrow , they will probably move the concert into the school 's main hall ."""
_TIMING_REPEATS = 10

_NON_COMMERCIAL = "is for non-commercial use only"
_SHARE_ALIKE = "must be shared under the same licence"
_NO_SHARING = "may not be shared"
# What one licence of each kind restricts. To ask for credit or for a notice is no restriction.
_RESTRICTIONS_BY_LICENCE = {
    "CC0": [],
    "MIT": [],
    "CC BY": [],
    "CC BY-SA": [_SHARE_ALIKE],
    "CC BY-ND": [_NO_SHARING],
    "CC BY-NC": [_NON_COMMERCIAL],
    "CC BY-NC-SA": [_NON_COMMERCIAL, _SHARE_ALIKE],
    "CC BY-NC-ND": [_NON_COMMERCIAL, _NO_SHARING],
    "GPL": [_SHARE_ALIKE, "must be shared with its source"],
}
_RESTRICTIONS_BY_TERMS = {terms_of(licence): restrictions for licence, restrictions in _RESTRICTIONS_BY_LICENCE.items()}


def objections(old: Model, new: Model) -> list[str]:
    """Return each way in which the new model could harm those who rely on the old one, as a clause such as "it is…"."""
    clauses = stricter_terms([old.manifest], new.manifest)
    if new.manifest.synthetic and not old.manifest.synthetic:
        clauses.append("it was trained on synthetic data")
    old_language = old.manifest.language
    new_language = new.manifest.language
    if old_language and new_language and old_language != new_language:
        clauses.append(f"it is for the language {new_language}, not {old_language}")
    factor = _slowdown(old, new)
    if factor > MAX_SLOWDOWN:
        clauses.append(f"it is {factor:.0f} times slower")
    return clauses


def stricter_terms(served: Collection[Manifest], new: Manifest) -> list[str]:
    """Return a clause for each restriction that the new model has and no served one has. It names the source."""
    accepted = {restriction for manifest in served for restriction in _restrictions(manifest)}
    return [clause for restriction, clause in _restrictions(new).items() if restriction not in accepted]


def _restrictions(manifest: Manifest) -> dict[str, str]:
    """Return a clause that describes each restriction on a model, by the restriction.

    Terms that are not known could say anything, so each source that has such terms is a restriction of its own.
    """
    licences = manifest.licences
    if not licences:
        return {"unrecorded": "it records no terms"}
    clauses = {}
    for source, licence in licences.items():
        origin = f"{source}: {licence}"
        known = _RESTRICTIONS_BY_TERMS.get(terms_of(licence))
        if known is None:
            clauses[origin] = f"it has a source whose terms may be stricter ({origin})"
        else:
            clauses |= {restriction: f"it {restriction} ({origin})" for restriction in known}
    return clauses


def _slowdown(old: Model, new: Model) -> float:
    """Return how many times as much CPU time the new model takes to tag and parse. That is steady under load."""
    sentences = [line.split() for line in _TIMING_TEXT.splitlines()]
    bank = Treebank.of_words(sentences * _TIMING_REPEATS)
    return seconds_a_word(new.analyse, bank, TIMING_SECONDS) / seconds_a_word(old.analyse, bank, TIMING_SECONDS)
