"""Lemmas and morphological features, predicted from the hidden states of a network that tags.

Both are predicted by classification. A *bundle* is a whole value of FEATS, such as `Case=Dat|Number=Sing`. A *script*
is an edit script that turns a form into its lemma, such as "lower the case and cut the last two letters".
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from arcsweep.morphology.counting import LemmaCounts, bundles_of, count_seams, forms_and_lemmas
from arcsweep.morphology.scripts import LEAST_FORMS_FOR_KNOWN, Script, seam_of
from arcsweep.nn.targets import TagPair, tag_pairs
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import NO_HEAD, Floats, Ints, Treebank


@dataclass(frozen=True)
class Morphology(PicklesWithoutCaches):
    """The inventory of lemmas and features in the training trees. `bool()` of it is False if they had neither.

    A network scores its *classes*, which are the bundles and then the scripts.

    Attributes:
        bundles: The whole values of FEATS.
        scripts: Each `Script`, or a plain list of its fields if this was read from a file.
        cuts: For each script, the letters that it was seen to cut: those from the start, a space, those from the end.
        classes: For each UPOS, the numbers of the classes that were seen with it.
        lexicon: For each UPOS, the lemma of each form that nearly always has the same one.
        lemmas: For each UPOS, every lemma that was seen with it.
        homographs: For each UPOS, the lemmas of each other form that was seen, in lower case. The commonest is first.
        seams: For each UPOS, the number of forms in `lexicon` that have each seam. See `seam_of`.
        fine_bundles: For each UPOS and then each XPOS, the bundles that were seen with the two.
    """

    bundles: list[str] = field(default_factory=list)
    scripts: list[Any] = field(default_factory=list)
    cuts: list[list[str]] = field(default_factory=list)
    classes: dict[str, list[int]] = field(default_factory=dict)
    lexicon: dict[str, dict[str, str]] = field(default_factory=dict)
    lemmas: dict[str, list[str]] = field(default_factory=dict)
    homographs: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    seams: dict[str, dict[str, int]] = field(default_factory=dict)
    fine_bundles: dict[str, dict[str, list[int]]] = field(default_factory=dict)

    @classmethod
    def of(cls, bank: Treebank) -> Self:
        """Take the inventory of these training trees."""
        if not bank.morphology:
            return cls()
        counts = LemmaCounts(bank)
        scripts = counts.common_scripts()
        word_bundles = bundles_of(bank)
        bundles = sorted(set(word_bundles) - {""})
        tagged_bundles = zip(bank.upos.tolist(), word_bundles, strict=True)
        lexicon = counts.lexicon()
        return cls(
            bundles=bundles,
            scripts=scripts,
            cuts=[sorted(counts.cuts[script]) for script in scripts],
            classes=_classes_by_tag({*tagged_bundles, *counts.tagged_scripts}, [*bundles, *scripts]),
            lexicon=lexicon,
            lemmas=counts.lemmas(),
            homographs=counts.homographs(),
            seams=count_seams(lexicon),
            fine_bundles=_bundles_by_tags(zip(tag_pairs(bank), word_bundles, strict=True), bundles),
        )

    @classmethod
    def read(cls, facts: dict[str, Any]) -> Self:
        """Read it from the metadata saved with a tagger or parser. It is empty if the metadata has none."""
        stored = facts.get("morphology", {})
        return cls(**stored) if "seams" in stored else cls(**stored)._with_seams()

    def _with_seams(self) -> Self:
        """Count the seams, which a model before format 5 does not store.

        Nor does it store its homographs. A cut whose seam its lexicon lacks is a homograph's, and is counted often
        enough to go on giving a known lemma.
        """
        seams = count_seams(self.lexicon)
        of_cuts = {
            seam_of(Script(*script), cut) for script, cuts in zip(self.scripts, self.cuts, strict=True) for cut in cuts
        }
        of_homographs = of_cuts.difference(*seams.values())
        return replace(self, seams=seams | {"": dict.fromkeys(sorted(of_homographs), LEAST_FORMS_FOR_KNOWN)})

    def extended(self, new: "Morphology") -> "Morphology":
        """Return what both saw. Where their lexicons differ, the new one's lemma holds."""
        cuts = defaultdict[Script, set[str]](set)
        seen_together = set[tuple[str, str | Script]]()
        for morphology in (self, new):
            for script, letters in zip(morphology.scripts, morphology.cuts, strict=True):
                cuts[Script(*script)].update(letters)
            for tag, numbers in morphology.classes.items():
                seen_together.update((tag, morphology.class_names[number]) for number in numbers)
        bundles = sorted({*self.bundles, *new.bundles})
        scripts = list(cuts)
        tags = dict.fromkeys([*self.lemmas, *new.lemmas])
        lexicon = {tag: self.lexicon.get(tag, {}) | new.lexicon.get(tag, {}) for tag in tags}
        # A model before format 5 does not tell which XPOS its bundles had, so they can only go by the UPOS.
        tagged_bundles = [*self._tagged_bundles(), *new._tagged_bundles()]
        if self.bundles and not self.fine_bundles:
            tagged_bundles = []
        return Morphology(
            bundles=bundles,
            scripts=scripts,
            cuts=[sorted(cuts[script]) for script in scripts],
            classes=_classes_by_tag(seen_together, [*bundles, *scripts]),
            lexicon=lexicon,
            lemmas={tag: sorted({*self.lemmas.get(tag, ()), *new.lemmas.get(tag, ())}) for tag in tags},
            homographs={tag: self.homographs.get(tag, {}) | new.homographs.get(tag, {}) for tag in tags},
            seams=self.seams | count_seams(lexicon),
            fine_bundles=_bundles_by_tags(tagged_bundles, bundles),
        )

    def _tagged_bundles(self) -> Iterator[tuple[TagPair, str]]:
        for upos, by_xpos in self.fine_bundles.items():
            for xpos, numbers in by_xpos.items():
                yield from (((upos, xpos), self.bundles[number]) for number in numbers)

    def bundles_with(self, upos: str, xpos: str) -> list[int]:
        """Return the numbers of the bundles that were seen with both tags, or else with the UPOS, or else of all."""
        every_bundle = range(len(self.bundles))
        with_upos = [number for number in self.classes.get(upos, []) if number in every_bundle]
        return self.fine_bundles.get(upos, {}).get(xpos) or with_upos or list(every_bundle)

    def scripts_with(self, upos: str) -> list[int]:
        """Return the places in `scripts` of those that were seen with a UPOS, or else of all."""
        first = len(self.bundles)
        with_upos = [number - first for number in self.classes.get(upos, []) if number >= first]
        return with_upos or list(range(len(self.scripts)))

    def __bool__(self) -> bool:
        return bool(self.lemmas or self.bundles)

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it fills."""
        names = []
        if self.lemmas:
            names.append("lemmas")
        if self.bundles:
            names.append("feats")
        return names

    @cached_property
    def class_names(self) -> list[str | Script]:
        """The bundle or script that each class number stands for."""
        return [*self.bundles, *(Script(*script) for script in self.scripts)]

    @cached_property
    def _traits_by_class(self) -> list[list[str]]:
        """The traits of each class: each feature of a bundle, or each field of a script with its index."""
        of_bundles = [bundle.split("|") for bundle in self.bundles]
        of_scripts = [[f"{index} {value}" for index, value in enumerate(script)] for script in self.scripts]
        return of_bundles + of_scripts

    @property
    def trait_names(self) -> list[str]:
        """The *traits*, by which classes share weights. `Case=Dat` is one, and cutting two letters is another."""
        return sorted({name for names in self._traits_by_class for name in names})

    @cached_property
    def traits(self) -> Floats:
        """(n_classes, n_traits). It is 1 where a class has a trait, and 0 elsewhere."""
        numbers = _numbered(self.trait_names)
        table = np.zeros((len(self._traits_by_class), len(numbers)), np.float32)
        for row, names in zip(table, self._traits_by_class, strict=True):
            row[[numbers[name] for name in names]] = 1
        return table

    def targets(self, bank: Treebank) -> Ints:
        """Return what a network should predict.

        Returns:
            (n_words, 2). The number of each word's bundle among the bundles, and of its script among the scripts.
            One that is not annotated or not a class is -1. That is `NO_HEAD`, which here means no target.
        """
        if not self:
            return np.full((len(bank.heads), 2), NO_HEAD, np.int32)
        bundle_numbers = _numbered(self.bundles)
        bundles = [bundle_numbers.get(bundle, NO_HEAD) for bundle in bundles_of(bank)]
        script_numbers = _numbered(Script(*script) for script in self.scripts)
        script_between = cache(Script.between)
        scripts = [
            script_numbers.get(script_between(*form_and_lemma), NO_HEAD) if form_and_lemma else NO_HEAD
            for form_and_lemma in forms_and_lemmas(bank)
        ]
        return np.stack([bundles, scripts], 1, dtype=np.int32)


NO_MORPHOLOGY = Morphology()


def _numbered(items: Iterable[object]) -> dict[object, int]:
    return {item: number for number, item in enumerate(items)}


def _bundles_by_tags(seen: Iterable[tuple[TagPair, str]], bundles: list[str]) -> dict[str, dict[str, list[int]]]:
    """Group the numbers of bundles by UPOS and then by XPOS. Skip any that is not in `bundles`."""
    numbers = _numbered(bundles)
    by_tags: dict[str, dict[str, list[int]]] = {}
    for (upos, xpos), bundle in sorted(set(seen)):
        if bundle in numbers:
            by_tags.setdefault(upos, {}).setdefault(xpos, []).append(numbers[bundle])
    return by_tags


def _classes_by_tag(seen_together: Iterable[tuple[str, object]], class_names: list[object]) -> dict[str, list[int]]:
    """Group class numbers by UPOS, from distinct (UPOS, bundle or script) pairs. Skip names not in `class_names`."""
    numbers = _numbered(class_names)
    by_tag = defaultdict(list)
    for tag, number in sorted((tag, numbers[name]) for tag, name in seen_together if name in numbers):
        by_tag[tag].append(number)
    return dict(by_tag)
