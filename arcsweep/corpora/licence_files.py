"""Reads a treebank's licence from the files beside it."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from arcsweep.corpora.licences import NOT_STATED, terms_of

_LICENCE_STEMS = ("license", "licence", "copying")
_SUFFIXES = ("", ".txt", ".md", ".rst")
_LONGEST_NAME = 200  # The most characters that are taken from the first line of an unknown licence.
_README_LINE = re.compile(r"^Licen[sc]e: *(\S.*)", re.MULTILINE)
_CREATIVE_COMMONS = re.compile(
    r"(?:Attribution|\bBY)(?P<conditions>(?:-(?:NonCommercial|NoDerivatives|ShareAlike|NC|ND|SA))*) (?P<version>\d\.\d)"
)
_ABBREVIATIONS = {"NonCommercial": "NC", "NoDerivatives": "ND", "ShareAlike": "SA"}
# Other licences are known by these words of their standard texts.
_STANDARD_TEXTS = {
    "GNU LGPL": r"\A\s*GNU LESSER GENERAL PUBLIC LICENSE",
    "GNU GPL": r"\A\s*GNU GENERAL PUBLIC LICENSE",
    "Apache 2.0": r"Apache License,?\s+Version 2\.0",
    "CC0 1.0": r"CC0 1\.0",
    "MIT": r"Permission is hereby granted, free of charge",
    "BSD": r"Redistribution and use in source and binary forms",
}
# Words that forbid commercial use. The GPL speaks of "noncommercial distribution" and of conveying "noncommercially",
# and forbids no use, so those do not match.
_RESTRICTION = re.compile(
    r"\bNC\b|non.?commercial(?!ly|\s+distribution)|not\s+be\s+sold|(?:no|not)\b[^.]{0,30}\bcommercial"
    r"|(?:research|academic|educational)(?:\s+\w+)?\s+only|only\s+for\s+(?:research|academic|educational)",
    re.IGNORECASE,
)


def licence_of(folder: Path) -> str:
    """Name the licence that a folder's README states in a `License:` line, or else the one in its licence file.

    If the licence file forbids commercial use, the result says so, whatever the README states.
    """
    licence_text = _read_files_named(folder, _LICENCE_STEMS)
    stated: list[str] = _README_LINE.findall(_read_files_named(folder, ["readme"]))
    name = stated[-1].strip() if stated else _name_from_text(licence_text)
    is_known_as_non_commercial = terms_of(name).may_ship is False
    if _RESTRICTION.search(licence_text) and not is_known_as_non_commercial:
        return f"{name}, with non-commercial terms too"
    return name


def _name_from_text(licence_text: str) -> str:
    """Return the name of a licence that is known by its text, or else the text's first line."""
    if match := _CREATIVE_COMMONS.search(licence_text):
        conditions = "-".join(_ABBREVIATIONS.get(word, word) for word in match["conditions"].split("-"))
        return f"CC BY{conditions} {match['version']}"
    for name, pattern in _STANDARD_TEXTS.items():
        if re.search(pattern, licence_text):
            return name
    first_line = licence_text.strip().partition("\n")[0].strip()
    return first_line[:_LONGEST_NAME] or NOT_STATED


def _read_files_named(folder: Path, stems: Iterable[str]) -> str:
    """Return the text of a folder's files whose names have these stems, whatever their capitals."""
    names = {stem + suffix for stem in stems for suffix in _SUFFIXES}
    files = sorted(file for file in folder.glob("*") if file.name.lower() in names and file.is_file())
    return "\n".join(file.read_text("utf-8-sig", "replace") for file in files)


def source_names(files: Iterable[Path]) -> dict[Path, str]:
    """Return what a model's card calls each file: its name, with a number if an earlier file has that name too."""
    names = {}
    uses = Counter[str]()
    for file in dict.fromkeys(files):
        uses[file.name] += 1
        names[file] = file.name if uses[file.name] == 1 else f"{file.name} ({uses[file.name]})"
    return names


def licences_beside(files: Iterable[Path]) -> dict[str, str]:
    """Return each treebank file's licence as its folder states it, by the file's name as a source."""
    return {name: licence_of(file.parent) for file, name in source_names(files).items()}
