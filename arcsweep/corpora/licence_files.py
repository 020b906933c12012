"""Reads a treebank's licence from the files beside it."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from arcsweep.corpora.licences import NOT_STATED, terms_of

_LICENCE_FILES = "license", "licence", "copying"
_SUFFIXES = "", ".txt", ".md", ".rst"
_CREATIVE_COMMONS = re.compile(
    r"(?:Attribution|\bBY)((?:-(?:NonCommercial|NoDerivatives|ShareAlike|NC|ND|SA))*) (\d\.\d)"
)
_SHORT = {"NonCommercial": "NC", "NoDerivatives": "ND", "ShareAlike": "SA"}
# Other licences, by words of their standard texts.
_STANDARD_TEXTS = {
    "GNU LGPL": r"\A\s*GNU LESSER GENERAL PUBLIC LICENSE",
    "GNU GPL": r"\A\s*GNU GENERAL PUBLIC LICENSE",
    "Apache 2.0": r"Apache License,?\s+Version 2\.0",
    "CC0 1.0": r"CC0 1\.0",
    "MIT": r"Permission is hereby granted, free of charge",
    "BSD": r"Redistribution and use in source and binary forms",
}
# The GPL speaks of "noncommercial distribution" and of conveying "noncommercially", and forbids no use.
_RESTRICTION = re.compile(
    r"\bNC\b|non.?commercial(?!ly|\s+distribution)|not\s+be\s+sold|(?:no|not)\b[^.]{0,30}\bcommercial"
    r"|(?:research|academic|educational)(?:\s+\w+)?\s+only|only\s+for\s+(?:research|academic|educational)",
    re.IGNORECASE,
)


def licence_of(folder: Path) -> str:
    """The README's `License:` line, or else what the licence file holds. A restriction in that file always counts."""
    terms = _text_of(folder, _LICENCE_FILES)
    stated = re.findall(r"^Licen[sc]e: *(\S.*)", _text_of(folder, ["readme"]), re.MULTILINE)
    name = str(stated[-1]).strip() if stated else _name_in(terms)
    if _RESTRICTION.search(terms) and terms_of(name).may_ship is not False:
        return f"{name}, with non-commercial terms too"
    return name


def _name_in(terms: str) -> str:
    """The name of a licence that is known by its text, or else the text's first line."""
    if found := _CREATIVE_COMMONS.search(terms):
        conditions = "-".join(_SHORT.get(condition, condition) for condition in found[1].split("-"))
        return f"CC BY{conditions} {found[2]}"
    for name, words in _STANDARD_TEXTS.items():
        if re.search(words, terms):
            return name
    return terms.strip().partition("\n")[0].strip()[:200] or NOT_STATED


def _text_of(folder: Path, stems: Iterable[str]) -> str:
    """The text of a folder's files with these names, whatever their capitals."""
    names = {stem + suffix for stem in stems for suffix in _SUFFIXES}
    files = sorted(file for file in folder.glob("*") if file.name.lower() in names and file.is_file())
    return "\n".join(file.read_text("utf-8-sig", "replace") for file in files)


def source_names(files: Iterable[Path]) -> dict[Path, str]:
    """What a model's card calls each file: its name, with a number if an earlier file has that name too."""
    names = {}
    uses = Counter[str]()
    for file in dict.fromkeys(files):
        uses[file.name] += 1
        names[file] = file.name if uses[file.name] == 1 else f"{file.name} ({uses[file.name]})"
    return names


def licences_beside(files: Iterable[Path]) -> dict[str, str]:
    """Each treebank file's licence as its folder states it, by its name as a source."""
    return {name: licence_of(file.parent) for file, name in source_names(files).items()}
