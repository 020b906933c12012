"""Reads the lemmas and features of training words, and counts how forms turn into lemmas."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from unicodedata import normalize

import numpy as np

from arcsweep.annotation.plain import lower
from arcsweep.morphology.scripts import Script, seam_of
from arcsweep.treebank import Treebank

# A script becomes a class if it is used this often, and is among the `MAX_SCRIPTS` commonest.
MIN_SCRIPT_USES = 2
MAX_SCRIPTS = 1_000
# The lexicon holds a form with a UPOS if this share of its uses with that UPOS have one lemma.
LEXICON_SHARE = 0.9


def bundles_of(bank: Treebank) -> list[str]:
    """Return each word's FEATS, or an empty string if no word of its sentence has any."""
    feats = np.array(bank.column("feats").tolist(), object)
    bundles: list[str] = np.where(bank.annotated("feats"), feats, "").tolist()
    return bundles


def forms_and_lemmas(bank: Treebank) -> Iterator[tuple[str, str] | None]:
    """Yield each word's form and lemma with their accents composed, or None if it has no lemma."""
    for form, lemma in zip(bank.forms.tolist(), bank.column("lemmas").tolist(), strict=True):
        yield None if lemma == "_" else (normalize("NFC", form), normalize("NFC", lemma))


def count_seams(lexicon: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, int]]:
    """Count, for each UPOS, the forms that have each seam. `lexicon` gives lemmas by UPOS and then by form."""
    seams = {}
    for tag, lemmas in lexicon.items():
        counts = Counter[str]()
        for form, lemma in {(lower(form), lower(lemma)) for form, lemma in lemmas.items()}:
            if script := Script.between(form, lemma):
                counts[seam_of(script, script.apply(form)[1])] += 1
        seams[tag] = dict(sorted(counts.items()))
    return seams


class LemmaCounts:
    """What the lemmas of a treebank show.

    Attributes:
        cuts: The letters that each script was seen to cut.
        tagged_scripts: Each pair of a UPOS and a script that were seen together.
    """

    def __init__(self, bank: Treebank) -> None:
        words = zip(bank.upos.tolist(), forms_and_lemmas(bank), strict=True)
        self._uses = Counter((tag, *form_and_lemma) for tag, form_and_lemma in words if form_and_lemma)
        self._script_uses = Counter[Script]()
        self.cuts = defaultdict[Script, set[str]](set)
        self.tagged_scripts = set[tuple[str, Script]]()
        for (tag, form, lemma), count in self._uses.items():
            script = Script.between(form, lemma)
            if script:
                _, cut = script.apply(form)
                self._script_uses[script] += count
                self.cuts[script].add(cut)
                self.tagged_scripts.add((tag, script))

    def common_scripts(self) -> list[Script]:
        """Return the scripts that are worth a class, commonest first."""
        return [script for script, count in self._script_uses.most_common(MAX_SCRIPTS) if count >= MIN_SCRIPT_USES]

    def lexicon(self) -> dict[str, dict[str, str]]:
        """Return, by UPOS and then by form, the lemmas that are all but certain."""
        form_uses = Counter[tuple[str, str]]()
        for (tag, form, _), count in self._uses.items():
            form_uses[tag, form] += count
        lexicon = defaultdict[str, dict[str, str]](dict)
        for (tag, form, lemma), count in self._uses.items():
            if count >= LEXICON_SHARE * form_uses[tag, form]:
                lexicon[tag][form] = lemma
        return dict(lexicon)

    def homographs(self) -> dict[str, dict[str, list[str]]]:
        """Return, by UPOS and then by form in lower case, the lemmas of the forms that `lexicon` leaves out."""
        certain = self.lexicon()
        lemmas: dict[str, dict[str, list[str]]] = {}
        for (tag, form, lemma), _ in self._uses.most_common():
            if form not in certain.get(tag, {}):
                lemmas.setdefault(tag, {}).setdefault(lower(form), []).append(lemma)
        return lemmas

    def lemmas(self) -> dict[str, list[str]]:
        """Return all the lemmas of each UPOS, sorted."""
        by_tag = defaultdict[str, set[str]](set)
        for tag, _, lemma in self._uses:
            by_tag[tag].add(lemma)
        return {tag: sorted(lemmas) for tag, lemmas in by_tag.items()}
