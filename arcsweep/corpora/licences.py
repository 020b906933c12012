"""Says what the licences of a model's sources allow, in plain words."""

import re
from collections.abc import Iterable
from typing import NamedTuple

NOT_STATED = "not stated"
GLOVE_LICENCE = {"GloVe 6B": "PDDL 1.0"}
VECTORS_IN = "the vectors in "  # With a file's name after it, this names a source.

_VERSION = r"(?:[ -]?v?\d(?:\.\d)?)?"
_CREATIVE_COMMONS = re.compile(
    rf"CC[ -]BY(?P<non_commercial>[ -]NC)?(?:[ -](?P<condition>SA|ND))?{_VERSION}(?: US)?", re.IGNORECASE
)
_NON_COMMERCIAL = re.compile(r"\bNC\b|non.?commercial", re.IGNORECASE)
_ANY_USE = "Any use, commercial too."
_CONDITIONS = {
    "SA": " If you share what you make from it, use the same licence.",
    "ND": " Do not share what you make from it.",
}
# What other licences that allow commercial use ask for, in words and as `Terms.conditions`, by patterns of their names.
_COMMERCIAL_LICENCES: dict[str, tuple[str, set[str]]] = {
    r"CC0|PDDL|public domain": ("It is in the public domain.", set()),
    r"MIT|Apache|BSD(?:-[23]-Clause)?": ("Keep its copyright and licence notice.", {"BY"}),
    r"(?:GNU )?L?GPL|LGPL-?LR": ("If you share it, use the same licence and give its source.", {"BY", "SA"}),
}
# The meanings of the phrases that a manifest has in place of a licence that is not known.
_PLACEHOLDERS = {
    NOT_STATED: "No licence was given for it. Ask whoever owns it.",
    "see its model card": "It is a pretrained encoder, whose weights this model holds. Its own card has its licence.",
}


class Terms(NamedTuple):
    """What a licence allows."""

    meaning: str
    may_ship: bool | None  # Whether it may be part of a commercial product, or None if that is not known.
    # What it asks for, by Creative Commons' abbreviations BY, SA, NC and ND, or None if that is not known.
    conditions: frozenset[str] | None = None


def terms_of(licence: str) -> Terms:
    """Explain a licence by its name. Only a whole name allows anything, since words beside it may add conditions."""
    name = licence.strip()
    if match := _CREATIVE_COMMONS.fullmatch(name):
        return _creative_commons_terms(match)
    for pattern, (duties, conditions) in _COMMERCIAL_LICENCES.items():
        if re.fullmatch(f"(?:{pattern}){_VERSION}", name, re.IGNORECASE):
            return Terms(f"{_ANY_USE} {duties}", may_ship=True, conditions=frozenset(conditions))
    if _NON_COMMERCIAL.search(name):
        return Terms("It seems to be for non-commercial use only. Read its terms.", may_ship=False)
    return Terms(_PLACEHOLDERS.get(name, "Arcsweep does not know this licence. Read its terms."), may_ship=None)


def _creative_commons_terms(match: re.Match[str]) -> Terms:
    condition = (match["condition"] or "").upper()
    duties = f"Credit its authors.{_CONDITIONS.get(condition, '')}"
    conditions = frozenset({"BY", condition} - {""})
    if match["non_commercial"]:
        return Terms(f"Non-commercial use only. {duties}", may_ship=False, conditions=conditions | {"NC"})
    # A model may count as a derivative of its sources, which ND forbids sharing.
    return Terms(f"{_ANY_USE} {duties}", may_ship=None if condition == "ND" else True, conditions=conditions)


def adds_no_terms(licence: str, own_licences: Iterable[str]) -> bool:
    """Return whether a further source, with this licence, would ask nothing of a model that its own sources do not.

    Sources that state no licence at all may take on any that allows commercial use. A licence that is stated, but is
    not known, is taken to ask for nothing.
    """
    terms = terms_of(licence)
    stated = set(own_licences) - {NOT_STATED}
    if not stated:
        return terms.may_ship is True
    own_conditions = {condition for name in stated for condition in terms_of(name).conditions or ()}
    return terms.conditions is not None and terms.conditions <= own_conditions


def verdict(licences: Iterable[str]) -> str:
    """Say in one sentence whether a model that was made from sources with these licences may be used commercially."""
    answers = {terms_of(licence).may_ship for licence in licences}
    if False in answers:
        return "Treat this model as for non-commercial use only."
    if answers == {True}:
        return "Every source of this model allows commercial use, on the conditions below."
    return "Check the terms of this model's sources before you ship it."


def vector_licences(licences: dict[str, str]) -> dict[str, str]:
    """Pick out the word vectors from a model's sources and their licences."""
    return {source: terms for source, terms in licences.items() if source in GLOVE_LICENCE or VECTORS_IN in source}
