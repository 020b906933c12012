"""Chooses a word's lemma, and sees to it that the lemma is not another word."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from unicodedata import normalize

from arcsweep.annotation.plain import lower
from arcsweep.morphology import Morphology
from arcsweep.morphology.scripts import CASES, LEAST_FORMS, LEAST_FORMS_FOR_KNOWN, Script, seam_of

# A script is not tried if the network's logit for it is this far below that of one which applies.
LOGIT_MARGIN = 7.0

# The weights of the evidence for a lemma. They were fitted on the dev sets of Turkish, Wolof, Afrikaans and English.
_LOGIT = 0.35
_KNOWN_CUT = 1.25  # If training saw the script cut the same letters.
_FORMS_OF_LEMMA = 1.0  # For the log of the number of forms that training saw with the lemma and the UPOS.
_KNOWN_LETTER = 0.45  # For each of the first `_KNOWN_LETTERS` letters of a lemma that training saw with any UPOS.
_KNOWN_LETTERS = 6
_LETTER = 0.15  # For each of the first `_LETTERS` letters of any lemma.
_LETTERS = 5
_FORMS_WITH_SEAM = 0.16  # For the log of the number of forms of the UPOS that had the seam.
_LEMMAS_WITH_ENDING = 0.19  # For the log of the number of lemmas of the UPOS that end in the same two letters.
_SMOOTHING = 0.3

_APOSTROPHE = re.compile("['’]")
_DIGITS = re.compile(r"\d")
_LETTER_OF_ANY_SCRIPT = re.compile(r"[^\W\d_]")
# A URL, a path, an e-mail address, a handle, a hashtag, or a name with a dot in it, as a site's or a file's has.
_ADDRESS = re.compile(r"://|@|^#\w|\w/\w+/|\w\.[^\W\d]{2}")


class Lemmatiser:
    """The lemmas that training saw, and the evidence for those that it did not."""

    def __init__(self, morphology: Morphology) -> None:
        self._seen = morphology.lexicon
        self._homographs = morphology.homographs
        self._seams = morphology.seams
        self._forms_with_seam = sum(map(Counter, morphology.seams.values()), Counter[str]())
        self._forms_of_lemma = {tag: _count_forms(morphology, tag) for tag in morphology.lemmas}
        self._endings = {tag: Counter(lemma[-2:] for lemma in lemmas) for tag, lemmas in morphology.lemmas.items()}
        self._known = frozenset(lemma.lower() for lemmas in morphology.lemmas.values() for lemma in lemmas)
        self._scripts = [Script(*script) for script in morphology.scripts]
        self._cuts = [frozenset(cuts) for cuts in morphology.cuts]

    def look_up(self, form: str, tag: str) -> str:
        """Return the lemma of a composed form if it needs no script, or else an empty string."""
        seen = self._seen.get(tag, {})
        lemma = seen.get(form) or seen.get(lower(form), "")
        if form.isalpha():
            return lemma
        if lemma and _DIGITS.findall(lemma) == _DIGITS.findall(form):
            return lemma
        return form if _ADDRESS.search(form) or not _LETTER_OF_ANY_SCRIPT.search(form) else ""

    def best_edit(self, form: str, tag: str, ranked: Iterable[tuple[int, float]]) -> str:
        """Return the best lemma that some scripts make, or the form if none of them may apply.

        Args:
            form: A word, with its accents composed.
            tag: Its UPOS.
            ranked: The numbers of the scripts and the network's logits for them, best first.
        """
        lowered = lower(form)  # Most scripts start from it.
        own_lemmas = self._homographs.get(tag, {}).get(lowered)
        best_lemma = own_lemmas[0] if own_lemmas else form
        best_score = least_logit = -math.inf
        for number, logit in ranked:
            if logit <= least_logit:
                break
            script = self._scripts[number]
            lemma, cut = script.edit(lowered if script.case == "lower" else CASES[script.case](form))
            seam = seam_of(script, cut)
            if not (lemma in own_lemmas if own_lemmas else self._may_apply(form, lemma, seam)):
                continue
            least_logit = max(least_logit, logit - LOGIT_MARGIN)
            score = _LOGIT * logit + _KNOWN_CUT * (cut in self._cuts[number]) + self._evidence(lemma, tag, seam)
            if score > best_score:
                best_lemma = lemma
                best_score = score
        if tag == "AUX" and best_lemma not in self._forms_of_lemma.get(tag, ()):
            return self._misspelt_auxiliaries.get(lowered, best_lemma)
        return normalize("NFC", best_lemma)

    @cached_property
    def _misspelt_auxiliaries(self) -> dict[str, str]:
        """The lemma of each auxiliary that lacks its apostrophe or its last letter. A language has few auxiliaries."""
        homographs = {form: lemmas[0] for form, lemmas in self._homographs.get("AUX", {}).items()}
        lemmas = {lower(form): lemma for form, lemma in (self._seen.get("AUX", {}) | homographs).items()}
        cut_short = {form[:-1]: lemma for form, lemma in lemmas.items() if len(form) > 3}
        return cut_short | {_APOSTROPHE.sub("", form): lemma for form, lemma in lemmas.items()}

    def _may_apply(self, form: str, lemma: str, seam: str) -> bool:
        """Say whether an edit leaves a number's value, and is more than one typo's or irregular form's."""
        if not lemma or not (form.isalpha() or _DIGITS.findall(lemma) == _DIGITS.findall(form)):
            return False
        if not seam:
            return True
        least_forms = LEAST_FORMS_FOR_KNOWN if lemma.lower() in self._known else LEAST_FORMS
        return self._forms_with_seam.get(seam, 0) >= least_forms

    def _evidence(self, lemma: str, tag: str, seam: str) -> float:
        """Score a lemma by what training saw of it, of its ending, and of the seam at which it was made."""
        score = _LETTER * min(len(lemma), _LETTERS)
        if tag not in self._endings:
            return score
        if lemma.lower() in self._known:
            score += _KNOWN_LETTER * min(len(lemma), _KNOWN_LETTERS)
            score += _FORMS_OF_LEMMA * math.log1p(self._forms_of_lemma[tag].get(lemma, 0))
        score += _FORMS_WITH_SEAM * math.log(self._seams.get(tag, {}).get(seam, 0) + _SMOOTHING)
        return score + _LEMMAS_WITH_ENDING * math.log(self._endings[tag].get(lemma[-2:], 0) + _SMOOTHING)


def _count_forms(morphology: Morphology, tag: str) -> dict[str, int]:
    """Return the number of forms that each lemma of a UPOS was seen with."""
    return dict.fromkeys(morphology.lemmas[tag], 1) | Counter(morphology.lexicon.get(tag, {}).values())
