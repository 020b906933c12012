"""Says what the licences of a model's sources allow, in plain words."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from arcsweep.vectors import Vectors

if TYPE_CHECKING:
    from arcsweep.model import Manifest

NOT_STATED = "not stated"
GLOVE_LICENCE = {"GloVe 6B": "PDDL 1.0"}
VECTORS_IN = "the vectors in "  # With a file's name after it, this names a source.
FIRST_FORMAT_NAMING_VECTORS = 4

_VERSION = r"(?:[ -]?v?\d(?:\.\d)?)?"
_CREATIVE_COMMONS = re.compile(rf"CC[ -]BY(?P<nc>[ -]NC)?(?:[ -](?P<also>SA|ND))?{_VERSION}(?: US)?", re.IGNORECASE)
_NON_COMMERCIAL = re.compile(r"\bNC\b|non.?commercial", re.IGNORECASE)
_ANY_USE = "Any use, commercial too."
_CONDITIONS = {
    "SA": " If you share what you make from it, use the same licence.",
    "ND": " Do not share what you make from it.",
}
_OTHERS = {
    r"CC0|PDDL|public domain": f"{_ANY_USE} It is in the public domain.",
    r"MIT|Apache|BSD(?:-[23]-Clause)?": f"{_ANY_USE} Keep its copyright and licence notice.",
    r"(?:GNU )?L?GPL|LGPL-?LR": f"{_ANY_USE} If you share it, use the same licence and give its source.",
}
_UNKNOWN = {
    NOT_STATED: "No licence was given for it. Ask whoever owns it.",
    "see its model card": "It is a pretrained encoder, whose weights this model holds. Its own card has its licence.",
}


class Terms(NamedTuple):
    meaning: str
    may_ship: bool | None  # In a commercial product. None if that is not known.


def terms_of(licence: str) -> Terms:
    """Only a whole name is taken to allow anything, since other words beside it may add conditions."""
    if found := _CREATIVE_COMMONS.fullmatch(licence := licence.strip()):
        also, use = (found["also"] or "").upper(), "Non-commercial use only." if found["nc"] else _ANY_USE
        may_ship = False if found["nc"] else None if also == "ND" else True
        return Terms(f"{use} Credit its authors.{_CONDITIONS.get(also, '')}", may_ship)
    for names, meaning in _OTHERS.items():
        if re.fullmatch(f"(?:{names}){_VERSION}", licence, re.IGNORECASE):
            return Terms(meaning, True)
    if _NON_COMMERCIAL.search(licence):
        return Terms("It seems to be for non-commercial use only. Read its terms.", False)
    return Terms(_UNKNOWN.get(licence, "Arcsweep does not know this licence. Read its terms."), None)


def verdict(licences: Iterable[str]) -> str:
    """On a model that was made from sources with these licences."""
    allowed = {terms_of(licence).may_ship for licence in licences}
    if False in allowed:
        return "Treat this model as for non-commercial use only."
    if allowed == {True}:
        return "Every source of this model allows commercial use, on the conditions below."
    return "Check the terms of this model's sources before you ship it."


def licences_of(manifest: "Manifest") -> dict[str, str]:
    """A model's sources with their licences. Older manifests leave out any vectors but GloVe's."""
    has_vectors = manifest.data.get("vectors", Vectors.none().digest) != Vectors.none().digest
    may_leave_out = manifest.format < FIRST_FORMAT_NAMING_VECTORS and not manifest.synthetic
    if has_vectors and may_leave_out and not of_vectors(manifest.licences):
        return manifest.licences | {f"{VECTORS_IN}its folder": NOT_STATED}
    return manifest.licences


def of_vectors(licences: dict[str, str]) -> dict[str, str]:
    """Those of a model's sources that are word vectors."""
    return {source: terms for source, terms in licences.items() if source in GLOVE_LICENCE or VECTORS_IN in source}
