"""Finds the licences of treebanks and vectors, and says what they allow in plain words."""

import re
from collections.abc import Iterable
from pathlib import Path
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
_CREATIVE_COMMONS_IN_TEXT = re.compile(
    r"(?:Attribution|\bBY)((?:-(?:NonCommercial|NoDerivatives|ShareAlike|NC|ND|SA))*) (\d\.\d)"
)
_SHORT = {"NonCommercial": "NC", "NoDerivatives": "ND", "ShareAlike": "SA"}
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


def licence_of(folder: Path) -> str:
    """The README's `License:` line, or the first Creative Commons licence in LICENSE.txt, or that file's first line."""
    readme = _text_of(folder, "README.md", "README.txt")
    if stated := re.findall(r"^License: *(\S.*)", readme, re.MULTILINE):
        return str(stated[-1].strip())
    terms = _text_of(folder, "LICENSE.txt")
    if found := _CREATIVE_COMMONS_IN_TEXT.search(terms):
        name = f"CC BY{'-'.join(_SHORT.get(part, part) for part in found[1].split('-'))} {found[2]}"
    else:
        name = terms.strip().partition("\n")[0].strip()[:200] or NOT_STATED
    if _NON_COMMERCIAL.search(terms) and not _NON_COMMERCIAL.search(name):
        return f"{name}, with non-commercial terms too"
    return name


def _text_of(folder: Path, *names: str) -> str:
    files = [folder / name for name in names]
    return "\n".join(file.read_text("utf-8-sig", "replace") for file in files if file.is_file())


def licences_beside(files: Iterable[Path]) -> dict[str, str]:
    """Each treebank file's licence by its name, as its folder states it. Files of one name get their folders' too."""
    licences: dict[str, str] = {}
    for file in files:
        licence = licence_of(file.parent)
        is_taken = licences.get(file.name, licence) != licence
        licences[f"{file.name}, in {file.parent.name}" if is_taken else file.name] = licence
    return licences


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
