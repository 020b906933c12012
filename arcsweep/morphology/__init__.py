"""Lemmas and morphological features, predicted from the states of a network that tags."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Self
from unicodedata import normalize

import numpy as np

from arcsweep.morphology.scripts import Script
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import NO_HEAD, Floats, Ints, Treebank

LEAST_USES, MOST_SCRIPTS = 2, 1_000
SURE = 0.9  # The share of a form's uses with one UPOS that must have one lemma, for the lexicon to hold it.


@dataclass(frozen=True)
class Morphology(PicklesWithoutCaches):
    """What training showed. A network scores its classes: the *bundles*, or whole values of FEATS, then the scripts."""

    bundles: list[str] = field(default_factory=list)
    scripts: list[Any] = field(default_factory=list)  # The fields of each `Script`,
    cuts: list[list[str]] = field(default_factory=list)  # and the letters that it was seen to cut.
    classes: dict[str, list[int]] = field(default_factory=dict)  # These three are by UPOS.
    lexicon: dict[str, dict[str, str]] = field(default_factory=dict)
    lemmas: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, bank: Treebank) -> Self:
        if not bank.morphology:
            return cls()
        tags, bundled = bank.upos.tolist(), _bundles(bank)
        uses = Counter((tag, *pair) for tag, pair in zip(tags, _pairs(bank), strict=True) if pair)
        totals, counts, seen = Counter[tuple[str, str]](), Counter[Script](), set[tuple[str, object]]()
        lexicon, lemmas = defaultdict[str, dict[str, str]](dict), defaultdict[str, set[str]](set)
        cuts = defaultdict[Script, set[str]](set)
        for (tag, form, lemma), count in uses.items():
            totals[tag, form] += count
            lemmas[tag].add(lemma)
            if script := Script.between(form, lemma):
                counts[script] += count
                cuts[script].add(script.apply(form)[1])
                seen.add((tag, script))
        for (tag, form, lemma), count in uses.items():
            if count >= SURE * totals[tag, form]:
                lexicon[tag][form] = lemma
        bundles = sorted(set(filter(None, bundled)))
        scripts = [script for script, count in counts.most_common(MOST_SCRIPTS) if count >= LEAST_USES]
        numbers = _numbered([*bundles, *scripts])
        return cls(
            bundles,
            scripts,
            [sorted(cuts[script]) for script in scripts],
            _by_tag((tag, numbers[one]) for tag, one in seen.union(zip(tags, bundled, strict=True)) if one in numbers),
            dict(lexicon),
            {tag: sorted(found) for tag, found in lemmas.items()},
        )

    def extended(self, new: "Morphology") -> "Morphology":
        """What both saw. Where their lexicons differ, the new one's lemma holds."""
        both, cuts = (self, new), defaultdict[Script, set[str]](set)
        for one in both:
            for script, letters in zip(one.scripts, one.cuts, strict=True):
                cuts[Script._make(script)].update(letters)
        bundles = sorted({*self.bundles, *new.bundles})
        numbers, tags = _numbered([*bundles, *cuts]), dict.fromkeys([*self.lemmas, *new.lemmas])
        uses = ((tag, one.class_names[at]) for one in both for tag, own in one.classes.items() for at in own)
        return Morphology(
            bundles,
            list(cuts),
            list(map(sorted, cuts.values())),
            _by_tag({(tag, numbers[name]) for tag, name in uses}),
            {tag: self.lexicon.get(tag, {}) | new.lexicon.get(tag, {}) for tag in tags},
            {tag: sorted({*self.lemmas.get(tag, ()), *new.lemmas.get(tag, ())}) for tag in tags},
        )

    def __bool__(self) -> bool:
        return bool(self.columns)

    @classmethod
    def read(cls, facts: dict[str, Any]) -> Self:
        """From the facts of a part's file. Those of model format 1 have none."""
        return cls(**facts.get("morphology", {}))

    @property
    def columns(self) -> list[str]:
        """The names of those that it fills."""
        return [*["lemmas"] * bool(self.lemmas), *["feats"] * bool(self.bundles)]

    @cached_property
    def class_names(self) -> list[str | Script]:
        return [*self.bundles, *map(Script._make, self.scripts)]

    @cached_property
    def _traits_by_class(self) -> list[list[str]]:
        named = [bundle.split("|") for bundle in self.bundles]
        return named + [[f"{place} {value}" for place, value in enumerate(script)] for script in self.scripts]

    @property
    def trait_names(self) -> list[str]:
        return sorted({name for names in self._traits_by_class for name in names})

    @cached_property
    def traits(self) -> Floats:
        """(classes, traits). Classes share weights by their traits, such as `Case=Dat` or cutting two letters."""
        named, numbers = self._traits_by_class, _numbered(self.trait_names)
        table = np.zeros((len(named), len(numbers)), np.float32)
        for row, names in zip(table, named, strict=True):
            row[[numbers[name] for name in names]] = 1
        return table

    def targets(self, bank: Treebank) -> Ints:
        """(words, 2): each word's bundle and script, or `NO_HEAD` for one that is not annotated or not a class."""
        if not self:
            return np.full((len(bank.heads), 2), NO_HEAD, np.int32)
        bundles, scripts = _numbered(self.bundles), _numbered(map(Script._make, self.scripts))
        script_of = cache(lambda pair: scripts.get(pair and Script.between(*pair), NO_HEAD))
        found = [bundles.get(bundle, NO_HEAD) for bundle in _bundles(bank)], list(map(script_of, _pairs(bank)))
        return np.stack(found, 1, dtype=np.int32)


NO_MORPHOLOGY = Morphology()


def _numbered(items: Iterable[object]) -> dict[object, int]:
    return {item: number for number, item in enumerate(items)}


def _by_tag(pairs: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for tag, number in sorted(pairs):
        found[tag].append(number)
    return dict(found)


def _bundles(bank: Treebank) -> list[str]:
    """Each word's FEATS, or nothing if its sentence has none."""
    bundles: list[str] = np.where(bank.annotated("feats"), np.array(bank.column("feats").tolist(), object), "").tolist()
    return bundles


def _pairs(bank: Treebank) -> Iterator[tuple[str, str] | None]:
    """Each word's form and lemma with their accents composed, if it has a lemma."""
    for form, lemma in zip(bank.forms.tolist(), bank.column("lemmas").tolist(), strict=True):
        yield None if lemma == "_" else (normalize("NFC", form), normalize("NFC", lemma))
