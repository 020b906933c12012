"""A user's lexicon: the analyses that each of some words may have."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self
from unicodedata import normalize

from arcsweep.annotation.plain import lower, usual_spelling
from arcsweep.annotation.universal import UNIVERSAL_TAGS
from arcsweep.errors import InputError
from arcsweep.files.hashes import digest
from arcsweep.files.paths import describe, expanded
from arcsweep.files.text import DEFAULT_ENCODING, read_lines
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import Column, Treebank

UNKNOWN = "_"
MAX_LINES = 5_000_000
_COLUMNS = "form, lemma, UPOS, XPOS and features"
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_TWO_CELLS = re.compile(r"[^\W\d][,;]")
_FEATURE = re.compile(r"\w+=\w")


class Analysis(NamedTuple):
    """A word's lemma, tags and features. In a lexicon, `_` leaves a value to the model."""

    lemma: str = UNKNOWN
    upos: str = UNKNOWN
    xpos: str = UNKNOWN
    feats: str = UNKNOWN

    def allows(self, other: "Analysis") -> bool:
        """Say whether the other has all the tags and features that this one states. Lemmas are not compared."""
        return (
            self.upos in (UNKNOWN, other.upos)
            and self.xpos in (UNKNOWN, other.xpos)
            and self.feats in (UNKNOWN, other.feats)
        )

    def filled(self, other: "Analysis") -> "Analysis":
        """Return this analysis with the other's value wherever it has `_`."""
        return Analysis(*(theirs if ours == UNKNOWN else ours for ours, theirs in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Lexicon(PicklesWithoutCaches):
    """Words with their analyses. `bool()` of it is False if it has none.

    Attributes:
        entries: The analyses of each form, which is in its `usual_spelling`.
        tag_lines: For each UPOS that is not one of UD's, the file and the line that first gave it.
    """

    entries: Mapping[str, tuple[Analysis, ...]] = field(default_factory=dict)
    tag_lines: Mapping[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def read(cls, path: str | PathLike[str], encoding: str = DEFAULT_ENCODING) -> Self:
        """Read a file that has an analysis on each line: form, lemma, UPOS, XPOS and features, with tabs between them.

        Raises:
            InputError: If a line is bad, or there is none.
        """
        file = expanded(path)
        source = describe(file)
        analyses: dict[str, dict[Analysis, None]] = {}
        tag_lines: dict[str, str] = {}
        for number, line in enumerate(read_lines(file, encoding), 1):
            if number > MAX_LINES:
                raise InputError(f"{source} has over {MAX_LINES:,} lines. Keep the words that your texts may have.")
            if line.isspace():
                continue
            try:
                form, analysis = _parse_line(line)
            except ValueError as error:
                raise InputError(f"{source}, line {number}: {error}") from None
            analyses.setdefault(form, {})[analysis] = None
            if analysis.upos not in UNIVERSAL_TAGS and analysis.upos != UNKNOWN:
                tag_lines.setdefault(analysis.upos, f"{source}, line {number}")
        if not analyses:
            raise InputError(f"{source} has no words. Each line of a lexicon has {_COLUMNS}, with tabs between them.")
        lexicon = cls({form: tuple(distinct) for form, distinct in analyses.items()}, tag_lines)
        if lexicon._has_commas_for_tabs():
            raise InputError(f"{source} has commas or semicolons between its columns. Save it with tabs.")
        return lexicon

    def _has_commas_for_tabs(self) -> bool:
        """Say whether most of its forms stand alone on their lines, and look like several cells."""
        bare_forms = (form for form, analyses in self.entries.items() if analyses == (Analysis(),))
        return sum(1 for form in bare_forms if _TWO_CELLS.search(form)) > len(self.entries) / 2

    def listed_form(self, form: str) -> str | None:
        """Return the form under which a word is listed: its usual spelling, or else that in lower case."""
        if not form.isascii():
            form = usual_spelling(form)
        if form in self.entries:
            return form
        lowered = lower(form)
        if lowered not in self.entries:
            lowered = lower(form.replace("I", "ı"))  # As in Turkish.
        return lowered if lowered in self.entries else None

    @cached_property
    def auxiliaries(self) -> frozenset[str]:
        """The lemmas that it gives to words tagged `AUX`."""
        return frozenset(analysis.lemma for _, analysis in self if analysis.upos == "AUX") - {UNKNOWN}

    def __bool__(self) -> bool:
        return bool(self.entries)

    def __iter__(self) -> Iterator[tuple[str, Analysis]]:
        """Yield each form with each of its analyses."""
        return ((form, analysis) for form, analyses in self.entries.items() for analysis in analyses)

    @cached_property
    def digest(self) -> str:
        """A hash of its entries."""
        return digest(self.text())

    def text(self) -> str:
        """Return the lines of a file that `read` takes."""
        return "".join("\t".join([form, *analysis]) + "\n" for form, analysis in self)

    def save(self, path: Path) -> None:
        path.write_text(self.text(), encoding="utf-8", newline="")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote, which needs none of the checks of `read`, and may be longer."""
        entries: dict[str, tuple[Analysis, ...]] = {}
        for line in path.read_bytes().decode().split("\n")[:-1]:
            form, *values = line.split("\t")
            entries[form] = (*entries.get(form, ()), Analysis(*values))
        return cls(entries)

    def updated(self, newer: "Lexicon") -> "Lexicon":
        """Return the words of both. One that both have gets only the newer one's analyses."""
        if not (self and newer):
            return newer or self
        return Lexicon({**self.entries, **newer.entries}, {**self.tag_lines, **newer.tag_lines})

    def check_tags(self, known: Collection[str]) -> None:
        """Refuse a UPOS that is neither one of UD's nor one of these, which are a treebank's or a model's."""
        for tag, where in self.tag_lines.items():
            if tag not in known:
                raise InputError(
                    f"{where}: {tag!r} is no UPOS of UD or of the training data. The columns are {_COLUMNS}."
                )


NO_LEXICON = Lexicon()


def one_word_sentences(words: Iterable[tuple[str, Analysis]], columns: Collection[str]) -> Treebank:
    """Make a sentence of each form and analysis, with no arc, and with those of `lemmas` and `feats` in `columns`."""
    listed = list(words)
    lemmas, upos, xpos, feats = (Column.of(analysis[place] for _, analysis in listed) for place in range(4))
    morphology = {name: column for name, column in (("lemmas", lemmas), ("feats", feats)) if name in columns}
    return replace(Treebank.of_words([[form] for form, _ in listed]), upos=upos, xpos=xpos, morphology=morphology)


def _parse_line(line: str) -> tuple[str, Analysis]:
    """Return a line's form and analysis, or raise a `ValueError` that says what is wrong with it."""
    form, *cells = (_unquoted(cell.strip()) for cell in normalize("NFC", line).rstrip().split("\t"))
    if len(cells) > len(Analysis._fields):
        raise ValueError(f"found {len(cells) + 1} columns, and a lexicon has at most five: {_COLUMNS}.")
    if not form:
        raise ValueError("the first column, which is the form, is empty.")
    if not cells and not UNIVERSAL_TAGS.isdisjoint(form.replace(",", " ").replace(";", " ").split()[2:]):
        raise ValueError(f"found no tab in {form[:60]!r}. Put tabs between the columns: {_COLUMNS}.")
    analysis = Analysis(*(cell or UNKNOWN for cell in cells))
    _check_columns(form, analysis)
    return usual_spelling(form), analysis._replace(feats=_ordered_features(analysis.feats))


def _unquoted(cell: str) -> str:
    """Remove the quotation marks that a spreadsheet puts around a cell. A lone mark is a word, and stays."""
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _check_columns(form: str, analysis: Analysis) -> None:
    """Raise a `ValueError` if a value seems to be in the wrong column."""
    for value in analysis[1:]:
        if len(value.split()) > 1:
            raise ValueError(f"{value[:60]!r} holds a space, which a tag or a list of features cannot.")
    if analysis.lemma in UNIVERSAL_TAGS and analysis.upos not in UNIVERSAL_TAGS and analysis.lemma != form.upper():
        raise ValueError(f"{analysis.lemma} is in the column of the lemma. Put a lemma or `_` before it: {_COLUMNS}.")
    if _FEATURE.match(analysis.xpos) and analysis.feats == UNKNOWN:
        raise ValueError(f"{analysis.xpos[:60]!r} is in the column of XPOS. Put an XPOS or `_` before it: {_COLUMNS}.")


def _ordered_features(feats: str) -> str:
    """Put features such as `Case=Nom` in CoNLL-U's order. Those of another scheme, such as `sg|nom`, stay put."""
    if "=" not in feats:
        return feats
    features = feats.split("|")
    for feature in features:
        name, _, value = feature.partition("=")
        if not (name and value):
            raise ValueError(f"{feature[:60]!r} is not a feature. Write them as in `Case=Nom|Number=Sing`.")
    return "|".join(sorted(features, key=str.lower))
